// What becomes of a blocked subtask once its dependencies are satisfied: its conditions are decided, a group's list is
// found, a person is asked, and then it starts.
import { isOutputReference, type OutputReference } from "../../../schema/swarm/compiled.ts";
import { fillName, whyRuledOut } from "../../../schema/swarm/references.ts";
import { findList, recordsOfItems } from "./found-list.ts";
import { isSatisfied } from "./graph.ts";
import { hasItems } from "./groups.ts";
import { addItems } from "./operations/add.ts";
import { completeGroup, failUnstarted, ruleOut } from "./operations/settle.ts";
import { whyUnreadable } from "./output-reader.ts";
import { placeNow } from "./placement.ts";
import type { Task } from "./state.ts";
import { awaitsAnswer } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

/** Moves a blocked subtask on if nothing holds it back, or notes that only a person does. */
export function release(tx: Transition, task: Task): void {
  if (moveOn(tx, task)) releaseDependents(tx, task);
}

/** For a task that has just completed, or whose result has just been approved. */
export function releaseAfter(tx: Transition, task: Task): void {
  if (isSatisfied(task)) releaseDependents(tx, task);
  else release(tx, task);
}

function releaseDependents(tx: Transition, task: Task): void {
  const satisfied = [task];
  for (const { dependents } of satisfied) {
    // A copy, since the items of a group join them, and do not wait for this task.
    for (const dependent of [...dependents]) {
      dependent.unmet -= 1;
      const isPassed = isSatisfied(dependent) || moveOn(tx, dependent);
      if (isPassed) satisfied.push(dependent);
    }
  }
}

/** Whether this has satisfied the task, as it does one that is ruled out and a group that has nothing to wait for. */
function moveOn(tx: Transition, task: Task): boolean {
  const { node, state } = task;
  if (node.result_approval && state.status === "completed" && !state.approved) holdForApproval(tx, task);
  if (state.status !== "blocked" || task.unmet > 0 || awaitsAnswer(task)) return false;
  if (hasItems(task)) completeGroup(tx, task);
  // What it reads stays as it is for as long as it waits for a person.
  else if (state.waiting_for === null) decideStart(tx, task);
  return isSatisfied(task);
}

function decideStart(tx: Transition, task: Task): void {
  const { node } = task;
  const unreadable = whyUnreadable(tx.swarm, readAtRelease(tx, task));
  if (unreadable) {
    failUnstarted(tx, task, unreadable);
    return;
  }
  if (node.has_open_name) tx.update(task, { name: fillName(tx.specOf(task), tx.readOutputs) });
  const ruledOut = whyRuledOut(node, tx.readOutputs);
  if (ruledOut) ruleOut(tx, task, ruledOut);
  else if (node.for_each) startGroup(tx, task, node.for_each);
  else if (mayStart(tx, task)) tx.update(task, { status: "pending", reason: null, ...placeNow(tx, task) });
  else if (lacksApproval(task)) holdForApproval(tx, task);
}

function startGroup(tx: Transition, group: Task, source: OutputReference): void {
  const list = findList(tx, group, source);
  if (!list.ok) {
    failUnstarted(tx, group, `${list.detail}. Redo what made the list, or skip "${group.node.id}"`);
    return;
  }
  const { items } = list.value;
  tx.update(group, { list: list.value });
  if (items.length === 0) completeGroup(tx, group);
  else if (lacksApproval(group)) holdForApproval(tx, group);
  else if (mayStart(tx, group)) {
    tx.update(group, { list: { ...list.value, is_made: true } });
    for (const item of addItems(tx, group, recordsOfItems(tx, group, items))) moveOn(tx, item);
  }
}

function readAtRelease(tx: Transition, task: Task): OutputReference[] {
  const { when, unless, for_each, has_open_name } = task.node;
  const name = has_open_name ? (tx.specOf(task).compiled?.name ?? []) : [];
  return [when, unless, for_each, ...name].filter(isOutputReference);
}

function lacksApproval({ node, state }: Task): boolean {
  return node.approval && !state.approved;
}

function mayStart({ swarm }: Transition, task: Task): boolean {
  const awaitsStage = swarm.header.advance === "stage" && task.state.stage > swarm.progress.stage;
  return !awaitsStage && !lacksApproval(task);
}

function holdForApproval(tx: Transition, task: Task): void {
  if (task.state.waiting_for === null) tx.update(task, { waiting_for: { kind: "approval" } });
}
