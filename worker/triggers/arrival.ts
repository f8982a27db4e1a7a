import { isForgeName } from "../../schema/forges.ts";
import { sha256Hex } from "../../schema/hash.ts";
import type { Payload, TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { identifyEvent } from "../forge/events/identity.ts";
import { openingOf } from "../forge/events/opening.ts";
import { readForgeEvent, timeOf } from "../forge/events/payload.ts";
import { forgeNamed } from "../forge/registry.ts";
import type { SignedWith } from "./webhook-filter.ts";

/** An event from a forge, a webhook or a schedule. A delivery stores it as `arrival`. */
export interface IncomingEvent
  extends Pick<TriggerDelivery, "trigger" | "project" | "event" | "action" | "repository" | "requester" | "sender_id"> {
  /** The same for each delivery of one event. */
  key: string;
  /** The same for the opening of an issue and for the events that come with it, such as its labels'. */
  opening_key?: string | undefined;
  /** By the sender's clock, where it tells. */
  occurred_at: number | null;
  /** For another system's webhook. */
  signed_with?: SignedWith;
}

export type Envelope = Pick<IncomingEvent, "trigger" | "project" | "event" | "sender_id" | "signed_with">;

const SHOWN_ID_LENGTH = 256;

export async function describeEvent(envelope: Envelope, payload: Payload): Promise<IncomingEvent> {
  const { trigger, project, sender_id } = envelope;
  const forgeEvent = isForgeName(trigger) ? readForgeEvent(envelope.event, payload) : null;
  const identity = forgeEvent ? identifyEvent(forgeEvent, payload, sender_id) : sender_id;
  const opening = forgeEvent && openingOf(forgeEvent);
  const keyOf = (text: string | null): Promise<string> =>
    sha256Hex(JSON.stringify([trigger, project, envelope.event, text]));
  return {
    ...envelope,
    sender_id: sender_id?.slice(0, SHOWN_ID_LENGTH) ?? null,
    action: forgeEvent?.action ?? null,
    repository: forgeEvent?.repository?.full_name ?? null,
    requester: `${trigger}:${forgeEvent ? (forgeEvent.sender?.login ?? "unknown") : envelope.event}`,
    key: await keyOf(identity),
    ...(opening && { opening_key: await keyOf(identifyEvent(opening, opening.payload, null)) }),
    occurred_at: forgeEvent && timeOf(forgeEvent),
  };
}

/** A webhook that is known only by its body is the same event `until` a time. The same body after that is another. */
export async function limitIdentity(arrival: IncomingEvent, until: number): Promise<IncomingEvent> {
  if (arrival.signed_with?.kind !== "hmac-sha256") return arrival;
  return describeEvent({ ...arrival, sender_id: `${arrival.sender_id} until ${new Date(until).toISOString()}` }, {});
}

/** An event as its sender gave it. A forge's is translated here, so all that is stored is in the shared vocabulary. */
export async function readEvent(
  envelope: Envelope,
  given: Payload,
): Promise<{ arrival: IncomingEvent; payload: Payload }> {
  const sent = { name: envelope.event, payload: given };
  const { name, payload } = isForgeName(envelope.trigger) ? forgeNamed(envelope.trigger).translateEvent(sent) : sent;
  return { arrival: await describeEvent({ ...envelope, event: name }, payload), payload };
}

/** Decided by the event and the template's name, so that no restart or deploy can give one event a second swarm. */
export async function swarmIdOf(key: string, template: string): Promise<string> {
  return (await sha256Hex(`${key}\n${template}`)).slice(0, 20);
}
