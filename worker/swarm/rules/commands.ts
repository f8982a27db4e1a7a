// What people ask of a swarm, but for a retry. Each command checks first and changes nothing if it refuses.

import { type Refusal, refuse } from "../../../schema/result.ts";
import { isWaiting } from "../../../schema/swarm/lifecycle.ts";
import { cutText } from "../../../schema/text.ts";
import type { Ticketed } from "../../exchange.ts";
import { advance } from "./advance.ts";
import { abandon } from "./attempts.ts";
import { stopSwarm } from "./end.ts";
import { descendantsOf } from "./graph.ts";
import { isGroup } from "./groups.ts";
import { cancelDependents, cancelTask } from "./operations/settle.ts";
import { release, releaseAfter } from "./release.ts";
import type { Task } from "./state.ts";
import { holdOf } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

const ERROR_BYTES = 300;

export const ALREADY_PUBLISHING = refuse(
  409,
  "already_verified",
  "The merged commit has been accepted and is being published",
);

export function unknownSubtask(status: 404 | 422, id: string): Refusal {
  return refuse(status, "unknown_subtask", `The swarm has no subtask "${id}"`);
}

export function unknownStep(kind: string): Refusal {
  return refuse(404, "unknown_step", `The swarm has no repository, and so no step "${kind}"`);
}

/** Sets a new swarm going. */
export function begin(tx: Transition): void {
  tx.setStatus("running", null);
  for (const task of tx.swarm.subtasks.values()) release(tx, task);
  advance(tx);
}

export function cancel(tx: Transition, by: string): Refusal | null {
  const { status, commit } = tx.swarm.progress;
  if (status === "cancelled") return null;
  if (status !== "running") return refuse(409, "already_ended", `The swarm has already ${status}`);
  if (commit !== null) return ALREADY_PUBLISHING;
  stopSwarm(tx, "cancelled", `Cancelled by ${by}`);
  return null;
}

/** After a rule has thrown. If that was over one attempt, its task fails, so that a retry can go on without it. */
export function failAfterError(tx: Transition, error: string, about: Ticketed | null): void {
  if (tx.swarm.progress.status !== "running") return;
  const reason = `swarmdex met an error of its own: ${cutText(error, ERROR_BYTES)}`;
  if (about) abandon(tx, about, reason);
  stopSwarm(tx, "failed", reason);
}

export interface Decision {
  approved: boolean;
  by: string;
  /** The wait that the person was shown, as `holdOf` numbers it. */
  hold?: number;
}

export function decideApproval(tx: Transition, id: string, decision: Decision): Refusal | null {
  const { approved } = decision;
  const task = tx.swarm.subtasks.get(id);
  if (!task) return unknownSubtask(404, id);
  const { node, state } = task;
  if (!node.approval && !node.result_approval) {
    return refuse(409, "needs_no_approval", `Subtask "${id}" does not ask for approval`);
  }
  if (state.approved) return approved ? null : refuse(409, "already_approved", `Subtask "${id}" is already approved`);
  return node.result_approval ? decideOnPlan(tx, task, decision) : decideOnStart(tx, task, decision);
}

/** A round would not do here: a subtask that is redone counts its rounds from 1 again, and a group has none. */
function checkHold(task: Task, hold: number | undefined): Refusal | null {
  const isCurrent = task.state.waiting_for !== null && hold === holdOf(task);
  if (hold === undefined || isCurrent) return null;
  return refuse(
    409,
    "wrong_hold",
    `"${task.node.id}", or the work before it, was redone or changed after you read it. Read it again`,
  );
}

function reject(tx: Transition, task: Task, reason: string): void {
  tx.update(task, { rejected: true });
  cancelTask(tx, task, reason);
}

function decideOnStart(tx: Transition, task: Task, { approved, by, hold }: Decision): Refusal | null {
  const { node, state } = task;
  if (!isWaiting(state.status)) {
    return approved ? refuse(409, "already_ended", `Subtask "${node.id}" has ended: ${state.reason}`) : null;
  }
  const outdated = checkHold(task, hold);
  if (outdated) return outdated;
  if (approved && isGroup(task) && !state.list) {
    return refuse(409, "no_list", `The list of "${node.id}" is not known yet, so there is nothing to approve`);
  }
  if (approved) {
    tx.update(task, { approved, waiting_for: null });
    release(tx, task);
  } else {
    reject(tx, task, `Rejected by ${by}`);
    cancelDependents(tx, [task]);
  }
  advance(tx);
  return null;
}

function decideOnPlan(tx: Transition, planner: Task, { approved, by, hold }: Decision): Refusal | null {
  if (planner.state.status !== "completed") return refuse(409, "no_plan", "There is no plan to decide on yet");
  if (tx.swarm.progress.status !== "running") {
    return approved ? refuse(409, "already_ended", "The swarm has ended") : null;
  }
  const outdated = checkHold(planner, hold);
  if (outdated) return outdated;
  tx.update(planner, { approved, waiting_for: null });
  if (approved) releaseAfter(tx, planner);
  else {
    const planned = [...descendantsOf([planner])].filter(({ state }) => isWaiting(state.status));
    for (const task of planned) reject(tx, task, `The plan was rejected by ${by}`);
  }
  advance(tx);
  return null;
}
