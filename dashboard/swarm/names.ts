// A subtask that is submitted without an id gets a UUID, which the server's sentences quote and no person can read.
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { plainText } from "../format.ts";

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;

/** Gives a function that puts each subtask's name in place of its UUID. An id that a person chose is kept. */
export function namer({ subtasks }: SwarmOverview): (text: string) => string {
  const names = new Map(subtasks.map(({ id, name }) => [id, name]));
  return (text) => text.replace(UUID, (id) => names.get(id) ?? id);
}

/** The swarm with names, and no colour codes, in all that it says to a person. Its ids stay, for links and requests. */
export function readable(swarm: SwarmOverview): SwarmOverview {
  const named = namer(swarm);
  const withNamedReason = <Holder extends { reason: string | null }>(holder: Holder): Holder => ({
    ...holder,
    reason: holder.reason && plainText(named(holder.reason)),
  });
  return {
    ...withNamedReason(swarm),
    subtasks: swarm.subtasks.map(withNamedReason),
    steps: swarm.steps.map(withNamedReason),
    next_steps: swarm.next_steps.map((step) => ({ ...step, description: named(step.description) })),
  };
}
