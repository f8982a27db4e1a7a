// All that is derived from a swarm's edges. It is worked out afresh on waking and after the graph has changed; only a
// plain completion keeps it up to date step by step.
import { hasEnded } from "../../../schema/swarm/lifecycle.ts";
import type { TaskRecord } from "./records.ts";
import type { Stage, SwarmState, Task } from "./state.ts";
import { isSkipped, isUnfinished } from "./task-facts.ts";

/** Whether what depends on this task may go ahead. A skipped one stands for the work before it, so it waits for that. */
export function isSatisfied(task: Task): boolean {
  const { node, state } = task;
  if (isSkipped(task)) return task.unmet === 0;
  return state.status === "completed" && (!node.result_approval || state.approved);
}

/** Each task after all that it depends on. `tasks` holds all of those. */
export function inDependencyOrder<Each extends TaskRecord>(tasks: readonly Each[]): Each[] {
  const dependents = new Map<number, Each[]>();
  for (const task of tasks) dependents.set(task.node.position, []);
  for (const task of tasks) {
    for (const position of task.state.dependencies) dependents.get(position)?.push(task);
  }
  const waitingFor = new Map<Each, number>();
  const ordered = tasks.filter((task) => task.state.dependencies.length === 0);
  for (const task of ordered) {
    for (const dependent of dependents.get(task.node.position) ?? []) {
      const left = (waitingFor.get(dependent) ?? dependent.state.dependencies.length) - 1;
      waitingFor.set(dependent, left);
      if (left === 0) ordered.push(dependent);
    }
  }
  return ordered;
}

/** Links the subtasks by their stored edges, and returns them in dependency order. */
export function indexGraph(swarm: SwarmState): Task[] {
  const ordered = inDependencyOrder([...swarm.subtasks.values()]);
  swarm.skipped = ordered.filter(isSkipped).length;
  for (const task of ordered) {
    task.dependencies = task.state.dependencies.flatMap((position) => swarm.tasks[position] ?? []);
    task.dependents = [];
    task.heads = undefined;
    task.unmet = task.dependencies.filter((dependency) => !isSatisfied(dependency)).length;
  }
  for (const task of swarm.subtasks.values()) {
    for (const dependency of task.dependencies) dependency.dependents.push(task);
  }
  return ordered;
}

export function indexStages(swarm: SwarmState): void {
  swarm.stages = [];
  for (const task of swarm.subtasks.values()) {
    const { status, history } = task.state;
    const stage = stageOf(swarm, task.state.stage);
    stage.tasks.push(task);
    if (!hasEnded(status)) stage.open += 1;
    if (status === "pending" || history.length > 0) stage.started = true;
  }
}

export function stageOf({ stages }: SwarmState, number: number): Stage {
  while (stages.length <= number) stages.push({ tasks: [], open: 0, started: false });
  return stages[number] as Stage;
}

function reachable(from: Iterable<Task>, neighbours: (task: Task) => readonly Task[]): Set<Task> {
  const reached = new Set(from);
  for (const task of reached) {
    for (const neighbour of neighbours(task)) reached.add(neighbour);
  }
  return reached;
}

/** `tasks`, and all that they build on. */
export function withAncestors(tasks: Iterable<Task>): Set<Task> {
  return reachable(tasks, (task) => task.dependencies);
}

/** Whether only a person's retry can satisfy it: it is unfinished, or was skipped behind what is. */
export function needsRetry(task: Task): boolean {
  const standsFor = (each: Task): readonly Task[] => (isSkipped(each) && each.unmet > 0 ? each.dependencies : []);
  return [...reachable([task], standsFor)].some(isUnfinished);
}

/** All that builds on any of `tasks`. */
export function descendantsOf(tasks: readonly Task[]): Set<Task> {
  const dependents = tasks.flatMap((task) => task.dependents);
  return reachable(dependents, (task) => task.dependents);
}
