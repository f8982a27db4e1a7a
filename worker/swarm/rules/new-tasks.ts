// How a planned subtask becomes a task of the graph, when a swarm is made and when it grows.

import { repoKey } from "../../../schema/git.ts";
import { DEFAULT_MAX_ITEMS, isOutputReference } from "../../../schema/swarm/compiled.ts";
import type { PlannedSubTask } from "../../../schema/swarm/plan.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import type { Need } from "../../exchange.ts";
import { needsPublishProtocol } from "./publishing.ts";
import type {
  AgentFacts,
  Reviewer,
  StoredSwarm,
  SwarmConfig,
  TaskNode,
  TaskRecord,
  TaskSpec,
  TaskState,
} from "./records.ts";

export interface NewTask
  extends Pick<PlannedSubTask, "subtask" | "agent" | "dependencies">,
    Pick<TaskNode, "kind" | "role" | "group" | "conflict" | "result_approval"> {
  hasOwnMaxSteps?: boolean;
}

export type Agents = ReadonlyMap<string, AgentFacts>;

/** Gives a need its index in `config.needs`, where it is added if it is new. */
export function needIndexer({ needs }: SwarmConfig): (need: Need) => number {
  const indexes = new Map(needs.map((need, index) => [JSON.stringify(need), index]));
  return (need) => {
    const text = JSON.stringify(need);
    const known = indexes.get(text);
    if (known !== undefined) return known;
    indexes.set(text, needs.length);
    needs.push(need);
    return needs.length - 1;
  };
}

/** The records of tasks that are to follow those that the swarm has. */
export function toRecords(
  { header, config, tasks }: Pick<StoredSwarm, "header" | "config" | "tasks">,
  newTasks: readonly NewTask[],
  agents: Agents,
  revision: number,
): TaskRecord[] {
  const indexOfNeed = needIndexer(config);
  const repo = header.repo ? repoKey(header.repo.url) : null;
  return newTasks.map((newTask, index) => {
    const { kind, subtask, agent } = newTask;
    const facts = agent === null ? undefined : agents.get(agent);
    const limits = subtask.placement === "worktree" ? facts?.limits.worktree : facts?.limits.readOnly;
    const needsProtocol2 =
      facts?.has_skill_files || needsRoundsProtocol(subtask) || needsPublishProtocol({ header, config }, kind);
    const need = indexOfNeed({
      kind,
      agent: agent !== null,
      shell: subtask.run !== null || subtask.check !== null || effectiveSetup(subtask, config.setup) !== null,
      repo,
      ...(header.repo && { repo_url: header.repo.url }),
      labels: subtask.labels.toSorted(),
      edge: subtask.placement === "edge",
      limits: limits ?? [],
      ...(facts?.model && { model: facts.model }),
      ...(header.confined && { confined: true }),
      ...(needsProtocol2 && { protocol: 2 }),
    });
    return { node: toNode(newTask, tasks.length + index, agents), state: firstState(newTask, need, revision) };
  });
}

function hasConditions({ check, outputs }: SubTask): boolean {
  return check !== null || Object.keys(outputs).length > 0;
}

/** A runner of protocol 1 would run no check, and report no outputs, question or diff to review. */
function needsRoundsProtocol(subtask: SubTask): boolean {
  return hasConditions(subtask) || subtask.ask || subtask.review !== null;
}

function reviewerOf(agent: string, agents: Agents): Reviewer {
  const facts = agents.get(agent);
  if (!facts) throw new Error(`The swarm holds no agent "${agent}"`);
  const { max_steps, fits_edge, limits, model, version } = facts;
  return { agent, max_steps, fits_edge, limits: limits.readOnly, ...(model && { model }), ...(version && { version }) };
}

function toNode(newTask: NewTask, position: number, agents: Agents): TaskNode {
  const { kind, agent, role, group, conflict, subtask } = newTask;
  const { id, name, priority, approval, max_attempts, max_rounds } = subtask;
  const facts = agent === null ? undefined : agents.get(agent);
  const node: TaskNode = { position, id, name, kind, priority, agent, approval, max_attempts, max_rounds };
  if (facts?.version) node.agent_version = facts.version;
  if (hasConditions(subtask)) node.has_conditions = true;
  if (subtask.ask) node.ask = true;
  if (subtask.review) node.reviewer = reviewerOf(subtask.review.agent, agents);
  const isReadOnlyByKeyword = subtask.needs_worktree === null && subtask.placement !== "worktree";
  if (isReadOnlyByKeyword && facts && !facts.read_only) node.worktree_limits = facts.limits.worktree;
  if (newTask.result_approval) node.result_approval = true;
  if (newTask.hasOwnMaxSteps) node.own_max_steps = true;
  if (facts?.read_only) node.read_only = true;
  if (role) node.role = role;
  if (group !== undefined) node.group = group;
  if (subtask.group) node.group_id = subtask.group;
  const { for_each, when, unless, name: nameParts } = subtask.compiled ?? {};
  if (for_each) node.for_each = for_each;
  if (for_each) node.max_items = subtask.max_items ?? DEFAULT_MAX_ITEMS;
  if (when) node.when = when;
  if (unless) node.unless = unless;
  if (nameParts?.some(isOutputReference)) node.has_open_name = true;
  if (conflict) node.conflict = conflict;
  return node;
}

interface Start {
  subtask: Pick<SubTask, "stage" | "placement">;
  dependencies: number[];
}

export function firstState({ subtask, dependencies }: Start, need: number, revision: number): TaskState {
  return {
    revision,
    status: "blocked",
    reason: null,
    dependencies,
    stage: subtask.stage,
    need,
    placement: subtask.placement,
    assigned_agent: null,
    round: 1,
    attempts: 0,
    attempts_before: 0,
    rounds_before: 0,
    outdated_attempts: 0,
    review: null,
    cost_usd: null,
    not_before: null,
    completed_at: null,
    waiting_for: null,
    approved: false,
    skipped_by: null,
    withdrawn: false,
    notes: [],
    feedback: null,
    work: null,
    failure: null,
    history: [],
  };
}

/** The set-up that a task runs: its own, even if empty, else the swarm's. Shared checkouts get none. */
export function effectiveSetup(spec: TaskSpec, swarmSetup: string | null): string | null {
  if (spec.placement !== "worktree") return null;
  return (spec.setup ?? swarmSetup) || null;
}

export function specOf(subtask: SubTask): TaskSpec {
  const { status, reason, assigned_agent, attempts, round, waiting_for, skipped, skipped_by, ...rest } = subtask;
  const { phase, verdict, ran, cost_usd, started_at, completed_at, result, truncated, ...spec } = rest;
  return spec;
}
