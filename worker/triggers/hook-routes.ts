// Receives webhooks, which carry a signature in place of a token.

import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { parseJsonAsWritten, stringifyAsWritten } from "../../schema/exact-json.ts";
import { FORGE_TITLES } from "../../schema/forges.ts";
import { pickSettings } from "../../schema/settings.ts";
import { layerNameSchema } from "../../schema/swarm/plan.ts";
import {
  DELIVERY_LIMITS,
  type HookAnswer,
  hookAnswerSchema,
  type Payload,
  payloadSchema,
} from "../../schema/templates/deliveries.ts";
import { DEFAULT_WEBHOOK_SECRET } from "../../schema/templates/trigger.ts";
import { cutText } from "../../schema/text.ts";
import { listTriggerable } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { FORGES } from "../forge/registry.ts";
import { parseJson, readBody, readText } from "../http/body.ts";
import { JsonGauge } from "../http/json-gauge.ts";
import { HttpProblem, unwrap } from "../http/problem.ts";
import { createRouter, jsonAnswer, PROBLEMS } from "../http/routing.ts";
import { triggers } from "./access.ts";
import { type Envelope, readEvent } from "./arrival.ts";
import { readForgeHook } from "./forge-hook.ts";
import { readStandardHeaders, verifyStandard } from "./signatures.ts";

const IGNORED_BYTES = 4096;

// Not strict: a sender may add parameters of its own, and a refusal would lose its event.
const query = z.object({ project: layerNameSchema.default("default") });
const responses = { 202: jsonAnswer(hookAnswerSchema, "The delivery is stored"), ...PROBLEMS };

function parsePayload(text: string): Payload {
  new JsonGauge().add(new TextEncoder().encode(text));
  const payload = payloadSchema.safeParse(parseJson(text, parseJsonAsWritten));
  if (!payload.success) throw new HttpProblem(400, "invalid_json", "The payload must be a JSON object");
  return payload.data;
}

async function deliver(env: Env, envelope: Envelope, text: string): Promise<HookAnswer> {
  const given = parsePayload(text);
  const { arrival, payload } = await readEvent(envelope, given);
  const stored = payload === given ? text : stringifyAsWritten(payload);
  const { id, pending, reason, outcomes } = unwrap(await triggers(env).receive(arrival, stored));
  const swarms = outcomes.flatMap(({ swarm }) => swarm ?? []);
  const reasons = outcomes.map((each) => `${each.template}: ${each.reason}`).join(". ");
  const why = pending ? `Not decided yet: see delivery ${id}` : (reason ?? cutText(reasons, IGNORED_BYTES));
  return { swarms, ignored: swarms.length > 0 ? null : why, delivery: id };
}

export const hookRoutes = createRouter();

for (const forge of FORGES) {
  hookRoutes.openapi(
    createRoute({
      method: "post",
      path: `/hooks/${forge.name}`,
      summary: `Take a ${FORGE_TITLES[forge.name]} webhook, as JSON or as a form`,
      security: [],
      request: { query },
      responses,
    }),
    async (c) => {
      const { text, ...envelope } = await readForgeHook(c.env, forge, c.req.raw);
      return c.json(await deliver(c.env, { ...envelope, ...c.req.valid("query") }, text), 202);
    },
  );
}

hookRoutes.openapi(
  createRoute({
    method: "post",
    path: "/hooks/{template}",
    summary: "Start a template with a payload signed by Standard Webhooks",
    security: [],
    request: { params: z.object({ template: z.string().max(256) }), query },
    responses,
  }),
  async (c) => {
    const { template: name } = c.req.valid("param");
    const { project } = c.req.valid("query");
    const headers = readStandardHeaders(c.req.raw.headers, Date.now());
    const body = await readBody(c.req.raw, DELIVERY_LIMITS.payloadBytes);
    const webhook = (await listTriggerable(c.env, project)).find((each) => each.name === name)?.template.on.webhook;
    // Only a sender who can sign learns which templates there are.
    const setting = webhook?.secret ?? DEFAULT_WEBHOOK_SECRET;
    const signature = await verifyStandard(pickSettings(c.env)[setting], headers, body);
    // Before any other refusal: a message that its own hook turns away must not be good for another.
    unwrap(await triggers(c.env).claimSignature({ ...signature, hook: JSON.stringify([project, name]) }));
    if (!webhook) {
      const detail = `No template of the project "${project}" is named "${name}" and has \`on.webhook\``;
      throw new HttpProblem(404, "unknown_template", detail);
    }
    const envelope = { trigger: "webhook", project, event: name, sender_id: headers.id } as const;
    const text = await readText(body);
    return c.json(await deliver(c.env, envelope, text.trim() || "{}"), 202);
  },
);
