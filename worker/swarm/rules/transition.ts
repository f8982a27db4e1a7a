import type { SwarmEvent } from "../../../schema/swarm/events.ts";
import { hasEnded } from "../../../schema/swarm/lifecycle.ts";
import type { ReadOutputs } from "../../../schema/swarm/references.ts";
import type { SubTaskStatus } from "../../../schema/swarm/subtask.ts";
import type { SwarmStatus } from "../../../schema/swarm/swarm.ts";
import type { Moment } from "../../durable/moment.ts";
import { attemptId } from "../../exchange.ts";
import { stageOf } from "./graph.ts";
import { outputReader } from "./output-reader.ts";
import type { Output, TaskRecord, TaskSpec, TaskState } from "./records.ts";
import { dequeue, enqueue, type SwarmState, type Task } from "./state.ts";
import { phaseOf, skippedBy } from "./task-facts.ts";

/** The stored texts that rules read. A plain completion reads none. */
export interface StoredTexts {
  /** Reads the specs of `tasks` together, and gives the way to each. */
  specsOf(tasks: readonly TaskRecord[]): (task: TaskRecord) => TaskSpec;
  /** By ticket. A text longer than `maxBytes` comes back shortened, but still longer than that. */
  outputs(tickets: readonly number[], maxBytes: number): Map<number, Output>;
  /** What the attempt with this ticket reported, or `null` if it did not say. */
  changedFiles(ticket: number): string[] | null;
}

/** One event's work on a swarm. Rules change the state through it, and the shell stores what it has collected. */
export class Transition {
  readonly revision: number;
  readonly now: number;
  readonly at: string;
  readonly tasks = new Set<Task>();
  /** Tasks that are new, with their specs. */
  readonly added = new Map<Task, TaskSpec>();
  readonly outputs = new Map<number, Output>();
  /** By ticket, for those of `outputs` that came with one. */
  readonly diffs = new Map<number, string>();
  /** The tickets of attempts that were dropped from a history. Their texts and logs go too. */
  readonly forgotten: number[] = [];
  readonly events: SwarmEvent[] = [];
  /** The outbox changed in a way that must be stored, even if nothing else did. */
  outboxChanged = false;
  configChanged = false;
  /** The graph's indexes are out of date until `advance` has derived them again. */
  graphChanged = false;
  /** What is left of the daily cap's dollars that were reserved for this claim, and for how many agents. */
  reservation: { usd: number; agents: number } | null = null;
  /** It also knows the outputs that came in this transition, and are not stored yet. */
  readonly readOutputs: ReadOutputs;

  constructor(
    readonly swarm: SwarmState,
    readonly moment: Moment,
    readonly texts: StoredTexts,
    readonly dailyCapUsd: number | null = null,
  ) {
    this.revision = swarm.progress.revision + 1;
    this.now = moment.now;
    this.at = new Date(moment.now).toISOString();
    this.readOutputs = outputReader(
      swarm,
      (ticket) => this.outputs.get(ticket) ?? texts.outputs([ticket], Number.POSITIVE_INFINITY).get(ticket),
    );
  }

  specOf(task: Task): TaskSpec {
    return this.added.get(task) ?? this.texts.specsOf([task])(task);
  }

  get changed(): boolean {
    return this.outboxChanged || this.swarm.progress.revision === this.revision;
  }

  /** The one way in which a task changes, so that queues, counts, events and outboxes cannot drift from it. */
  update(task: Task, changes: Partial<TaskState> = {}): void {
    const { swarm } = this;
    const { status: before, waiting_for: heldFor } = task.state;
    dequeue(swarm, task);
    task.state = { ...task.state, ...changes, revision: this.revision };
    if (task.state.waiting_for !== heldFor) this.#holdChanged(task, heldFor !== null);
    const after = task.state.status;
    if (after === "pending") enqueue(swarm, task);
    // The pool learns of a start from the answer to its own claim.
    if (after === "pending" || (before === "pending" && after !== "running")) this.notifyPool();
    swarm.progress.revision = this.revision;
    swarm.unrecorded.add(task);
    this.tasks.add(task);
    if (before !== after) this.#statusChanged(task, before);
  }

  notifyPool(): void {
    this.swarm.progress.revision = this.revision;
    this.swarm.outbox.notice = this.revision;
  }

  setStatus(status: SwarmStatus, reason: string | null): void {
    const completed_at = status === "running" ? null : this.now;
    Object.assign(this.swarm.progress, { status, reason, completed_at, revision: this.revision });
    this.events.push({ type: "swarm", at: this.at, status, reason });
  }

  #holdChanged({ state }: Task, wasHeld: boolean): void {
    const { progress, outbox } = this.swarm;
    if (wasHeld) progress.held -= 1;
    if (state.waiting_for === null) return;
    progress.held += 1;
    state.held_since = { revision: this.revision, at: this.now };
    outbox.held = this.revision;
  }

  #statusChanged({ node, state }: Task, before: SubTaskStatus): void {
    const { at, swarm } = this;
    const attempt = before === "running" || state.status === "running" ? state.history.at(-1) : undefined;
    const sentBackFor = state.status === "pending" ? attempt?.reason : null;
    const progress = {
      at,
      status: state.status,
      reason: state.reason ?? sentBackFor ?? null,
      attempt_id: attempt ? attemptId(swarm.header.id, attempt.ticket) : null,
      runner: attempt?.runner ?? null,
    };
    if (node.kind !== "subtask") {
      this.events.push({ type: "step", kind: node.kind, ...progress });
      return;
    }
    swarm.progress.counts[before] -= 1;
    swarm.progress.counts[state.status] += 1;
    const stage = stageOf(swarm, state.stage);
    if (state.status === "pending" && !stage.started) {
      stage.started = true;
      this.events.push({ type: "stage_started", at, stage: state.stage });
    }
    const skipped_by = skippedBy({ node, state });
    this.events.push({
      type: "subtask",
      id: node.id,
      ...progress,
      round: state.round,
      phase: phaseOf({ node, state }),
      ...(state.skipped_by && { skipped: true }),
      ...(skipped_by && { skipped_by }),
    });
    if (hasEnded(before) === hasEnded(state.status)) return;
    stage.open += hasEnded(before) ? 1 : -1;
    if (stage.open === 0 && stage.started) this.events.push({ type: "stage_completed", at, stage: state.stage });
  }
}
