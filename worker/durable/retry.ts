// Calls a Durable Object through the short failures that a deploy or a move to another machine causes.

const PAUSES_MS = [100, 300, 900];

/** Cloudflare marks both. To call an overloaded object again would add to its load. */
function isWorthRetrying(error: unknown): boolean {
  const { retryable, overloaded } = Object(error) as { retryable?: unknown; overloaded?: unknown };
  return retryable === true && overloaded !== true;
}

/** `call` must be safe to repeat. Each try gets a new stub, since one that has thrown may stay broken. */
export async function callWithRetries<Stub, Value>(
  newStub: () => Stub,
  call: (stub: Stub) => Promise<Value>,
): Promise<Value> {
  for (const pauseMs of PAUSES_MS) {
    try {
      return await call(newStub());
    } catch (error) {
      if (!isWorthRetrying(error)) throw error;
    }
    await scheduler.wait(pauseMs * (1 - Math.random() / 2));
  }
  return call(newStub());
}
