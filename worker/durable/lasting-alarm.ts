import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";

/** Well inside the default lease, which an attempt at the edge renews from its alarm. */
const SHORTEST_PAUSE_MS = 15_000;
const LONGEST_PAUSE_MS = 15 * 60_000;
/** Stored, since an object that fails is reset. Only a failing object has this key. */
const FAILING_SINCE = "failing_since";

type ObjectClass = new (ctx: DurableObjectState, env: Env) => DurableObject<Env>;

/**
 * The platform drops an alarm after six failed retries, which take about two minutes. A bad setting, or a Worker
 * rolled back past a stored format, lasts longer. So an object that fails to start or to wake sets its own next try.
 */
export function withLastingAlarm(Base: ObjectClass): ObjectClass {
  return class extends Base {
    // biome-ignore lint/correctness/noUnreachableSuper: when `super` throws, another object stands in
    constructor(ctx: DurableObjectState, env: Env) {
      try {
        super(ctx, env);
      } catch (error) {
        // biome-ignore lint/correctness/noConstructorReturn: a constructor that throws loses what it wrote
        return new FailedObject(ctx, env, error);
      }
    }

    override async alarm(info?: AlarmInvocationInfo): Promise<void> {
      if (this.env.PAUSED) return;
      // An object that resets itself, as after a failed write, can store nothing afterwards.
      if (info?.isRetry) await storeNextTry(this.ctx.storage);
      try {
        await super.alarm?.(info);
      } catch (error) {
        return tryAgainLater(this.ctx, "alarm_failed", error);
      }
      const { kv } = this.ctx.storage;
      if (kv.get(FAILING_SINCE) !== undefined) kv.delete(FAILING_SINCE);
    }
  };
}

/** Stores the next try. Then every caller gets the error, and the platform resets the object. */
class FailedObject extends DurableObject<Env> {
  constructor(ctx: DurableObjectState, env: Env, error: unknown) {
    super(ctx, env);
    void ctx.blockConcurrencyWhile(async () => {
      await tryAgainLater(ctx, "object_start_failed", error);
      throw error;
    });
  }

  /** Never runs, but an object without one may not set an alarm. */
  override async alarm(): Promise<void> {}
}

async function tryAgainLater({ storage, id }: DurableObjectState, event: string, error: unknown): Promise<void> {
  logError(event, error, { object: id.toString() });
  await storeNextTry(storage);
}

/** Pauses for as long as the object has been failing, so each pause is twice the last, however many requests come. */
async function storeNextTry(storage: DurableObjectStorage): Promise<void> {
  const now = Date.now();
  const failingSince = storage.kv.get<number>(FAILING_SINCE);
  if (failingSince === undefined) storage.kv.put(FAILING_SINCE, now);
  const failingForMs = now - (failingSince ?? now);
  const pauseMs = Math.min(Math.max(failingForMs, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  await storage.setAlarm(now + pauseMs);
  await storage.sync();
}
