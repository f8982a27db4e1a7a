// The fourth operation: a task's work no longer counts, and so neither does any that was built on it.

import { stopAttempt } from "../attempt-log.ts";
import { descendantsOf } from "../graph.ts";
import { hasItems, isGroup, itemsOf, writtenDependencies } from "../groups.ts";
import type { SwarmState, Task } from "../state.ts";
import { isRepair, isRuledOut, isSkipped, outOfReview } from "../task-facts.ts";
import type { Transition } from "../transition.ts";
import { cancelTask } from "./settle.ts";

const OUTDATED = "The work that it built on was dropped or is being redone";

export interface Fallout {
  /** They start afresh. */
  outdated: Task[];
  /** They were made for work that is gone: a repair of it, the subtasks of a plan, or the items of a list. */
  withdrawn: Set<Task>;
  /** Groups whose list is gone. One that has lost only an item's work keeps its list. */
  unlisted: Set<Task>;
}

/** What becomes of the other subtasks if those in `changed` are dropped or redone. It changes nothing. */
export function falloutOf(swarm: SwarmState, changed: readonly Task[]): Fallout {
  // Nothing has started on a task that is neither completed nor skipped.
  const builtOn = changed.filter((task) => task.state.status === "completed" || isSkipped(task));
  const unlisted = new Set(changed.filter(isGroup));
  const items = [...unlisted].flatMap((group) => itemsOf(group));
  const descendants = new Set([...items, ...descendantsOf([...builtOn, ...items])]);
  const losesWork = new Set([...builtOn, ...descendants]);
  for (const task of descendants) {
    if (isGroup(task) && writtenDependencies(task).some((each) => losesWork.has(each))) unlisted.add(task);
  }
  const takesBackItsOwn = (owner: Task): boolean => (isGroup(owner) ? unlisted : losesWork).has(owner);
  const fallout: Fallout = { outdated: [], withdrawn: new Set(), unlisted };
  for (const task of descendants) {
    const owner = task.node.group === undefined ? undefined : swarm.tasks[task.node.group];
    if (isRepair(task) || (owner && takesBackItsOwn(owner))) fallout.withdrawn.add(task);
    else if (!isSkipped(task) || isRuledOut(task)) fallout.outdated.push(task);
  }
  return fallout;
}

export function invalidate(tx: Transition, { outdated, withdrawn, unlisted }: Fallout): void {
  for (const group of unlisted) tx.update(group, { list: undefined, approved: false });
  for (const task of outdated) {
    startAfresh(tx, task, OUTDATED);
    // The person approved it on top of other work. A list that stays was approved once for all.
    if (!hasItems(task)) tx.update(task, { approved: false, name: undefined });
  }
  withdraw(tx, withdrawn);
  const { integrate } = tx.swarm.steps;
  if (integrate && integrate.state.status !== "blocked") startAfresh(tx, integrate, OUTDATED);
}

/** Back to its first round, with its notes and nothing else. Its old work stays at its refs. */
export function startAfresh(tx: Transition, task: Task, whyStopped: string): void {
  stopAttempt(tx, task, whyStopped);
  const { node, state } = task;
  tx.update(task, {
    ...outOfReview(task),
    status: "blocked",
    reason: null,
    round: 1,
    rounds_before: 0,
    outdated_attempts: state.attempts,
    interrupted: undefined,
    outage: undefined,
    attempts_before: state.attempts,
    not_before: null,
    completed_at: null,
    waiting_for: null,
    approved: state.approved && !node.result_approval,
    skipped_by: null,
    rejected: undefined,
    feedback: null,
    work: null,
    failure: null,
  });
  tx.graphChanged = true;
}

function withdraw(tx: Transition, tasks: ReadonlySet<Task>): void {
  if (tasks.size === 0) return;
  const { swarm } = tx;
  for (const task of tasks) {
    cancelTask(tx, task, OUTDATED);
    tx.update(task, { withdrawn: true, dependencies: [], work: null });
    swarm.subtasks.delete(task.node.id);
    swarm.progress.counts.cancelled -= 1;
    tx.events.push({ type: "subtask_withdrawn", id: task.node.id, at: tx.at });
  }
  for (const task of swarm.subtasks.values()) {
    const dependencies = task.state.dependencies.filter((position) => !swarm.tasks[position]?.state.withdrawn);
    if (dependencies.length < task.state.dependencies.length) tx.update(task, { dependencies });
  }
  tx.graphChanged = true;
}
