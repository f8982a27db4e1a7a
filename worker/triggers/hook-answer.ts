// What the sender of an event is told of its delivery.
import type { HookAnswer, TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { cutText } from "../../schema/text.ts";

const IGNORED_BYTES = 4096;

export function describeDelivery({ id, pending, reason, outcomes }: TriggerDelivery): HookAnswer {
  const swarms = outcomes.flatMap(({ swarm }) => swarm ?? []);
  const reasons = outcomes.map((each) => `${each.template}: ${each.reason}`).join(". ");
  const why = pending ? `Not decided yet: see delivery ${id}` : (reason ?? cutText(reasons, IGNORED_BYTES));
  return { swarms, ignored: swarms.length > 0 ? null : why, delivery: id };
}
