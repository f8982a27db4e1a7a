// What the end of an attempt means. A runner's result is read here once, and no other rule looks at its loose fields.
import type { AttemptResult, Fault } from "../../../schema/runner/protocol.ts";
import type { PlannedSubTask } from "../../../schema/swarm/plan.ts";
import type { AttemptOutcome } from "../../../schema/swarm/swarm.ts";
import { listSome, paragraphs } from "../../../schema/text.ts";
import type { Loss } from "../../exchange.ts";
import { explainConflict } from "./conflict.ts";
import { type Conditions, conditionsOf, detailsOf, examine, type Findings } from "./details.ts";
import {
  type Complaint,
  failedCheck,
  heldSecret,
  outOfSteps,
  refusal,
  TRIED_TO_WRITE,
  wrongOutputs,
} from "./feedback.ts";
import { feedbackOnPlan, readPlan } from "./planning.ts";
import { LOSS_OWNERS, type Owner, ownerOf, usesAttempt } from "./policy.ts";
import type { Details, KnownFailure } from "./records.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";
import type { Saved } from "./work.ts";

export type Outcome = Done | NeedsWork | Verdict | Question | OutOfBudget | NeedsWorktree | Failed;

interface Done {
  type: "done";
  saved: Saved;
  /** The group that the task's result makes: a plan's subtasks. */
  children: PlannedSubTask[];
}

interface NeedsWork extends Complaint {
  type: "needs_work";
  saved: Saved;
}

interface Verdict {
  type: "verdict";
  /** `null` for an approval. */
  complaint: Complaint | null;
}

interface Question {
  type: "question";
  saved: Saved;
  question: string;
}

/** The attempt used up its share of the budget. */
export interface OutOfBudget {
  type: "out_of_budget";
  saved: Saved;
  reason: string;
}

/** The keyword rule took it for a task that only reads. */
interface NeedsWorktree {
  type: "needs_worktree";
  limits: string[];
  reason: string;
}

export interface Failed {
  type: "failed";
  owner: Owner;
  /** How the history shows it. */
  logAs: AttemptOutcome;
  reason: string;
  failure?: KnownFailure;
  /** What a failed `verify` printed. */
  output?: string;
  /** What the next attempt goes on from if this one was not counted, and otherwise what a person can have it go on from. */
  saved?: Saved;
  /** How long a service asked to be left. */
  retryAfterMs?: number;
  /** Its runner has already waited for the service as long as work may. */
  hasWaitedOut?: boolean;
}

const NO_CAUSE = "The runner gave no cause";
const NOTHING_SAVED: Saved = { commit: null, start: null };

export function outcomeOfLoss({ outcome, reason, awaited }: Loss): Failed {
  if (awaited) return { type: "failed", owner: awaited, logAs: outcome, reason, hasWaitedOut: true };
  return { type: "failed", owner: LOSS_OWNERS[outcome], logAs: outcome, reason };
}

export function failureOfWork(reason: string): Failed {
  return { type: "failed", owner: "work", logAs: "failed", reason };
}

export function readResult(
  tx: Transition,
  task: Task,
  result: AttemptResult,
): { outcome: Outcome; details: Details | null } {
  const conditions = conditionsOf(tx, task);
  const findings = examine(conditions, result);
  const outcome = task.state.review
    ? judgeReview(task, result, findings)
    : judgeWork(tx, task, result, conditions, findings);
  return { outcome, details: detailsOf(findings) };
}

function judgeWork(
  tx: Transition,
  task: Task,
  result: AttemptResult,
  conditions: Conditions,
  findings: Findings,
): Outcome {
  const { node, state } = task;
  if (!result.success && !usesAttempt(ownerOf(result))) return withAgentsWork(handedBack(result), task, result);
  if (!result.success && isBeyondTheTask(task, result)) return judgeFailure(tx, task, result);
  if (!result.success && result.secrets_in?.length) {
    return { type: "needs_work", saved: NOTHING_SAVED, ...heldSecret(result.secrets_in, result.error) };
  }
  const wasKeptFromWriting = result.tried_to_write && state.placement !== "worktree" && !node.role;
  if (wasKeptFromWriting && node.worktree_limits && tx.swarm.header.repo) {
    const reason = "It was placed read-only by its specialty and tried to write, so it runs again in a worktree";
    return { type: "needs_worktree", limits: node.worktree_limits, reason };
  }
  if (!result.success) return judgeUnfinished(tx, task, result, findings);
  if (wasKeptFromWriting && result.commit === null) return { type: "needs_work", saved: result, ...TRIED_TO_WRITE };
  return judgeSuccess(tx, task, result, conditions, findings);
}

/** An agent goes on from what it had done before it was cut off. A command expects to begin on a clean checkout. */
function withAgentsWork(failed: Failed, task: Task, result: AttemptResult): Failed {
  const hasWork = task.node.agent !== null && result.commit !== null && mayBeBuiltOn(task);
  return hasWork ? { ...failed, saved: result } : failed;
}

/** A resolver's unfinished work may hold conflict markers, which only a fresh merge would look for. */
function mayBeBuiltOn({ node }: Task): boolean {
  return !node.read_only && node.role !== "resolver";
}

