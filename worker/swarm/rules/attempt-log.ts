// A task's history of attempts: what each reported, how it ended, and how much of that is kept.
import { LIMITS } from "../../../schema/limits.ts";
import type { AttemptResult } from "../../../schema/runner/protocol.ts";
import { cutDiff } from "../../../schema/swarm/diff.ts";
import type { AttemptOutcome } from "../../../schema/swarm/swarm.ts";
import { totalTokens } from "../../../schema/swarm/usage.ts";
import { byteLength, cutText, jsonBytes } from "../../../schema/text.ts";
import type { Ticketed } from "../../exchange.ts";
import { countCost } from "./budget.ts";
import type { AttemptRecord, Details, Output } from "./records.ts";
import type { SwarmState, Task } from "./state.ts";
import { attemptOf } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

const REASON_BYTES = { subtask: 400, step: 4000 };
const MOST_RETURNS_KEPT = 10;
const MOST_ATTEMPTS_KEPT = 100;
/** A task's row holds 2 MB. Its spec may take 1.5 MiB, and notes, feedback and the next attempt need room too. */
const HISTORY_BYTES = 96 * 1024;
const PATH_BYTES = 256;
const MODEL_BYTES = 256;
const SIDE_WORK = { most: 10, nameBytes: 100 };

export interface HeldAttempt {
  task: Task;
  attempt: AttemptRecord;
}

/** The attempt that a ticket started, unless it is another runner's. */
export function findAttempt(swarm: SwarmState, { ticket, runner }: Ticketed): HeldAttempt | null {
  const task = swarm.byTicket.get(ticket);
  const attempt = task && attemptOf(task, ticket);
  return task && attempt?.runner === runner ? { task, attempt } : null;
}

/** The fence: only an attempt for which this holds can decide anything. */
export function isLive({ attempt }: HeldAttempt): boolean {
  return attempt.outcome === "running";
}

/** Spend and refs are facts, so they are kept whether or not the attempt still counts. */
export function recordReport(
  tx: Transition,
  { task, attempt }: HeldAttempt,
  result: AttemptResult,
  details: Details | null = null,
): void {
  const output: Output = {
    // SQL holds UTF-8, which has no form for half of a surrogate pair.
    result: result.result && cutText(result.result, LIMITS.resultBytes).toWellFormed(),
    error: result.error && cutText(result.error, LIMITS.errorBytes).toWellFormed(),
    changed_files: result.changed_files?.slice(0, LIMITS.changedFiles).map((path) => cutText(path, PATH_BYTES)) ?? null,
  };
  const { success, steps, tool_calls, usage, cost_usd, commit, ref } = result;
  attempt.report = {
    success,
    steps,
    tool_calls,
    usage,
    cost_usd,
    commit,
    ref,
    execution_time_ms: result.execution_time_ms ?? Math.max(0, tx.now - attempt.started_at),
    revision: tx.revision,
    reported_at: tx.now,
    bytes: {
      result: byteLength(output.result ?? ""),
      error: byteLength(output.error ?? ""),
      changed_files: output.changed_files ? jsonBytes(output.changed_files) : 0,
    },
  };
  if (result.model) attempt.report.model = cutText(result.model, MODEL_BYTES);
  if (result.rescued) attempt.report.rescued = true;
  if (details) {
    output.details = details;
    attempt.report.bytes.details = jsonBytes(details);
  }
  if (result.side_work.length > 0) {
    const kept = result.side_work.slice(0, SIDE_WORK.most);
    attempt.report.side_work = kept.map((each) => ({ name: cutText(each.name, SIDE_WORK.nameBytes), ref: each.ref }));
  }
  const { progress } = tx.swarm;
  if (cost_usd !== null) countCost(progress, cost_usd, tx.now);
  if (usage !== null) progress.tokens = (progress.tokens ?? 0) + totalTokens(usage);
  tx.outputs.set(attempt.ticket, output);
  if (typeof result.diff === "string") tx.diffs.set(attempt.ticket, cutDiff(result.diff));
  tx.update(task, cost_usd === null ? {} : { cost_usd: (task.state.cost_usd ?? 0) + cost_usd });
}

/** An attempt that failed because its work could not be pushed gets its ref once the runner has pushed it. */
export function recordRescue(tx: Transition, { task, attempt: { report } }: HeldAttempt, ref: string | null): void {
  if (!report || report.success || report.ref !== null || ref === null) return;
  report.ref = ref;
  report.rescued = true;
  tx.update(task);
}

/** The caller goes on to change the task's status. */
export function endAttempt(tx: Transition, held: HeldAttempt, outcome: AttemptOutcome, reason: string | null): void {
  const { task, attempt } = held;
  const isSubtask = task.node.kind === "subtask";
  attempt.outcome = outcome;
  tx.swarm.shares.delete(attempt.ticket);
  attempt.reason = reason && cutText(reason.trim(), isSubtask ? REASON_BYTES.subtask : REASON_BYTES.step);
  attempt.ended_at = Math.max(tx.now, attempt.started_at);
  const { progress } = tx.swarm;
  if (isSubtask && outcome !== "returned") {
    progress.task_time_ms = (progress.task_time_ms ?? 0) + attempt.ended_at - attempt.started_at;
  }
}

/** Ends the task's running attempt, if it has one, and has the pool stop it. */
export function stopAttempt(tx: Transition, task: Task, reason: string): void {
  const attempt = task.state.history.at(-1);
  if (attempt?.outcome !== "running") return;
  endAttempt(tx, { task, attempt }, "cancelled", reason);
  tx.swarm.outbox.stop.push({ ticket: attempt.ticket, revision: tx.revision });
  tx.notifyPool();
}

export function returnsInARow(history: readonly AttemptRecord[]): number {
  const lastTaken = history.findLastIndex((attempt) => attempt.outcome !== "returned");
  return history.slice(lastTaken + 1).length;
}

/** The oldest entries, for which the newer ones leave no room. The last is never among them. */
function beyondBytes(history: readonly AttemptRecord[]): AttemptRecord[] {
  let bytes = 0;
  for (const [index, attempt] of [...history.entries()].toReversed()) {
    bytes += jsonBytes(attempt);
    if (bytes > HISTORY_BYTES) return history.slice(0, Math.min(index + 1, history.length - 1));
  }
  return [];
}

/** The history without its oldest entries. Returns use up no attempt and people can retry, so nothing else bounds it. */
export function trimHistory(tx: Transition, { state }: Task): AttemptRecord[] {
  const { history, work } = state;
  const oldReturns = history.filter(({ outcome }) => outcome === "returned").slice(0, -MOST_RETURNS_KEPT);
  const oldAttempts = history.filter(({ outcome }) => outcome !== "returned").slice(0, -MOST_ATTEMPTS_KEPT);
  const tooMany = new Set([...oldReturns, ...oldAttempts]);
  const tooLong = beyondBytes(history.filter((attempt) => !tooMany.has(attempt)));
  const forgotten = new Set<AttemptRecord>();
  for (const attempt of [...tooMany, ...tooLong]) {
    // D1 sums the spend, so it must have the report first.
    const isRecorded = attempt.report === null || attempt.report.revision <= tx.swarm.outbox.recorded;
    const holdsWork = attempt.ticket === work?.ticket || attempt.ticket === work?.commit?.ticket;
    if (!isRecorded || holdsWork) continue;
    forgotten.add(attempt);
    tx.swarm.byTicket.delete(attempt.ticket);
    tx.forgotten.push(attempt.ticket);
  }
  return history.filter((attempt) => !forgotten.has(attempt));
}
