// What a person can do about a failure. Each step is a retry or a revise that the swarm accepts as it stands, and taking
// steps that skip something, one after another, always ends in a completed swarm.

import type { Budget } from "../../../schema/swarm/plan.ts";
import { type NextStep, retryRequestSchema } from "../../../schema/swarm/retry.ts";
import { listSome } from "../../../schema/text.ts";
import { causesOfFailure } from "./advance.ts";
import { budgetSpent } from "./budget.ts";
import { withAncestors } from "./graph.ts";
import { isGroup } from "./groups.ts";
import { makersOf } from "./output-reader.ts";
import type { ConflictSides, Progress } from "./records.ts";
import { checkRetry } from "./retry-check.ts";
import type { SwarmState, Task } from "./state.ts";
import { acceptedCommit, hasFailed, isSkipped, isUnfinished } from "./task-facts.ts";

/** The rest get their turn once these are dealt with. */
const MOST_CAUSES = 3;
const MOST_SKIPPED_AT_ONCE = 20;

const idsOf = (tasks: readonly Task[]): string[] => tasks.map(({ node }) => node.id);

/** The likeliest first. A running swarm has some as soon as anything in it is unfinished. */
export function nextSteps(swarm: SwarmState): NextStep[] {
  const { status, counts } = swarm.progress;
  const unfinished = counts.failed + counts.timed_out + counts.cancelled - swarm.skipped;
  if (status === "completed" || (status === "running" && unfinished === 0)) return [];

  const steps = [...stepsForGit(swarm), ...stepsForSubtasks(swarm)];
  if (!wouldFailAgain(swarm)) steps.unshift(plainRetry(swarm));
  // Without a base commit, skipping would drop all the work and cure nothing.
  const lacksBase = swarm.steps.resolve !== undefined && hasFailed(swarm.steps.resolve);
  if (unfinished > 0 && swarm.progress.commit === null && !lacksBase) {
    const description = "Finish with what has completed, and skip the rest";
    steps.push({ action: "skip", description, subtasks: [], retry: { skip_unfinished: true } });
  }
  const distinct = new Map(steps.map((step) => [JSON.stringify(step.retry), step]));
  return [...revisions(swarm), ...distinct.values()].map((step) => withBudget(swarm, step));
}

/** Those whose saved work a retry would throw away. */
function failedWithWork(swarm: SwarmState): Task[] {
  return causesOfFailure(swarm).filter(
    (task) => hasFailed(task) && task.state.work !== null && !task.state.interrupted,
  );
}

function revisions(swarm: SwarmState): NextStep[] {
  return failedWithWork(swarm)
    .slice(0, MOST_CAUSES)
    .map(({ node: { id } }) => ({
      action: "revise",
      description: `Send ${id} round again from its saved work. Replace the text with your own advice`,
      subtasks: [id],
      retry: { redo: [id] },
      revise: { subtask: id, text: "Go on from the work so far, and finish the task" },
    }));
}

function plainRetry(swarm: SwarmState): NextStep {
  const afresh = listSome(idsOf(failedWithWork(swarm)));
  const warning = afresh && ` (the saved work of ${afresh} is not used)`;
  const hasMoved = swarm.steps.publish?.state.failure?.fault === "branch_moved";
  const description = hasMoved
    ? "Merge the branch's new commits, verify that, and publish it"
    : `Run again what did not complete${warning}`;
  return { action: "retry", description, subtasks: [], retry: {} };
}

/** The same commits would only conflict again, and the same list would be too long again. */
function wouldFailAgain(swarm: SwarmState): boolean {
  const causes = [...causesOfFailure(swarm), ...Object.values(swarm.steps).filter(isUnfinished)];
  const isConflict = ({ state: { failure } }: Task): boolean =>
    failure?.fault === "conflict" && failure.sides.some((side) => side.length > 0);
  const mayBeResolved = swarm.config.added.resolver !== null && budgetSpent(swarm.progress) !== null;
  const isLasting = (task: Task): boolean => (isConflict(task) && !mayBeResolved) || (isGroup(task) && hasFailed(task));
  return causes.length > 0 && causes.every(isLasting);
}

function stepsForSubtasks(swarm: SwarmState): NextStep[] {
  const planner = swarm.tasks[0];
  const isPlanRejected =
    planner?.node.result_approval && planner.state.status === "completed" && !planner.state.approved;
  if (isPlanRejected) return [redo(planner)];
  return causesOfFailure(swarm)
    .slice(0, MOST_CAUSES)
    .flatMap((task) => stepsForCause(swarm, task));
}

