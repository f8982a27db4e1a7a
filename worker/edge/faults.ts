// What follows when a piece of work fails: a wait for a service, another try, or the end of the attempt.
import type { Service } from "../../schema/runner/protocol.ts";
import { messageOf } from "../../schema/text.ts";
import { backoffMs } from "../durable/backoff.ts";
import { ForgeError } from "../forge/error.ts";
import { EdgeError, ModelOutage } from "./error.ts";
import { endWait, finish, MOST_TRIES, note } from "./job.ts";
import type { Job } from "./store.ts";

const RETRY_CAP_MS = 30_000;
const WAIT_CAP_MS = 300_000;

/** `triedAt` is when the failed try began. */
export function applyFault(job: Job, cause: unknown, triedAt: number): void {
  if (cause instanceof ModelOutage) waitFor(job, "model", cause);
  else if (cause instanceof ForgeError && cause.retryable) waitFor(job, "git", cause);
  else tryAgainOrFail(job, cause, triedAt);
}

function tryAgainOrFail(job: Job, cause: unknown, triedAt: number): void {
  endWait(job, triedAt);
  const error = messageOf(cause);
  const retryable = cause instanceof EdgeError && cause.retryable;
  if (retryable && job.tries < MOST_TRIES) pause(job, error, backoffMs(job.tries, RETRY_CAP_MS, Math.random()));
  else finish(job, { error, retryable });
}

/** Waiting within the attempt keeps the steps that have been paid for. The pool ends a wait that lasts too long. */
function waitFor(
  job: Job,
  service: Exclude<Service, "disk">,
  { message: reason, retryAt }: ModelOutage | ForgeError,
): void {
  const now = Date.now();
  const failures = (job.wait?.failures ?? 0) + 1;
  const askedMs = Math.max(0, (retryAt ?? now) - now);
  const isLong = failures >= MOST_TRIES || askedMs > RETRY_CAP_MS;
  if (isLong && job.steps === 0) {
    // Nothing is lost by handing it back, and its slot may serve work that needs another model or forge.
    finish(job, { error: reason, outage: { service, retry_after_seconds: askedMs / 1000 || null } });
    return;
  }
  job.tries -= 1;
  job.wait = { service, reason, failures, since: job.wait?.since ?? now };
  pause(job, reason, Math.max(askedMs, backoffMs(failures, WAIT_CAP_MS, Math.random())));
}

function pause(job: Job, reason: string, ms: number): void {
  job.resume_at = Date.now() + ms;
  note(job, `${reason}. Trying again in ${Math.ceil(ms / 1000)} s.`);
}
