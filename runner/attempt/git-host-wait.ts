// Holds an attempt whose work is done while the git host is down. Before that, an attempt is handed back instead.
import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../../schema/text.ts";
import { GitHostError } from "../failure.ts";
import type { Attempt } from "./attempt.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** Repeats `action` until the host takes it or refuses it. The server keeps the deadline, and cancels the attempt. */
export async function waitForGitHost<Value>(attempt: Attempt, action: () => Promise<Value>): Promise<Value> {
  const { signal, log } = attempt;
  try {
    for (let failures = 0; ; failures++) {
      try {
        return await action();
      } catch (error) {
        if (!(error instanceof GitHostError) || signal.aborted) throw error;
        if (failures === 0) log(`The work is done, and waits for the git host: ${error.message}\n`);
        attempt.setWaiting(oneLine(error.message));
        await sleep(pauseMs(failures, error), null, { signal }).catch(() => Promise.reject(error));
      }
    }
  } finally {
    attempt.setWaiting(null);
  }
}

/** Partly random, so that runners do not all come back at the same moment. */
function pauseMs(failures: number, { retryAfterSeconds }: GitHostError): number {
  const backoffMs = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
  return (retryAfterSeconds ?? 0) * 1000 + (backoffMs * (1 + Math.random())) / 2;
}
