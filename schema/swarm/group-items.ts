// Which subtasks of an answer are the items of which group.
import type { SubTask } from "./subtask.ts";

type Member = Pick<SubTask, "id" | "for_each" | "group"> & { status: string };

/** By the id of each group that has made its items, which may be none. */
export function itemsByGroup<Each extends Member>(subtasks: readonly Each[]): Map<string, Each[]> {
  const makers = new Set(subtasks.map(({ group }) => group));
  const groups = subtasks.filter(({ id, for_each, status }) => for_each && (makers.has(id) || status === "completed"));
  const items = new Map<string, Each[]>(groups.map(({ id }) => [id, []]));
  for (const subtask of subtasks) {
    if (subtask.group !== null) items.get(subtask.group)?.push(subtask);
  }
  return items;
}
