// What a swarm's commit status says, on any forge.
import { destinationOf, type StatusOutput } from "../../../schema/swarm/source.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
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
  const judged = statusFromOutput(from, subtasks);
  return judged.state === "success" && verified === false ? { state: "error", why: NOT_VERIFIED } : judged;
}

function statusFromOutput({ subtask, output, if_ruled_out }: StatusOutput, subtasks: SubTask[]): CommitStatus {
  const judge = subtasks.find((each) => each.id === subtask);
  const verdict = judge?.status === "completed" ? judge.result?.outputs?.[output] : undefined;
  if (typeof verdict === "boolean") {
    return { state: verdict ? "success" : "failure", why: `${subtask} gave ${output}: ${verdict}` };
  }
  // A skipped subtask's outputs are empty, so a condition may have said no only because a person skipped some work.
  const allWorkRan = subtasks.every((each) => !each.skipped || each.skipped_by === "condition");
  if (if_ruled_out && judge?.skipped && allWorkRan) return { state: if_ruled_out, why: `${subtask} was ruled out` };
  return { state: "error", why: `${subtask} gave no verdict` };
}
