// A found list is a group and its items. The graph draws them as one box, which opens.
import type { SubTaskOverview } from "../../schema/swarm/swarm.ts";
import { groupStatus, type ShownStatus, STATUSES_BY_INTEREST, shownStatus } from "../../schema/swarm/wording.ts";
import type { Shape } from "./layout.ts";

/** By the id of each group. A planner's subtasks also name a `group`, but they are a graph and not a list. */
export type ItemsByGroup = ReadonlyMap<string, SubTaskOverview[]>;

export function itemsByGroup(subtasks: readonly SubTaskOverview[]): ItemsByGroup {
  const groups = new Map<string, SubTaskOverview[]>();
  for (const { id, for_each } of subtasks) {
    if (for_each !== null) groups.set(id, []);
  }
  for (const subtask of subtasks) {
    if (subtask.group !== null) groups.get(subtask.group)?.push(subtask);
  }
  return groups;
}

export function groupsByItem(groups: ItemsByGroup): Map<string, string> {
  return new Map([...groups].flatMap(([group, items]) => items.map(({ id }) => [id, group] as const)));
}

/** The graph without items. A group stands in the first stage of its items, and takes over their lines. */
export function foldItems(subtasks: readonly SubTaskOverview[], groups: ItemsByGroup): Shape[] {
  const groupOfItem = groupsByItem(groups);
  return subtasks
    .filter(({ id }) => !groupOfItem.has(id))
    .map((subtask) => {
      const folded = [subtask, ...(groups.get(subtask.id) ?? [])];
      const stage = Math.min(...folded.map((each) => each.stage));
      const dependencies = new Set(subtask.dependencies.map((id) => groupOfItem.get(id) ?? id));
      dependencies.delete(subtask.id);
      return { id: subtask.id, stage, dependencies: [...dependencies] };
    });
}

/** How many have each status. What most needs a look comes first. */
export function countStatuses(items: readonly SubTaskOverview[]): [ShownStatus, number][] {
  const statuses = items.map(shownStatus);
  const counts = STATUSES_BY_INTEREST.map((status): [ShownStatus, number] => [
    status,
    statuses.filter((each) => each === status).length,
  ]);
  return counts.filter(([, count]) => count > 0);
}

export function statusWithItems(subtask: SubTaskOverview, items: readonly SubTaskOverview[] = []): ShownStatus {
  return groupStatus(shownStatus(subtask), items);
}

/** `when` and `unless` are decided once its dependencies have ended, before any approval. */
export function isUndecided({ when, unless, status, waiting_for, attempts }: SubTaskOverview): boolean {
  return (when ?? unless) !== null && status === "blocked" && waiting_for === null && attempts === 0;
}
