// How the model's agents, checks and reviewers end a round.
import type { Assignment, AttemptResult } from "../../schema/runner/protocol.ts";
import type { Defects } from "./defects.ts";
import { LONGEST_LIST } from "./plans.ts";
import { complaintOf } from "./round-invariants.ts";
import type { World } from "./world.ts";

/** An agent's end short of its task, if it comes to one. */
export function earlyEnd(world: World, defects: Defects, assignment: Assignment): Partial<AttemptResult> | null {
  const { agent, subtask, max_cost_usd, max_tokens } = assignment;
  if (!agent) return null;
  if ((max_cost_usd ?? max_tokens) !== null && world.strikes("share_used_up")) {
    return { error: "Out of money", stopped: "budget", cost_usd: max_cost_usd ?? 0.25 };
  }
  if (world.strikes("steps_used_up")) return { error: "Out of steps", stopped: "steps" };
  const asks = subtask.ask && (defects.needsAnswer(assignment) || world.strikes("agent_asks"));
  return asks ? { question: "Which one?" } : null;
}

export function verdict(world: World, defects: Defects, { attempt_id, subtask }: Assignment): Partial<AttemptResult> {
  if (world.strikes("verdict_missing")) return { success: true, result: "Looks fine" };
  const approved = !defects.neverApproved.includes(subtask.id) && !world.strikes("review_refuses");
  return { success: true, outputs: { approved, feedback: complaintOf(attempt_id) } };
}

export function checkAndOutputs(world: World, defects: Defects, assignment: Assignment): Partial<AttemptResult> {
  const { attempt_id, subtask } = assignment;
  const fields: Partial<AttemptResult> = {};
  if (subtask.outputs.count) fields.outputs = { count: world.strikes("outputs_wrong") ? "many" : 1 };
  if (subtask.outputs.found) {
    // No two attempts find the same item, so one that was made from another attempt's list shows.
    const length = world.chance.pick([0, 1, 2, 2, LONGEST_LIST]);
    const found = Array.from({ length }, (_, index) => `item ${index} of ${attempt_id} {{ item }}`);
    fields.outputs = { ...fields.outputs, found };
  }
  if (subtask.check) {
    const passed = !defects.neverPassing.includes(subtask.id) && !world.strikes("check_fails");
    fields.check = { passed, output: complaintOf(attempt_id), exit_code: passed ? 0 : 1 };
  }
  return fields;
}
