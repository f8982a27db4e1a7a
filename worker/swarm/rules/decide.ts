// From an attempt's outcome to operations on the graph.

import { totalTokens } from "../../../schema/swarm/usage.ts";
import { endAttempt, type HeldAttempt } from "./attempt-log.ts";
import { budgetSpent } from "./budget.ts";
import { type Complaint, isSameFeedback } from "./feedback.ts";
import { addTasks } from "./operations/add.ts";
import {
  anotherAttempt,
  anotherRound,
  attemptsUsed,
  goOn,
  holdForAnswer,
  offerAgain,
  roundsUsed,
  startReview,
} from "./operations/again.ts";
import { accept, fail } from "./operations/settle.ts";
import { waitForService } from "./outage.ts";
import type { Failed, Outcome, OutOfBudget } from "./outcome.ts";
import { placeInWorktree } from "./placement.ts";
import { tasksOfPlan } from "./planning.ts";
import { POLICIES, usesAttempt } from "./policy.ts";
import type { Judgement } from "./records.ts";
import { releaseAfter } from "./release.ts";
import { findRemedy, waitForRepair } from "./repair.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";
import { type Saved, workAfter } from "./work.ts";

export function decide(tx: Transition, held: HeldAttempt, outcome: Outcome): void {
  const { task, attempt } = held;
  const isOutage = outcome.type === "failed" && POLICIES[outcome.owner].action === "wait";
  if (task.state.outage && !isOutage) tx.update(task, { outage: undefined });
  switch (outcome.type) {
    case "done": {
      const { reviewer } = task.node;
      endAttempt(tx, held, "completed", null);
      keepWork(tx, held, outcome.saved, reviewer ? "to_review" : "accepted");
      if (reviewer) startReview(tx, task, reviewer);
      else acceptWork(tx, task);
      if (outcome.children.length > 0) addTasks(tx, tasksOfPlan(tx, task, outcome.children));
      return;
    }
    case "needs_work":
      endAttempt(tx, held, "failed", outcome.reason);
      keepWork(tx, held, outcome.saved, outcome.objection);
      sendBack(tx, task, outcome);
      return;
    case "verdict":
      endAttempt(tx, held, "completed", outcome.complaint?.reason ?? null);
      attempt.judgement = outcome.complaint ? "refused" : "accepted";
      if (outcome.complaint) sendBack(tx, task, outcome.complaint);
      else acceptWork(tx, task);
      return;
    case "question":
      endAttempt(tx, held, "failed", `It asked: ${outcome.question}`);
      keepWork(tx, held, outcome.saved, "question");
      holdForAnswer(tx, task, outcome.question);
      return;
    case "out_of_budget":
      decideOutOfBudget(tx, held, outcome);
      return;
    case "needs_worktree":
      endAttempt(tx, held, "failed", outcome.reason);
      tx.update(task, placeInWorktree(tx, task, outcome.limits));
      goOn(tx, task);
      return;
    case "failed":
      decideFailure(tx, held, outcome);
  }
}

function acceptWork(tx: Transition, task: Task): void {
  accept(tx, task);
  releaseAfter(tx, task);
}

function keepWork(tx: Transition, held: HeldAttempt, saved: Saved, judgement: Judgement): void {
  held.attempt.judgement = judgement;
  tx.update(held.task, { work: workAfter(tx, held, saved) });
}

/** Another round, unless none is left or one more would only end like the last two. */
function sendBack(tx: Transition, task: Task, { reason, feedback }: Complaint): void {
  const { node, state } = task;
  const isStuck = state.work?.unchanged && isSameFeedback(state.feedback, feedback);
  // Kept also if the task fails here, for the round that a person may ask for.
  tx.update(task, { feedback });
  if (roundsUsed(task) >= node.max_rounds) {
    const limit = node.max_rounds === 1 ? "" : `Not accepted in ${node.max_rounds} rounds (max_rounds). `;
    fail(tx, task, { reason: limit + reason });
  } else if (isStuck) {
    fail(tx, task, {
      reason: `Stopped early: round ${state.round} changed nothing and failed in the same way. ${reason}`,
    });
  } else {
    anotherRound(tx, task);
  }
}

function decideOutOfBudget(tx: Transition, held: HeldAttempt, { saved, reason }: OutOfBudget): void {
  const { task, attempt } = held;
  endAttempt(tx, held, "failed", reason);
  if (attempt.phase === "work") keepWork(tx, held, saved, "out_of_budget");
  else attempt.judgement = "out_of_budget";
  const { progress } = tx.swarm;
  const spent = budgetSpent(progress);
  const { cost_usd = null, usage = null } = attempt.report ?? {};
  // Only spending brings the end of the budget nearer. Without it, `max_attempts` has to end this.
  const hasSpent = Boolean(cost_usd) || (usage !== null && totalTokens(usage) > 0);
  if (spent)
    fail(tx, task, { reason: `${spent}. A retry with a larger budget goes on from its work`, interrupted: true });
  else if (hasSpent) goOn(tx, task);
  else if (attemptsUsed(task) < task.node.max_attempts) anotherAttempt(tx, task, attempt.reason);
  else fail(tx, task, { reason: attempt.reason, interrupted: true });
}

function decideFailure(tx: Transition, held: HeldAttempt, failed: Failed): void {
  const { task, attempt } = held;
  const remedy = findRemedy(tx, task, failed);
  const reason = remedy?.type === "none_left" ? `${remedy.why}. ${failed.reason}` : failed.reason;
  endAttempt(tx, held, failed.logAs, reason);

  if (failed.saved && !usesAttempt(failed.owner)) keepWork(tx, held, failed.saved, "cut_off");

  const policy = POLICIES[failed.owner];
  const isAffordable = task.node.kind !== "subtask" || !budgetSpent(tx.swarm.progress);
  const mayTryAgain = isAffordable && attemptsUsed(task) < task.node.max_attempts;
  if (remedy && remedy.type !== "none_left") waitForRepair(tx, task, remedy);
  else if (policy.action === "move") offerAgain(tx, task, attempt.reason);
  else if (policy.action === "wait") waitForService(tx, held, policy, failed);
  else if (policy.action === "try_again" && mayTryAgain) anotherAttempt(tx, task, attempt.reason);
  else {
    if (failed.saved) keepWork(tx, held, failed.saved, "failed");
    fail(tx, task, {
      reason: attempt.reason,
      timedOut: failed.logAs === "timed_out",
      failure: failed.failure,
      interrupted: attempt.phase === "review",
    });
  }
}
