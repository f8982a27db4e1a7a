import { sha256Hex } from "../../schema/hash.ts";
import type { Payload, TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { identifyEvent } from "../forge/events/identity.ts";
import { openingOf } from "../forge/events/opening.ts";
import { readForgeEvent, timeOf } from "../forge/events/payload.ts";

/** An event from GitHub, a webhook or a schedule. A delivery stores it as `arrival`. */
export interface IncomingEvent
  extends Pick<TriggerDelivery, "trigger" | "project" | "event" | "action" | "repository" | "requester" | "sender_id"> {
  /** The same for each delivery of one event. */
  key: string;
  /** The same for the opening of an issue and for the events that come with it, such as its labels'. */
  opening_key?: string | undefined;
  /** By the sender's clock, where it tells. */
  occurred_at: number | null;
}

export type Envelope = Pick<IncomingEvent, "trigger" | "project" | "event" | "sender_id">;

const SHOWN_ID_LENGTH = 256;

export async function describeEvent(envelope: Envelope, payload: Payload): Promise<IncomingEvent> {
  const { trigger, project, sender_id } = envelope;
  const github = trigger === "github" ? readForgeEvent(envelope.event, payload) : null;
  const identity = github ? identifyEvent(github, payload, sender_id) : sender_id;
  const opening = github && openingOf(github);
  const keyOf = (text: string | null): Promise<string> =>
    sha256Hex(JSON.stringify([trigger, project, envelope.event, text]));
  return {
    ...envelope,
    sender_id: sender_id?.slice(0, SHOWN_ID_LENGTH) ?? null,
    action: github?.action ?? null,
    repository: github?.repository?.full_name ?? null,
    requester: `${trigger}:${github ? (github.sender?.login ?? "unknown") : envelope.event}`,
    key: await keyOf(identity),
    ...(opening && { opening_key: await keyOf(identifyEvent(opening, opening.payload, null)) }),
    occurred_at: github && timeOf(github),
  };
}

/** Decided by the event and the template's name, so that no restart or deploy can give one event a second swarm. */
export async function swarmIdOf(key: string, template: string): Promise<string> {
  return (await sha256Hex(`${key}\n${template}`)).slice(0, 20);
}
