// The outputs, the check and the question of a result, as far as its task asks for them.
import { LIMITS } from "../../../schema/limits.ts";
import type { AttemptResult } from "../../../schema/runner/protocol.ts";
import { type DeclaredOutputs, readOutputs } from "../../../schema/swarm/outputs.ts";
import { type CheckResult, REVIEW_OUTPUTS } from "../../../schema/swarm/rounds.ts";
import { cutText } from "../../../schema/text.ts";
import type { Details } from "./records.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";

const CAUSE_BYTES = 1024;

/** What a result has to meet. */
export interface Conditions {
  check: string | null;
  outputs: DeclaredOutputs;
}

export interface Findings extends Details {
  /** What is wrong with the outputs, which are then `null`. */
  outputFaults: string | null;
}

export function conditionsOf(tx: Transition, task: Task): Conditions {
  if (task.state.review) return { check: null, outputs: REVIEW_OUTPUTS };
  return task.node.has_conditions ? tx.specOf(task) : { check: null, outputs: {} };
}

/** Puts first why a runner could read no outputs at all, if it has said. */
function withCause(faults: string, cause: string | null): string {
  return cause ? `${cutText(cause, CAUSE_BYTES)}. ${faults}` : faults;
}

export function examine(conditions: Conditions, result: AttemptResult): Findings {
  const owesOutputs = result.success && Object.keys(conditions.outputs).length > 0;
  const read = owesOutputs ? readOutputs(conditions.outputs, result.outputs) : null;
  const question = result.success ? null : result.question?.trim();
  return {
    outputs: read?.ok ? read.value : null,
    outputFaults: read && !read.ok ? withCause(read.detail, result.outputs_error) : null,
    check: conditions.check !== null && result.check ? withEndOfOutput(result.check) : null,
    question: question ? cutText(question, LIMITS.questionBytes) : null,
  };
}

/** `null` if there is nothing to store. */
export function detailsOf({ outputs, check, question }: Findings): Details | null {
  return outputs || check || question ? { outputs, check, question } : null;
}

function withEndOfOutput(check: CheckResult): CheckResult {
  const most = LIMITS.checkOutputBytes;
  const end = new TextEncoder().encode(check.output.slice(-most)).slice(-most);
  // The cut may fall inside a character.
  return { ...check, output: new TextDecoder().decode(end).replace(/^\uFFFD+/, "") };
}
