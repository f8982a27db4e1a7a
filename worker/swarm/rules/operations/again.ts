// The third operation: a task runs once more. Another attempt answers a fault, and another round answers feedback.

import { cutText, oneLine } from "../../../../schema/text.ts";
import { backoffMs } from "../../../durable/backoff.ts";
import { returnsInARow } from "../attempt-log.ts";
import { needOfReview } from "../placement.ts";
import type { Reviewer, TaskState } from "../records.ts";
import type { Task } from "../state.ts";
import { attemptOf, currentAttempts, outOfReview } from "../task-facts.ts";
import type { Transition } from "../transition.ts";
import { storedOutput } from "../work.ts";

const RETRY_CAP_MS = 60_000;
const RETURN_CAP_MS = 15_000;
const QUESTION_REASON_BYTES = 300;

/** The round starts from the task's work, with a fresh allowance of attempts. */
export function anotherRound(tx: Transition, task: Task): void {
  const { round, attempts } = task.state;
  tx.update(task, {
    ...outOfReview(task),
    status: "pending",
    reason: null,
    round: round + 1,
    attempts_before: attempts,
  });
}

export function roundsUsed({ state }: Task): number {
  return state.round - state.rounds_before;
}

/** The reviewer has an allowance of attempts of its own. */
export function startReview(tx: Transition, task: Task, reviewer: Reviewer): void {
  const { need, attempts } = task.state;
  tx.update(task, {
    status: "pending",
    reason: null,
    review: { author_need: need },
    need: needOfReview(tx, task, reviewer),
    attempts_before: attempts,
  });
}

/** The round goes on in another attempt, and the last one does not count against `max_attempts`. */
export function goOn(tx: Transition, task: Task): void {
  tx.update(task, { status: "pending", reason: null, attempts_before: task.state.attempts_before + 1 });
}

export function holdForAnswer(tx: Transition, task: Task, question: string): void {
  const reason = `Waiting for an answer: ${cutText(oneLine(question), QUESTION_REASON_BYTES)}`;
  tx.update(task, { status: "blocked", reason, waiting_for: { kind: "answer", question } });
}

/** A task that has ended, or waits for a person, is to go on from its work. `advance` releases it. */
function reopen(tx: Transition, task: Task, changes: Partial<TaskState> = {}): void {
  tx.update(task, {
    status: "blocked",
    reason: null,
    attempts_before: task.state.attempts,
    not_before: null,
    completed_at: null,
    waiting_for: null,
    failure: null,
    rejected: undefined,
    interrupted: undefined,
    outage: undefined,
    ...changes,
  });
  tx.graphChanged = true;
}

/** The question with which the task's work ended, if nobody has answered it. */
export function unansweredQuestion(tx: Transition, task: Task): string | null {
  const last = attemptOf(task, task.state.work?.ticket);
  if (last?.judgement !== "question" || last.reply !== undefined) return null;
  return storedOutput(tx, last.ticket)?.details?.question ?? null;
}

/** An interrupted task takes up its round, its review or its question again. */
export function resume(tx: Transition, task: Task): void {
  const question = unansweredQuestion(tx, task);
  reopen(tx, task);
  if (question) holdForAnswer(tx, task, question);
}

/** A person has replied to the last round. `note` is what the agent is told, in this and every later round. */
export function roundWithNote(tx: Transition, task: Task, reply: string, note: string): void {
  const { node, state } = task;
  const last = currentAttempts(task).at(-1);
  if (last) last.reply = reply;
  reopen(tx, task, {
    ...outOfReview(task),
    round: state.round + 1,
    rounds_before: state.round,
    approved: state.approved && !node.result_approval,
    notes: [...state.notes, note],
  });
}

export function attemptsUsed({ state }: Task): number {
  return state.attempts - state.attempts_before;
}

export function anotherAttempt(tx: Transition, task: Task, cause: string | null): void {
  const not_before = tx.now + backoffMs(attemptsUsed(task), RETRY_CAP_MS, tx.moment.random());
  const reason = `Backing off after attempt ${task.state.attempts}: ${cause}`;
  tx.update(task, { status: "pending", reason, not_before });
}

/** A runner could not take it, which uses no attempt. */
export function offerAgain(tx: Transition, task: Task, cause: string | null): void {
  const attempts = task.state.attempts - 1;
  // The first return goes straight to another runner. More in a row may be this task's own fault.
  const repeats = returnsInARow(task.state.history) - 1;
  if (repeats === 0) {
    tx.update(task, { status: "pending", reason: null, attempts });
    return;
  }
  const not_before = tx.now + backoffMs(repeats, RETURN_CAP_MS, tx.moment.random());
  tx.update(task, { status: "pending", reason: cause, attempts, not_before });
}
