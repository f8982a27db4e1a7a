// Receives the webhooks of systems other than forges, each for one template.
import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { DELIVERY_LIMITS } from "../../schema/templates/deliveries.ts";
import type { WebhookFilter } from "../../schema/templates/trigger.ts";
import { listTriggerable } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { readBody, readText } from "../http/body.ts";
import { HttpProblem } from "../http/problem.ts";
import { createRouter } from "../http/routing.ts";
import { logError } from "../log.ts";
import { deliver, HOOK_RESPONSES, hookQuerySchema } from "./intake.ts";
import { badSignature } from "./signatures.ts";
import { describeBadSignature, findSigners, readClaims, type Signer } from "./webhook-signers.ts";

async function findHook(env: Env, project: string, name: string): Promise<WebhookFilter | "missing" | "unknown"> {
  try {
    const templates = await listTriggerable(env, project);
    return templates.find((each) => each.name === name)?.template.on.webhook ?? "missing";
  } catch (error) {
    // The event is stored all the same. Its secret is compared with the template's once the catalog can be read.
    logError("hook_lookup_failed", error);
    return "unknown";
  }
}

function signsFor(hook: WebhookFilter, { kind, secret, header }: Signer): boolean {
  return kind === hook.signature && secret === hook.secret && header === (hook.header?.toLowerCase() ?? header);
}

function noSuchHook(project: string, name: string, delivery: string | null): HttpProblem {
  const cause = `No template of the project "${project}" is named "${name}" and has \`on.webhook\``;
  const remedy = `Deploy it, then run \`swarmdex deliveries replay ${delivery ?? "ID"}\``;
  const elsewhere = "If it is in another project, add --project NAME to that, and ?project=NAME to this URL";
  return new HttpProblem(404, "unknown_template", `${cause}. The event is kept. ${remedy}. ${elsewhere}`);
}

export const webhookRoute = createRouter();

webhookRoute.openapi(
  createRoute({
    method: "post",
    path: "/hooks/{template}",
    summary: "Start a template with a payload signed by Standard Webhooks, or with an HMAC of the body",
    security: [],
    request: { params: z.object({ template: z.string().max(256) }), query: hookQuerySchema },
    responses: HOOK_RESPONSES,
  }),
  async (c) => {
    const { template: name } = c.req.valid("param");
    const { project } = c.req.valid("query");
    const { headers } = c.req.raw;
    const now = Date.now();
    const refusal = (): HttpProblem => badSignature(describeBadSignature(headers, now));
    const claims = readClaims(headers, now);
    if (claims.length === 0) throw refusal();
    const body = await readBody(c.req.raw, DELIVERY_LIMITS.payloadBytes);
    const signers = await findSigners(c.env, claims, headers, body);
    if (signers.length === 0) throw refusal();

    const hook = await findHook(c.env, project, name);
    const signer = signers.find((each) => typeof hook === "string" || signsFor(hook, each));
    if (!signer) throw refusal();
    const { kind, eventId, digest, validUntil } = signer;
    const secrets = [...new Set(signers.filter((each) => each.kind === kind).map(({ secret }) => secret))];
    const answer = await deliver(
      c.env,
      { trigger: "webhook", project, event: name, sender_id: eventId, signed_with: { kind, secrets } },
      (await readText(body)).trim() || "{}",
      { digest, validUntil, hook: JSON.stringify([project, name]) },
    );
    if (hook === "missing" && answer.swarms.length === 0) throw noSuchHook(project, name, answer.delivery);
    return c.json(answer, 202);
  },
);
