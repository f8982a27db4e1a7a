// A runner has credentials of its own, which its pool checks. They last only as long as the token that registered it.

import { drizzle } from "drizzle-orm/d1";
import type { MiddlewareHandler } from "hono";
import { hasScope } from "../../schema/access.ts";
import { credentialsSchema } from "../../schema/runner/protocol.ts";
import { pools } from "../../schema/tables/pools.ts";
import { ADMIN, bearerHash, bearerToken, type Caller, invalidToken } from "../auth/caller.ts";
import { findLiveToken, orUnavailable } from "../auth/token-store.ts";
import { newCallId } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { unwrap } from "../http/problem.ts";
import type { AppEnv } from "../http/routing.ts";
import { poolOfRunner } from "./rules/runners.ts";

/** Reading a report this small costs less than a second call to the pool. */
const SMALL_REPORT_BYTES = 64 * 1024;

export async function removeRunnersOf(env: Env, token: Caller): Promise<string[]> {
  if (!hasScope(token, "runner")) return [];
  const names = token.pools ?? (await orUnavailable(drizzle(env.DB).select().from(pools))).map(({ name }) => name);
  const removed = names.map(async (name) => {
    const pool = objectNamed(env.POOLS, name);
    // Asked in the token's name, the pool removes only what that token registered.
    const removals = (await pool.runners()).map(async ({ id }) =>
      (await pool.remove(id, { id: token.id, admin: false }, newCallId())).ok ? [id] : [],
    );
    return Promise.all(removals);
  });
  return (await Promise.all(removed)).flat(2).sort();
}

/**
 * A revocation marks the token and then looks for its runners. A registration does the same in the other order, so
 * when the two cross, one of them removes the runner.
 */
export const undoIfRevoked: MiddlewareHandler<AppEnv> = async (c, next) => {
  await next();
  if (c.var.caller === ADMIN || c.res.status !== 201) return;
  const name = poolOfRunner(credentialsSchema.parse(await c.res.clone().json()).id);
  await orUnavailable(drizzle(c.env.DB).insert(pools).values({ name }).onConflictDoNothing());
  if (await findLiveToken(c.env.DB, await bearerHash(c))) return;
  await removeRunnersOf(c.env, c.var.caller);
  throw invalidToken();
};

/** Before the rest of the request is read, so that a stranger learns nothing from its faults. */
export const requireRunnersToken: MiddlewareHandler<AppEnv> = async (c, next) => {
  const id = (c.req.param("id") ?? "").slice(0, 256);
  unwrap(await objectNamed(c.env.POOLS, poolOfRunner(id)).checkToken(id, await bearerHash(c)));
  await next();
};

/** The pool checks the token with each report. A large one is not read until its token has passed that check. */
export const screenReport: MiddlewareHandler<AppEnv> = (c, next) => {
  // Throws if there is no token at all.
  bearerToken(c);
  const isSmall = Number(c.req.header("content-length") ?? Number.POSITIVE_INFINITY) <= SMALL_REPORT_BYTES;
  return isSmall ? next() : requireRunnersToken(c, next);
};
