// When a blocked subtask may start.
import { placeNow } from "./placement.ts";
import type { Task } from "./state.ts";
import { awaitsAnswer } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

function lacksApproval({ node, state, unmet }: Task): boolean {
  if (state.approved) return false;
  if (node.result_approval) return state.status === "completed";
  return node.approval && state.status === "blocked" && unmet === 0;
}

/** Makes a blocked subtask pending if nothing holds it back, or notes that only a person does. */
export function release(tx: Transition, task: Task): void {
  const { header, progress } = tx.swarm;
  const { status, stage, waiting_for } = task.state;
  if (lacksApproval(task)) {
    if (waiting_for === null) tx.update(task, { waiting_for: { kind: "approval" } });
    return;
  }
  if (status !== "blocked" || task.unmet > 0 || awaitsAnswer(task)) return;
  if (header.advance === "stage" && stage > progress.stage) return;
  tx.update(task, { status: "pending", reason: null, ...placeNow(tx, task) });
}
