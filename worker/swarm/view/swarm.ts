// A swarm as answers show it: its summary, its overview without texts, and the whole.

import type { NextStep } from "../../../schema/swarm/retry.ts";
import type { Step, StepOverview, Swarm, SwarmOverview, SwarmSummary } from "../../../schema/swarm/swarm.ts";
import { attemptId } from "../../exchange.ts";
import { writtenDependencies } from "../rules/groups.ts";
import type { TaskRecord } from "../rules/records.ts";
import type { RecordedSwarm } from "../storage/format.ts";
import { criticalPath } from "./critical-path.ts";
import { roundedCost } from "./rounds.ts";
import { savedWorkOf } from "./saved-work.ts";
import {
  isoTime,
  type ReasonOf,
  type Rendering,
  renderResult,
  renderSubtask,
  renderSubtaskOverview,
  resultFigures,
} from "./subtask.ts";
import type { Shown } from "./texts.ts";

/** A swarm from its object or from D1. */
export interface SwarmSource<Task extends Omit<Shown, "spec">> extends RecordedSwarm {
  /** Without the withdrawn ones. */
  tasks: readonly Task[];
  verified: boolean | null;
  description: SwarmOverview["description"];
  layers: SwarmOverview["layers"];
  next_steps: NextStep[];
}

export function renderSummary({ header, progress }: RecordedSwarm, now: number): SwarmSummary {
  const { task_time_ms, tokens, cost_usd, completed_at } = progress;
  const wall_time_ms = Math.max(0, (completed_at ?? now) - header.created_at);
  const speedup = task_time_ms && wall_time_ms ? Math.round((task_time_ms / wall_time_ms) * 100) / 100 : null;
  return {
    id: header.id,
    name: header.name,
    status: progress.status,
    reason: progress.reason,
    needs_person: progress.held > 0,
    stage: progress.stage,
    stages: progress.stages,
    counts: progress.counts,
    catalog_version: header.catalog_version,
    pool: header.pool,
    advance: header.advance,
    budget: progress.budget,
    base: progress.base,
    branch: progress.branch,
    commit: progress.commit,
    repo: header.repo,
    source: header.source,
    stats: { wall_time_ms, task_time_ms, speedup, tokens, cost_usd: roundedCost(cost_usd) },
    created_by: header.created_by,
    created_at: isoTime(header.created_at),
    completed_at: completed_at === null ? null : isoTime(completed_at),
  };
}

const isSubtask = ({ node }: TaskRecord): boolean => node.kind === "subtask";

function renderWithoutTasks(
  source: SwarmSource<Omit<Shown, "spec">>,
  now: number,
): Omit<SwarmOverview, "subtasks" | "steps"> {
  const { header, verified, description, layers, next_steps } = source;
  const summary = renderSummary(source, now);
  const stats = { ...summary.stats, ...criticalPath(source.tasks.filter(isSubtask), now) };
  const saved_work = source.tasks.filter(isSubtask).flatMap((task) => savedWorkOf(task) ?? []);
  return { ...summary, confined: header.confined, verified, description, layers, saved_work, next_steps, stats };
}

export function renderOverview(
  source: SwarmSource<Omit<Shown, "spec">>,
  now: number,
  reasonOf?: ReasonOf,
): SwarmOverview {
  const subtasks = source.tasks.filter(isSubtask).map((task) => {
    const dependencies = writtenDependencies(task).map(({ node }) => node.id);
    return renderSubtaskOverview(task, dependencies, reasonOf);
  });
  const steps = source.tasks.flatMap((task) => renderStepOverview(source.header.id, task, reasonOf) ?? []);
  return { ...renderWithoutTasks(source, now), subtasks, steps };
}

export function renderSwarm(source: SwarmSource<Shown>, now: number, rendering: Rendering): Swarm {
  return {
    ...renderWithoutTasks(source, now),
    subtasks: source.tasks.filter(isSubtask).map((task) => renderSubtask(task, rendering)),
    steps: source.tasks.flatMap((task) => renderStep(source.header.id, task, rendering) ?? []),
    truncated: Number.isFinite(rendering.maxBytes),
  };
}

/** A step is listed from when the swarm reaches it. */
function renderStepOverview(swarmId: string, task: TaskRecord, reasonOf?: ReasonOf): StepOverview | null {
  const { node, state } = task;
  if (node.kind === "subtask" || state.status === "blocked") return null;
  const last = state.history.at(-1);
  const result = resultFigures(task);
  return {
    kind: node.kind,
    status: state.status,
    reason: state.reason ?? reasonOf?.(task) ?? null,
    attempts: state.attempts,
    attempt_id: last ? attemptId(swarmId, last.ticket) : null,
    commit: result?.commit ?? null,
    ref: result?.ref ?? null,
    result,
    completed_at: state.completed_at,
  };
}

function renderStep(swarmId: string, task: TaskRecord, rendering: Rendering): Step | null {
  const overview = renderStepOverview(swarmId, task, rendering.reasonOf);
  if (!overview) return null;
  const result = renderResult(task, rendering);
  return { ...overview, output: result?.result ?? result?.error ?? null, result };
}
