// A subtask as answers and assignments show it.

import { LIMITS } from "../../../schema/limits.ts";
import type { AgentRun } from "../../../schema/swarm/agent-usage.ts";
import { type OutputReference, spell } from "../../../schema/swarm/compiled.ts";
import type { SubTask, SubTaskResult } from "../../../schema/swarm/subtask.ts";
import type { SubTaskDetail, SubTaskOverview } from "../../../schema/swarm/swarm.ts";
import { awaitsApproval } from "../../../schema/swarm/wording.ts";
import { cutSentText, cutText, fairShare } from "../../../schema/text.ts";
import { attemptId } from "../../exchange.ts";
import { isGroup } from "../rules/groups.ts";
import type { AttemptRecord, Details, Output, TaskRecord } from "../rules/records.ts";
import {
  acceptedWork,
  agentOf,
  agentVersionOf,
  hasFailed,
  holdOf,
  isSkipped,
  phaseOf,
  skippedBy,
} from "../rules/task-facts.ts";
import { renderRounds, renderVerdict, roundedCost, verdictFigures } from "./rounds.ts";
import {
  commitAttempt,
  feedbackOf,
  type Outputs,
  reportedSizes,
  resultAttempt,
  resultBytes,
  type Shown,
  sentSizes,
  shownDependencies,
  verdictAttempt,
} from "./texts.ts";

const SKIPPED_RESULT = "[This subtask was skipped, so it has no result.]";
const EMPTY_LIST_RESULT = "[Its list was empty, so there was nothing to do.]";

/** Why a waiting task waits, where that is known. */
export type ReasonOf = (task: TaskRecord) => string | null;

export interface Rendering {
  outputs: Outputs;
  /** Of one text, as it is sent. */
  maxBytes: number;
  reasonOf?: ReasonOf;
}

type ResultFigures = NonNullable<SubTaskOverview["result"]>;

export function isoTime(time: number): string {
  return new Date(time).toISOString();
}

function figuresOf({ report }: AttemptRecord): ResultFigures {
  return {
    success: report?.success ?? false,
    steps: report?.steps ?? null,
    tool_calls: report?.tool_calls ?? null,
    execution_time_ms: report?.execution_time_ms ?? null,
    usage: report?.usage ?? null,
    cost_usd: report?.cost_usd ?? null,
    commit: report?.commit ?? null,
    ref: report?.ref ?? null,
    side_work: report?.side_work ?? [],
  };
}

/** Texts are cut. Changed files and details are whole or left out. */
function fitOutput({ ticket, report }: AttemptRecord, { outputs, maxBytes }: Rendering): Output | undefined {
  const output = outputs.get(ticket);
  if (!output || !report) return output;
  const { result, error, changed_files, details } = output;
  return {
    result: result && cutSentText(result, maxBytes),
    error: error && cutSentText(error, maxBytes),
    changed_files: report.bytes.changed_files <= maxBytes ? changed_files : null,
    ...(details && (report.bytes.details ?? 0) <= maxBytes && { details }),
  };
}

function fitOutputs(attempts: readonly AttemptRecord[], rendering: Rendering): Outputs {
  const fitted = new Map<number, Output>();
  for (const attempt of attempts) {
    const output = fitOutput(attempt, rendering);
    if (output) fitted.set(attempt.ticket, output);
  }
  return fitted;
}

function outputOf(attempt: AttemptRecord, rendering: Rendering): Omit<Output, "details"> & Details {
  const output = fitOutput(attempt, rendering);
  const error = attempt.report ? output?.error : attempt.reason && cutSentText(attempt.reason, rendering.maxBytes);
  return {
    result: output?.result ?? null,
    error: error ?? null,
    changed_files: output?.changed_files ?? null,
    outputs: output?.details?.outputs ?? null,
    check: output?.details?.check ?? null,
    question: output?.details?.question ?? null,
  };
}

/** A task's result without its texts. */
export function resultFigures(task: TaskRecord): ResultFigures | null {
  const attempt = resultAttempt(task);
  if (!attempt) return null;
  const { commit, ref } = figuresOf(commitAttempt(task) ?? attempt);
  const figures = figuresOf(attempt);
  // Its author may have succeeded, and its reviewer not agreed.
  return { ...figures, success: figures.success && task.state.status === "completed", commit, ref };
}

export function renderResult(task: TaskRecord, rendering: Rendering): SubTaskResult | null {
  const attempt = resultAttempt(task);
  const figures = resultFigures(task);
  if (!attempt || !figures) return null;
  const { changed_files } = outputOf(commitAttempt(task) ?? attempt, rendering);
  const own = outputOf(attempt, rendering);
  // A runner gives no error for work that it finished, though a check or a review may then have failed it.
  const wasOverruled = hasFailed(task) && attempt.report?.success === true;
  const overruling = wasOverruled ? task.state.reason : null;
  const error = own.error ?? (overruling && cutSentText(overruling, rendering.maxBytes));
  return { ...figures, ...own, error, changed_files };
}

function spelled(reference: OutputReference | undefined): string | null {
  return reference ? spell([reference]) : null;
}

