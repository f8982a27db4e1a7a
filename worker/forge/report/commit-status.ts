// What a swarm's commit status says, on any forge.
import { destinationOf } from "../../../schema/swarm/source.ts";
import { NOT_VERIFIED, type Swarm } from "../../../schema/swarm/swarm.ts";

export interface CommitStatus {
  state: "pending" | "success" | "failure" | "error";
  why: string | null;
}

const STATES = { running: "pending", failed: "failure", cancelled: "error" } as const;

/** Without `verify` or an output that decides it, a status can never turn green. */
export function canTurnGreen({ verified, source }: Swarm): boolean {
  return verified !== null || destinationOf(source)?.target.status_from !== undefined;
}

/** There is no neutral state, and green would say that a check passed. So what nothing has judged is an `error`. */
export function commitStatus(swarm: Swarm): CommitStatus {
  const { status, reason, verified, source, subtasks } = swarm;
  if (status !== "completed") return { state: STATES[status], why: status === "running" ? null : reason };
  const from = destinationOf(source)?.target.status_from;
  if (!from) return verified ? { state: "success", why: reason } : { state: "error", why: NOT_VERIFIED };
  const judge = subtasks.find((each) => each.id === from.subtask && each.status === "completed");
  const verdict = judge?.result?.outputs?.[from.output];
  if (typeof verdict !== "boolean") return { state: "error", why: `${from.subtask} gave no verdict` };
  if (verdict && verified === false) return { state: "error", why: NOT_VERIFIED };
  return { state: verdict ? "success" : "failure", why: `${from.subtask} gave ${from.output}: ${verdict}` };
}
