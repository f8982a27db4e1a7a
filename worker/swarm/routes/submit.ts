// The routes that submit and preview a plan, and the description of what its `notify` URL is sent.
import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { LIMITS } from "../../../schema/limits.ts";
import { endNoticeSchema, personNoticeSchema } from "../../../schema/swarm/notify.ts";
import { planSchema } from "../../../schema/swarm/plan.ts";
import { idempotencyKeySchema, previewQuerySchema, previewSchema, swarmSchema } from "../../../schema/swarm/swarm.ts";
import { requireScope } from "../../auth/caller.ts";
import { acceptJson } from "../../http/body.ts";
import { relay } from "../../http/relay.ts";
import { createRouter, jsonAnswer, jsonBody, PROBLEMS } from "../../http/routing.ts";
import { swarmJson } from "../access.ts";
import { previewSwarm } from "../prepare.ts";
import { submitSwarm } from "../submit.ts";

export const swarmSubmitRoutes = createRouter();

swarmSubmitRoutes.openapi(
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

swarmSubmitRoutes.openapi(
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

for (const notice of [endNoticeSchema, personNoticeSchema]) {
  swarmSubmitRoutes.openAPIRegistry.registerWebhook({
    method: "post",
    path: notice.shape.type.value,
    summary: "Sent to a swarm's notify URL, signed by Standard Webhooks with SWARMDEX_NOTIFY_SECRET",
    request: { body: jsonBody(notice) },
    responses: { 202: { description: "Any 2xx accepts" } },
  });
}
