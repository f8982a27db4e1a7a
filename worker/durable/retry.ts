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

/** An object's methods, and `fetch` for a request with no body. */
export type Retrying<Stub> = Omit<Stub, "id" | "name" | "connect">;

type Methods = Record<string | symbol, (...given: unknown[]) => Promise<unknown>>;

/** Stands in for a stub, and makes each call through `callWithRetries`. */
export function retrying<Stub>(newStub: () => Stub): Retrying<Stub> {
  const method = (name: string | symbol) => {
    return (...given: unknown[]) => callWithRetries(newStub, async (stub) => (stub as Methods)[name]?.(...given));
  };
  // With a `then`, it would be taken for a promise.
  return new Proxy({} as Retrying<Stub>, { get: (_, name) => (name === "then" ? undefined : method(name)) });
}

/** How the Worker reaches an object. So every method must be safe to repeat, by its nature or through `Receipts`. */
export function objectNamed<Class extends Rpc.DurableObjectBranded>(
  namespace: DurableObjectNamespace<Class>,
  name: string,
  options?: DurableObjectNamespaceGetDurableObjectOptions,
): Retrying<DurableObjectStub<Class>> {
  return retrying(() => namespace.getByName(name, options));
}
