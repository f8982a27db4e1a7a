// Which texts an answer shows, and how long each may be. Their sizes without escapes are known before any is read.

import { LIMITS } from "../../../schema/limits.ts";
import { byteLength, fairShare, sentBytes } from "../../../schema/text.ts";
import { type LinkedTask, throughGroups, writtenDependencies } from "../rules/groups.ts";
import type { AttemptRecord, Output, TaskRecord, TaskSpec, Work } from "../rules/records.ts";
import { acceptedWork, attemptOf, awaitsAnswer, currentAttempts, hasFailed, isVerdict } from "../rules/task-facts.ts";

/** A task with what an answer needs beside it. */
export interface Shown extends TaskRecord {
  /** With its placement and the ids of its dependencies as they are now. */
  spec: TaskSpec;
  /** Left empty where their results are not to be shown. */
  dependencies: readonly LinkedTask[];
}

export function withSpec(task: Omit<Shown, "spec">, spec: TaskSpec): Shown {
  const { node, state, dependencies } = task;
  const ids = writtenDependencies(task).map((dependency) => dependency.node.id);
  return { node, state, dependencies, spec: { ...spec, dependencies: ids, placement: state.placement } };
}

/** The attempt whose result is the task's: the one that made its work, or the one that failed it. */
export function resultAttempt(task: TaskRecord): AttemptRecord | undefined {
  if (hasFailed(task)) return task.state.history.findLast(({ phase }) => phase === "work");
  return attemptOf(task, shownWork(task)?.ticket);
}

/** Work is shown once it is accepted, or while it is up to a person what becomes of it. */
function shownWork(task: TaskRecord): Work | null {
  const isWithPerson = hasFailed(task) || awaitsAnswer(task) || task.state.status === "cancelled";
  return isWithPerson ? task.state.work : acceptedWork(task);
}

/** The latest review that gave a verdict. An approval holds only for its own round. */
export function verdictAttempt(task: TaskRecord): AttemptRecord | undefined {
  if (!task.node.reviewer || task.state.work === null) return undefined;
  const last = currentAttempts(task).findLast(isVerdict);
  return last?.judgement === "accepted" && last.round !== task.state.round ? undefined : last;
}

/** The attempt that made the task's commit, which may be of an earlier round than its result. */
export function commitAttempt(task: TaskRecord): AttemptRecord | undefined {
  return attemptOf(task, shownWork(task)?.commit?.ticket);
}

export function resultBytes(task: TaskRecord): number {
  return acceptedWork(task) ? (resultAttempt(task)?.report?.bytes.result ?? 0) : 0;
}

/** A subtask has its dependencies' results from its first start on. Those of a group are its items'. */
export function shownDependencies(task: Shown): readonly TaskRecord[] {
  return task.state.history.length > 0 ? throughGroups(task.dependencies) : [];
}

export function reportedSizes(attempt: AttemptRecord | undefined): number[] {
  return attempt?.report ? Object.values(attempt.report.bytes) : [];
}

/** People's notes in the order given, then what was said against the last round. */
export function feedbackOf({ state }: TaskRecord): string | null {
  const texts = state.feedback === null ? state.notes : [...state.notes, state.feedback];
  return texts.length > 0 ? texts.join("\n\n") : null;
}

export type Outputs = ReadonlyMap<number, Output>;

/** The texts that a task holds itself, each as often as an answer shows it. */
function ownTexts(task: Shown): string[] {
  const { spec, state } = task;
  // Feedback is in the instruction and in the context, and the reason for a failure can be its error too.
  const feedback = feedbackOf(task);
  const error = hasFailed(task) ? state.reason : null;
  const texts = [spec.instruction, spec.run, spec.context.parent_task, state.reason, error, feedback, feedback];
  return texts.filter((text) => text !== null);
}

/** The attempts whose outputs an answer shows, each as often as it does. */
function shownAttempts(task: TaskRecord): (AttemptRecord | undefined)[] {
  const result = resultAttempt(task);
  const asOutputOfStep = task.node.kind === "subtask" ? undefined : result;
  return [result, asOutputOfStep, verdictAttempt(task)];
}

/** How much of one output is worth reading, if all the texts of `tasks` are to fit in an answer. */
export function readShare(tasks: readonly Shown[]): number {
  const sizes = tasks.flatMap((task) => [
    ...ownTexts(task).map(byteLength),
    ...shownAttempts(task).flatMap(reportedSizes),
    ...shownDependencies(task).map(resultBytes),
  ]);
  return fairShare(sizes, LIMITS.answerTextBytes);
}

/** Like `reportedSizes`, with the escapes in what was read. Changed files and details were measured with theirs. */
export function sentSizes(attempt: AttemptRecord | undefined, outputs: Outputs): number[] {
  if (!attempt?.report) return [];
  const { result, error, ...json } = attempt.report.bytes;
  const output = outputs.get(attempt.ticket);
  const resultSize = Math.max(result, sentBytes(output?.result ?? ""));
  const errorSize = Math.max(error, sentBytes(output?.error ?? ""));
  return [resultSize, errorSize, ...Object.values(json)];
}

/** How long one text may be as it is sent, once `outputs` have been read to their `readShare`. */
export function sentShare(tasks: readonly Shown[], outputs: Outputs): number {
  return fairShare(sentSizesOfTasks(tasks, outputs), LIMITS.answerTextBytes);
}

export function sentSizesOfTasks(tasks: readonly Shown[], outputs: Outputs): number[] {
  // Measured once each, since a result can have thousands of dependents.
  const resultSizes = new Map([...outputs].map(([ticket, { result }]) => [ticket, sentBytes(result ?? "")]));
  const sizeOfResult = (task: TaskRecord): number =>
    Math.max(resultBytes(task), resultSizes.get(acceptedWork(task)?.ticket ?? 0) ?? 0);
  return tasks.flatMap((task) => [
    ...ownTexts(task).map(sentBytes),
    ...shownAttempts(task).flatMap((attempt) => sentSizes(attempt, outputs)),
    ...shownDependencies(task).map(sizeOfResult),
  ]);
}

/** The tickets of the outputs that make up these tasks' results. */
export function resultTickets(tasks: readonly TaskRecord[]): number[] {
  const tickets = new Set<number>();
  for (const task of tasks) {
    for (const attempt of [resultAttempt(task), commitAttempt(task), verdictAttempt(task)]) {
      if (attempt?.report) tickets.add(attempt.ticket);
    }
  }
  return [...tickets];
}
