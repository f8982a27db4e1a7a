// From format 1 to format 2. A swarm's object is rewritten when it first wakes; D1's rows are upgraded as they are read.
import { DEFAULT_AGENT_ROUNDS, DEFAULT_COMMAND_ROUNDS } from "../../../schema/swarm/rounds.ts";
import type {
  AddedTasksConfig,
  AttemptRecord,
  Outbox,
  Progress,
  StoredSwarm,
  SwarmConfig,
  SwarmHeader,
  TaskNode,
  TaskRecord,
  TaskSpec,
  TaskState,
  Work,
} from "../rules/records.ts";

interface HeaderV1 {
  brief: Omit<SwarmHeader, "confined"> & { format: number; stages: number };
  progress: Omit<Progress, "stages" | "held">;
}

export interface SwarmV1 extends HeaderV1 {
  blueprint: Omit<SwarmConfig, "added"> & {
    growth: (Omit<AddedTasksConfig, "unusable"> & { approve_plan: boolean }) | null;
  };
  outbox: Omit<Outbox, "ends">;
}

type KeptState = "revision" | "status" | "reason" | "assigned_agent" | "completed_at" | "approved";
type NewSpecKeys = Pick<TaskSpec, "check" | "review" | "max_rounds" | "ask" | "outputs" | keyof typeof NO_REFERENCES>;
type AttemptV1 = Omit<AttemptRecord, "round" | "phase">;

export interface TaskV1 {
  node: Omit<TaskNode, "name" | "max_rounds"> & Pick<TaskState, "stage" | "dependencies" | "need">;
  state: Pick<TaskState, KeptState | "attempts" | "attempts_before" | "not_before"> & {
    history: AttemptV1[];
    skipped: boolean;
    /** A person's last note, or what a planner was told of its plan. */
    note: string | null;
    /** The resolvers that it had come to depend on. */
    after?: { position: number; id: string }[];
  };
  spec: Omit<TaskSpec, keyof NewSpecKeys>;
}

const PLAN_FEEDBACK_START = "## Your earlier answer";
const DEFAULT_MAX_STEPS = 100;
const NO_REFERENCES = {
  for_each: null,
  max_items: null,
  items: null,
  group: null,
  item: null,
  when: null,
  unless: null,
  compiled: null,
};

/** Format 1 confined nothing. Only a swarm that still has its object can run again, and `upgradeSwarm` judges that. */
export function upgradeHeader({ brief, progress }: HeaderV1): Pick<StoredSwarm, "header" | "progress"> {
  const { format, stages, ...header } = brief;
  return { header: { ...header, confined: false }, progress: { ...progress, stages, held: 0 } };
}

export function newSpecKeys({ agent }: Pick<TaskNode, "agent">): NewSpecKeys {
  const max_rounds = agent === null ? DEFAULT_COMMAND_ROUNDS : DEFAULT_AGENT_ROUNDS;
  return { check: null, review: null, max_rounds, ask: false, outputs: {}, ...NO_REFERENCES };
}

export function upgradeTask({ node: oldNode, state: oldState, spec }: TaskV1): TaskRecord & { spec: TaskSpec } {
  const { stage, dependencies, need, ...node } = oldNode;
  const { skipped, note, after = [], ...state } = oldState;
  const feedback = node.role === "planner" && note?.startsWith(PLAN_FEEDBACK_START) ? note : null;
  const round = feedback === null ? 1 : 2;
  const newKeys = newSpecKeys(node);
  const history = state.history.map((attempt): AttemptRecord => {
    const isCurrent = attempt.number > state.attempts_before;
    return { ...attempt, round: isCurrent ? round : 1, phase: "work" };
  });
  const costs = history.flatMap(({ report }) => report?.cost_usd ?? []);
  return {
    node: { ...node, name: spec.name, max_rounds: newKeys.max_rounds },
    state: {
      ...state,
      dependencies: [...dependencies, ...after.map(({ position }) => position)],
      stage,
      need,
      placement: spec.placement,
      round,
      rounds_before: 0,
      outdated_attempts: state.attempts_before,
      review: null,
      cost_usd: costs.length > 0 ? costs.reduce((sum, cost) => sum + cost) : null,
      history,
      waiting_for: null,
      skipped_by: skipped ? "person" : null,
      withdrawn: false,
      notes: note === null || note === feedback ? [] : [note],
      feedback,
      work: state.status === "completed" ? workOf(history.at(-1)) : null,
      failure: null,
    },
    spec: { ...spec, ...newKeys, dependencies: [...spec.dependencies, ...after.map(({ id }) => id)] },
  };
}

