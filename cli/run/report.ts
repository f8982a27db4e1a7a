// What `run`, `retry` and `status` print about a swarm that has ended.
import type { Client } from "../../client/client.ts";
import { formatCost, formatDuration, plural } from "../../schema/format.ts";
import { formatCount } from "../../schema/limits.ts";
import { itemId } from "../../schema/swarm/compiled.ts";
import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import { NOT_VERIFIED, type Stats, type Swarm, type SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  conditionLabel,
  describeNextStep,
  itemCountsLabel,
  resultText,
  retryCommandFor,
  SAVED_WORK_HEADING,
  type ShownStatus,
  SIDE_WORK_HEADING,
  savedWorkLabel,
  shownStatus,
  sideWorkLines,
  subtaskCommandFor,
  verdictLabel,
  whyNoBranch,
} from "../../schema/swarm/wording.ts";
import { cutText, listSome, oneLine } from "../../schema/text.ts";
import { firstLine, indent, quote, table } from "../columns.ts";
import { itemName } from "./groups.ts";

const MOST_DETAILS = 20;
const FEEDBACK_BYTES = 2000;
const TAIL_LINES = 20;
const TAIL_LENGTH = 4000;
const QUOTED_LENGTH = 1000;

export function describeHeadline(swarm: Swarm): string {
  const reason = swarm.reason ? `: ${firstLine(swarm.reason)}` : "";
  return [`${oneLine(swarm.name)} ${swarm.status}${reason}`, ...describeStats(swarm.stats)].join("\n");
}

/** How the swarm ended: its figures, what failed and why, and what it made. */
export async function describeOutcome(client: Client, swarm: Swarm): Promise<string> {
  const product = swarm.branch ? describeBranch(swarm) : await describeResults(client, swarm);
  const unmerged = [...describeSideWork(swarm), ...describeSavedWork(swarm), ...describeUnfinishedWork(swarm)];
  const judged = [...describeFailures(swarm), ...describeVerdicts(swarm), ...describeSkipped(swarm)];
  return [describeHeadline(swarm), ...judged, ...product, ...unmerged].join("\n\n");
}

/** Each step with its command on a line of its own, to be copied. */
export function describeNextSteps({ id, next_steps }: SwarmOverview): string[] {
  if (next_steps.length === 0) return [];
  const lines = next_steps.flatMap((step) => [`${oneLine(describeNextStep(step))}:`, `  ${retryCommandFor(id, step)}`]);
  return [`Next steps:\n${indent(lines.join("\n"))}`];
}

/** The latest verdict on each subtask, refusals first. */
function describeVerdicts({ subtasks }: Swarm): string[] {
  const reviewed = subtasks
    .flatMap(({ id, verdict, skipped }) => (verdict && !skipped ? [{ id, verdict }] : []))
    .sort((a, b) => Number(a.verdict.approved) - Number(b.verdict.approved));
  const details = reviewed.slice(0, MOST_DETAILS).map(({ id, verdict }) => {
    const heading = `${id} ${oneLine(verdictLabel(verdict))}`;
    return verdict.feedback.trim() ? `${heading}:\n${quote(cutText(verdict.feedback, FEEDBACK_BYTES))}` : heading;
  });
  return withRest(details, reviewed.length, "verdict");
}

function describeSkipped({ subtasks }: Swarm): string[] {
  function line(title: string, status: ShownStatus, label: (subtask: SubTask) => string): string[] {
    const labels = subtasks.filter((each) => shownStatus(each) === status).map(label);
    return labels.length > 0 ? [`${title}: ${listSome(labels, MOST_DETAILS)}`] : [];
  }
  return [
    ...line("Ruled out", "ruled_out", (each) => `${each.id} (runs ${conditionLabel(each)})`),
    ...line("Skipped by a person", "skipped", labelOf),
    ...line("Rejected", "rejected", labelOf),
  ];
}

/** An item's id is only a number, so its name goes with it. */
function labelOf(subtask: SubTask): string {
  return subtask.item === null ? subtask.id : `${subtask.id} (${itemName(subtask)})`;
}

function describeStats(stats: Stats): string[] {
  const figures = [
    `${formatDuration(stats.wall_time_ms)} wall time`,
    stats.task_time_ms !== null && `${formatDuration(stats.task_time_ms)} task time`,
    stats.speedup !== null && `speed-up ${stats.speedup.toFixed(1)}x`,
    stats.tokens !== null && `${formatCount(stats.tokens)} tokens`,
    stats.cost_usd !== null && formatCost(stats.cost_usd),
  ];
  const path = stats.critical_path;
  const shown = path.length > 8 ? [...path.slice(0, 4), `(${path.length - 7} more)`, ...path.slice(-3)] : path;
  return [
    `  ${figures.filter(Boolean).join(", ")}`,
    ...(path.length > 1 ? [`  critical path: ${shown.join(" > ")}`] : []),
  ];
}

function describeFailures({ subtasks, steps }: Swarm): string[] {
  const failed = [
    ...subtasks.map((each) => ({ ...each, id: labelOf(each), explain: explainSubtask })),
    ...steps.map((step) => ({ ...step, id: `(${step.kind})`, explain: explainStep })),
  ].filter(({ status }) => status === "failed" || status === "timed_out");
  const details = failed.slice(0, MOST_DETAILS).map(({ id, status, reason, result, explain }) => {
    const cause = (result?.error || reason || "No cause was reported").trim();
    return `${id} ${status}:\n${indent(explain(cause, result?.result?.trim() ?? ""))}`;
  });
  return withRest(details, failed.length, "failure");
}

