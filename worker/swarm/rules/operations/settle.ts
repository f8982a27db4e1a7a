// The second operation: a task ends. It is accepted, fails, is cancelled or is skipped. `release` lets its dependents go on.
import { complete, hasEnded, isWaiting } from "../../../../schema/swarm/lifecycle.ts";
import { listSome } from "../../../../schema/text.ts";
import { stopAttempt } from "../attempt-log.ts";
import { needsRetry } from "../graph.ts";
import { hasItems, isItem, isItemOf, itemsOf } from "../groups.ts";
import type { KnownFailure } from "../records.ts";
import type { SwarmState, Task } from "../state.ts";
import { hasFailed, isSkipped, outOfReview } from "../task-facts.ts";
import type { Transition } from "../transition.ts";

export function accept(tx: Transition, task: Task): void {
  tx.update(task, {
    ...complete(task.state, true, new Date(tx.now)),
    ...outOfReview(task),
    reason: null,
    feedback: null,
  });
}

export function completeGroup(tx: Transition, group: Task): void {
  tx.update(group, { status: "completed", reason: null, completed_at: tx.at });
}

interface FailureDetails {
  reason: string | null;
  timedOut?: boolean;
  failure?: KnownFailure | null;
  interrupted?: boolean;
}

export function fail(tx: Transition, task: Task, details: FailureDetails): void {
  const { reason, timedOut = false, failure = null, interrupted } = details;
  const ended = complete(task.state, { success: false, timed_out: timedOut }, new Date(tx.now));
  tx.update(task, { ...ended, ...(interrupted ? { interrupted } : outOfReview(task)), reason, failure });
  cancelDependents(tx, [task]);
}

/** It cannot be given to a runner at all. */
export function failUnstarted(tx: Transition, task: Task, reason: string): void {
  tx.update(task, { status: "failed", reason, completed_at: tx.at });
  cancelDependents(tx, [task]);
}

/** Ends one task, and its attempt if it is running. */
export function cancelTask(tx: Transition, task: Task, reason: string): void {
  stopAttempt(tx, task, reason);
  tx.update(task, { status: "cancelled", reason, not_before: null, waiting_for: null, completed_at: tx.at });
}

/** Cancels a task through no fault of its work, so that a retry goes on from any that it has saved. */
export function interrupt(tx: Transition, task: Task, reason: string): void {
  if (task.state.work) tx.update(task, { interrupted: true });
  cancelTask(tx, task, reason);
}

/** A group whose items have all started is left to end as they do. */
export function cancelWaiting(tx: Transition, reason: string): void {
  const waiting = [...tx.swarm.subtasks.values()].filter((task) => isWaiting(task.state.status));
  const unstarted = waiting.filter((task) => !hasItems(task));
  for (const task of unstarted) interrupt(tx, task, reason);
  endUnfinishedGroups(tx);
}

/** A group that cannot complete ends with the last of its items. Until then a person can still skip or redo one. */
export function endUnfinishedGroups(tx: Transition): void {
  const touched = [...tx.tasks].map((task) => groupOf(tx.swarm, task) ?? task);
  const waiting = [...new Set(touched)].filter((task) => hasItems(task) && task.state.status === "blocked");
  for (const group of waiting) {
    if (hasOpenItems(group)) continue;
    const unfinished = itemsOf(group).filter(needsRetry);
    if (unfinished.length === 0 || hasEnded(group.state.status)) continue;
    const status = unfinished.some(hasFailed) ? "failed" : "cancelled";
    const reason = `Not all of its items completed: ${listSome(unfinished.map(({ node }) => node.id))}`;
    tx.update(group, { status, reason, completed_at: tx.at });
    cancelDependents(tx, [group]);
    // An item of another list may have been waiting for this one.
    endUnfinishedGroups(tx);
  }
}

function hasOpenItems(group: Task): boolean {
  // From the end, since items start in their order.
  return group.dependencies.findLast(({ state }) => !hasEnded(state.status)) !== undefined;
}

function groupOf({ tasks }: SwarmState, task: Task): Task | undefined {
  return isItem(task) ? tasks[task.node.group ?? -1] : undefined;
}

/** Cancels all that waits for these unfinished tasks, also through skipped ones. A group waits for its other items. */
export function cancelDependents(tx: Transition, unfinished: readonly Task[]): void {
  const reasons = new Map(unfinished.map((task) => [task, whyDependentsEnd(task)]));
  for (const [task, reason] of reasons) {
    for (const dependent of task.dependents) {
      if (isItemOf(task, dependent) && (!isSkipped(task) || hasOpenItems(dependent))) continue;
      const waits = isWaiting(dependent.state.status);
      if (waits) cancelTask(tx, dependent, reason);
      if (waits || isSkipped(dependent)) reasons.set(dependent, reason);
    }
  }
}

function whyDependentsEnd({ node, state }: Task): string {
  const how = state.status === "cancelled" ? "was cancelled" : state.status.replace("_", " ");
  return `Depends on "${node.id}", which ${how}`;
}

/** What stands on the task's work must have been invalidated. */
export function skip(tx: Transition, task: Task, by: string): void {
  endAsSkipped(tx, task, "person", `Skipped by ${by}`);
  tx.graphChanged = true;
}

/** Nothing has started on it, so the graph's indexes hold. */
export function ruleOut(tx: Transition, task: Task, reason: string): void {
  endAsSkipped(tx, task, "condition", reason);
  tx.swarm.skipped += 1;
}

function endAsSkipped(tx: Transition, task: Task, cause: "person" | "condition", reason: string): void {
  // First, so that the event of its cancellation says that it is skipped.
  tx.update(task, { ...outOfReview(task), skipped_by: cause, work: null, failure: null });
  cancelTask(tx, task, reason);
}
