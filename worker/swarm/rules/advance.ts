// What follows for the swarm as a whole. Every transition that ends a task or changes the graph closes with `advance`.

import { hasEnded } from "../../../schema/swarm/lifecycle.ts";
import type { StepKind } from "../../../schema/swarm/swarm.ts";
import { listSome } from "../../../schema/text.ts";
import { budgetSpent } from "./budget.ts";
import { endSwarm } from "./end.ts";
import { indexGraph, indexStages, isSatisfied, stageOf, withAncestors } from "./graph.ts";
import { isGroup, isItemOf } from "./groups.ts";
import { finalHeads } from "./heads.ts";
import { cancelDependents, cancelWaiting, endUnfinishedGroups } from "./operations/settle.ts";
import { publishedBranch } from "./publishing.ts";
import { release } from "./release.ts";
import type { SwarmState, Task } from "./state.ts";
import { acceptedCommit, hasFailed, isRuledOut, isSkipped, isUnfinished } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

const STEP_FAILURES: Record<StepKind, string> = {
  resolve: "The base commit could not be found",
  integrate: "The work could not be integrated",
  publish: "The merged commit could not be published",
};
const CANNOT_PUBLISH = "Nothing was started, since the work could not be published";

export function advance(tx: Transition): void {
  const { swarm } = tx;
  const { progress } = swarm;
  if (tx.graphChanged) followGraph(tx);
  endUnfinishedGroups(tx);
  if (progress.status !== "running" || !findBase(tx)) return;
  const spent = budgetSpent(progress);
  if (spent && progress.counts.blocked + progress.counts.pending > 0) cancelWaiting(tx, spent);
  advanceStage(tx);
  if (stageOf(swarm, progress.stage).open > 0) return;
  if (progress.counts.completed + swarm.skipped < swarm.subtasks.size) endSwarm(tx, "failed", whyFailed(swarm));
  else if (deliverBranch(tx)) endSwarm(tx, "completed", whatWasLeftOut(swarm));
}

/** Derives stages and indexes from the edges again, and looks at each subtask anew. */
function followGraph(tx: Transition): void {
  const { swarm } = tx;
  tx.graphChanged = false;
  const ordered = indexGraph(swarm);
  for (const task of ordered) {
    // A group shares the stage of its items.
    const stageAfter = (dependency: Task): number => dependency.state.stage + (isItemOf(dependency, task) ? 0 : 1);
    const stage = task.dependencies.reduce((least, dependency) => Math.max(least, stageAfter(dependency)), 0);
    if (stage !== task.state.stage) tx.update(task, { stage });
  }
  indexStages(swarm);
  const firstOpen = swarm.stages.findIndex((stage) => stage.open > 0);
  swarm.progress.stages = swarm.stages.length;
  swarm.progress.stage = firstOpen >= 0 ? firstOpen : Math.max(0, swarm.stages.length - 1);
  cancelDependents(tx, ordered.filter(isUnfinished));
  for (const task of swarm.subtasks.values()) release(tx, task);
}

function advanceStage(tx: Transition): void {
  const { swarm } = tx;
  const { progress, header } = swarm;
  while (progress.stage < progress.stages - 1 && stageOf(swarm, progress.stage).open === 0) {
    progress.stage += 1;
    if (header.advance !== "stage") continue;
    for (const task of stageOf(swarm, progress.stage).tasks) release(tx, task);
  }
}

/** Whether the base commit is known, or the swarm needs none. */
function findBase(tx: Transition): boolean {
  const { progress, steps } = tx.swarm;
  if (!steps.resolve || progress.base !== null) return true;
  if (!runStep(tx, steps.resolve, "resolve")) return false;
  progress.base = acceptedCommit(steps.resolve);
  tx.notifyPool();
  return true;
}

