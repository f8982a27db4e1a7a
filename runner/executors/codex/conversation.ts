// Takes Codex to an outcome within the attempt's limits. Codex itself enforces no limit, and validates no answer.
import { readAgentOutcome } from "../../../schema/runner/agent-outcome.ts";
import type { Assignment } from "../../../schema/runner/protocol.ts";
import { parseJsonOrUndefined } from "../../../schema/text.ts";
import type { ProcessOptions } from "../../process/process.ts";
import { isUsedUp, stoppedAtBudget, stoppedAtSteps, withoutOutcome } from "../endings.ts";
import type { ExecutorResult } from "../executor.ts";
import type { Failure } from "../pauses.ts";
import { Output } from "./output.ts";
import type { Rollout } from "./rollout.ts";

const POLL_MS = 25;
const RESUME = ["resume", "--last"];

/** Runs `codex exec` once, and gives the failure to report if its output does not say how it ended. */
export type Launch = (
  args: readonly string[],
  options: Pick<ProcessOptions, "stdin" | "signal" | "onStdout">,
) => Promise<Pick<ExecutorResult, "error" | "retryable">>;

interface Parts {
  assignment: Assignment;
  launch: Launch;
  rollout: Rollout;
  /** The dollars that were spent so far. */
  cost(): number | null;
  /** Whose fault it is that a turn failed with this message. */
  explain(message: string): Failure;
  signal: AbortSignal;
  note(text: string): void;
}

/** A turn ends the attempt, unless its last message is no outcome. */
type TurnEnd = { ending: ExecutorResult } | { fault: string };

export class Conversation {
  #lastWords = "";
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async run(prompt: string): Promise<ExecutorResult> {
    const { assignment, rollout, note } = this.#parts;
    const first = await this.#turn([], prompt);
    if ("ending" in first) return first.ending;

    const { max_steps } = assignment.subtask;
    if (rollout.spent.steps >= max_steps) return stoppedAtSteps(max_steps, this.#lastWords);
    if (this.#hasUsedShare()) return stoppedAtBudget(this.#lastWords);
    note(`Asked again for an outcome: ${first.fault}`);
    const reminder = `Your last message is not a valid outcome: ${first.fault}. End with one JSON object that fits the schema.`;
    const second = await this.#turn(RESUME, reminder);
    return "ending" in second ? second.ending : withoutOutcome(second.fault, this.#lastWords);
  }

  async #turn(args: readonly string[], stdin: string): Promise<TurnEnd> {
    const { launch, rollout, explain, signal, note } = this.#parts;
    const output = new Output(note);
    const atLimit = new AbortController();
    const watch = setInterval(() => {
      try {
        rollout.catchUp();
        if (this.#stopAtLimit()) atLimit.abort();
      } catch (error) {
        // With no count there is no cap. The read after the exit reports the fault.
        atLimit.abort(error);
      }
    }, POLL_MS);
    const withoutResult = await launch(args, {
      stdin,
      signal: AbortSignal.any([signal, atLimit.signal]),
      onStdout: (text) => output.push(text),
    }).finally(() => clearInterval(watch));
    output.push("\n");
    rollout.catchUp();

    const given = parseJsonOrUndefined(output.lastMessage);
    const outcome = readAgentOutcome(given);
    // Under a schema, what a model says between its calls has the outcome's shape too.
    this.#lastWords = (outcome.ok ? outcome.value.result : output.lastMessage) || this.#lastWords;
    const stop = this.#stopAtLimit();
    if (stop) return { ending: stop };
    if (!output.completed) {
      if (signal.aborted) return failure({ error: "Codex was stopped" });
      if (atLimit.signal.aborted && this.#hasUsedShare()) return { ending: stoppedAtBudget(this.#lastWords) };
      return failure(output.failure === null ? withoutResult : explain(output.failure));
    }
    if (rollout.spent.steps === 0) {
      return failure({ error: "This version of Codex keeps no record that the runner can count steps in" });
    }
    if (outcome.ok) return { ending: outcome.value };
    return { fault: given === undefined ? "it is not JSON" : outcome.detail };
  }

  /** A last reply may cross the share: nothing more is spent after it. */
  #stopAtLimit(): ExecutorResult | null {
    const { assignment, rollout } = this.#parts;
    const { max_steps } = assignment.subtask;
    if (rollout.needsMoreThan(max_steps)) return stoppedAtSteps(max_steps, this.#lastWords);
    return rollout.goesOn && this.#hasUsedShare() ? stoppedAtBudget(this.#lastWords) : null;
  }

  #hasUsedShare(): boolean {
    const { assignment, rollout, cost } = this.#parts;
    return isUsedUp(assignment, rollout.spent.usage, cost());
  }
}

function failure(why: Omit<ExecutorResult, "success">): TurnEnd {
  return { ending: { success: false, ...why } };
}