/** A command's error quotes its stderr, or else the end of its stdout. */
function explainSubtask(cause: string, output: string): string {
  return cause.includes(output.slice(-QUOTED_LENGTH)) ? tail(cause) : `${tail(cause)}\n${tail(output)}`;
}

/** The output of `verify` has stdout and stderr, and so all that its error quotes. */
function explainStep(cause: string, output: string): string {
  const [ending] = cause.split("\n", 1);
  return output ? `${ending}\n${quote(tail(output))}` : tail(cause);
}

export function describeBranch({ branch, verified, steps, subtasks }: Swarm): string[] {
  const diffstat = steps.find((step) => step.kind === "publish")?.output?.trimEnd();
  const idle = subtasks
    .filter((each) => !each.for_each)
    .filter(({ status, placement, result }) => status === "completed" && placement === "worktree" && !result?.commit)
    .map(({ id }) => id);
  return [
    diffstat ? `Branch ${branch}\n${diffstat}` : `Branch ${branch}`,
    verified ? "It passed verify." : NOT_VERIFIED,
    ...(idle.length > 0 ? [`Changed nothing: ${listSome(idle, MOST_DETAILS)}`] : []),
  ];
}

export function describeSideWork({ subtasks }: Swarm): string[] {
  const all = subtasks.flatMap(({ id, result }) => sideWorkLines(result).map((line) => `${id}: ${oneLine(line)}`));
  const lines = withRest(all.slice(0, MOST_DETAILS), all.length, "ref");
  return all.length > 0 ? [`${SIDE_WORK_HEADING}:\n${indent(lines.join("\n"))}`] : [];
}

/** Without a branch, the product is the results that no other subtask took up. */
async function describeResults(client: Client, swarm: Swarm): Promise<string[]> {
  const completed = swarm.subtasks.filter((each) => each.status === "completed");
  const used = new Set(completed.flatMap((each) => each.dependencies));
  const longLists: string[] = [];
  for (const [group, items] of itemsByGroup(swarm.subtasks)) {
    const isLong = items.length > MOST_DETAILS;
    if (isLong) longLists.push(describeLongList(swarm.id, group, items));
    if (isLong || used.has(group)) for (const item of items) used.add(item.id);
  }
  const finals = completed.filter((each) => !used.has(each.id) && resultText(each.result));
  const details = await Promise.all(
    finals.slice(0, MOST_DETAILS).map(async (each) => {
      const whole = await wholeResult(client, swarm, each);
      return `${labelOf(each)}:\n${indent(whole)}`;
    }),
  );
  const noBranch = whyNoBranch(swarm);
  return [...longLists, ...withRest(details, finals.length, "result"), ...(noBranch ? [noBranch] : [])];
}

function describeLongList(swarmId: string, group: string, items: readonly SubTask[]): string {
  const command = subtaskCommandFor("status", swarmId, itemId(group, 0));
  return `${group} has ${itemCountsLabel(items.map(shownStatus))}. To read one's result: ${command}`;
}

function describeSavedWork({ status, subtasks, steps, saved_work }: Swarm): string[] {
  if (status === "completed") return [];
  const unfinished = new Set(saved_work.map(({ ref }) => ref));
  const saved = [
    ...steps.flatMap(({ kind, ref }) => (kind === "integrate" && ref ? [["(merge)", ref]] : [])),
    ...subtasks.flatMap(({ id, result }) =>
      result?.ref && !unfinished.has(result.ref) && result.changed_files?.length !== 0 ? [[id, result.ref]] : [],
    ),
  ];
  const lines = withRest(table(saved.slice(0, MOST_DETAILS)), saved.length, "ref");
  return saved.length > 0 ? [`The work so far is saved in the repository:\n${indent(lines.join("\n"))}`] : [];
}

/** What attempts pushed when they were stopped, or their runner rescued. */
export function describeUnfinishedWork({ saved_work }: SwarmOverview): string[] {
  if (saved_work.length === 0) return [];
  const rows = saved_work.slice(0, MOST_DETAILS).map((work) => [work.subtask, work.ref, savedWorkLabel(work)]);
  const lines = withRest(table(rows), saved_work.length, "ref");
  return [`${SAVED_WORK_HEADING}:\n${indent(lines.join("\n"))}`];
}

/** If it cannot be fetched, what the swarm's own answer has of it. */
async function wholeResult(client: Client, swarm: Swarm, subtask: SubTask): Promise<string> {
  const whole = subtask.truncated ? await client.subtask(swarm.id, subtask.id).catch(() => subtask) : subtask;
  return resultText(whole.result);
}

function withRest(shown: string[], total: number, noun: string): string[] {
  return total > shown.length ? [...shown, `and ${plural(total - shown.length, `more ${noun}`)}: see --json`] : shown;
}

/** The first line says what went wrong, and the last ones usually why. */
function tail(text: string): string {
  const end = text.slice(-TAIL_LENGTH).split("\n").slice(-TAIL_LINES).join("\n");
  return end === text ? text : `${text.split("\n", 1)[0]?.slice(0, 300)}\n...\n${end}`;
}