/** Whether the work is merged, has passed any `verify` and is published, or there is none to be. */
function deliverBranch(tx: Transition): boolean {
  const { steps, progress } = tx.swarm;
  if (!steps.integrate || !steps.publish) return true;
  if (steps.integrate.state.status === "blocked" && !isWorthIntegrating(tx.swarm)) return true;
  if (!runStep(tx, steps.integrate, "integrate")) return false;
  const commit = acceptedCommit(steps.integrate);
  if (commit === null || commit === progress.base) return true;
  progress.commit = commit;
  if (!runStep(tx, steps.publish, "publish")) return false;
  progress.branch = publishedBranch(tx.swarm, steps.publish);
  return true;
}

/**
 * `verify` runs even if nothing changed, unless all the work was skipped or only found that there was none: a base that
 * fails it would be a dead end.
 */
function isWorthIntegrating(swarm: SwarmState): boolean {
  if (finalHeads(swarm).length > 0) return true;
  const work = [...swarm.subtasks.values()].filter(({ node }) => !node.role);
  const foundNothing = withAncestors(work.filter(hadNothingToDo));
  const isIdle = (task: Task): boolean => isSkipped(task) || isGroup(task) || foundNothing.has(task);
  // A skipped planner leaves no work at all.
  const isAllIdle = (work.length > 0 || swarm.skipped > 0) && work.every(isIdle);
  return swarm.config.verify !== null && !isAllIdle;
}

function hadNothingToDo(task: Task): boolean {
  return isRuledOut(task) || task.state.list?.items.length === 0;
}

/** Starts a git step if it has not started, fails the swarm if it has failed, and says whether it has completed. */
function runStep(tx: Transition, step: Task, kind: StepKind): boolean {
  const { status, reason, failure } = step.state;
  if (status === "blocked") tx.update(step, { status: "pending" });
  if (status !== "completed" && hasEnded(status)) {
    const summary = failure?.fault === "cannot_publish" ? CANNOT_PUBLISH : STEP_FAILURES[kind];
    cancelWaiting(tx, summary);
    endSwarm(tx, "failed", `${summary}: ${reason}`);
  }
  return status === "completed";
}

/** The unfinished subtasks that are not so merely because another is. Those that failed come first. */
export function causesOfFailure(swarm: SwarmState): Task[] {
  const unfinished = [...swarm.subtasks.values()].filter(isUnfinished);
  const isDone = (task: Task): boolean => isSatisfied(task) || task.state.status === "completed";
  const causes = unfinished.filter((task) => task.dependencies.every(isDone));
  if (causes.length === 0) return unfinished.slice(0, 1);
  return [...causes.filter(hasFailed), ...causes.filter((task) => !hasFailed(task))];
}

function whyFailed(swarm: SwarmState): string {
  const causes = causesOfFailure(swarm);
  const failed = causes.filter(hasFailed);
  const [first, ...others] = failed.length > 0 ? failed : causes;
  const spent = budgetSpent(swarm.progress);
  const left = swarm.subtasks.size - swarm.progress.counts.completed - swarm.skipped;
  if (!first || (spent && failed.length === 0)) return `${spent}, with ${left} subtasks left`;
  const also = others.length > 0 ? ` (also: ${listSome(others.map((task) => task.node.id))})` : "";
  const cause = `Subtask "${first.node.id}" did not complete${also}: ${first.state.reason}`;
  return spent ? `${spent}. ${cause}` : cause;
}

/** What a person dropped, and why a swarm without a branch had nothing to do. */
function whatWasLeftOut({ subtasks, progress }: SwarmState): string | null {
  const tasks = [...subtasks.values()];
  const dropped = tasks.filter((task) => isSkipped(task) && !isRuledOut(task));
  const [idle, ...others] = progress.branch === null ? tasks.filter(hadNothingToDo) : [];
  const sentences: string[] = [];
  if (dropped.length > 0) sentences.push(`Completed without the skipped ${listSome(idsOf(dropped))}`);
  if (idle) {
    const also = others.length > 0 ? ` (also: ${listSome(idsOf(others))})` : "";
    sentences.push(`Nothing to do for "${idle.node.id}"${also}. ${idle.state.reason ?? "Its list is empty"}`);
  }
  return sentences.join(". ") || null;
}

function idsOf(tasks: readonly Task[]): string[] {
  return tasks.map(({ node }) => node.id);
}
