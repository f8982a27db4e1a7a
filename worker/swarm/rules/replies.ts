// A person's reply to a round: an answer to its question, or feedback on its work. Either starts another round.
import { type Refusal, refuse } from "../../../schema/result.ts";
import type { FeedbackRequest } from "../../../schema/swarm/retry.ts";
import { retryRequestSchema } from "../../../schema/swarm/retry.ts";
import { advance } from "./advance.ts";
import { budgetSpent } from "./budget.ts";
import { unknownSubtask } from "./commands.ts";
import { answeredQuestion } from "./feedback.ts";
import { descendantsOf } from "./graph.ts";
import { hasItems } from "./groups.ts";
import { resume, roundWithNote, unansweredQuestion } from "./operations/again.ts";
import { invalidate, startAfresh } from "./operations/invalidate.ts";
import { checkBudget, checkNotes, checkRetry } from "./retry-check.ts";
import type { Task } from "./state.ts";
import { awaitsAnswer, hasFailed } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

function checkRound({ node, state }: Task, round: number | undefined): Refusal | null {
  if (round === undefined || round === state.round) return null;
  return refuse(
    409,
    "wrong_round",
    `Subtask "${node.id}" is in round ${state.round}, and this replies to round ${round}`,
  );
}

export function answerQuestion(tx: Transition, id: string, request: FeedbackRequest, by: string): Refusal | null {
  const { text, round, budget } = request;
  const { progress, subtasks } = tx.swarm;
  const task = subtasks.get(id);
  if (!task) return unknownSubtask(404, id);
  const { status, waiting_for, interrupted } = task.state;
  const isStoppedByBudget = interrupted && progress.status !== "cancelled" && budgetSpent(progress) !== null;
  const question = isStoppedByBudget ? unansweredQuestion(tx, task) : null;
  if (question !== null) {
    return checkRound(task, round) ?? restartWith(tx, task, request, answeredQuestion(question, text), by);
  }

  if (!awaitsAnswer(task)) return refuse(409, "no_question", `Subtask "${id}" is ${status}, and waits for no answer`);
  const note = answeredQuestion(waiting_for?.question ?? "", text);
  const refusal = checkRound(task, round) ?? checkNotes(tx.swarm, { [id]: note }) ?? checkBudget(tx.swarm, budget);
  if (refusal) return refusal;
  progress.budget = budget ?? progress.budget;
  roundWithNote(tx, task, text, note);
  advance(tx);
  return null;
}

export function revise(tx: Transition, id: string, request: FeedbackRequest, by: string): Refusal | null {
  const task = tx.swarm.subtasks.get(id);
  if (!task) return unknownSubtask(404, id);
  const refusal = checkRevisable(tx, task) ?? checkRound(task, request.round);
  return refusal ?? restartWith(tx, task, request, request.text, by);
}

/** Another round for a task that has ended, and a retry of whatever ended without a cause of its own. */
function restartWith(tx: Transition, task: Task, request: FeedbackRequest, note: string, by: string): Refusal | null {
  const { swarm } = tx;
  const { text, budget } = request;
  const checked = checkRetry(swarm, { ...retryRequestSchema.parse({}), notes: { [task.node.id]: note }, budget });
  if (!checked.ok) return checked;
  const { restarted, fallout } = checked.value;

  tx.setStatus("running", null);
  swarm.progress.budget = budget ?? swarm.progress.budget;
  const descendants = descendantsOf([task]);
  for (const other of restarted) {
    if (other === task || (hasOwnCause(other) && !descendants.has(other))) continue;
    if (other.state.interrupted) resume(tx, other);
    else startAfresh(tx, other, `Restarted by ${by}`);
  }
  roundWithNote(tx, task, text, note);
  if (fallout) invalidate(tx, fallout);
  advance(tx);
  return null;
}

function checkRevisable({ swarm }: Transition, task: Task): Refusal | null {
  const { node, state } = task;
  if (swarm.progress.status === "completed") {
    return refuse(409, "already_ended", "The swarm has completed. Start another on its branch to change the work");
  }
  if (state.status === "completed" || hasFailed(task)) return null;
  const instead = awaitsAnswer(task)
    ? "It waits for an `answer`"
    : "Only one that completed, failed or timed out can be revised";
  return refuse(409, "not_revisable", `Subtask "${node.id}" is ${state.status}. ${instead}`);
}

/** It failed, or was rejected. It stays so, with any work that it has, until a person deals with it too. */
function hasOwnCause(task: Task): boolean {
  const { node, state } = task;
  const mayBeRejected = node.approval && !state.approved && task.unmet === 0;
  return node.kind === "subtask" && !hasItems(task) && (hasFailed(task) || mayBeRejected);
}
