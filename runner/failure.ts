// The kinds of failure that the server treats differently, and the time limit that raises one of them.
import type { ConflictReport } from "../schema/runner/protocol.ts";

/** A fault that may pass by itself, such as a network error: another attempt is worth making. */
export class TransientError extends Error {}

/** The git host is down, or has asked for a pause. Work waits for it, and uses no attempt. */
export class GitHostError extends TransientError {
  readonly retryAfterSeconds: number | null;

  constructor(message: string, retryAfterSeconds: number | null = null) {
    super(message);
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** Nothing answered. That is how a wrong address looks, too. */
export class UnreachableHostError extends GitHostError {}

export class TimeLimitError extends Error {}

/** Commits that had to be merged cannot be. */
export class ConflictError extends Error {
  readonly conflict: ConflictReport;

  constructor(message: string, conflict: ConflictReport) {
    super(message);
    this.conflict = conflict;
  }
}

/** The branch to publish has commits that the merge lacks. */
export class BranchMovedError extends Error {}

/** Something would stop the branch from being published, so no work is begun. */
export class CannotPublishError extends Error {}

/** Runs `action` with a signal that also aborts after `seconds`, with a TimeLimitError that names `subject`. */
export async function withTimeLimit<Value>(
  subject: string,
  seconds: number,
  parent: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const limit = new AbortController();
  const expire = (): void => limit.abort(new TimeLimitError(`${subject} timed out after ${seconds} s`));
  const timer = setTimeout(expire, seconds * 1000);
  // Not AbortSignal.any: in Node 20 the parent keeps a trace of each such signal, and may last as long as the runner.
  const follow = (): void => limit.abort(parent?.reason);
  if (parent?.aborted) follow();
  parent?.addEventListener("abort", follow);
  try {
    return await action(limit.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", follow);
  }
}
