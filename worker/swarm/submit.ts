import { sha256Hex } from "../../schema/hash.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import type { Source } from "../../schema/swarm/source.ts";
import { type Caller, requirePool } from "../auth/caller.ts";
import { newCallId } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { findHeader } from "./access.ts";
import { sourceOfPlan } from "./destination.ts";
import { admit } from "./history/admission.ts";
import { prepare } from "./prepare.ts";
import { createSwarm, type Origin } from "./rules/create.ts";

export interface Submitted {
  id: string;
  created: boolean;
}

/** A key decides the swarm's id, so its one object settles a race between repeats. */
export async function swarmIdFor(caller: Caller, key: string): Promise<string> {
  return (await sha256Hex(`${caller.id}\n${key}`)).slice(0, 20);
}

export async function submitSwarm(
  env: Env,
  plan: Plan,
  caller: Caller,
  key: string | undefined,
  source: Source | null = sourceOfPlan(env, plan),
): Promise<Submitted> {
  requirePool(caller, plan.pool ?? "default");
  const id = await swarmIdFor(caller, key ?? crypto.randomUUID());
  const request_hash = key === undefined ? null : await sha256Hex(JSON.stringify(plan));
  const isRepeat = async (): Promise<boolean> => {
    const header = await findHeader(env, id);
    if (header && header.request_hash !== request_hash) {
      const detail = `This Idempotency-Key was first used with a different body, which started the swarm ${id}`;
      throw new HttpProblem(422, "idempotency_key_reused", detail, {}, { swarm: id });
    }
    return header !== null;
  };
  if (key !== undefined && (await isRepeat())) return { id, created: false };
  const created = await create(env, plan, { id, created_by: caller.name, request_hash, source });
  return { id, created: created || !(await isRepeat()) };
}

/** For a trigger, which has chosen the id. It is safe to repeat. */
export async function startSwarm(
  env: Env,
  plan: Plan,
  origin: Pick<Origin, "id" | "created_by" | "source">,
): Promise<void> {
  if (!(await findHeader(env, origin.id))) await create(env, plan, { ...origin, request_hash: null });
}

async function create(
  env: Env,
  written: Plan,
  origin: Omit<Origin, "catalog_version" | "created_at">,
): Promise<boolean> {
  const now = new Date();
  const [prepared] = await Promise.all([prepare(env, written, now), admit(env, "new")]);
  const { catalog_version, pinned } = prepared;
  const swarm = createSwarm(prepared, { ...origin, catalog_version, created_at: now.getTime() });
  return objectNamed(env.SWARMS, origin.id).create(swarm, [...pinned.values()], newCallId());
}
