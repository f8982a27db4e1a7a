// The chain of subtasks that took longest.
import type { Stats } from "../../../schema/swarm/swarm.ts";
import { inDependencyOrder } from "../rules/graph.ts";
import type { TaskRecord } from "../rules/records.ts";

interface Chain {
  id: string;
  ms: number;
  before: Chain | undefined;
}

function longer(a: Chain | undefined, b: Chain | undefined): Chain | undefined {
  return b && b.ms >= (a?.ms ?? 0) ? b : a;
}

export function criticalPath(
  subtasks: readonly TaskRecord[],
  now: number,
): Pick<Stats, "critical_path" | "critical_path_ms"> {
  const chains = new Map<number, Chain>();
  let longest: Chain | undefined;
  for (const { node, state } of inDependencyOrder(subtasks)) {
    const worked = state.history.filter((attempt) => attempt.outcome !== "returned");
    const before = state.dependencies.map((position) => chains.get(position)).reduce(longer, undefined);
    // A chain goes on through a group, and through a subtask that was skipped.
    if (before) chains.set(node.position, before);
    if (worked.length === 0) continue;
    const own = worked.reduce((sum, attempt) => sum + Math.max(0, (attempt.ended_at ?? now) - attempt.started_at), 0);
    const chain = { id: node.id, ms: own + (before?.ms ?? 0), before };
    chains.set(node.position, chain);
    longest = longer(longest, chain);
  }
  const ids: string[] = [];
  for (let link = longest; link; link = link.before) ids.push(link.id);
  return { critical_path: ids.reverse(), critical_path_ms: longest?.ms ?? null };
}
