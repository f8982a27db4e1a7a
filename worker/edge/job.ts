// How an attempt at the edge begins, waits and ends.
import type { ModelMessage } from "ai";
import { LIMITS } from "../../schema/limits.ts";
import { withoutContextSuffix } from "../../schema/model-options.ts";
import { mayAskToWrite } from "../../schema/runner/agent-outcome.ts";
import { systemPrompt, taskPrompt } from "../../schema/runner/prompt.ts";
import { type Assignment, type AttemptResultInput, attemptResultSchema } from "../../schema/runner/protocol.ts";
import { hasSkillFiles } from "../../schema/runner/skill-folders.ts";
import { cutText } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import { findHosted } from "../forge/registry.ts";
import { SKILLS_FOLDER } from "./skill-files.ts";
import { EDGE_FORMAT, type Job, type Work } from "./store.ts";

export const MOST_TRIES = 6;
const LOG_LINE_BYTES = 4096;
const MOST_LOGS_KEPT = 100;

export function createJob(env: Env, pool: string, assignment: Assignment): Job {
  const now = Date.now();
  return {
    format: EDGE_FORMAT,
    attempt_id: assignment.attempt_id,
    pool,
    work: workOf(env, assignment),
    started_at: now,
    deadline: now + assignment.timeout_seconds * 1000,
    stopped: false,
    tries: 0,
    resume_at: 0,
    calls: [],
    steps: 0,
    tool_calls: 0,
    usage: null,
    cost_usd: null,
    logs: [],
    result: null,
    log_sequence: 0,
    chunks: 0,
    characters: 0,
    wait: null,
    waited_ms: 0,
    asked_again: false,
    tried_to_write: false,
  };
}

function workOf(env: Env, assignment: Assignment): Work {
  const { kind, agent, subtask, workspace, max_cost_usd, max_tokens } = assignment;
  const hosted = workspace && findHosted(env, workspace.url);
  if (workspace && !hosted) return { type: "refused", reason: `The edge cannot read ${workspace.url}` };
  if (kind === "resolve" && hosted) return { type: "resolve", ...hosted, ref: workspace?.ref ?? "HEAD" };
  const commit = workspace?.merge[0] ?? workspace?.base;
  if (!agent || (workspace && (!commit || workspace.mode === "worktree" || workspace.merge.length > 1)))
    return { type: "refused", reason: "The edge runs only agents that read one commit" };
  return {
    type: "agent",
    model: withoutContextSuffix(agent.model),
    effort: agent.effort,
    max_steps: subtask.max_steps,
    max_cost_usd,
    max_tokens,
    ask: subtask.ask,
    outputs: subtask.outputs,
    may_ask_to_write: mayAskToWrite(assignment),
    ends_with_text: false,
    has_skill_files: hasSkillFiles(agent),
    limits: { allowed_tools: agent.allowed_tools, disallowed_tools: agent.disallowed_tools },
    source: hosted && commit ? { ...hosted, commit, base: workspace?.base ?? commit } : null,
  };
}

export function opening(assignment: Assignment): ModelMessage[] {
  const { agent, workspace } = assignment;
  if (!agent) return [];
  const hasRepository = workspace !== null;
  const system = systemPrompt({ agent, guides: [], readOnly: true, hasRepository, skillsRoot: `/${SKILLS_FOLDER}` });
  return [
    { role: "system", content: system },
    { role: "user", content: taskPrompt(assignment) },
  ];
}

export function note(job: Job, line: string): void {
  const text = `${cutText(line, LOG_LINE_BYTES)}\n`;
  job.logs = [
    ...job.logs.slice(1 - MOST_LOGS_KEPT),
    { attempt_id: job.attempt_id, text, sequence: job.log_sequence++ },
  ];
}

export function finish(job: Job, outcome: Partial<AttemptResultInput>): void {
  const { attempt_id, steps, tool_calls, usage, cost_usd, tried_to_write } = job;
  job.calls = [];
  job.tries = 0;
  job.wait = null;
  job.result = attemptResultSchema.parse({
    attempt_id,
    success: !outcome.error,
    execution_time_ms: Math.max(0, Date.now() - job.started_at),
    ...(job.work.type === "agent" && { model: job.work.model, steps, tool_calls, usage, cost_usd, tried_to_write }),
    ...outcome,
    // One byte over, so that the swarm still sees that it has to cut.
    result: outcome.result?.slice(0, LIMITS.resultBytes + 1),
  });
}

/** The time limit stands still while the job waits for a service. */
export function timeLeftMs({ deadline, wait, waited_ms }: Job): number {
  return deadline + waited_ms - (wait?.since ?? Date.now());
}

/** The try that began at `triedAt` got through, so from then on the time counts again. */
export function endWait(job: Job, triedAt: number): void {
  if (job.wait) job.waited_ms += triedAt - job.wait.since;
  job.wait = null;
}

/** Ends the job if it has been stopped, or has run out of time or tries. */
export function finishIfOver(job: Job): void {
  if (job.result) return;
  if (job.stopped) finish(job, { error: "The attempt was stopped" });
  else if (timeLeftMs(job) <= 0)
    finish(job, { error: `It did not finish within ${(job.deadline - job.started_at) / 1000} s`, timed_out: true });
  else if (job.tries >= MOST_TRIES)
    finish(job, { error: `The same step was interrupted ${MOST_TRIES} times`, retryable: true });
}
