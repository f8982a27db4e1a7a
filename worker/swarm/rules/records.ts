// What a swarm stores, in its object and in D1. A change of shape needs a new format and a migration of both.

import type { Fault } from "../../../schema/runner/protocol.ts";
import type { AgentVersion } from "../../../schema/swarm/agent-usage.ts";
import type { OutputReference } from "../../../schema/swarm/compiled.ts";
import type { AgentDefaults, Budget, NotifyOccasion } from "../../../schema/swarm/plan.ts";
import type { History } from "../../../schema/swarm/publish.ts";
import type { Phase } from "../../../schema/swarm/rounds.ts";
import type { Source } from "../../../schema/swarm/source.ts";
import type { SubTask, SubTaskResult, SubTaskStatus } from "../../../schema/swarm/subtask.ts";
import type { AttemptOutcome, SwarmStatus, TaskKind } from "../../../schema/swarm/swarm.ts";
import type { ExecutorAbility, Need } from "../../exchange.ts";

/** Fixed when the swarm is submitted. */
export interface SwarmHeader {
  id: string;
  name: string;
  pool: string;
  advance: "eager" | "stage";
  repo: { url: string; ref: string | null; branch: string | null } | null;
  source: Source | null;
  confined: boolean;
  catalog_version: string;
  created_by: string;
  created_at: number;
  /** Tells a repeat under an `Idempotency-Key` from a different request. */
  request_hash: string | null;
}

/** What the rules know of an agent. */
export interface AgentFacts extends AgentDefaults {
  /** The edge serves this swarm, and has what the agent needs. */
  fits_edge: boolean;
  read_only?: boolean;
  /** A swarm that 0.1.0 began knows neither of these. */
  model?: string;
  version?: AgentVersion;
  /** One of its skills has files, which a runner of protocol 1 would not fetch. */
  has_skill_files?: boolean;
  limits: { worktree: string[]; readOnly: string[] };
}

/** Which subtasks a swarm may add while it runs: those of a plan, and repairs. */
export interface AddedTasksConfig {
  max_subtasks: number;
  resolver: string | null;
  repairer: string | null;
  max_repairs: number;
  /** The agents that they may have. */
  agents: Map<string, AgentFacts>;
  /** Agents whose files were refused. A planner's subtask for one must not fall to the default agent. */
  unusable: string[];
  /** The command that a planner may choose as a `check`. */
  check?: string;
  /** Those that the pool had when a goal was submitted. */
  executors?: ExecutorAbility[];
}

/** Needed only to run the swarm, so it stays out of D1. */
export interface SwarmConfig {
  description: string | null;
  setup: string | null;
  setup_inputs?: string[];
  verify: string | null;
  /** As the plan gave it. */
  publish?: { branch: string | null; history: History };
  /** It may hold a secret, so no answer shows it. */
  notify: string | null;
  notify_on?: NotifyOccasion[];
  layers: { user: string | null; project: string | null };
  added: AddedTasksConfig;
  /** What tasks ask of runners. Many tasks share one, so they refer to it by its index. */
  needs: Need[];
}

/** In dollars, on the day that begins at `day`. D1 may lack some of `own`, and `others` is as D1 last told. */
export interface DaySpend {
  day: number;
  own: number;
  others: number;
  /** The shares of other swarms' running agents, as D1 last told. */
  reserved?: number;
}

/** Why agents that are ready do not start: the day's money is spent, or running attempts hold what is left. */
export type AgentHold = "daily_cap" | "shares";

/** The most that an agent's attempt may spend. */
export interface Share {
  usd: number | null;
  tokens: number | null;
}

export interface Progress {
  revision: number;
  status: SwarmStatus;
  reason: string | null;
  stage: number;
  stages: number;
  counts: Record<SubTaskStatus, number>;
  /** How many subtasks wait for a person. */
  held: number;
  budget: Budget | null;
  base: string | null;
  branch: string | null;
  /** The accepted merge. Once it is set, publishing has begun. */
  commit: string | null;
  cost_usd: number | null;
  tokens: number | null;
  today?: DaySpend;
  agent_hold?: AgentHold;
  task_time_ms: number | null;
  completed_at: number | null;
}

