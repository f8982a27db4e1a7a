/** A fault that may pass by itself, such as a network error: another attempt is worth making. */
export class TransientError extends Error {}

export class TimeLimitError extends Error {}

export class ConflictError extends Error {}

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
