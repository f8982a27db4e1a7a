// A swarm in which nothing has happened yet.

import { isConfined } from "../../../schema/swarm/confinement.ts";
import { createSubTask } from "../../../schema/swarm/lifecycle.ts";
import { budgetOrDefault, type Plan, type PlannedSubTask } from "../../../schema/swarm/plan.ts";
import type { SubTaskInput } from "../../../schema/swarm/subtask.ts";
import type { StepKind } from "../../../schema/swarm/swarm.ts";
import { cutText } from "../../../schema/text.ts";
import { type Agents, type NewTask, specOf, toRecords } from "./new-tasks.ts";
import { catchUpRef } from "./publishing.ts";
import type { AddedTasksConfig, Progress, StoredSwarm, SwarmConfig, SwarmHeader, TaskSpec } from "./records.ts";

const STEP_ATTEMPTS = 5;
const DESCRIPTION_BYTES = 16_384;
/** The revision that `begin` makes. Tasks start at it, so that D1 is owed every one. */
const FIRST_REVISION = 1;

const STEPS: Record<StepKind, string> = {
  resolve: "Find the base commit",
  integrate: "Merge the accepted commits, and run any `verify` on the merge",
  publish: "Publish the merged commit as a branch",
};

export type Origin = Omit<SwarmHeader, "name" | "pool" | "advance" | "repo" | "confined">;

export interface NewSwarm extends StoredSwarm {
  /** By position. */
  specs: TaskSpec[];
}

/** A plan as it was checked against the catalog. */
export interface CheckedPlan {
  plan: Plan;
  planned: readonly PlannedSubTask[];
  /** The agents of `planned`. */
  agents: Agents;
  added: AddedTasksConfig;
}

/** `begin` sets it going. */
export function createSwarm({ plan, planned, agents, added }: CheckedPlan, origin: Origin): NewSwarm {
  const { repo } = plan;
  const header: SwarmHeader = {
    ...origin,
    name: plan.name ?? origin.id,
    pool: plan.pool ?? "default",
    advance: plan.advance ?? "eager",
    confined: isConfined(plan),
    repo: repo ? { url: repo.url, ref: repo.ref ?? repo.branch ?? null, branch: repo.branch ?? null } : null,
  };
  const config: SwarmConfig = {
    description: purposeOf(plan),
    setup: plan.setup || null,
    ...(plan.setup_inputs && { setup_inputs: plan.setup_inputs }),
    verify: plan.verify || null,
    notify: plan.notify ?? null,
    ...(plan.notify_on && { notify_on: plan.notify_on }),
    layers: { user: plan.user ?? null, project: plan.project ?? null },
    added,
    needs: [],
  };
  if (plan.publish) config.publish = { branch: plan.publish.branch ?? null, history: plan.publish.history ?? "merge" };
  const subtasks = planned.map((each) => toNewTask(plan, each));
  const newTasks = repo ? [...subtasks, ...gitSteps(plan, planned, origin)] : subtasks;
  return {
    header,
    config,
    progress: firstProgress(plan, planned),
    outbox: { notice: 0, notified: 0, stop: [], recorded: 0, told: {}, ends: [], tickets: {} },
    tasks: toRecords({ header, config, tasks: [] }, newTasks, agents, FIRST_REVISION),
    specs: newTasks.map(({ subtask }) => specOf(subtask)),
  };
}

/** With a goal, the one subtask is its planner. */
function toNewTask({ goal, approve_plan }: Plan, planned: PlannedSubTask): NewTask {
  if (!goal) return { ...planned, kind: "subtask" };
  return { ...planned, kind: "subtask", role: "planner", result_approval: approve_plan ? true : undefined };
}

function firstProgress(plan: Plan, planned: readonly PlannedSubTask[]): Progress {
  return {
    revision: 0,
    status: "running",
    reason: null,
    stage: 0,
    stages: planned.reduce((most, each) => Math.max(most, each.subtask.stage), 0) + 1,
    counts: { blocked: planned.length, pending: 0, running: 0, completed: 0, failed: 0, cancelled: 0, timed_out: 0 },
    held: 0,
    budget: plan.goal ? budgetOrDefault(plan) : (plan.budget ?? null),
    base: null,
    branch: null,
    commit: null,
    cost_usd: null,
    tokens: null,
    task_time_ms: null,
    completed_at: null,
  };
}

/** Steps take the swarm's highest priority, since all of its work waits on them. */
function gitSteps(plan: Plan, planned: readonly PlannedSubTask[], origin: Origin): NewTask[] {
  const usesEdge = planned.some(({ subtask }) => subtask.placement === "edge");
  const priorities = planned.map(({ subtask }) => subtask.priority);
  const priority = priorities.reduce((most, each) => Math.max(most, each), priorities[0] ?? 0);
  return (["resolve", "integrate", "publish"] as const).map((kind) => {
    const fields = { id: kind, instruction: STEPS[kind], priority, max_attempts: STEP_ATTEMPTS, needs_worktree: false };
    const verify = kind === "integrate" ? verifyFields(plan) : {};
    const subtask = createSubTask({ ...fields, ...verify }, new Date(origin.created_at));
    // A swarm that the edge can run alone must not wait for a runner to find its base. But the edge cannot merge.
    if (kind === "resolve" && usesEdge && !catchUpRef(origin)) subtask.placement = "edge";
    return { kind, subtask, agent: null, dependencies: [] };
  });
}

function verifyFields({ verify, verify_labels, verify_timeout_seconds }: Plan): SubTaskInput {
  if (!verify) return {};
  return { run: verify.trim(), needs_worktree: true, labels: verify_labels, timeout_seconds: verify_timeout_seconds };
}

export function purposeOf({ description, goal }: Plan): string | null {
  if (!goal) return description ?? null;
  return cutText(description ? `${description}\n\n${goal}` : goal, DESCRIPTION_BYTES);
}
