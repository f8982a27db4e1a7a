// `GET /readyz`: whether state can be written. Anybody may ask, so callers share one trial and are told no cause.
import { drizzle } from "drizzle-orm/d1";
import { readinessSchema } from "../../schema/diagnosis.ts";
import { readiness } from "../../schema/tables/readiness.ts";
import { within } from "../durable/at-most.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { createRouter, jsonAnswer, PROBLEMS } from "../http/routing.ts";
import { logError } from "../log.ts";

const TRIAL_TIMEOUT_MS = 10_000;
const ANSWER_LASTS_SECONDS = 5;
const NO_STORE = { "cache-control": "no-store" };

const STORES: Record<string, (env: Env) => Promise<unknown>> = {
  "Durable Objects": (env) => objectNamed(env.READINESS, "readiness").tryWriting(),
  async D1(env) {
    const row = { id: 1, tried_at: Date.now() };
    await drizzle(env.DB).insert(readiness).values(row).onConflictDoUpdate({ target: readiness.id, set: row });
  },
};

/** This isolate's last trial, which may still be under way. */
let latest: { startedAt: number; unwritable: Promise<string[]> } | null = null;

async function findUnwritable(env: Env): Promise<string[]> {
  const trials = Object.entries(STORES).map(([store, write]) =>
    within(TRIAL_TIMEOUT_MS, write(env)).then(
      () => [],
      (error: unknown) => {
        logError("not_ready", error, { store });
        return [store];
      },
    ),
  );
  return (await Promise.all(trials)).flat();
}

export const readinessRoutes = createRouter();

readinessRoutes.openapi(
  {
    method: "get",
    path: "/readyz",
    summary: "Whether the server can write its state",
    security: [],
    responses: { 200: jsonAnswer(readinessSchema, "It can. While it cannot, the answer is 503"), ...PROBLEMS },
  },
  async (c) => {
    if (!latest || Date.now() - latest.startedAt >= ANSWER_LASTS_SECONDS * 1000) {
      latest = { startedAt: Date.now(), unwritable: findUnwritable(c.env) };
      // Others wait for it, even if this caller hangs up.
      c.executionCtx.waitUntil(latest.unwritable);
    }
    const unwritable = await latest.unwritable;
    if (unwritable.length === 0) return c.json({ status: "ready" as const }, 200, NO_STORE);
    const detail = `The server cannot write its state to ${unwritable.join(" or ")}. Its log has the cause.`;
    throw new HttpProblem(503, "not_ready", detail, { ...NO_STORE, "retry-after": String(ANSWER_LASTS_SECONDS) });
  },
);
