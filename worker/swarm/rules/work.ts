// A task's work, which counts from the task's start however many rounds add to it.
import type { AttemptResult } from "../../../schema/runner/protocol.ts";
import type { HeldAttempt } from "./attempt-log.ts";
import type { Output, Work } from "./records.ts";
import type { Task } from "./state.ts";
import { attemptOf } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

/** What one attempt adds. `commit` is `null` if it changed no file. */
export type Saved = Pick<AttemptResult, "commit" | "start">;

/** A round that changes no file keeps the commit of the round before it. */
export function workAfter(tx: Transition, { task, attempt: { ticket } }: HeldAttempt, saved: Saved): Work {
  const before = task.state.work;
  const commit = saved.commit === before?.commit?.id ? null : saved.commit;
  const work: Work = { ticket, commit: commit === null ? (before?.commit ?? null) : { id: commit, ticket } };
  const start = before?.commit ? before.start : saved.start;
  if (start && work.commit) work.start = start;
  // An earlier attempt of the same round may have changed what this one left alone.
  const followsLastRound = before !== null && attemptOf(task, before.ticket)?.round !== task.state.round;
  if (followsLastRound && commit === null && saysTheSame(storedOutput(tx, before.ticket), tx.outputs.get(ticket))) {
    work.unchanged = true;
  }
  return work;
}

export function storedOutput(tx: Transition, ticket: number): Output | undefined {
  return tx.texts.outputs([ticket], Number.POSITIVE_INFINITY).get(ticket);
}

function saysTheSame(a: Output | undefined, b: Output | undefined): boolean {
  const said = (output: Output | undefined): string => JSON.stringify([output?.result, output?.details?.outputs]);
  return said(a) === said(b);
}

/** A runner of protocol 1 counts changed files from where its own round began. */
export function withEarlierFiles(tx: Transition, { state }: Task, result: AttemptResult): AttemptResult {
  const earlier = state.work?.commit;
  if (!earlier || result.commit === null || result.changed_files === null) return result;
  if (result.start !== null && result.start !== earlier.id) return result;
  const files = tx.texts.changedFiles(earlier.ticket);
  return { ...result, changed_files: files && [...new Set([...files, ...result.changed_files])] };
}
