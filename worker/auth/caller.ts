// Identifies a request's token, and checks its scopes and pools.
import type { Context, MiddlewareHandler } from "hono";
import { ADMIN_NAME, grantsLayer, hasScope, type Scope } from "../../schema/access.ts";
import type { Identity } from "../../schema/diagnosis.ts";
import { sha256Hex } from "../../schema/hash.ts";
import { listSome } from "../../schema/text.ts";
import { HttpProblem } from "../http/problem.ts";
import type { AppEnv } from "../http/routing.ts";
import { readSettings } from "../settings.ts";
import { noteUse } from "./last-use.ts";
import { spendRequest } from "./rate-limit.ts";
import { expiryOf, findLiveToken, findUnrevokedToken, TOKEN_SHAPE } from "./token-store.ts";

/** The token that a request came with. Its `pools` are `null` if it is valid for every pool. */
export type Caller = Identity;

const STREAM_RECHECK_MS = 1000;

export const ADMIN: Caller = {
  id: "admin",
  name: ADMIN_NAME,
  scopes: ["admin"],
  pools: null,
  layers: null,
  expires_at: null,
};

export const invalidToken = (): HttpProblem =>
  new HttpProblem(401, "unauthorized", "The token is not valid, or was revoked");

export const expiredToken = (at: string | null): HttpProblem =>
  new HttpProblem(401, "unauthorized", `The token expired at ${at}`);

export function bearerToken(c: Context<AppEnv>): string {
  const token = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  if (!token) throw new HttpProblem(401, "unauthorized", "Send a token as `Authorization: Bearer <token>`");
  return token;
}

/** Tokens are compared as hashes, so the time that a comparison takes says nothing about them. */
export async function bearerHash(c: Context<AppEnv>): Promise<string> {
  return sha256Hex(bearerToken(c));
}

export function checkScope(caller: Caller, scope: Scope): void {
  if (!hasScope(caller, scope)) throw new HttpProblem(403, "forbidden", `This token lacks the "${scope}" scope`);
}

export function requireScope(scope: Scope): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const caller = await identify(c);
    checkScope(caller, scope);
    if (scope === "deploy" && caller.pools) {
      throw new HttpProblem(
        403,
        "forbidden",
        "A token that is limited to pools cannot deploy: all pools share the catalog",
      );
    }
    c.set("caller", caller);
    await next();
    const isStream = caller !== ADMIN && c.res.headers.get("content-type")?.startsWith("text/event-stream");
    if (isStream) c.res = new Response(c.res.body?.pipeThrough(untilRevoked(c.env.DB, await bearerHash(c))), c.res);
  };
}

/** A stream lasts for hours. It ends too if D1 does not answer: the client resumes, and is then told why. */
function untilRevoked(db: D1Database, hash: string): TransformStream<Uint8Array, Uint8Array> {
  let checkedAt = Date.now();
  return new TransformStream({
    async transform(chunk, controller) {
      if (Date.now() - checkedAt > STREAM_RECHECK_MS) {
        const token = await findLiveToken(db, hash).catch(() => undefined);
        if (!token) return controller.terminate();
        checkedAt = Date.now();
      }
      controller.enqueue(chunk);
    },
  });
}

export function requireLayer({ layers }: Caller, layer: string): void {
  if (grantsLayer(layers, layer)) return;
  const remedy = `Check --layer, or have an admin make a token that may: swarmdex token create NAME --scopes read,deploy --layers ${layer}`;
  throw new HttpProblem(
    403,
    "forbidden",
    `This token may change only ${listSome(layers ?? [])}, not ${layer}. ${remedy}`,
  );
}

export function requirePool(caller: Caller, pool: string): void {
  if (caller.pools && !caller.pools.includes(pool)) {
    throw new HttpProblem(403, "forbidden", `This token is not valid for the pool "${pool}"`);
  }
}

export async function identify(c: Context<AppEnv>): Promise<Caller> {
  const hash = await bearerHash(c);
  const { SWARMDEX_TOKEN, SWARMDEX_REQUESTS_PER_SECOND } = readSettings(c.env);
  if (SWARMDEX_TOKEN && hash === (await sha256Hex(SWARMDEX_TOKEN))) return ADMIN;
  if (!TOKEN_SHAPE.test(bearerToken(c))) throw invalidToken();
  // Before the look-up, so that a client in a loop does not keep D1 from the others.
  spendRequest(hash, SWARMDEX_REQUESTS_PER_SECOND, Date.now());
  const token = await findUnrevokedToken(c.env.DB, hash);
  if (!token) throw invalidToken();
  if (expiryOf(token) <= Date.now()) throw expiredToken(token.expires_at);
  noteUse(c.env.DB, token);
  return token;
}
