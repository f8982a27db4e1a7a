// Failures that are not the work's. Each names its owner, so that the server uses none of the subtask's attempts.
import type { ExecutorResult } from "./executor.ts";

export type Failure = Pick<ExecutorResult, "error" | "pause_seconds" | "pause_model" | "lacks_model" | "outage">;

/** The faults of a runner's own, and how long it takes no work after each if the API names no time. */
const FAULTS = {
  login: { words: "has no working login", seconds: 300 },
  address: { words: "is not set up to reach its model", seconds: 300 },
  quota: { words: "is out of credit or quota", seconds: 900 },
  version: { words: "is too old", seconds: 900 },
  model: { words: "does not have the model", seconds: 900 },
};

/** The most that the protocol takes. A weekly limit is then tried once a day. */
const LONGEST_PAUSE_SECONDS = 86_400;
/** A time that has passed already, as by a clock that is ahead, must not make the runner ask in a loop. */
const SHORTEST_PAUSE_SECONDS = 30;

interface Pause {
  /** Until the time that the API named. */
  seconds?: number | null | undefined;
  /** Set if the runner can still run other models. */
  model?: string | undefined;
}

export function pauseFor(fault: keyof typeof FAULTS, program: string, detail: string, pause: Pause = {}): Failure {
  const { words, seconds } = FAULTS[fault];
  const asked = Math.max(pause.seconds ?? seconds, SHORTEST_PAUSE_SECONDS);
  return {
    error: `${program} ${words}: ${detail}`,
    pause_seconds: Math.min(asked, LONGEST_PAUSE_SECONDS),
    ...(pause.model && { pause_model: pause.model }),
  };
}

export function missingModel(program: string, model: string, detail: string): Failure {
  return { ...pauseFor("model", program, `${model}. ${detail}`, { model }), lacks_model: true };
}

/** The model's service is throttled, overloaded or out of reach. The work waits, and the runner takes other work. */
export function waitForModel(detail: string, seconds: number | null | undefined): Failure {
  const outage = { service: "model", retry_after_seconds: seconds ?? null } as const;
  return { error: `The model's API failed: ${detail}`, outage };
}

export function isPassingStatus(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** Both APIs give the end of a limit in seconds since 1970. */
export function secondsUntil(resetsAt: number): number {
  return Math.max(0, Math.ceil(resetsAt - Date.now() / 1000));
}
