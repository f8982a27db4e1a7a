import type { VNode } from "preact";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";

/** A swarm gives one reason. Where that is a person's turn, work that is ready may be held up for another. */
export function OtherReason({ swarm: { needs_person, reason, subtasks } }: { swarm: SwarmOverview }): VNode | null {
  const reasons = subtasks.filter(({ status }) => status === "pending").map((subtask) => subtask.reason);
  const other = reasons.find(Boolean);
  if (!needs_person || !other || reasons.includes(reason)) return null;
  return <p class="notice pending">{other}</p>;
}
