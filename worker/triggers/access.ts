// How the rest of the Worker calls the trigger object.
import { objectNamed, type Retrying } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";
import type { TriggerObject } from "./object.ts";
import { capReached, type NamedStart } from "./starts.ts";

export function triggers(env: Env): Retrying<DurableObjectStub<TriggerObject>> {
  return objectNamed(env.TRIGGERS, "triggers");
}

/**
 * Makes a change to the catalog and has the schedules follow it. A later check is booked first, so that no failure or
 * crash after the change can lose a schedule.
 */
export async function withSchedulesFollowing<Result>(env: Env, change: () => Promise<Result>): Promise<Result> {
  await triggers(env).expectDeploy();
  const result = await change();
  await triggers(env)
    .readSchedules()
    .catch((error: unknown) => logError("schedules_failed", error));
  return result;
}

/** Holds a start by name to the template's hourly cap and its concurrency key. A repeat is not counted again. */
export async function admitStart<Submitted>(
  env: Env,
  start: NamedStart,
  perHour: number,
  submit: () => Promise<Submitted>,
): Promise<Submitted> {
  const reserved = await triggers(env).reserve(start, perHour);
  if (!reserved) throw capReached(start.template, perHour);
  const submitted = await submit().catch(async (error: unknown) => {
    await triggers(env).release(start.swarm);
    throw error;
  });
  // The swarm exists, and its caller must hear of it.
  await triggers(env)
    .confirm(start.swarm)
    .catch((error: unknown) => logError("start_not_confirmed", error));
  return submitted;
}
