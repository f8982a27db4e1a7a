// A subtask's rounds and verdicts, put together from its attempts.
import type { Round, Verdict } from "../../../schema/swarm/rounds.ts";
import { attemptId } from "../../exchange.ts";
import type { AttemptRecord, Output, TaskRecord } from "../rules/records.ts";
import { currentAttempts, hasFailed, isVerdict } from "../rules/task-facts.ts";

export function roundedCost(cost: number | null): number | null {
  return cost && Math.round(cost * 1e9) / 1e9;
}

export function verdictFigures(
  { node }: TaskRecord,
  review: AttemptRecord | undefined,
): Omit<Verdict, "feedback"> | null {
  return review && node.reviewer ? { agent: node.reviewer.agent, approved: review.judgement === "accepted" } : null;
}

export function renderVerdict(
  task: TaskRecord,
  review: AttemptRecord | undefined,
  outputs: ReadonlyMap<number, Output>,
): Verdict | null {
  const figures = verdictFigures(task, review);
  if (!review || !figures) return null;
  // An answer that has no room for the whole still has the start of a refusal.
  const feedback = outputs.get(review.ticket)?.details?.outputs?.feedback ?? review.reason ?? "";
  return { ...figures, feedback: String(feedback) };
}

export function renderRounds(swarm: string, task: TaskRecord, outputs: ReadonlyMap<number, Output>): Round[] {
  const taken = currentAttempts(task).filter(({ outcome }) => outcome !== "returned");
  const numbers = new Set(taken.map(({ round }) => round));
  return [...numbers].map((round) => {
    const attempts = taken.filter((attempt) => attempt.round === round);
    const work = attempts.filter(({ phase }) => phase === "work");
    const output = outputs.get(work.at(-1)?.ticket ?? 0);
    const costs = attempts.flatMap(({ report }) => report?.cost_usd ?? []);
    const last = attempts.at(-1) as AttemptRecord;
    const outcome = outcomeOfRound(task, last);
    return {
      round,
      outcome,
      reason: outcome === "running" ? null : last.reason,
      attempt_ids: attempts.map(({ ticket }) => attemptId(swarm, ticket)),
      result: output?.result ?? null,
      check: output?.details?.check ?? null,
      verdict: renderVerdict(task, attempts.findLast(isVerdict), outputs),
      question: output?.details?.question ?? null,
      reply: last.reply ?? null,
      commit: work.findLast(keptCommit)?.report?.commit ?? null,
      cost_usd: costs.length > 0 ? roundedCost(costs.reduce((sum, cost) => sum + cost)) : null,
    };
  });
}

/** Whether later rounds built on what this attempt committed. */
export function keptCommit({ phase, judgement, outcome, report }: AttemptRecord): boolean {
  return phase === "work" && Boolean(report?.commit) && (judgement !== undefined || outcome === "completed");
}

function outcomeOfRound(task: TaskRecord, { round, judgement }: AttemptRecord): string {
  const goesOn = judgement === "to_review" || judgement === "out_of_budget" || judgement === "cut_off";
  if (judgement && !goesOn) return judgement;
  const { status } = task.state;
  if (round < task.state.round || hasFailed(task)) return "failed";
  if (status === "completed") return "accepted";
  return status === "cancelled" ? "cancelled" : "running";
}