function stepsForCause(swarm: SwarmState, task: Task): NextStep[] {
  const { node, state } = task;
  if (state.failure?.fault === "conflict") return stepsForConflict(swarm, state.failure.sides);
  if (node.conflict && hasFailed(task)) return [redo(task), ...stepsForConflict(swarm, node.conflict)];
  if (node.for_each && hasFailed(task)) {
    return [...makersOf(swarm, node.for_each).slice(0, MOST_CAUSES).map(redo), skip([task])];
  }
  if (hasFailed(task)) return [redo(task), skip([task])];
  const mayBeRejected = node.approval && !state.approved;
  return mayBeRejected ? [skip([task])] : [];
}

function stepsForGit(swarm: SwarmState): NextStep[] {
  const { integrate } = swarm.steps;
  // No subtask is to blame for an outage.
  if (!integrate || !hasFailed(integrate) || integrate.state.interrupted) return [];
  const { failure } = integrate.state;
  const forConflict = failure?.fault === "conflict" ? stepsForConflict(swarm, failure.sides) : [];
  if (forConflict.length > 0) return forConflict;

  // Nothing says whose change is at fault, so the last ones are offered: the least stands on them.
  const lastFirst = [...swarm.subtasks.values()]
    .filter((task) => !isSkipped(task) && task.node.role !== "planner")
    .sort((a, b) => b.state.stage - a.state.stage || b.node.position - a.node.position);
  const suspects = lastFirst.filter(acceptedCommit).slice(0, MOST_CAUSES);
  if (suspects.length > 0) return suspects.flatMap((task) => [redo(task), skip([task])]);
  const [last] = lastFirst;
  return last ? [redo(last), skip(lastFirst.slice(0, MOST_SKIPPED_AT_ONCE))] : [];
}

function stepsForConflict(swarm: SwarmState, positions: ConflictSides): NextStep[] {
  const sides = positions.map((side) => side.flatMap((position) => swarm.tasks[position] ?? []));
  const blamed = sides.filter((side) => side.length > 0).slice(-MOST_CAUSES);
  const [first, second, third] = blamed;
  const skips = blamed.map(skip).reverse();
  if (!first || third) return skips;
  if (!second) return [redoOnTop(first, []), ...skips];
  // Where the runner did not say who conflicts, one side may build on the other already.
  const behindFirst = withAncestors(first);
  return second.some((task) => behindFirst.has(task)) ? skips : [redoOnTop(second, first), ...skips];
}

function redo(task: Task): NextStep {
  const { id } = task.node;
  return {
    action: "redo",
    description: `Redo ${id}, with a note that says how`,
    subtasks: [id],
    retry: { redo: [id] },
  };
}

/** With no `others`, the other side is the base commit, which a fresh start has anyway. */
function redoOnTop(tasks: readonly Task[], others: readonly Task[]): NextStep {
  const subtasks = idsOf(tasks);
  const description = `Redo ${listSome(subtasks)} on top of ${listSome(idsOf(others)) || "the base commit"}`;
  const after = Object.fromEntries(subtasks.map((id) => [id, idsOf(others)]));
  return { action: "redo_after", description, subtasks, retry: others.length > 0 ? { after } : { redo: subtasks } };
}

function skip(tasks: readonly Task[]): NextStep {
  const subtasks = idsOf(tasks);
  return { action: "skip", description: `Go on without ${listSome(subtasks)}`, subtasks, retry: { skip: subtasks } };
}

/** A step that runs subtasks in a swarm whose budget is spent has to raise it. */
function withBudget(swarm: SwarmState, step: NextStep): NextStep {
  if (!budgetSpent(swarm.progress)) return step;
  const mayNeedResolver = step.action === "retry" && swarm.progress.commit === null;
  if (!mayNeedResolver && checkRetry(swarm, retryRequestSchema.parse(step.retry)).ok) return step;
  const budget = largerBudget(swarm.progress);
  const retry = { ...step.retry, budget };
  if (step.revise) return { ...step, retry, revise: { ...step.revise, budget } };
  return { ...step, description: `${step.description}, with a larger budget`, retry };
}

/** Twice what is spent, for each limit that is reached. */
function largerBudget({ budget, cost_usd, tokens }: Progress): Budget {
  const usd = budget?.usd ?? null;
  const most = budget?.tokens ?? null;
  return {
    usd: usd && Math.max(usd, Math.ceil(2 * (cost_usd ?? 0) * 100) / 100),
    tokens: most && Math.max(most, 2 * (tokens ?? 0)),
  };
}
