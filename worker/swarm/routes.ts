import { createRoute } from "@hono/zod-openapi";
import type { Context, MiddlewareHandler, TypedResponse } from "hono";
import { z } from "zod";
import { LIMITS } from "../../schema/limits.ts";
import { swarmEventSchema } from "../../schema/swarm/events.ts";
import { endNoticeSchema, personNoticeSchema } from "../../schema/swarm/notify.ts";
import { planSchema } from "../../schema/swarm/plan.ts";
import { feedbackRequestSchema, retryRequestSchema } from "../../schema/swarm/retry.ts";
import {
  idempotencyKeySchema,
  logPageSchema,
  previewQuerySchema,
  previewSchema,
  stepKindSchema,
  subtaskDetailSchema,
  swarmOverviewSchema,
  swarmSchema,
} from "../../schema/swarm/swarm.ts";
import { requireScope } from "../auth/caller.ts";
import { acceptJson } from "../http/body.ts";
import { relay } from "../http/relay.ts";
import { type AppEnv, createRouter, jsonAnswer, jsonBody, PROBLEMS } from "../http/routing.ts";
import {
  attemptLog,
  diffText,
  overviewJson,
  planJson,
  requireAccess,
  sendCommand,
  stepJson,
  subtaskJson,
  swarmJson,
} from "./access.ts";
import { streamEvents } from "./event-stream.ts";
import type { Command } from "./object.ts";
import { previewSwarm } from "./prepare.ts";
import { submitSwarm } from "./submit.ts";

const RETRY_BYTES = 2 * 1024 * 1024;

const FEEDBACK_BYTES = 128 * 1024;

const NO_SNIFFING = { "x-content-type-options": "nosniff" };

const params = z.object({ id: z.string() });
const subtaskParams = params.extend({ subtask_id: z.string() });
const position = z.coerce.number().int().nonnegative().default(0);
const waitQuery = z.strictObject({
  wait: z.coerce
    .number()
    .nonnegative()
    .default(0)
    .describe("Hold the answer until the swarm ends, for up to 30 seconds."),
});
const roundQuery = z.strictObject({
  round: z.coerce.number().int().positive().optional().describe("The work as this round left it."),
});
const holdQuery = z.strictObject({
  hold: z.coerce
    .number()
    .int()
    .nonnegative()
    .optional()
    .describe("The `waiting_for.hold` that was read. The decision is refused if what waits has been redone since."),
});
const SWARM = { 200: jsonAnswer(swarmSchema, "The swarm as it is now"), ...PROBLEMS };

const mayReachSwarm: MiddlewareHandler<AppEnv> = async (c, next) => {
  await requireAccess(c.env, c.var.caller, c.req.param("id") ?? "");
  await next();
};
const asReader = [requireScope("read"), mayReachSwarm];
const asSubmitter = [requireScope("submit"), mayReachSwarm];

async function command(
  c: Context<AppEnv>,
  id: string,
  what: Command,
): Promise<Response & TypedResponse<never, 200, "json">> {
  await sendCommand(c.env, id, what, c.var.caller.name);
  return relay(c, await swarmJson(c.env, id), 200);
}

export const swarmRoutes = createRouter();

swarmRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms",
    summary: "Submit a swarm",
    middleware: [requireScope("submit"), acceptJson(LIMITS.swarmBytes)],
    request: {
      headers: z.object({ "idempotency-key": idempotencyKeySchema.optional() }),
      body: jsonBody(planSchema),
    },
    responses: {
      201: jsonAnswer(swarmSchema, "The new swarm"),
      200: jsonAnswer(swarmSchema, "The swarm that this Idempotency-Key first made"),
      ...PROBLEMS,
    },
  }),
  async (c) => {
    const { id, created } = await submitSwarm(
      c.env,
      c.req.valid("json"),
      c.var.caller,
      c.req.valid("header")["idempotency-key"],
    );
    c.header("location", `/v1/swarms/${id}`);
    return relay(c, await swarmJson(c.env, id), created ? 201 : 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms/preview",
    summary: "Check a plan and show how it would run. No swarm is stored",
    middleware: [requireScope("read"), acceptJson(LIMITS.swarmBytes)],
    request: { query: previewQuerySchema, body: jsonBody(planSchema) },
    responses: { 200: jsonAnswer(previewSchema, "Stages, agents, models and placements"), ...PROBLEMS },
  }),
  async (c) => c.json(await previewSwarm(c.env, c.req.valid("json"), c.req.valid("query").prompt), 200),
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}",
    summary: "Read a swarm",
    middleware: asReader,
    request: { params, query: waitQuery },
    responses: SWARM,
  }),
  async (c) => {
    const wait = Math.min(c.req.valid("query").wait, LIMITS.waitSeconds);
    return relay(c, await swarmJson(c.env, c.req.valid("param").id, wait), 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/overview",
    summary: "Read a swarm without its texts",
    middleware: asReader,
    request: { params, query: waitQuery },
    responses: { 200: jsonAnswer(swarmOverviewSchema, "The swarm as it is now"), ...PROBLEMS },
  }),
  async (c) => {
    const wait = Math.min(c.req.valid("query").wait, LIMITS.waitSeconds);
    return relay(c, await overviewJson(c.env, c.req.valid("param").id, wait), 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/subtasks/{subtask_id}",
    summary: "Read one subtask whole, with its attempts",
    middleware: asReader,
    request: { params: subtaskParams },
    responses: { 200: jsonAnswer(subtaskDetailSchema, "The subtask"), ...PROBLEMS },
  }),
  async (c) => {
    const { id, subtask_id } = c.req.valid("param");
    return relay(c, await subtaskJson(c.env, id, subtask_id), 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/steps/{kind}",
    summary: "Read one git step whole, with its attempts",
    middleware: asReader,
    request: { params: params.extend({ kind: stepKindSchema }) },
    responses: { 200: jsonAnswer(subtaskDetailSchema, "A subtask that describes the step"), ...PROBLEMS },
  }),
  async (c) => {
    const { id, kind } = c.req.valid("param");
    return relay(c, await stepJson(c.env, id, kind), 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/attempts/{attempt_id}/log",
    summary: "Read an attempt's log",
    middleware: asReader,
    request: { params: params.extend({ attempt_id: z.string() }), query: z.strictObject({ after: position }) },
    responses: { 200: jsonAnswer(logPageSchema, "The log from `after` on"), ...PROBLEMS },
  }),
  async (c) => {
    const { id, attempt_id } = c.req.valid("param");
    return c.json(await attemptLog(c.env, id, attempt_id, c.req.valid("query").after), 200);
  },
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/events",
    summary: "Follow a swarm's events",
    middleware: asReader,
    request: { params, headers: z.object({ "last-event-id": position }) },
    responses: {
      200: { content: { "text/event-stream": { schema: swarmEventSchema } }, description: "Server-sent events" },
      204: { description: "The swarm has ended, and no event is left" },
      ...PROBLEMS,
    },
  }),
  (c) => streamEvents(c, c.req.valid("param").id, c.req.valid("header")["last-event-id"]),
);

swarmRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms/{id}/cancel",
    summary: "Cancel a swarm",
    middleware: asSubmitter,
    request: { params },
    responses: SWARM,
  }),
  (c) => command(c, c.req.valid("param").id, { type: "cancel" }),
);

swarmRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms/{id}/retry",
    summary: "Run again what did not complete, and drop or redo any subtask",
    middleware: [...asSubmitter, acceptJson(RETRY_BYTES)],
    request: { params, body: { ...jsonBody(retryRequestSchema), required: false } },
    responses: SWARM,
  }),
  (c) => command(c, c.req.valid("param").id, { type: "retry", request: c.req.valid("json") }),
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/plan",
    summary: "Read a swarm as a plan that can be submitted again",
    middleware: asReader,
    request: { params },
    responses: { 200: jsonAnswer(planSchema, "Without the planner and the repairs"), ...PROBLEMS },
  }),
  async (c) => relay(c, await planJson(c.env, c.req.valid("param").id), 200),
);

const DIFF = {
  200: {
    content: { "text/plain": { schema: z.string() } },
    description: "A unified diff, cut at 256 KiB with a notice",
  },
  ...PROBLEMS,
};

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/diff",
    summary: "Read what a swarm's merge changes",
    middleware: asReader,
    request: { params },
    responses: DIFF,
  }),
  async (c) => c.text(await diffText(c.env, c.req.valid("param").id, null), 200, NO_SNIFFING),
);

swarmRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}/subtasks/{subtask_id}/diff",
    summary: "Read what a subtask changed",
    middleware: asReader,
    request: { params: subtaskParams, query: roundQuery },
    responses: DIFF,
  }),
  async (c) => {
    const { id, subtask_id } = c.req.valid("param");
    return c.text(await diffText(c.env, id, subtask_id, c.req.valid("query").round), 200, NO_SNIFFING);
  },
);

for (const type of ["approve", "reject"] as const) {
  swarmRoutes.openapi(
    createRoute({
      method: "post",
      path: `/v1/swarms/{id}/subtasks/{subtask_id}/${type}`,
      summary: type === "approve" ? "Let a held subtask start" : "Cancel a held subtask and what depends on it",
      middleware: asSubmitter,
      request: { params: subtaskParams, query: holdQuery },
      responses: SWARM,
    }),
    (c) => {
      const { id, subtask_id } = c.req.valid("param");
      return command(c, id, { type, subtask: subtask_id, hold: c.req.valid("query").hold });
    },
  );
}

for (const type of ["answer", "revise"] as const) {
  swarmRoutes.openapi(
    createRoute({
      method: "post",
      path: `/v1/swarms/{id}/subtasks/{subtask_id}/${type}`,
      summary: type === "answer" ? "Answer a subtask's question" : "Send a subtask round again, from its saved work",
      middleware: [...asSubmitter, acceptJson(FEEDBACK_BYTES)],
      request: { params: subtaskParams, body: jsonBody(feedbackRequestSchema) },
      responses: SWARM,
    }),
    (c) => {
      const { id, subtask_id } = c.req.valid("param");
      return command(c, id, { type, subtask: subtask_id, request: c.req.valid("json") });
    },
  );
}

for (const notice of [endNoticeSchema, personNoticeSchema]) {
  swarmRoutes.openAPIRegistry.registerWebhook({
    method: "post",
    path: notice.shape.type.value,
    summary: "Sent to a swarm's notify URL, signed by Standard Webhooks with SWARMDEX_NOTIFY_SECRET",
    request: { body: jsonBody(notice) },
    responses: { 202: { description: "Any 2xx accepts" } },
  });
}
