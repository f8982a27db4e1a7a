// A swarm for a model to read: bounded in size, whatever the swarm's.

import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { NextStep } from "../../schema/swarm/retry.ts";
import type { SubTask, SubTaskResult, SubTaskStatus } from "../../schema/swarm/subtask.ts";
import type { SubTaskDetail, Swarm } from "../../schema/swarm/swarm.ts";
import {
  conditionLabel,
  describeNextStep,
  hasRoundsToShow,
  itemCountsLabel,
  outputLines,
  resultText,
  retryCommandFor,
  shownStatus,
  sideWorkLines,
  verdictLabel,
  whyNoBranch,
} from "../../schema/swarm/wording.ts";
import { byteLength, cutText, fairShare, listSome } from "../../schema/text.ts";

const PAGE_SUBTASKS = 40;
const OUTPUT_BYTES = 12 * 1024;
const NOTE_BYTES = 300;
const STEP_BYTES = 2000;
const COMMAND_BYTES = 1000;
const URGENCY: SubTaskStatus[] = ["failed", "timed_out", "running", "pending", "completed", "blocked", "cancelled"];

const cut = (text: string | null | undefined, bytes: number): string | null => (text ? cutText(text, bytes) : null);
const withoutNulls = (value: unknown): string => JSON.stringify(value, (_, field) => field ?? undefined);

function outputOf({ result }: { result: SubTaskResult | null }): string {
  return [result?.error, resultText(result)].filter(Boolean).join("\n\n");
}

/** What a reader must act on comes first, since the end may be cut. */
export function textOf(subtask: SubTask): string {
  const { waiting_for, items, verdict, result } = subtask;
  const parts = [
    waiting_for?.question && `Question: ${waiting_for.question}`,
    waiting_for && items && `Items: ${JSON.stringify(items)}`,
    result?.check?.passed === false && `The check failed: ${result.check.output}`,
    verdict?.feedback && `Review, ${verdictLabel(verdict)}: ${verdict.feedback}`,
    outputOf(subtask),
    outputLines(result).join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}

/** Those that wait for a person come first, and then the groups, each of which sums up many. */
function urgencyOf({ status, waiting_for, for_each }: SubTask): number {
  if (waiting_for) return -2;
  return for_each ? -1 : URGENCY.indexOf(status);
}

function digestOf(subtask: SubTask): object {
  const { id, name, status, skipped, round, waiting_for, assigned_agent, agent, reason, result, verdict } = subtask;
  return {
    id,
    name: name === id ? null : cut(name, NOTE_BYTES / 3),
    status,
    skipped: skipped || null,
    skipped_by: subtask.skipped_by,
    condition: conditionLabel(subtask) || null,
    for_each: subtask.for_each,
    group: subtask.group,
    item: cut(subtask.item, NOTE_BYTES / 3),
    waiting_for: waiting_for?.kind,
    round: round > 1 || waiting_for?.question ? round : null,
    in_review: (subtask.phase === "review" && !hasEnded(status)) || null,
    verdict: verdict && verdictLabel(verdict),
    agent: assigned_agent ?? agent,
    reason: cut(reason, NOTE_BYTES),
    unmerged_side_work: cut(sideWorkLines(result).join("\n"), NOTE_BYTES),
  };
}

/** A command that was cut would do something else, so a long one gives way to the command that prints it. */
function digestOfStep(swarmId: string, step: NextStep): object {
  const command = retryCommandFor(swarmId, step);
  return {
    action: step.action,
    description: cut(describeNextStep(step), 2 * NOTE_BYTES),
    command: byteLength(command) <= COMMAND_BYTES ? command : `swarmdex status ${swarmId}`,
  };
}

export function swarmDigest(swarm: Swarm, { status, offset = 0 }: { status?: SubTaskStatus; offset?: number }): string {
  const matching = swarm.subtasks
    .filter((subtask) => !status || subtask.status === status)
    .sort((a, b) => urgencyOf(a) - urgencyOf(b));
  const page = matching.slice(offset, offset + PAGE_SUBTASKS);
  const share = fairShare(page.map(textOf).map(byteLength), OUTPUT_BYTES);
  const { wall_time_ms, tokens, cost_usd } = swarm.stats;
  const nextSteps = swarm.next_steps.map((step) => digestOfStep(swarm.id, step));
  const groups = itemsByGroup(swarm.subtasks);
  const countItems = ({ id }: SubTask): string | undefined => {
    const items = groups.get(id);
    return items && itemCountsLabel(items.map(shownStatus));
  };
  return withoutNulls({
    id: swarm.id,
    name: swarm.name,
    status: swarm.status,
    needs_person: swarm.needs_person || null,
    reason: cut(swarm.reason ?? whyNoBranch(swarm), STEP_BYTES),
    next_steps: nextSteps.length > 0 ? nextSteps : null,
    counts: Object.fromEntries(Object.entries(swarm.counts).filter(([, count]) => count > 0)),
    branch: swarm.branch,
    commit: swarm.commit,
    verified: swarm.verified === true,
    stats: { wall_time_ms, tokens, cost_usd },
    steps: swarm.steps.map((step) => ({
      kind: step.kind,
      status: step.status,
      reason: cut(step.reason, NOTE_BYTES),
      output: cut(outputOf(step), STEP_BYTES),
    })),
    subtasks: page.map((subtask) => ({
      ...digestOf(subtask),
      items: countItems(subtask),
      output: cut(textOf(subtask), share),
    })),
    next_offset: offset + page.length < matching.length ? offset + page.length : null,
  });
}

export function subtaskDigest(subtask: SubTaskDetail): string {
  const { attempts, placement, result, cost_usd, ran } = subtask;
  const files = cut(listSome(result?.changed_files ?? [], 100), 2 * STEP_BYTES);
  const git = { commit: result?.commit, ref: result?.ref, changed_files: files };
  const rounds = hasRoundsToShow(subtask.rounds) ? subtask.rounds.map(({ outcome }) => outcome) : null;
  return withoutNulls({ ...digestOf(subtask), attempts, rounds, placement, model: ran?.model, ...git, cost_usd });
}
