// What an event would start. Nothing here changes anything, so a trial and a delivery share it.

import { isForgeName } from "../../schema/forges.ts";
import type { Checked, Plan } from "../../schema/swarm/plan.ts";
import { destinationFields, type Source } from "../../schema/swarm/source.ts";
import type { Payload } from "../../schema/templates/deliveries.ts";
import { expandTemplate } from "../../schema/templates/template.ts";
import { type FoundTemplate, listTriggerable } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { hearsOpening, whyNoMatch } from "../forge/events/filter.ts";
import { readForgeEvent } from "../forge/events/payload.ts";
import { whyOwnEvent } from "../forge/events/senders.ts";
import { readStartContext, type StartContext } from "../forge/events/start-context.ts";
import type { Permissions } from "../forge/permissions.ts";
import { forgeNamed } from "../forge/registry.ts";
import { HttpProblem } from "../http/problem.ts";
import type { IncomingEvent } from "./arrival.ts";
import { requireRepository } from "./needs-repository.ts";
import { findOffer, type Published } from "./offer.ts";
import { whyNoWebhook } from "./webhook-filter.ts";

export interface Candidate extends FoundTemplate {
  /** Why its filters turn the event away. */
  reason: string | null;
  /** Set where the event counts as another for this template: as the opening that it came with. */
  key?: string | undefined;
}

/** The templates that listen for the event, or why there are none. */
export async function findCandidates(
  env: Env,
  arrival: IncomingEvent,
  payload: Payload,
): Promise<Checked<Candidate[]>> {
  const { trigger, project, event: name } = arrival;
  const forge = isForgeName(trigger) ? trigger : null;
  const event = forge ? readForgeEvent(name, payload) : null;
  const detail = event && (name === "ping" ? "It is a ping: the webhook works" : whyOwnEvent(event));
  if (detail) return { ok: false, detail };
  const value = (await listTriggerable(env, project)).flatMap((found): Candidate[] => {
    const { on } = found.template;
    if (trigger === "webhook" && found.name === name && on.webhook) {
      return [{ ...found, reason: whyNoWebhook(on.webhook, arrival.signed_with, payload) }];
    }
    if (!forge || !event) return found.name === name && on[trigger] ? [{ ...found, reason: null }] : [];
    const filters = on[forge] ?? [];
    const listens = filters.some((filter) => filter.event.includes(name));
    const key = hearsOpening(filters, event) ? arrival.opening_key : undefined;
    return listens ? [{ ...found, key, reason: whyNoMatch(filters, event) }] : [];
  });
  if (value.length > 0) return { ok: true, value };
  const wanted = event ? `listens for ${name} in \`on.${trigger}\`` : `is named "${name}" and has \`on.${trigger}\``;
  return { ok: false, detail: `No template of the project "${project}" ${wanted}` };
}

interface Launch {
  plan: Plan;
  concurrency: string | null;
  source: Source;
}

/**
 * Not `ok` if the event is to be ignored after all. Throws `HttpProblem` or `ForgeError` if something fails.
 * `earlier` is what the template's schedule last published.
 */
export async function prepareLaunch(
  env: Env,
  found: FoundTemplate,
  { trigger, event: eventName }: IncomingEvent,
  payload: Payload,
  permissions: Permissions,
  earlier: Published | null = null,
): Promise<Checked<Launch>> {
  const { name, template } = found;
  const forge = isForgeName(trigger) ? forgeNamed(trigger) : null;
  const context: Checked<StartContext> = forge
    ? await readStartContext(env, forge, template, readForgeEvent(eventName, payload), payload, permissions)
    : { ok: true, value: { event: payload, repo: template.repo, target: null } };
  if (!context.ok) return context;
  const { event, repo, target } = context.value;
  // Even plain commands then run on code and text that the event's sender chose.
  const sandbox = forge ? true : template.sandbox;
  const expanded = expandTemplate({ ...template, repo, sandbox }, { event });
  if (!expanded.ok) throw new HttpProblem(422, "invalid_plan", expanded.detail);
  await requireRepository(env, found, expanded.value.plan, "event");
  const { plan, destination } = forge
    ? { plan: expanded.value.plan, destination: target && { forge: forge.name, target } }
    : await findOffer(env, template, expanded.value.plan, earlier);
  const source = { template: name, trigger, delivery: null, ...destinationFields(destination) };
  return { ok: true, value: { ...expanded.value, plan, source } };
}
