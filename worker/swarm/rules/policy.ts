// Whose fault a failure is decides what follows from it. Subtasks, reviews and git steps all go by this one table.
import type { AttemptResult, Service } from "../../../schema/runner/protocol.ts";
import type { Loss } from "../../exchange.ts";

export type Owner = "work" | "machine" | "runner" | Service;

export type Policy =
  /** Running it again would end the same way. It fails, unless a repair can mend it. */
  | { action: "fail" }
  /** Another attempt after a back-off, up to `max_attempts`. */
  | { action: "try_again" }
  /** Another runner gets it, and no attempt is used. */
  | { action: "move" }
  /** It is tried again until `OUTAGE_LIMIT_MS` is up, and no attempt is used. */
  | WaitPolicy;

export interface WaitPolicy {
  action: "wait";
  /** As a `reason` names it. */
  awaited: string;
  longestPauseMs: number;
}

export const POLICIES = {
  work: { action: "fail" },
  machine: { action: "try_again" },
  runner: { action: "move" },
  git: { action: "wait", awaited: "the git host", longestPauseMs: 120_000 },
  // Each try starts an agent anew, so it costs more than one of git.
  model: { action: "wait", awaited: "the model's service", longestPauseMs: 300_000 },
  // Only finished work waits for it. Any other is moved.
  disk: { action: "wait", awaited: "room on a disk", longestPauseMs: 120_000 },
} as const satisfies Record<Owner, Policy>;

export const LOSS_OWNERS: Record<Loss["outcome"], Owner> = { lost: "machine", returned: "runner", timed_out: "work" };

/** A pause goes before an outage, since another runner may have a quota of its own. */
export function ownerOf({ pause_seconds, outage, fault, retryable }: AttemptResult): Owner {
  if (pause_seconds !== null) return "runner";
  if (outage !== null) return outage.service;
  return retryable && fault === null ? "machine" : "work";
}

/** Whether an attempt that ends so counts against `max_attempts`. */
export function usesAttempt(owner: Owner): boolean {
  const { action } = POLICIES[owner];
  return action === "fail" || action === "try_again";
}
