// The routes by which a person cancels or retries a swarm, and approves, rejects, answers or revises a subtask.
import { createRoute } from "@hono/zod-openapi";
import type { Context, TypedResponse } from "hono";
import { z } from "zod";
import { feedbackRequestSchema, retryRequestSchema } from "../../../schema/swarm/retry.ts";
import { acceptJson } from "../../http/body.ts";
import { relay } from "../../http/relay.ts";
import { type AppEnv, createRouter, jsonBody } from "../../http/routing.ts";
import { sendCommand, swarmJson } from "../access.ts";
import type { Command } from "../object.ts";
import { asSubmitter, params, SWARM_ANSWERS, subtaskParams } from "./common.ts";

const RETRY_BYTES = 2 * 1024 * 1024;
const FEEDBACK_BYTES = 128 * 1024;

const holdQuery = z.strictObject({
  hold: z.coerce
    .number()
    .int()
    .nonnegative()
    .optional()
    .describe("The `waiting_for.hold` that was read. The decision is refused if what waits has been redone since."),
});

async function command(
  c: Context<AppEnv>,
  id: string,
  what: Command,
): Promise<Response & TypedResponse<never, 200, "json">> {
  await sendCommand(c.env, id, what, c.var.caller.name);
  return relay(c, await swarmJson(c.env, id), 200);
}

export const swarmCommandRoutes = createRouter();

swarmCommandRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms/{id}/cancel",
    summary: "Cancel a swarm",
    middleware: asSubmitter,
    request: { params },
    responses: SWARM_ANSWERS,
  }),
  (c) => command(c, c.req.valid("param").id, { type: "cancel" }),
);

swarmCommandRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/swarms/{id}/retry",
    summary: "Run again what did not complete, and drop or redo any subtask",
    middleware: [...asSubmitter, acceptJson(RETRY_BYTES)],
    request: { params, body: { ...jsonBody(retryRequestSchema), required: false } },
    responses: SWARM_ANSWERS,
  }),
  (c) => command(c, c.req.valid("param").id, { type: "retry", request: c.req.valid("json") }),
);

for (const type of ["approve", "reject"] as const) {
  swarmCommandRoutes.openapi(
    createRoute({
      method: "post",
      path: `/v1/swarms/{id}/subtasks/{subtask_id}/${type}`,
      summary: type === "approve" ? "Let a held subtask start" : "Cancel a held subtask and what depends on it",
      middleware: asSubmitter,
      request: { params: subtaskParams, query: holdQuery },
      responses: SWARM_ANSWERS,
    }),
    (c) => {
      const { id, subtask_id } = c.req.valid("param");
      return command(c, id, { type, subtask: subtask_id, hold: c.req.valid("query").hold });
    },
  );
}

for (const type of ["answer", "revise"] as const) {
  swarmCommandRoutes.openapi(
    createRoute({
      method: "post",
      path: `/v1/swarms/{id}/subtasks/{subtask_id}/${type}`,
      summary: type === "answer" ? "Answer a subtask's question" : "Send a subtask round again, from its saved work",
      middleware: [...asSubmitter, acceptJson(FEEDBACK_BYTES)],
      request: { params: subtaskParams, body: jsonBody(feedbackRequestSchema) },
      responses: SWARM_ANSWERS,
    }),
    (c) => {
      const { id, subtask_id } = c.req.valid("param");
      return command(c, id, { type, subtask: subtask_id, request: c.req.valid("json") });
    },
  );
}
