// Which subtasks of an answer are the items of which group.
import type { SubTask } from "./subtask.ts";

/** By the id of each group that has made its items, which may be none. */
export function itemsByGroup(subtasks: readonly SubTask[]): Map<string, SubTask[]> {
  const makers = new Set(subtasks.map(({ group }) => group));
  const groups = subtasks.filter(({ id, for_each, status }) => for_each && (makers.has(id) || status === "completed"));
  const items = new Map<string, SubTask[]>(groups.map(({ id }) => [id, []]));
  for (const subtask of subtasks) {
    if (subtask.group !== null) items.get(subtask.group)?.push(subtask);
  }
  return items;
}