/** A git step's failure and a fault of the merge or the set-up leave no work to go on from. */
function isBeyondTheTask({ node }: Task, result: AttemptResult): boolean {
  return node.kind !== "subtask" || result.fault !== null;
}

/** A runner's word that it succeeded is not enough. */
function judgeSuccess(
  tx: Transition,
  { node }: Task,
  result: AttemptResult,
  conditions: Conditions,
  findings: Findings,
): Outcome {
  const { commit } = result;
  if (node.kind === "resolve" && commit === null) return failureOfWork("The runner named no commit");
  if (node.read_only && commit !== null) {
    const files = listSome(result.changed_files ?? []) || "files";
    const kept = `That is not merged, and is kept in ${result.ref ?? commit}`;
    return failureOfWork(`The agent "${node.agent}" is read-only, but changed ${files}. ${kept}`);
  }
  const complaint = complaintAbout(conditions, findings);
  if (complaint) return { type: "needs_work", saved: result, ...complaint };
  if (conditions.check !== null && findings.check === null) {
    return { ...failureOfWork("The runner reported no result of the check, so it has not passed"), saved: result };
  }
  if (node.role !== "planner") return { type: "done", saved: result, children: [] };
  const answer = result.result ?? "";
  const plan = readPlan(tx, answer);
  if (plan.ok) return { type: "done", saved: result, children: plan.value };
  const reason = `The plan is not valid: ${plan.detail}`;
  const feedback = feedbackOnPlan(answer, plan.detail);
  return { type: "needs_work", saved: result, objection: "wrong_outputs", reason, feedback };
}

/** A round that has both faults hears of both, so that one more round can mend them. */
function complaintAbout(conditions: Conditions, { check, outputFaults }: Findings): Complaint | null {
  const ofCheck = check && !check.passed ? failedCheck(conditions.check ?? "", check) : null;
  const ofOutputs = outputFaults === null ? null : wrongOutputs(outputFaults);
  if (ofCheck && ofOutputs) return { ...ofCheck, feedback: paragraphs(ofCheck.feedback, ofOutputs.feedback) };
  return ofCheck ?? ofOutputs;
}

function judgeUnfinished(tx: Transition, task: Task, result: AttemptResult, { question }: Findings): Outcome {
  const { node } = task;
  const saved = mayBeBuiltOn(task) ? result : NOTHING_SAVED;
  if (result.stopped === "budget") return outOfBudget(result, saved);
  if (result.stopped === "steps") return { type: "needs_work", saved, ...outOfSteps(result.error) };
  if (question !== null && node.ask) return { type: "question", saved, question };
  if (question !== null) return { ...failureOfWork(`It has no \`ask: true\`, but asked: ${question}`), saved };
  const failed = judgeFailure(tx, task, result);
  return saved.commit === null ? failed : { ...failed, saved };
}

function outOfBudget({ error }: AttemptResult, saved: Saved): OutOfBudget {
  return { type: "out_of_budget", saved, reason: error ?? "It used up its share of the budget" };
}

/** Whatever is not a verdict is the reviewer's fault, which another attempt may not have. */
function judgeReview({ node }: Task, result: AttemptResult, { outputs, outputFaults, question }: Findings): Outcome {
  const reviewer = node.reviewer?.agent ?? "";
  const noVerdict = (cause: string): Failed => ({
    type: "failed",
    owner: "machine",
    logAs: result.timed_out ? "timed_out" : "failed",
    reason: `The reviewer "${reviewer}" gave no verdict: ${cause}`,
  });
  if (!result.success) {
    const reason = result.error ?? question ?? NO_CAUSE;
    if (!usesAttempt(ownerOf(result))) return handedBack(result);
    return result.stopped === "budget" ? outOfBudget(result, NOTHING_SAVED) : noVerdict(reason);
  }
  if (result.commit !== null) return noVerdict("It changed files, so what it judged is not the author's work");
  if (outputs === null) return noVerdict(outputFaults ?? NO_CAUSE);
  return { type: "verdict", complaint: outputs.approved ? null : refusal(reviewer, String(outputs.feedback)) };
}

function judgeFailure(tx: Transition, task: Task, result: AttemptResult): Failed {
  const reason = result.error ?? NO_CAUSE;
  const owner = ownerOf(result);
  if (result.fault !== null) return knownFailure(tx, task, result, result.fault, reason);
  return { type: "failed", owner, logAs: result.timed_out ? "timed_out" : "failed", reason };
}

/** The work was not at fault, and did not get its try. */
function handedBack(result: AttemptResult): Failed {
  const retryAfterMs = (result.outage?.retry_after_seconds ?? 0) * 1000;
  return { type: "failed", owner: ownerOf(result), logAs: "returned", reason: result.error ?? NO_CAUSE, retryAfterMs };
}

function knownFailure(tx: Transition, task: Task, result: AttemptResult, fault: Fault, reason: string): Failed {
  if (fault !== "conflict") return { ...failureOfWork(reason), failure: { fault }, output: result.result ?? "" };
  const { sides, description } = explainConflict(tx, task, result.conflict);
  return { ...failureOfWork(description ?? reason), failure: { fault, sides } };
}
