// Which commits a task starts from, and which make up the swarm's result.

import { hasItems, itemsOf } from "./groups.ts";
import type { SwarmState, Task } from "./state.ts";
import { acceptedCommit } from "./task-facts.ts";

/** Longer lists are found again, so that memory stays linear in the graph. */
const MOST_REMEMBERED = 16;

/** The items of a group build on all else that it depends on. */
function tasksBehind(task: Task): readonly Task[] {
  return hasItems(task) ? itemsOf(task) : (task.heads ?? task.dependencies);
}

/** The nearest tasks with a commit among `tasks` and their ancestors. A commit already holds all that is behind it. */
function nearestCommits(tasks: readonly Task[]): Task[] {
  const reached = new Set(tasks);
  const found: Task[] = [];
  for (const task of reached) {
    if (acceptedCommit(task)) found.push(task);
    else for (const next of tasksBehind(task)) reached.add(next);
  }
  return found.sort((a, b) => a.node.position - b.node.position);
}

/** The tasks whose commits hold the work that `task` builds on. Its dependencies must be satisfied. */
export function headsBehind(task: Task): Task[] {
  const heads = task.heads ?? nearestCommits(task.dependencies);
  if (heads.length <= MOST_REMEMBERED) task.heads = heads;
  return heads;
}

/** The tasks whose commits together hold all of the swarm's accepted work. */
export function finalHeads(swarm: SwarmState): Task[] {
  return nearestCommits([...swarm.subtasks.values()].filter((task) => task.dependents.length === 0));
}

/** The tasks whose commits the next attempt of `task` merges. */
export function startingPoints(swarm: SwarmState, task: Task): Task[] {
  if (task.node.kind === "integrate") return finalHeads(swarm);
  if (task.node.kind === "publish" && swarm.steps.integrate) return [swarm.steps.integrate];
  const hasEarlierRound = Boolean(task.state.work?.commit);
  return hasEarlierRound ? [task] : headsBehind(task);
}
