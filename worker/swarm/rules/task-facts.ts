// What can be read off one task's record, without the rest of its swarm.
import type { AgentVersion } from "../../../schema/swarm/agent-usage.ts";
import { hasEnded } from "../../../schema/swarm/lifecycle.ts";
import type { Phase } from "../../../schema/swarm/rounds.ts";
import { jsonBytes } from "../../../schema/text.ts";
import type { AttemptRecord, TaskRecord, TaskSpec, TaskState, Work } from "./records.ts";

export function isSkipped({ state }: TaskRecord): boolean {
  return state.skipped_by !== null;
}

export function isRuledOut({ state }: TaskRecord): boolean {
  return state.skipped_by === "condition";
}

/** As answers say it. A rejected subtask is not skipped: the swarm does not go on without it. */
export function skippedBy({ state }: TaskRecord): string | null {
  return state.skipped_by ?? (state.rejected ? "rejection" : null);
}

/** It has ended without completing, and nobody has said to go on without it. */
export function isUnfinished(task: TaskRecord): boolean {
  return hasEnded(task.state.status) && task.state.status !== "completed" && !isSkipped(task);
}

export function hasFailed({ state }: TaskRecord): boolean {
  return state.status === "failed" || state.status === "timed_out";
}

export function isRepair({ node }: TaskRecord): boolean {
  return node.role === "resolver" || node.role === "repairer";
}

export function acceptedWork({ state }: TaskRecord): Work | null {
  return state.status === "completed" ? state.work : null;
}

export function acceptedCommit(task: TaskRecord): string | null {
  return acceptedWork(task)?.commit?.id ?? null;
}

export function attemptOf({ state }: TaskRecord, ticket: number | undefined): AttemptRecord | undefined {
  return state.history.find((attempt) => attempt.ticket === ticket);
}

export function phaseOf({ state }: TaskRecord): Phase {
  return state.review ? "review" : "work";
}

/** Who runs that phase of the task. `null` for a command. */
export function agentOf({ node }: TaskRecord, phase: Phase): string | null {
  return phase === "review" ? (node.reviewer?.agent ?? null) : node.agent;
}

export function agentVersionOf({ node }: TaskRecord, phase: Phase): AgentVersion | undefined {
  return phase === "review" ? node.reviewer?.version : node.agent_version;
}

export function awaitsAnswer({ state }: TaskRecord): boolean {
  return state.waiting_for?.kind === "answer";
}

/** Tells the task's latest wait for a person from its earlier ones. */
export function holdOf({ state }: TaskRecord): number {
  return state.held_since?.revision ?? 0;
}

/** The attempts since the task last started afresh. */
export function currentAttempts({ state }: TaskRecord): AttemptRecord[] {
  return state.history.filter((attempt) => attempt.number > state.outdated_attempts);
}

export function isVerdict({ phase, judgement }: AttemptRecord): boolean {
  return phase === "review" && (judgement === "accepted" || judgement === "refused");
}

/** The changes that give a task back to its author, if it is with its reviewer. */
export function outOfReview({ node, state }: TaskRecord): Partial<TaskState> {
  return state.review ? { review: null, need: state.review.author_need, assigned_agent: node.agent } : {};
}

/** The size of a spec in D1, where it names the dependencies that its task has now. */
export function recordedBytes(spec: TaskSpec, dependencies: readonly TaskRecord[]): number {
  return jsonBytes({ ...spec, dependencies: dependencies.map(({ node }) => node.id) });
}
