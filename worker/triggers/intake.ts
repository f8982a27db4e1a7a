// Gets a webhook whose signature is right into storage. A forge does not send it again, so no outage may lose it.

import { waitUntil } from "cloudflare:workers";
import { z } from "zod";
import { parseJsonAsWritten, stringifyAsWritten } from "../../schema/exact-json.ts";
import type { Answer } from "../../schema/result.ts";
import { layerNameSchema } from "../../schema/swarm/plan.ts";
import {
  type HookAnswer,
  hookAnswerSchema,
  type Payload,
  payloadSchema,
  type TriggerDelivery,
} from "../../schema/templates/deliveries.ts";
import { within } from "../durable/at-most.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { parseJson } from "../http/body.ts";
import { JsonGauge } from "../http/json-gauge.ts";
import { HttpProblem, unwrap } from "../http/problem.ts";
import { jsonAnswer, PROBLEMS } from "../http/routing.ts";
import { logError } from "../log.ts";
import { triggers } from "./access.ts";
import { type Envelope, readEvent } from "./arrival.ts";
import type { Receipt } from "./delivery-log.ts";
import { describeDelivery } from "./hook-answer.ts";
import type { SignatureUse } from "./used-signatures.ts";

/** GitHub waits ten seconds for an answer. */
const TRIGGERS_MS = 7000;
const KEPT = "Not decided yet: the event is kept, and will be in the delivery log once its storage answers";

// Not strict: a sender may add parameters of its own, and a refusal would lose its event.
export const hookQuerySchema = z.object({ project: layerNameSchema.default("default") });
export const HOOK_RESPONSES = { 202: jsonAnswer(hookAnswerSchema, "The delivery is stored"), ...PROBLEMS };

function parsePayload(text: string): Payload {
  new JsonGauge().add(new TextEncoder().encode(text));
  const payload = payloadSchema.safeParse(parseJson(text, parseJsonAsWritten));
  if (!payload.success) throw new HttpProblem(400, "invalid_json", "The payload must be a JSON object");
  return payload.data;
}

export async function deliver(
  env: Env,
  envelope: Envelope,
  text: string,
  signature: SignatureUse | null = null,
): Promise<HookAnswer> {
  const given = parsePayload(text);
  const { arrival, payload } = await readEvent(envelope, given);
  const stored = payload === given ? text : stringifyAsWritten(payload);
  const storing = store(env, { arrival, signature, received_at: Date.now() }, stored);
  // A sender that hangs up would otherwise end the work.
  waitUntil(Promise.allSettled([storing]));
  const delivery = await storing;
  return delivery ? describeDelivery(delivery) : { swarms: [], ignored: KEPT, delivery: null };
}

/** `null` if the inbox has it. An event that reaches both objects is a repeat the second time. */
async function store(env: Env, receipt: Receipt, text: string): Promise<TriggerDelivery | null> {
  const receiving: Promise<Answer<TriggerDelivery>> = triggers(env).receive(receipt, text);
  const taken = await within(TRIGGERS_MS, receiving).catch((error: unknown) => logError("delivery_kept", error));
  if (taken) return unwrap(taken);
  return unwrap(await objectNamed(env.INBOX, "inbox").keep(receipt, text));
}
