import { createRoute } from "@hono/zod-openapi";
import { drizzle } from "drizzle-orm/d1";
import { z } from "zod";
import { reachOf } from "../../schema/addresses.ts";
import { LIMITS } from "../../schema/limits.ts";
import {
  credentialsSchema,
  deliverySchema,
  registrationSchema,
  reportReplySchema,
  reportSchema,
  runnerListSchema,
} from "../../schema/runner/protocol.ts";
import { poolNameSchema } from "../../schema/swarm/plan.ts";
import { pools } from "../../schema/tables/pools.ts";
import { bearerHash, type Caller, requirePool, requireScope } from "../auth/caller.ts";
import { newCallId } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import { acceptJson } from "../http/body.ts";
import { HttpProblem, unwrap } from "../http/problem.ts";
import { createRouter, jsonAnswer, jsonBody, PROBLEMS } from "../http/routing.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { whyUncallable } from "../webhooks/outbound-url.ts";
import { poolOfRunner, type Registrar } from "./rules/runners.ts";
import { screenReport, undoIfRevoked } from "./runner-auth.ts";
import { skillFileRoute } from "./skill-file-route.ts";

const REGISTRATION_BYTES = 256 * 1024;

const params = z.object({ id: z.string().max(256) });
const registrar = ({ id, scopes, expires_at }: Caller): Registrar => ({
  id,
  admin: scopes.includes("admin"),
  ...(expires_at && { expires_at: Date.parse(expires_at) }),
});

export const runnerRoutes = createRouter();

runnerRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runners",
    summary: "Register a runner, or replace its settings and secrets",
    middleware: [requireScope("runner"), acceptJson(REGISTRATION_BYTES), undoIfRevoked],
    request: { body: jsonBody(registrationSchema) },
    responses: { 201: jsonAnswer(credentialsSchema, "The runner's credentials"), ...PROBLEMS },
  }),
  async (c) => {
    const registration = c.req.valid("json");
    requirePool(c.var.caller, registration.pool);
    const objection = registration.url && whyUncallable(registration.url, reachOf(readSettings(c.env)));
    if (objection) throw new HttpProblem(422, "bad_url", `The runner's url cannot be used: ${objection}`);
    // Only the list of all runners needs this row, so D1 being away must not keep a runner out.
    const noting = drizzle(c.env.DB).insert(pools).values({ name: registration.pool }).onConflictDoNothing();
    await noting.catch((error: unknown) => logError("pool_not_listed", error, { pool: registration.pool }));
    const pool = objectNamed(c.env.POOLS, registration.pool);
    return c.json(unwrap(await pool.register(registration, registrar(c.var.caller))), 201);
  },
);

runnerRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runners/{id}/reports",
    summary: "Report active attempts, logs and results, with the runner's own token",
    middleware: [screenReport, acceptJson(LIMITS.reportBytes)],
    request: { params, body: jsonBody(reportSchema) },
    responses: { 200: jsonAnswer(reportReplySchema, "The results are durable"), ...PROBLEMS },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    const pool = objectNamed(c.env.POOLS, poolOfRunner(id));
    return c.json(unwrap(await pool.report(id, await bearerHash(c), c.req.valid("json"))), 200);
  },
);

runnerRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/runners/{id}/socket",
    summary: "Open the WebSocket of a runner that has no url, with the runner's own token",
    description:
      'Each message is a RunnerDelivery. Answer it with `{"type": "ack", "id": ...}`, adding `error` to refuse it.',
    request: { params },
    responses: { 101: { description: "The WebSocket is open" }, ...PROBLEMS },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    const query = new URLSearchParams({ id, token_hash: await bearerHash(c) });
    const headers = { upgrade: c.req.header("upgrade") ?? "" };
    return objectNamed(c.env.POOLS, poolOfRunner(id)).fetch(`https://pool/?${query}`, { headers });
  },
);

runnerRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/runners",
    summary: "List runners",
    middleware: [requireScope("read")],
    request: { query: z.strictObject({ pool: poolNameSchema.optional() }) },
    responses: { 200: jsonAnswer(runnerListSchema, "Runners with their load and last contact"), ...PROBLEMS },
  }),
  async (c) => {
    const { pool } = c.req.valid("query");
    if (pool) requirePool(c.var.caller, pool);
    const chosen = pool ? [pool] : c.var.caller.pools;
    const names = chosen ?? (await drizzle(c.env.DB).select().from(pools)).map((row) => row.name);
    const lists = await Promise.all(names.map((name) => objectNamed(c.env.POOLS, name).runners()));
    return c.json({ runners: lists.flat().sort((a, b) => a.id.localeCompare(b.id)) }, 200);
  },
);

runnerRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/runners/{id}",
    summary: "Remove a runner. Its attempts go elsewhere",
    middleware: [requireScope("runner")],
    request: { params },
    responses: { 204: { description: "Removed" }, ...PROBLEMS },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    requirePool(c.var.caller, poolOfRunner(id));
    unwrap(await objectNamed(c.env.POOLS, poolOfRunner(id)).remove(id, registrar(c.var.caller), newCallId()));
    return c.body(null, 204);
  },
);

runnerRoutes.route("/", skillFileRoute);

runnerRoutes.openAPIRegistry.registerWebhook({
  method: "post",
  path: "attempts",
  summary: "Sent to a runner's url, signed by Standard Webhooks with its secret",
  request: { body: jsonBody(deliverySchema) },
  responses: { 202: { description: "Any 2xx accepts" } },
});
