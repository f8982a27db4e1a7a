// A person's retry: what is unfinished runs again, and any subtask can be dropped or redone with all that stands on it.
import type { Refusal } from "../../../schema/result.ts";
import type { RetryRequest } from "../../../schema/swarm/retry.ts";
import { awaitsApproval } from "../../../schema/swarm/wording.ts";
import { advance } from "./advance.ts";
import { descendantsOf } from "./graph.ts";
import { addDependencies } from "./operations/add.ts";
import { resume } from "./operations/again.ts";
import { invalidate, startAfresh } from "./operations/invalidate.ts";
import { skip } from "./operations/settle.ts";
import { checkRetry, checkSizes, subtasksNamed } from "./retry-check.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";

export function retry(tx: Transition, request: RetryRequest, by: string): Refusal | null {
  const { swarm } = tx;
  const checked = checkRetry(swarm, request);
  if (!checked.ok) return checked;
  const oversized = checkSizes(tx, request.after);
  if (oversized) return oversized;
  const { skipped, restarted, redone, fallout } = checked.value;

  tx.setStatus("running", null);
  swarm.progress.budget = request.budget ?? swarm.progress.budget;
  if (swarm.steps.publish?.state.failure?.fault === "branch_moved") mergeMovedBranch(tx);
  for (const task of restarted) {
    if (task.state.interrupted && !redone.has(task)) resume(tx, task);
    else startAfresh(tx, task, `Restarted by ${by}`);
  }
  for (const task of skipped) skip(tx, task, by);
  for (const [id, note] of Object.entries(request.notes)) {
    const task = swarm.subtasks.get(id);
    if (task) tx.update(task, { notes: [...task.state.notes, note] });
  }
  for (const [id, ids] of Object.entries(request.after)) {
    const task = swarm.subtasks.get(id);
    if (task) addDependencies(tx, task, subtasksNamed(swarm, ids));
  }
  if (fallout) invalidate(tx, { ...fallout, outdated: fallout.outdated.filter((task) => !skipped.has(task)) });
  const edited = subtasksNamed(swarm, [...Object.keys(request.notes), ...Object.keys(request.after)]);
  renewPlanHold(tx, [...skipped, ...edited]);
  tx.graphChanged = true;
  advance(tx);
  return null;
}

/** A plan with a changed subtask is not the one that was read, so its wait for approval begins again. */
function renewPlanHold(tx: Transition, changed: readonly Task[]): void {
  const planner = tx.swarm.tasks.find(({ node, state }) => node.result_approval && awaitsApproval(state));
  if (!planner) return;
  const planned = descendantsOf([planner]);
  if (changed.some((task) => planned.has(task))) tx.update(planner, { waiting_for: { kind: "approval" } });
}

/** Someone pushed to the branch meanwhile. Its tip becomes the base, and the work is merged and verified on that. */
function mergeMovedBranch(tx: Transition): void {
  const { steps, progress } = tx.swarm;
  for (const step of [steps.resolve, steps.integrate]) {
    if (step) startAfresh(tx, step, "The branch has moved");
  }
  progress.base = null;
  progress.commit = null;
}
