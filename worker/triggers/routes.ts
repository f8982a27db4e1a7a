import { createRoute } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import { z } from "zod";
import { parseJsonAsWritten, stringifyAsWritten } from "../../schema/exact-json.ts";
import type { Answer } from "../../schema/result.ts";
import {
  DELIVERY_LIMITS,
  deliveryDetailSchema,
  deliveryListSchema,
  deliverySchema,
  replaySchema,
  type TriggerDelivery,
  trialRequestSchema,
  trialSchema,
} from "../../schema/templates/deliveries.ts";
import { requireScope } from "../auth/caller.ts";
import { objectNamed } from "../durable/retry.ts";
import { acceptJson } from "../http/body.ts";
import { HttpProblem, unwrap } from "../http/problem.ts";
import { relay } from "../http/relay.ts";
import { type AppEnv, createRouter, jsonAnswer, jsonBody, PROBLEMS, pageLimit } from "../http/routing.ts";
import { triggers } from "./access.ts";
import { readEvent } from "./arrival.ts";
import { hookRoutes } from "./hook-routes.ts";
import { tryEvent } from "./trial.ts";
import { webhookRoute } from "./webhook-route.ts";

const idSchema = z.coerce.number("Expected a delivery's id, which is a number").int().min(1);
const params = z.object({ id: idSchema });

const requireAllPools: MiddlewareHandler<AppEnv> = async (c, next) => {
  if (c.var.caller.pools) {
    throw new HttpProblem(403, "forbidden", "This token is limited to pools, and all pools share the triggers");
  }
  await next();
};

export const triggerRoutes = createRouter();
triggerRoutes.route("/", hookRoutes);
// After the forges' hooks, since it takes any name.
triggerRoutes.route("/", webhookRoute);

triggerRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/deliveries",
    summary: "List the webhooks and schedule ticks that came",
    middleware: [requireScope("read"), requireAllPools],
    request: {
      query: z.strictObject({
        limit: pageLimit(50),
        cursor: idSchema.optional(),
      }),
    },
    responses: { 200: jsonAnswer(deliveryListSchema, "One page, newest first"), ...PROBLEMS },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    const { deliveries, next_cursor } = await triggers(c.env).list(limit, cursor);
    const kept = await objectNamed(c.env.INBOX, "inbox").count();
    return c.json({ deliveries, next_cursor, kept }, 200);
  },
);

triggerRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/deliveries/{id}",
    summary: "Read a delivery",
    middleware: [requireScope("read"), requireAllPools],
    request: { params },
    responses: { 200: jsonAnswer(deliveryDetailSchema, "The delivery, with its payload"), ...PROBLEMS },
  }),
  async (c) => {
    const { delivery, payload } = unwrap(await triggers(c.env).read(c.req.valid("param").id));
    return relay(c, stringifyAsWritten({ ...delivery, payload: parseJsonAsWritten(payload) }), 200);
  },
);

triggerRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/deliveries/{id}/replay",
    summary: "Put a delivery to today's templates",
    middleware: [requireScope("submit"), requireAllPools, acceptJson(1024)],
    request: { params, body: jsonBody(replaySchema) },
    responses: { 202: jsonAnswer(deliverySchema, "The new delivery"), ...PROBLEMS },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    const replayed: Answer<TriggerDelivery> = await triggers(c.env).replay(id, c.req.valid("json"));
    return c.json(unwrap(replayed), 202);
  },
);

triggerRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/triggers/test",
    summary: "Show what a payload would start, and start nothing",
    // Not `read`: the payload is unsigned, and can have any pull request looked up with the server's credentials.
    middleware: [requireScope("deploy"), acceptJson(DELIVERY_LIMITS.payloadBytes)],
    request: { body: jsonBody(trialRequestSchema) },
    responses: { 200: jsonAnswer(trialSchema, "Each template that listens for it"), ...PROBLEMS },
  }),
  async (c) => {
    const { payload: given, ...envelope } = c.req.valid("json");
    const { arrival, payload } = await readEvent({ ...envelope, sender_id: null }, given);
    return c.json(await tryEvent(c.env, arrival, payload), 200);
  },
);