/** The swarm as it ended. A retry changes its progress, and the `notify` URL must still hear of this. */
export interface EndRecord {
  progress: Progress;
  verified: boolean | null;
}

/** Most outboxes are not queues but marks: whatever changed after a mark has yet to arrive. */
export interface Outbox {
  /** The pool is owed a notice while `notified` is below this. */
  notice: number;
  notified: number;
  stop: { ticket: number; revision: number }[];
  /** D1 has every change up to this revision. */
  recorded: number;
  /** By listener, the revision that it was last told of. */
  told: Record<string, number>;
  /** The `notify` URL has answered 410, and is sent nothing more. */
  notify_gone?: true;
  /** The time before which the `notify` URL has asked not to be called. */
  notify_after?: number;
  /** Oldest first. */
  ends: EndRecord[];
  /** The last revision at which a subtask began to wait for a person. */
  held?: number;
  /** By runner, the highest ticket heard of. A late claim at or below it starts nothing. */
  tickets: Record<string, number>;
}

/** For each side of a merge conflict, the positions of the subtasks that changed the disputed files. */
export type ConflictSides = number[][];

/** What the rules know of a task's reviewer. */
export interface Reviewer extends Pick<AgentFacts, "max_steps" | "fits_edge" | "model" | "version"> {
  agent: string;
  /** Those that an executor must enforce for it. */
  limits: string[];
}

/** What never changes about a subtask or a git step. */
export interface TaskNode {
  position: number;
  id: string;
  name: string;
  kind: TaskKind;
  priority: number;
  agent: string | null;
  agent_version?: AgentVersion;
  /** A person approves it before it starts. */
  approval: boolean;
  max_attempts: number;
  max_rounds: number;
  /** It has a `check` or `outputs`, so its spec is read to judge a result. */
  has_conditions?: true;
  ask?: true;
  reviewer?: Reviewer;
  /** Set if only the keyword rule keeps its agent from writing: the limits that it would need in a worktree. */
  worktree_limits?: string[];
  /** A person approves its result before anything builds on it. */
  result_approval?: true;
  /** Its `max_steps` was written for it, and is not its agent's or the default. */
  own_max_steps?: true;
  /** Its agent is read-only, so no commit of its may be accepted. */
  read_only?: true;
  /** Set on the subtasks that swarmdex itself adds. */
  role?: "planner" | "resolver" | "repairer";
  /** The position of the planner or group that made this one. It is withdrawn with that plan or list. */
  group?: number;
  /** For where a row is read without its neighbours. */
  group_id?: string;
  is_item?: true;
  /** It is a group, and this output is its list. */
  for_each?: OutputReference;
  max_items?: number;
  when?: OutputReference;
  unless?: OutputReference;
  /** Its name holds an output. */
  has_open_name?: true;
  /** What a resolver is to settle. */
  conflict?: ConflictSides;
}

export type Details = Pick<SubTaskResult, "outputs" | "check" | "question">;

/** The texts of a result. They are stored apart, by ticket, so that a swarm of any size fits in memory. */
export interface Output extends Pick<SubTaskResult, "result" | "error" | "changed_files"> {
  /** Left out if it has none. */
  details?: Details;
}

/** A result without its texts. */
export interface ReportRecord extends Omit<SubTaskResult, keyof Output | keyof Details | "side_work"> {
  side_work?: SubTaskResult["side_work"];
  /** Its `ref` was pushed only after the attempt. */
  rescued?: true;
  /** The model that the runner says it used. */
  model?: string;
  revision: number;
  reported_at: number;
  bytes: { [Text in keyof Output]: number };
}

/** Why a round's work was sent back. */
export type Objection = "check_failed" | "refused" | "wrong_outputs" | "out_of_steps" | "failed";

/** What was made of an attempt whose work, or whose verdict, counts. */
export type Judgement = Objection | "accepted" | "question" | "to_review" | "out_of_budget" | "cut_off";

