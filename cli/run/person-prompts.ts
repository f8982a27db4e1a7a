// Asks the person at the terminal for the approvals and answers that a followed swarm waits for.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { ApiError, isTransient } from "../../client/errors.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer, awaitsApproval } from "../../schema/swarm/wording.ts";
import { messageOf } from "../../schema/text.ts";
import { choose, readTypedText } from "../read-text.ts";
import { say } from "../terminal.ts";
import { describeApproval, isHeldPlan, workBefore } from "./approval.ts";
import type { Progress } from "./progress.ts";
import { describeQuestion } from "./questions.ts";

const RECHECK_MS = 2000;

function waitingIn({ subtasks }: SwarmOverview): SubTaskOverview[] {
  return subtasks.filter((each) => awaitsApproval(each) || awaitsAnswer(each));
}

/** It changes with what the person would be shown, as when work before an approval is redone. */
function keyOf(swarm: SwarmOverview, subtask: SubTaskOverview): string {
  const { id, round, attempts, completed_at, waiting_for } = subtask;
  const before = workBefore(swarm, subtask).map((each) => each.completed_at);
  return JSON.stringify([id, round, attempts, completed_at, waiting_for, before]);
}

export class PersonPrompts {
  readonly #client: Client;
  readonly #progress: Progress;
  readonly #interrupted: AbortSignal;
  /** By `keyOf`. */
  readonly #leftForLater = new Set<string>();

  constructor(client: Client, progress: Progress, interrupted: AbortSignal) {
    this.#client = client;
    this.#progress = progress;
    this.#interrupted = interrupted;
  }

  /** Whether the person has put off all that waits for them. */
  isAllLeftForLater(swarm: SwarmOverview): boolean {
    return this.#next(swarm) === undefined;
  }

  /** Asks one thing, since a decision changes what else waits. False if there was nothing to ask. */
  async askNext(swarm: SwarmOverview): Promise<boolean> {
    const subtask = this.#next(swarm);
    if (!subtask || this.#interrupted.aborted) return false;
    await this.#progress.pausedFor(() => this.#ask(swarm, subtask));
    return true;
  }

  #next(swarm: SwarmOverview): SubTaskOverview | undefined {
    return waitingIn(swarm).find((each) => !this.#leftForLater.has(keyOf(swarm, each)));
  }

  async #ask(swarm: SwarmOverview, subtask: SubTaskOverview): Promise<void> {
    const key = keyOf(swarm, subtask);
    const over = new AbortController();
    const withdrawn = AbortSignal.any([this.#interrupted, over.signal]);
    void this.#untilSettled(swarm.id, subtask.id, key, withdrawn).then(() => over.abort());
    try {
      const send = awaitsAnswer(subtask)
        ? await this.#readAnswer(swarm, subtask, withdrawn)
        : await this.#readDecision(swarm, subtask, withdrawn);
      if (this.#interrupted.aborted) return;
      if (over.signal.aborted || (send && !(await this.#stillWaits(swarm.id, subtask.id, key)))) {
        say(`\n${subtask.id} no longer waits for this`);
      } else if (send) await send();
      else this.#leftForLater.add(key);
    } catch (error) {
      if (!(error instanceof ApiError) && !isTransient(error)) throw error;
      // The run must outlive a refusal. What still waits is asked again, and can be left for later then.
      say(`error: ${messageOf(error)}`);
      await sleep(RECHECK_MS);
    } finally {
      over.abort();
    }
  }

  /** `null` leaves it for later. */
  async #readAnswer(swarm: SwarmOverview, subtask: SubTaskOverview, withdrawn: AbortSignal): Promise<Send | null> {
    say(describeQuestion(subtask));
    const text = await readTypedText("Your answer, or Ctrl-D to leave it for later", withdrawn);
    return text === "" ? null : () => this.#client.answer(swarm.id, subtask.id, text, { round: subtask.round });
  }

  /** `null` leaves it for later. */
  async #readDecision(swarm: SwarmOverview, subtask: SubTaskOverview, withdrawn: AbortSignal): Promise<Send | null> {
    say(`\n${await describeApproval(this.#client, swarm, subtask)}`);
    const [what, rejecting] = isHeldPlan(subtask)
      ? ["the plan", "all of it"]
      : [subtask.id, "it and what depends on it"];
    const question = `Approve ${what}? No cancels ${rejecting}.`;
    const choice = await choose(question, ["yes", "no", "later"], withdrawn);
    const shown = { hold: subtask.waiting_for?.hold };
    if (choice === "yes") return () => this.#client.approve(swarm.id, subtask.id, shown);
    if (choice === "no") return () => this.#client.reject(swarm.id, subtask.id, shown);
    return null;
  }

  /** Someone may decide elsewhere, or cancel the swarm, while the prompt is open. */
  async #untilSettled(swarmId: string, id: string, key: string, withdrawn: AbortSignal): Promise<void> {
    do {
      await sleep(RECHECK_MS, undefined, { signal: withdrawn }).catch(() => undefined);
    } while (!withdrawn.aborted && (await this.#stillWaits(swarmId, id, key).catch(() => true)));
  }

  async #stillWaits(swarmId: string, id: string, key: string): Promise<boolean> {
    const swarm = await this.#client.overview(swarmId);
    return waitingIn(swarm).some((each) => each.id === id && keyOf(swarm, each) === key);
  }
}

/** Tells the server what the person has decided. */
type Send = () => Promise<unknown>;
