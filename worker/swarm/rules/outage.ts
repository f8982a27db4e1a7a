// A task waits for the git host or the model's service: between two attempts, or within one that its runner holds.
import { cutText, oneLine } from "../../../schema/text.ts";
import { HOUR_MS } from "../../../schema/time.ts";
import { backoffMs } from "../../durable/backoff.ts";
import { OUTAGE_LIMIT_MS, type WaitNews } from "../../exchange.ts";
import type { HeldAttempt } from "./attempt-log.ts";
import { fail } from "./operations/settle.ts";
import type { Failed } from "./outcome.ts";
import { POLICIES, type WaitPolicy } from "./policy.ts";
import type { TaskRecord } from "./records.ts";
import type { Transition } from "./transition.ts";

const CAUSE_BYTES = 300;

/** The attempt has ended. The task is offered again later, or fails in a way that a retry goes on from. */
export function waitForService(tx: Transition, held: HeldAttempt, policy: WaitPolicy, failed: Failed): void {
  const { task } = held;
  const attempts = task.state.attempts - 1;
  const deadline = failed.hasWaitedOut ? tx.now : deadlineOf(tx, held);
  const cause = cutText(oneLine(failed.reason), CAUSE_BYTES);
  if (tx.now >= deadline) {
    const reason = `Gave up after waiting ${OUTAGE_LIMIT_MS / HOUR_MS} hours for ${policy.awaited}: ${cause}`;
    tx.update(task, { attempts, outage: undefined });
    fail(tx, task, { reason, interrupted: true });
    return;
  }
  const tries = (task.state.outage?.tries ?? 0) + 1;
  // The back-off comes on top of the time that the service named, so that all who wait do not return at once.
  const pauseMs = (failed.retryAfterMs ?? 0) + backoffMs(tries, policy.longestPauseMs, tx.moment.random());
  const retry_at = Math.min(Math.ceil(tx.now + pauseMs), deadline);
  tx.update(task, {
    status: "pending",
    reason: `${waitingUntil(policy, deadline)}. Next try at ${timeOfDay(retry_at)} UTC: ${cause}`,
    attempts,
    not_before: retry_at,
    outage: { deadline, tries, retry_at },
  });
}

/** Time in the queue does not count: a runner that slept all night must not fail its work at the first error. */
function deadlineOf(tx: Transition, { task, attempt }: HeldAttempt): number {
  const { outage } = task.state;
  if (!outage) return tx.now + OUTAGE_LIMIT_MS;
  return outage.deadline + Math.max(0, attempt.started_at - outage.retry_at);
}

/** The runner of a live attempt has begun to wait, or has gone on. The pool keeps that deadline. */
export function noteWait(tx: Transition, { task, attempt }: HeldAttempt, { sequence, wait }: WaitNews): void {
  if (sequence <= (attempt.wait_sequence ?? 0)) return;
  attempt.wait_sequence = sequence;
  if (wait === null) {
    tx.update(task, { reason: null });
    return;
  }
  const cause = cutText(oneLine(wait.reason), CAUSE_BYTES);
  const reason = `${waitingUntil(POLICIES[wait.service], wait.deadline)}. Its runner keeps trying: ${cause}`;
  tx.update(task, { reason });
}

/** Its `reason` then says for what. A running task has no other kind of reason. */
export function awaitsService({ state }: TaskRecord): boolean {
  if (state.reason === null) return false;
  return state.status === "running" || (state.status === "pending" && state.outage !== undefined);
}

function waitingUntil({ awaited }: WaitPolicy, deadline: number): string {
  const minute = new Date(deadline).toISOString().slice(0, 16).replace("T", " ");
  return `Waiting for ${awaited}, until ${minute} UTC at most`;
}

function timeOfDay(time: number): string {
  return new Date(time).toISOString().slice(11, 19);
}