export interface AttemptRecord {
  ticket: number;
  number: number;
  round: number;
  phase: Phase;
  runner: string;
  outcome: AttemptOutcome;
  reason: string | null;
  started_at: number;
  ended_at: number | null;
  share?: Share;
  /** That of the last news of a wait. */
  wait_sequence?: number;
  report: ReportRecord | null;
  judgement?: Judgement;
  /** What a person said to it, by `answer` or `revise`. */
  reply?: string;
}

/** What a task has made since its start. Others see it only once the task has completed. */
export interface Work {
  /** The attempt whose `Output` is the task's result. */
  ticket: number;
  /** The last commit of any round, and the attempt whose ref holds it. `null` if nothing was changed. */
  commit: { id: string; ticket: number } | null;
  /** The commit that its first round began on, if a runner has said. */
  start?: string;
  /** The last round left the commit, the result and the outputs as they were. */
  unchanged?: true;
}

/** A failure that has a cure of its own. */
export type KnownFailure = { fault: "conflict"; sides: ConflictSides } | { fault: Exclude<Fault, "conflict"> };

/** A group's list, with what it takes of the limits that all found lists share. */
export interface FoundList {
  items: string[];
  bytes: number;
  /** How many dependencies the items would come to if they were written out. */
  links: number;
  /** The items are subtasks by now. */
  is_made?: true;
}

type StatusFields = "status" | "reason" | "assigned_agent" | "attempts" | "completed_at" | "round" | "waiting_for";

export interface TaskState extends Pick<SubTask, StatusFields | "stage" | "placement" | "skipped_by"> {
  revision: number;
  /** The graph's edges, as positions. A repair or a person can change them. */
  dependencies: number[];
  /** Index into `SwarmConfig.needs`. */
  need: number;
  /** `max_attempts` counts from here, which each new round or start moves up. */
  attempts_before: number;
  /** `max_rounds` counts from here, which a person's feedback moves up. */
  rounds_before: number;
  /** The attempts up to this number were made before it last started afresh. */
  outdated_attempts: number;
  /** Set while its work waits for a verdict. `need` is then the reviewer's, and this keeps the author's. */
  review: { author_need: number } | null;
  /** It ended through no fault of its work, so a retry goes on from that work. */
  interrupted?: boolean;
  /** Of all its attempts, also those that `history` has dropped. */
  cost_usd: number | null;
  not_before: number | null;
  /** Set while each try ends because a service is down: when it gives up, and the last try that it set. */
  outage?: { deadline: number; tries: number; retry_at: number };
  approved: boolean;
  /** It is cancelled because a person refused to approve it. */
  rejected?: true;
  /** With its outputs filled in, once it is released. */
  name?: string;
  list?: FoundList;
  /** When `waiting_for` was last set. */
  held_since?: { revision: number; at: number };
  /** The ids of the comments on a forge that have approved, rejected or answered it. */
  reply_comments?: number[];
  /** It is no longer part of the graph, and its id is free. Its position and its attempts stay. */
  withdrawn: boolean;
  /** What people have added to its instruction. They outlast a fresh start. */
  notes: string[];
  /** What was said against the last round's work. */
  feedback: string | null;
  work: Work | null;
  failure: KnownFailure | null;
  /** A log, of which the oldest entries are dropped. */
  history: AttemptRecord[];
}

/** The bulky part of a subtask, as it was submitted. It is read only to answer or to assign. */
export type TaskSpec = Omit<SubTask, StatusFields | ShownFields>;

type ShownFields =
  "skipped" | "skipped_by" | "phase" | "verdict" | "ran" | "cost_usd" | "started_at" | "result" | "truncated";

export interface TaskRecord {
  node: TaskNode;
  state: TaskState;
}

export interface StoredSwarm {
  header: SwarmHeader;
  config: SwarmConfig;
  progress: Progress;
  outbox: Outbox;
  /** By position: the submitted subtasks, the git steps, then subtasks that were added. */
  tasks: TaskRecord[];
}
