// The routes that read a swarm, its subtasks, logs, events and diffs.
import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { LIMITS } from "../../../schema/limits.ts";
import { swarmEventSchema } from "../../../schema/swarm/events.ts";
import { planSchema } from "../../../schema/swarm/plan.ts";
import {
  logPageSchema,
  stepKindSchema,
  subtaskDetailSchema,
  swarmOverviewSchema,
} from "../../../schema/swarm/swarm.ts";
import { relay } from "../../http/relay.ts";
import { createRouter, jsonAnswer, PROBLEMS } from "../../http/routing.ts";
import { attemptLog, diffText, overviewJson, planJson, stepJson, subtaskJson, swarmJson } from "../access.ts";
import { streamEvents } from "../event-stream.ts";
import { asReader, params, SWARM_ANSWERS, subtaskParams } from "./common.ts";

const NO_SNIFFING = { "x-content-type-options": "nosniff" };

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
const DIFF = {
  200: {
    content: { "text/plain": { schema: z.string() } },
    description: "A unified diff, cut at 256 KiB with a notice",
  },
  ...PROBLEMS,
};

export const swarmReadRoutes = createRouter();

swarmReadRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/swarms/{id}",
    summary: "Read a swarm",
    middleware: asReader,
    request: { params, query: waitQuery },
    responses: SWARM_ANSWERS,
  }),
  async (c) => {
    const wait = Math.min(c.req.valid("query").wait, LIMITS.waitSeconds);
    return relay(c, await swarmJson(c.env, c.req.valid("param").id, wait), 200);
  },
);

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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

swarmReadRoutes.openapi(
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
