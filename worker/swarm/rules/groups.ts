// A group is a subtask whose `for_each` is an output. No runner gets it. Its items take over its dependencies, and it
// then depends on its items, so what comes after it links to the group alone.
import type { TaskRecord } from "./records.ts";

/** A task with the way to all that it builds on. */
export interface LinkedTask extends TaskRecord {
  dependencies: readonly LinkedTask[];
}

export function isGroup({ node }: TaskRecord): boolean {
  return node.for_each !== undefined;
}

export function isItem({ node }: TaskRecord): boolean {
  return node.is_item === true;
}

export function isItemOf(task: TaskRecord, group: TaskRecord): boolean {
  return task.node.group === group.node.position && isItem(task);
}

/** Its items are made, so it has nothing left to do but to end as they do. */
export function hasItems({ state }: TaskRecord): boolean {
  return state.list?.is_made === true;
}

export function itemsOf<Each extends TaskRecord>(group: TaskRecord & { dependencies: readonly Each[] }): Each[] {
  return group.dependencies.filter((dependency) => isItemOf(dependency, group));
}

/** All that it depends on but its own items. */
export function writtenDependencies<Each extends TaskRecord>(
  task: TaskRecord & { dependencies: readonly Each[] },
): Each[] {
  return task.dependencies.filter((dependency) => !isItemOf(dependency, task));
}

/** `tasks`, with its items in place of each group that has some. */
export function throughGroups<Each extends TaskRecord & { dependencies: readonly Each[] }>(
  tasks: readonly Each[],
): Each[] {
  return tasks.flatMap((task) => (hasItems(task) ? itemsOf<Each>(task) : [task]));
}