/** Format 1 took a completed task's work from its last attempt. */
function workOf(attempt: AttemptRecord | undefined): Work | null {
  if (!attempt) return null;
  const { ticket, report } = attempt;
  return { ticket, commit: report?.commit ? { id: report.commit, ticket } : null };
}

/** `rows` are read one at a time, since their specs may not fit in memory together. */
export function upgradeSwarm(
  old: SwarmV1,
  rows: Iterable<TaskV1>,
  maxStepsOf: (agent: string) => number | null,
): StoredSwarm {
  const { header, progress } = upgradeHeader(old);
  const { growth, ...config } = old.blueprint;
  const tasks: TaskRecord[] = [];
  for (const row of rows) {
    const { node, state, spec } = upgradeTask(row);
    const agentSteps = node.agent === null ? null : maxStepsOf(node.agent);
    if (spec.max_steps !== (agentSteps ?? DEFAULT_MAX_STEPS)) node.own_max_steps = true;
    tasks.push({ node, state });
  }
  markPlan(tasks, growth?.approve_plan ?? false);
  if (progress.status === "running") markApprovals(tasks);
  progress.held = tasks.filter(({ state }) => state.waiting_for).length;
  const swarm = {
    header,
    config: { ...config, added: addedTasksOf(growth) },
    progress,
    outbox: upgradeOutbox(old, progress, tasks),
    tasks,
  };
  const hasAgent = tasks.some(({ node }) => node.agent !== null) || growth?.resolver || growth?.repairer;
  if (hasAgent || header.source?.trigger === "github") confine(swarm);
  return swarm;
}

/**
 * The pool may still hold a notice of the old needs, and claim by it for a runner that confines nothing. So the tasks
 * move to new needs, where such a claim finds none, and the pool is owed a newer notice.
 */
function confine({ header, config, progress, outbox, tasks }: StoredSwarm): void {
  header.confined = true;
  for (const { state } of tasks) state.need += config.needs.length;
  config.needs = [...config.needs, ...config.needs.map((need) => ({ ...need, confined: true }))];
  if (progress.status !== "running") return;
  progress.revision += 1;
  outbox.notice = progress.revision;
}

function addedTasksOf(growth: SwarmV1["blueprint"]["growth"]): AddedTasksConfig {
  const none = { max_subtasks: 0, resolver: null, repairer: null, max_repairs: 0, agents: new Map() };
  const { max_subtasks, resolver, repairer, max_repairs, agents } = growth ?? none;
  return { max_subtasks, resolver, repairer, max_repairs, agents, unusable: [] };
}

/** In a swarm with a goal the planner comes first, and every subtask without a role is of its plan. */
function markPlan([planner, ...others]: TaskRecord[], needsApproval: boolean): void {
  if (planner?.node.role !== "planner") return;
  if (needsApproval) planner.node.result_approval = true;
  for (const { node } of others) {
    if (node.kind === "subtask" && !node.role) {
      node.group = planner.node.position;
      node.group_id = planner.node.id;
    }
  }
}

function markApprovals(tasks: readonly TaskRecord[]): void {
  const isDone = (position: number): boolean => {
    const state = tasks[position]?.state;
    return state?.status === "completed" || Boolean(state?.skipped_by);
  };
  for (const { node, state } of tasks) {
    const holdsStart = node.approval && state.status === "blocked" && state.dependencies.every(isDone);
    const holdsPlan = node.result_approval && state.status === "completed";
    if ((holdsStart || holdsPlan) && !state.approved) state.waiting_for = { kind: "approval" };
  }
}

/** Format 1 marked the end that `notify` had been told of by its time. */
function upgradeOutbox({ outbox, blueprint }: SwarmV1, progress: Progress, tasks: readonly TaskRecord[]): Outbox {
  const { notify: toldEnd, ...told } = outbox.told;
  const isUntold = blueprint.notify !== null && progress.completed_at !== null && progress.completed_at !== toldEnd;
  const isMerged = tasks.some(({ node, state }) => node.kind === "integrate" && state.status === "completed");
  const end = { progress: structuredClone(progress), verified: blueprint.verify ? isMerged : null };
  return { ...outbox, told, ends: isUntold ? [end] : [] };
}
