// What a stored delivery becomes when it is put to the templates again.
import { parseJsonAsWritten } from "../../schema/exact-json.ts";
import { payloadSchema, type Replay } from "../../schema/templates/deliveries.ts";
import { describeEvent, swarmIdOf } from "./arrival.ts";
import type { StoredDelivery } from "./delivery-log.ts";

type Replayed = Pick<StoredDelivery, "arrival" | "order" | "replay_of" | "started_anew">;

/** Nothing in it is random, so the same request made twice names the same swarms. */
export async function describeReplay(
  id: number,
  stored: StoredDelivery,
  payload: string,
  { again, project = stored.arrival.project }: Replay,
): Promise<Replayed> {
  // It keeps its event's place in the order, so that it cannot cancel the swarm of a newer one.
  const place: Pick<Replayed, "order" | "replay_of"> = {
    order: [stored.order[0], stored.order[1] ?? id],
    replay_of: String(id),
  };
  if (project !== stored.arrival.project) {
    // As if its sender had named that project, so that the sender's own retry there is a repeat.
    const parsed = payloadSchema.parse(parseJsonAsWritten(payload));
    return { ...place, arrival: await describeEvent({ ...stored.arrival, project }, parsed) };
  }
  const anew = new Map(stored.started_anew);
  for (const { template, swarm } of again ? stored.outcomes : []) {
    if (swarm) anew.set(template, await swarmIdOf(`${stored.arrival.key}/${id}`, template));
  }
  return { ...place, arrival: stored.arrival, started_anew: [...anew] };
}
