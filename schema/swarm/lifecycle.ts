import { DEFAULT_MAX_ITEMS } from "./compiled.ts";
import { DEFAULT_AGENT_ROUNDS, DEFAULT_COMMAND_ROUNDS, type Review } from "./rounds.ts";
import {
  type ParsedSubTaskInput,
  type SubTask,
  type SubTaskInput,
  type SubTaskStatus,
  subtaskInputSchema,
} from "./subtask.ts";

export const DEFAULT_TIMEOUT_SECONDS = 1800;

import { needsWorktree } from "./worktree-rule.ts";

/** A subtask with every default filled. Its `stage` is 0 until a plan places it. */
export function createSubTask(input: SubTaskInput, now = new Date()): SubTask {
  return fillSubTask(subtaskInputSchema.parse(input), now.toISOString());
}

export function fillSubTask(given: ParsedSubTaskInput, createdAt: string): SubTask {
  const id = given.id ?? crypto.randomUUID();
  const dependencies = [...new Set(given.dependencies)];
  const facts = {
    instruction: given.instruction ?? given.run ?? "",
    specialty: given.specialty ?? null,
    needs_worktree: given.needs_worktree ?? null,
    check: given.check ?? null,
  };
  return {
    id,
    name: given.name ?? id,
    ...facts,
    dependencies,
    priority: given.priority ?? 0,
    max_steps: given.max_steps ?? 100,
    context: {
      parent_task: null,
      dependency_results: {},
      shared_resources: [],
      metadata: {},
      ...given.context,
      feedback: null,
    },
    status: dependencies.length > 0 || given.approval ? "blocked" : "pending",
    assigned_agent: null,
    created_at: createdAt,
    completed_at: null,
    stage: 0,
    agent: given.agent ?? null,
    run: given.run ?? null,
    env: given.env ?? {},
    setup: given.setup ?? null,
    labels: [...new Set(given.labels)],
    approval: given.approval ?? false,
    max_attempts: given.max_attempts ?? 3,
    timeout_seconds: given.timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS,
    review: fillReview(given.review),
    max_rounds: given.max_rounds ?? (given.run ? DEFAULT_COMMAND_ROUNDS : DEFAULT_AGENT_ROUNDS),
    ask: given.ask ?? false,
    outputs: given.outputs ?? {},
    for_each: typeof given.for_each === "string" ? given.for_each : null,
    max_items: typeof given.for_each === "string" ? (given.max_items ?? DEFAULT_MAX_ITEMS) : null,
    items: null,
    group: null,
    item: null,
    when: given.when ?? null,
    unless: given.unless ?? null,
    compiled: given.compiled ?? null,
    placement: needsWorktree(facts) ? "worktree" : "shared",
    reason: null,
    waiting_for: null,
    skipped: false,
    skipped_by: null,
    round: 1,
    phase: "work",
    verdict: null,
    ran: null,
    cost_usd: null,
    attempts: 0,
    started_at: null,
    result: null,
    truncated: false,
  };
}

function fillReview(given: ParsedSubTaskInput["review"]): Review | null {
  if (!given) return null;
  if (typeof given === "string") return { agent: given, instruction: null };
  return { agent: given.agent, instruction: given.instruction ?? null };
}

export function isWaiting(status: SubTaskStatus): boolean {
  return status === "blocked" || status === "pending";
}

export function hasEnded(status: SubTaskStatus): boolean {
  return !isWaiting(status) && status !== "running";
}

/** Whether the subtask has yet to start and all that it depends on is among `completed`. */
export function canRun<Id>(
  subtask: { status: SubTaskStatus; dependencies: readonly Id[] },
  completed: readonly Id[] | { has(id: Id): boolean },
): boolean {
  const done = "has" in completed ? completed : new Set(completed);
  return isWaiting(subtask.status) && subtask.dependencies.every((id) => done.has(id));
}

type Progress = Pick<SubTask, "status" | "assigned_agent" | "attempts" | "completed_at">;

/** The subtask as its next attempt begins. `agent` is `null` for a command. */
export function start<Task extends Progress>(subtask: Task, agent: string | null): Task {
  if (!isWaiting(subtask.status)) throw new Error(`A ${subtask.status} subtask cannot start`);
  return { ...subtask, status: "running", assigned_agent: agent, attempts: subtask.attempts + 1 };
}

/** The subtask once its attempt has ended for good. */
export function complete<Task extends Progress>(
  subtask: Task,
  outcome: boolean | { success: boolean; timed_out?: boolean },
  now = new Date(),
): Task {
  if (subtask.status !== "running") throw new Error(`A ${subtask.status} subtask cannot complete`);
  const { success, timed_out = false } = typeof outcome === "boolean" ? { success: outcome } : outcome;
  const failure = timed_out ? "timed_out" : "failed";
  return { ...subtask, status: success ? "completed" : failure, completed_at: now.toISOString() };
}
