// What a full disk does to an attempt: finished work waits for room, and the rest is handed back, using no attempt.
import { LRUCache } from "lru-cache";
import type { Assignment } from "../../schema/runner/protocol.ts";
import { messageOf } from "../../schema/text.ts";
import type { DiskWatch } from "../disk/watch.ts";
import { withTimeLimit } from "../failure.ts";
import type { Attempt, AttemptOutcome } from "./attempt.ts";

/** Long enough for another runner to be offered the work first. */
const PAUSE_SECONDS = 5;
/** Work starts only where there is room. So work that keeps meeting a full disk is what fills it, and must end. */
const MOST_FULL_DISKS = 3;
/** After this, to do the work again on another runner is the lesser loss. */
const LONGEST_WAIT_SECONDS = 1800;
const REMEMBERED_TASKS = 1000;

export function handedBack(error: string): AttemptOutcome {
  return { success: false, error, pause_seconds: PAUSE_SECONDS };
}

/** What a failed command, check or git step said. `null` if it did not fail, or the cause is known to lie elsewhere. */
function unexplainedFailure(outcome: AttemptOutcome): string | null {
  if (outcome.success) return outcome.check?.passed === false ? (outcome.check.output ?? "") : null;
  const { question, stopped, outage, secrets_in, conflict, pause_seconds } = outcome;
  if (question || stopped || outage || secrets_in || conflict || typeof pause_seconds === "number") return null;
  return [outcome.error, outcome.fault === "verify" && outcome.result].filter(Boolean).join("\n");
}

/** Whether the outcome of something that began at `since` is a failure that a full disk explains. */
export async function failedOfFullDisk(disk: DiskWatch, outcome: AttemptOutcome, since: number): Promise<boolean> {
  const failure = unexplainedFailure(outcome);
  return failure !== null && disk.explains(failure, since);
}

/** Gives whether there is room now. */
async function waitForRoom({ resources: { disk }, signal, log, setWaiting }: Attempt): Promise<boolean> {
  if (disk.shortage === null) return !signal.aborted;
  log(`The work is kept, and waits for the runner: ${disk.shortage}\n`);
  setWaiting(disk.shortage, "disk");
  try {
    await withTimeLimit("The wait for room", LONGEST_WAIT_SECONDS, signal, (limit) => disk.untilRoom(limit));
    return true;
  } catch {
    return false;
  } finally {
    setWaiting(null);
  }
}

/** Repeats a step that follows finished work, such as its save, once the disk that stopped it has room. */
export async function despiteFullDisk<Value>(attempt: Attempt, step: () => Promise<Value>): Promise<Value> {
  for (let tries = 1; ; tries++) {
    const since = performance.now();
    try {
      return await step();
    } catch (error) {
      const mayPass = tries < MOST_FULL_DISKS && (await attempt.resources.disk.explains(messageOf(error), since));
      if (!mayPass || !(await waitForRoom(attempt))) throw error;
    }
  }
}

/** The same for a check, whose failure is an outcome. `tidy` removes what it wrote, which may be what fills the disk. */
export async function checkDespiteFullDisk(
  attempt: Attempt,
  check: () => Promise<AttemptOutcome>,
  tidy: () => Promise<unknown>,
): Promise<AttemptOutcome> {
  for (let tries = 1; ; tries++) {
    const since = performance.now();
    const outcome = await check();
    if (tries === MOST_FULL_DISKS || !(await failedOfFullDisk(attempt.resources.disk, outcome, since))) return outcome;
    await despiteFullDisk(attempt, tidy);
    await attempt.resources.disk.lookAgain();
    if (!(await waitForRoom(attempt))) return outcome;
  }
}

export class HandBacks {
  readonly #disk: DiskWatch;
  readonly #fullDisks = new LRUCache<string, number>({ max: REMEMBERED_TASKS });

  constructor(disk: DiskWatch) {
    this.#disk = disk;
  }

  /** The outcome to report for an attempt that began at `since`. */
  async judge(assignment: Assignment, outcome: AttemptOutcome, since: number): Promise<AttemptOutcome> {
    const failure = unexplainedFailure(outcome);
    if (failure === null || !(await this.#disk.explains(failure, since))) return outcome;

    const { swarm_id, kind, subtask, round, phase } = assignment;
    const task = JSON.stringify([swarm_id, kind, subtask.id, round, phase]);
    const times = (this.#fullDisks.get(task) ?? 0) + 1;
    this.#fullDisks.set(task, times);
    if (times < MOST_FULL_DISKS) {
      const { ref, side_work, model, steps, tool_calls, usage, cost_usd } = outcome;
      const kept = { ref, side_work, model, steps, tool_calls, usage, cost_usd };
      return { ...kept, ...handedBack(`The runner's disk was full: ${failure}`) };
    }
    if (outcome.success) return outcome;
    const verdict = `The runner's disk filled up ${times} times while this ran, so it needs more room than there is`;
    return { ...outcome, error: `${verdict}: ${outcome.error}` };
  }
}
