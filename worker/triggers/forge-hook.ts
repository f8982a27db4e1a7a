// Reads the request in which a forge delivers an event.
import { DELIVERY_LIMITS } from "../../schema/templates/deliveries.ts";
import type { Env } from "../env.ts";
import type { Forge } from "../forge/forge.ts";
import { readBody, readText } from "../http/body.ts";
import { HttpProblem } from "../http/problem.ts";
import type { Envelope } from "./arrival.ts";
import { verifyForge } from "./signatures.ts";

interface ForgeHook extends Omit<Envelope, "project"> {
  /** The payload, as JSON. */
  text: string;
}

/** Throws `HttpProblem` unless the forge signed it. */
export async function readForgeHook(env: Env, forge: Forge, request: Request): Promise<ForgeHook> {
  const { eventHeader, deliveryHeader } = forge.webhook;
  const body = await readBody(request, DELIVERY_LIMITS.payloadBytes);
  await verifyForge(env, forge, request.headers, body);
  const event = request.headers.get(eventHeader) ?? "";
  if (!/^\w{1,64}$/.test(event)) throw new HttpProblem(400, "bad_request", `${eventHeader} must name the event`);
  const sent = await readText(body);
  // Told by the body, which is signed, where the content type is not.
  const text = sent.startsWith("payload=") ? (new URLSearchParams(sent).get("payload") ?? "") : sent;
  return { trigger: forge.name, event, sender_id: request.headers.get(deliveryHeader), text };
}
