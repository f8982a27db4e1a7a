import { INJECTED, type Life, LONGEST_DELAY_LEASES, type World } from "./world.ts";

export interface Call<Value> {
  label: string;
  /** For the trace. */
  body?: unknown;
  from: Life;
  /** Wakes the callee, if it is one that can crash. */
  to?(): Life;
  serve(): Value | Promise<Value>;
  /** Set while the way there is cut. */
  down?: boolean;
}

/** A call that may be lost before or after it lands, land after its caller gave up, land twice, or be overtaken. */
export function call<Value>(world: World, { label, body, from, to, serve, down }: Call<Value>): Promise<Value> {
  const { chance } = world;
  const longMs = (): number => chance.between(50, chance.pick([1000, world.leaseMs * LONGEST_DELAY_LEASES]));
  const latencyMs = (): number => (world.strikes("message_delayed", label) ? longMs() : chance.between(2, 40));
  const land = (succeed: (value: Value) => void, fail: () => void): void => {
    if (world.trace) world.log(`${label} ${JSON.stringify(body) ?? ""}`);
    const life = to?.();
    life?.serving.add(fail);
    const answer = async (): Promise<void> => {
      try {
        const value = await serve();
        // A callee that was killed meanwhile has failed the call already.
        if (life?.alive !== false) succeed(value);
      } catch (error) {
        world.unexpected(error);
        fail();
      }
      life?.serving.delete(fail);
    };
    void answer();
  };
  const landUnheard = (): void => {
    const ignore = (): void => undefined;
    world.after(longMs(), () => land(ignore, ignore));
  };
  return new Promise((resolve, reject) => {
    if (!from.alive) return;
    from.awaiting += 1;
    const reply = (settle: () => void): void =>
      world.after(latencyMs(), () => {
        from.awaiting -= 1;
        if (from.alive) settle();
      });
    const fail = (): void => reply(() => reject(INJECTED));
    const succeed = (value: Value): void => (world.strikes("reply_lost", label) ? fail() : reply(() => resolve(value)));
    if ((down && !world.healed) || world.strikes("request_lost", label)) return fail();
    if (world.strikes("request_outlives_caller", label)) {
      landUnheard();
      return fail();
    }
    if (world.strikes("request_repeated", label)) landUnheard();
    world.after(latencyMs(), () => land(succeed, fail));
  });
}
