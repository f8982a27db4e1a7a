// A group's list: whether the swarm has room for it, and the subtasks that it comes to.
import { formatBytes, formatCount, LIMITS } from "../../../schema/limits.ts";
import { itemId, type OutputReference, pathOf } from "../../../schema/swarm/compiled.ts";
import type { Checked } from "../../../schema/swarm/plan.ts";
import { fillName, findItems, subtaskForItem } from "../../../schema/swarm/references.ts";
import { ID_LENGTH } from "../../../schema/swarm/subtask.ts";
import { jsonBytes } from "../../../schema/text.ts";
import { isGroup, throughGroups, writtenDependencies } from "./groups.ts";
import { firstState } from "./new-tasks.ts";
import type { FoundList, TaskNode, TaskRecord, TaskSpec } from "./records.ts";
import type { SwarmState, Task } from "./state.ts";
import { recordedBytes } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

/** The group's list, or why it cannot have it. One that was found earlier is checked again: others may have grown. */
export function findList(tx: Transition, group: Task, source: OutputReference): Checked<FoundList> {
  const spec = tx.specOf(group);
  const found = findItems(source, spec.max_items, tx.readOutputs);
  if (!found.ok) return found;
  const items = found.value;
  const waiters = group.dependents.filter((dependent) => !isGroup(dependent));
  const list: FoundList = {
    items,
    // Each item is held by the group and by its own subtask.
    bytes: items.length * jsonBytes(spec) + 2 * jsonBytes(items),
    links: items.length * (throughGroups(group.dependencies).length + waiters.length),
  };
  const obstacle = items.length > 0 && findObstacle(tx.swarm, group, spec, list);
  if (!obstacle) return { ok: true, value: list };
  return { ok: false, detail: `${pathOf(source)} has ${formatCount(items.length)} items, and ${obstacle}` };
}

function findObstacle(swarm: SwarmState, group: Task, spec: TaskSpec, list: FoundList): string | null {
  // Withdrawn subtasks count, since they keep their rows.
  const total = { subtasks: list.items.length, bytes: list.bytes, links: list.links };
  for (const task of swarm.tasks) {
    if (task.node.kind === "subtask") total.subtasks += 1;
    if (task === group) continue;
    total.bytes += task.state.list?.bytes ?? 0;
    total.links += task.state.list?.links ?? 0;
  }
  if (total.subtasks > LIMITS.subtasks) {
    return `a swarm holds at most ${formatCount(LIMITS.subtasks)} subtasks, withdrawn ones included`;
  }
  if (total.links > LIMITS.dependencies) {
    return `the items of a swarm's found lists have at most ${formatCount(LIMITS.dependencies)} dependencies and dependents`;
  }
  if (total.bytes > LIMITS.swarmBytes) {
    return `the subtasks of a swarm's found lists hold at most ${formatBytes(LIMITS.swarmBytes)}`;
  }
  if (recordedBytes(spec, writtenDependencies(group)) + jsonBytes(list.items) > LIMITS.subtaskBytes) {
    return `a subtask with its list holds at most ${formatBytes(LIMITS.subtaskBytes)}`;
  }
  const ids = list.items.map((_, index) => itemId(group.node.id, index));
  if (ids.some((id) => id.length > ID_LENGTH)) return `their ids would be over ${ID_LENGTH} characters long`;
  const taken = ids.find((id) => swarm.subtasks.has(id));
  return taken === undefined ? null : `the id "${taken}" is taken`;
}

/** Each is the group itself, without what has been decided for them all. So it needs of a runner what the group does. */
export function recordsOfItems(tx: Transition, group: Task, items: readonly string[]): [TaskRecord, TaskSpec][] {
  const { for_each, max_items, when, unless, has_open_name, ...shared } = group.node;
  const { need, stage, placement, dependencies } = group.state;
  const groupSpec = tx.specOf(group);
  return items.map((item, index) => {
    const spec = subtaskForItem(groupSpec, item, index);
    const node: TaskNode = {
      ...shared,
      position: tx.swarm.tasks.length + index,
      id: spec.id,
      name: fillName(spec, tx.readOutputs),
      approval: false,
      group: shared.position,
      group_id: shared.id,
      is_item: true,
    };
    return [{ node, state: firstState({ subtask: { stage, placement }, dependencies }, need, tx.revision) }, spec];
  });
}
