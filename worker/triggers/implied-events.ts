// Where a forge's webhook only hints at events, such as "the labels changed", asks the forge what they were, and
// delivers each as an event of its own.
import { stringifyAsWritten } from "../../schema/exact-json.ts";
import { isForgeName } from "../../schema/forges.ts";
import { listTriggerable } from "../catalog/find-template.ts";
import { forgeNamed } from "../forge/registry.ts";
import type { DeliveryHandler } from "./handlers.ts";
import { deliver } from "./intake.ts";

export const impliedEventsHandler: DeliveryHandler = {
  name: "events",

  async handle(env, { arrival, payload }) {
    const { trigger, project, event, repository, sender_id } = arrival;
    if (!isForgeName(trigger) || !repository) return null;
    const { impliedEvents } = forgeNamed(trigger);
    const implied = impliedEvents?.nameImpliedBy(event);
    if (!impliedEvents || !implied) return null;
    const filters = (await listTriggerable(env, project)).flatMap(({ template }) => template.on[trigger] ?? []);
    if (!filters.some((filter) => filter.event.includes(implied))) return null;

    const found = await impliedEvents.list(env, repository, { name: event, payload });
    for (const each of found) {
      await deliver(env, { trigger, project, event: each.name, sender_id }, stringifyAsWritten(each.payload));
    }
    if (found.length === 0) return { status: "ignored", reason: `It stands for no ${implied} event` };
    return { status: "done", reason: `Passed on as ${implied} events: ${found.length}` };
  },
};
