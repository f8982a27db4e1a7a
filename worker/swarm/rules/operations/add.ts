// The first of the four operations: the graph gains subtasks, or edges.
import { isSatisfied, stageOf } from "../graph.ts";
import { type NewTask, specOf, toRecords } from "../new-tasks.ts";
import type { TaskRecord, TaskSpec } from "../records.ts";
import { type Task, unlinkedTask } from "../state.ts";
import type { Transition } from "../transition.ts";

/** Adds blocked subtasks. Their `dependencies` are positions in the swarm, and may be each other's. */
export function addTasks(tx: Transition, newTasks: readonly NewTask[]): Task[] {
  const records = toRecords(tx.swarm, newTasks, tx.swarm.config.added.agents, tx.revision);
  tx.configChanged = true;
  tx.graphChanged = true;
  return newTasks.map(({ subtask }, index) => append(tx, records[index] as TaskRecord, specOf(subtask)));
}

/** Items change no stage and no other edge, so they are linked here, and the graph need not be derived again. */
export function addItems(tx: Transition, group: Task, records: readonly [TaskRecord, TaskSpec][]): Task[] {
  const items = records.map(([record, spec]) => append(tx, record, spec));
  for (const item of items) link(item, group.dependencies);
  link(group, items);
  const positions = items.map(({ node }) => node.position);
  tx.update(group, { dependencies: [...group.state.dependencies, ...positions] });
  return items;
}

function append(tx: Transition, record: TaskRecord, spec: TaskSpec): Task {
  const { swarm, at } = tx;
  const task = unlinkedTask(record);
  const { id } = task.node;
  swarm.tasks.push(task);
  swarm.subtasks.set(id, task);
  swarm.progress.counts.blocked += 1;
  const stage = stageOf(swarm, task.state.stage);
  stage.tasks.push(task);
  stage.open += 1;
  tx.added.set(task, spec);
  tx.update(task);
  const { status, reason } = task.state;
  tx.events.push({ type: "subtask", id, at, status, reason, attempt_id: null, runner: null });
  return task;
}

function link(task: Task, dependencies: readonly Task[]): void {
  task.heads = undefined;
  for (const dependency of dependencies) {
    task.dependencies.push(dependency);
    dependency.dependents.push(task);
    if (!isSatisfied(dependency)) task.unmet += 1;
  }
}

/** The caller sees to it that `task` is blocked, and that no cycle comes of it. */
export function addDependencies(tx: Transition, task: Task, dependencies: readonly Task[]): void {
  const positions = dependencies.map(({ node }) => node.position);
  tx.update(task, { dependencies: [...new Set([...task.state.dependencies, ...positions])] });
  tx.graphChanged = true;
}