export function renderSubtaskOverview(task: TaskRecord, dependencies: string[], reasonOf?: ReasonOf): SubTaskOverview {
  const { node, state } = task;
  const first = state.history.find((attempt) => attempt.outcome !== "returned");
  return {
    id: node.id,
    name: state.name ?? node.name,
    status: state.status,
    reason: state.reason ?? reasonOf?.(task) ?? null,
    stage: state.stage,
    dependencies,
    priority: node.priority,
    agent: node.agent,
    assigned_agent: state.assigned_agent,
    placement: state.placement,
    approval: node.approval,
    waiting_for: awaitsApproval(state) ? { kind: "approval", hold: holdOf(task) } : state.waiting_for,
    skipped: isSkipped(task),
    skipped_by: skippedBy(task),
    for_each: spelled(node.for_each),
    max_items: node.max_items ?? null,
    group: node.group_id ?? null,
    when: spelled(node.when),
    unless: spelled(node.unless),
    round: state.round,
    max_rounds: node.max_rounds,
    phase: phaseOf(task),
    verdict: verdictFigures(task, verdictAttempt(task)),
    cost_usd: roundedCost(state.cost_usd),
    attempts: state.attempts,
    started_at: first ? isoTime(first.started_at) : null,
    completed_at: state.completed_at,
    result: resultFigures(task),
  };
}

function renderRun(task: TaskRecord, attempt: AttemptRecord | undefined): AgentRun | null {
  if (!attempt || attempt.outcome === "returned") return null;
  const agent = agentOf(task, attempt.phase);
  const version = agentVersionOf(task, attempt.phase);
  return agent !== null && version ? { agent, ...version, model: attempt.report?.model ?? null } : null;
}

function resultForDependents(dependency: TaskRecord, outputs: Outputs): string {
  if (isSkipped(dependency)) return SKIPPED_RESULT;
  if (isGroup(dependency)) return EMPTY_LIST_RESULT;
  const work = acceptedWork(dependency);
  return (work && outputs.get(work.ticket)?.result) ?? "";
}

export function renderSubtask(task: Shown, rendering: Rendering): SubTask {
  const { spec } = task;
  const isLimited = Number.isFinite(rendering.maxBytes);
  let truncated =
    isLimited && sentSizes(resultAttempt(task), rendering.outputs).some((size) => size > rendering.maxBytes);
  const fit = (text: string): string => {
    const kept = cutSentText(text, rendering.maxBytes);
    if (kept !== text) truncated = true;
    return kept;
  };
  const dependency_results = { ...spec.context.dependency_results };
  for (const dependency of shownDependencies(task)) {
    dependency_results[dependency.node.id] = fit(resultForDependents(dependency, rendering.outputs));
  }
  const overview = renderSubtaskOverview(task, spec.dependencies, rendering.reasonOf);
  const feedback = feedbackOf(task);
  const { parent_task } = spec.context;
  const review = verdictAttempt(task);
  const lastWork = task.state.history.findLast(({ phase, outcome }) => phase === "work" && outcome !== "returned");
  return {
    ...spec,
    ...overview,
    agent: spec.agent,
    items: task.state.list?.items ?? null,
    ran: renderRun(task, lastWork),
    verdict: renderVerdict(task, review, fitOutputs(review ? [review] : [], rendering)),
    instruction: fit(feedback ? `${spec.instruction}\n\n${feedback}` : spec.instruction),
    run: spec.run && fit(spec.run),
    context: {
      ...spec.context,
      parent_task: parent_task && fit(parent_task),
      dependency_results,
      feedback: feedback && fit(feedback),
    },
    reason: overview.reason && fit(overview.reason),
    result: renderResult(task, rendering),
    truncated,
  };
}

/** Which outputs to read, and how much of each. */
export interface OutputQuery {
  tickets: number[];
  maxBytes: number;
}

export function dependencyQuery(task: Shown): OutputQuery {
  const dependencies = shownDependencies(task);
  return {
    tickets: dependencies.flatMap((dependency) => acceptedWork(dependency)?.ticket ?? []),
    maxBytes: fairShare(dependencies.map(resultBytes), LIMITS.dependencyResultsBytes),
  };
}

export function historyQuery({ state }: TaskRecord): OutputQuery {
  const reported = state.history.filter((attempt) => attempt.report);
  return {
    tickets: reported.map((attempt) => attempt.ticket),
    maxBytes: fairShare(reported.flatMap(reportedSizes), LIMITS.answerTextBytes),
  };
}

/** The subtask as a runner gets it: its own texts whole, and its dependencies' results sharing their limit. */
export function renderWhole(task: Shown, dependencies: Outputs, own: Partial<Rendering> = {}): SubTask {
  const { maxBytes } = dependencyQuery(task);
  const outputs = new Map(own.outputs);
  let truncated = false;
  for (const [ticket, output] of dependencies) {
    const result = output.result && cutText(output.result, maxBytes);
    truncated ||= result !== output.result;
    outputs.set(ticket, { ...output, result });
  }
  return { ...renderSubtask(task, { ...own, outputs, maxBytes: Number.POSITIVE_INFINITY }), truncated };
}

export function renderDetail(swarm: string, task: Shown, dependencies: Outputs, own: Rendering): SubTaskDetail {
  const { history } = task.state;
  const sizes = history.flatMap((attempt) => sentSizes(attempt, own.outputs));
  const ofHistory = { ...own, maxBytes: fairShare(sizes, LIMITS.answerTextBytes) };
  const attempt_history = history.map((attempt) => ({
    attempt_id: attemptId(swarm, attempt.ticket),
    attempt: attempt.number,
    round: attempt.round,
    phase: attempt.phase,
    runner: attempt.runner,
    ran: renderRun(task, attempt),
    outcome: attempt.outcome,
    reason: attempt.reason,
    started_at: isoTime(attempt.started_at),
    ended_at: attempt.ended_at === null ? null : isoTime(attempt.ended_at),
    result: attempt.report ? { ...figuresOf(attempt), ...outputOf(attempt, ofHistory) } : null,
  }));
  const rounds = renderRounds(swarm, task, fitOutputs(history, ofHistory));
  return { ...renderWhole(task, dependencies, own), attempt_history, rounds };
}
