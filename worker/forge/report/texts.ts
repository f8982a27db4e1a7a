// What swarmdex says on a forge. Every text of the swarm's passes through inert-text.ts; ids cannot hold markup.

import { plural } from "../../../schema/format.ts";
import { formatCount } from "../../../schema/limits.ts";
import { attributedName } from "../../../schema/swarm/filled-name.ts";
import { itemsByGroup } from "../../../schema/swarm/group-items.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import { NOT_VERIFIED, type Swarm } from "../../../schema/swarm/swarm.ts";
import {
  awaitsApproval,
  describeNextStep,
  groupStatus,
  itemCountsLabel,
  replyCommandFor,
  resultText,
  retryCommandFor,
  type ShownStatus,
  SIDE_WORK_HEADING,
  shownStatus,
  sideWorkLines,
  subtaskCommandFor,
  whyNoBranch,
} from "../../../schema/swarm/wording.ts";
import { byteLength, fairShare, fenceFor, listSome } from "../../../schema/text.ts";
import { commitStatus } from "./commit-status.ts";
import { markdownLine, plainLine, quoted } from "./inert-text.ts";

/** GitHub takes 65,536 characters in a comment or a description. The rest is for the marker and results' headings. */
const TEXT_BYTES = 57_000;
const RESULTS_BYTES = 40_000;
const QUESTIONS_BYTES = 5000;
const LISTS_BYTES = 5000;
const FEEDBACK_BYTES = 2500;
const NEXT_STEPS_BYTES = 4000;
const MAX_RESULTS = 40;
const MAX_ROWS = 25;
const MAX_LISTED = 5;
const TITLE_CHARACTERS = 256;
const STATUS_CHARACTERS = 140;

/** Also the order in which subtasks get a row, where not all can. */
const WORDS: Record<ShownStatus, string> = {
  failed: "❌ failed",
  timed_out: "❌ timed out",
  rejected: "🚫 rejected",
  running: "🔄 running",
  pending: "⏳ queued",
  blocked: "⏳ waiting",
  cancelled: "🚫 cancelled",
  skipped: "⏭️ skipped by a person",
  ruled_out: "⏭️ ruled out",
  completed: "✅ done",
};

/** An item in one of these needs no look, so its group's row speaks for it. */
const QUIET: readonly ShownStatus[] = ["pending", "blocked", "completed"];

const LEFT_OUT = { skipped: "Skipped", rejected: "Rejected", ruled_out: "Ruled out" } as const;

export interface Extras {
  pull: { number: number; url: string; opened: boolean } | null;
  /** What the forge has refused, as sentences. */
  refusals: string[];
}

const paragraphs = (...parts: (string | false | null)[]): string => parts.filter(Boolean).join("\n\n");
const more = (count: number): string | false => count > 0 && `And ${count} more.`;
const nameOf = (subtask: SubTask): string => markdownLine(attributedName(subtask), 80);

export function heldSubtasks({ subtasks, status }: Swarm): SubTask[] {
  return status === "running" ? subtasks.filter((each) => each.waiting_for) : [];
}

function standing(swarm: Swarm): string {
  const held = heldSubtasks(swarm);
  if (held.length === 0) return swarm.status;
  return held.every(awaitsApproval) ? "waiting for approval" : "waiting for an answer";
}

function table({ subtasks }: Swarm): string {
  const order = Object.keys(WORDS);
  const rank = (subtask: SubTask): number => order.indexOf(shownStatus(subtask));
  const groups = itemsByGroup(subtasks);
  const isQuietItem = (subtask: SubTask): boolean =>
    groups.has(subtask.group ?? "") && !subtask.waiting_for && QUIET.includes(shownStatus(subtask));
  const noteOf = ({ id, reason }: SubTask): string => {
    const items = groups.get(id);
    return markdownLine(items ? itemCountsLabel(items.map(shownStatus)) : (reason ?? ""), 120);
  };
  const listed = subtasks.filter((each) => !isQuietItem(each));
  const shown = new Set(listed.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_ROWS));
  const rows = listed
    .filter((each) => shown.has(each))
    .map(
      (each) =>
        `| ${nameOf(each)} | ${WORDS[groupStatus(shownStatus(each), groups.get(each.id) ?? [])]} | ${noteOf(each)} |`,
    );
  return paragraphs(
    ["| Subtask | Status | |", "| --- | --- | --- |", ...rows].join("\n"),
    more(listed.length - rows.length),
  );
}

/** The CLI's commands as a person writes them in a comment, where events/replies.ts reads them. */
function replyBlock({ id }: Swarm, held: SubTask[]): string {
  return ["```", ...held.map((each) => `/${replyCommandFor(id, each)}`), "```"].join("\n");
}

const HOW_TO_REPLY = "post this as a comment here, if you have write access, or run it in a shell without the slash:";

/** Whoever approves a group approves its list, so a list that is cut says where the whole is. */
function listsToApprove({ id }: Swarm, held: SubTask[]): string {
  const groups = held.filter((each) => each.items);
  const share = Math.floor(LISTS_BYTES / groups.length);
  const parts = groups.flatMap((group) => {
    const items = group.items ?? [];
    const lines = items.map((item) => JSON.stringify(item)).join("\n");
    const fence = fenceFor(lines);
    const list = quoted(`${fence}\n${lines}\n${fence}`, share);
    const isWhole = list.endsWith(`\n> ${fence}`) && !list.includes("[truncated]");
    return [
      `#### ${nameOf(group)} would run for ${plural(items.length, "item")}`,
      items.length > 0 && list,
      !isWhole && `\`${subtaskCommandFor("status", id, group.id)}\` has the whole list.`,
    ];
  });
  return paragraphs(...parts);
}

function approvals(swarm: Swarm): string | false {
  const held = heldSubtasks(swarm).filter(awaitsApproval);
  const commands = replyBlock(swarm, held.slice(0, MAX_LISTED));
  return (
    held.length > 0 &&
    paragraphs(
      listsToApprove(swarm, held.slice(0, MAX_LISTED)),
      `To let it go on (or \`reject\`, to stop it), ${HOW_TO_REPLY}`,
      commands,
      more(held.length - MAX_LISTED),
    )
  );
}

function questions(swarm: Swarm): string {
  const asking = heldSubtasks(swarm).filter((each) => !awaitsApproval(each));
  const shown = asking.slice(0, MAX_LISTED);
  const parts = shown.flatMap((subtask) => [
    `#### ${nameOf(subtask)} asks`,
    quoted(subtask.waiting_for?.question ?? "", Math.floor(QUESTIONS_BYTES / shown.length)),
    `To answer, put your words in place of TEXT and ${HOW_TO_REPLY}`,
    replyBlock(swarm, [subtask]),
  ]);
  return paragraphs(...parts, more(asking.length - shown.length));
}

/** Refusals come first, where not all fit. */
function verdicts({ subtasks }: Swarm): string | false {
  const judged = subtasks.filter((each) => each.verdict || each.round > 1);
  const isRefused = ({ verdict }: SubTask): number => Number(verdict?.approved === false);
  const shown = judged.toSorted((a, b) => isRefused(b) - isRefused(a)).slice(0, MAX_ROWS);
  const feedbackBytes = Math.floor(FEEDBACK_BYTES / shown.length);
  const rows = shown.map((subtask) => {
    const feedback = markdownLine(subtask.verdict?.feedback ?? "", feedbackBytes);
    return `| ${nameOf(subtask)} | ${subtask.round} | ${verdictWords(subtask)} | ${feedback} |`;
  });
  const heading = ["| Subtask | Rounds | Verdict | |", "| --- | --- | --- | --- |"];
  return judged.length > 0 && paragraphs([...heading, ...rows].join("\n"), more(judged.length - shown.length));
}

function verdictWords({ verdict }: SubTask): string {
  if (!verdict) return "not reviewed";
  return `${verdict.approved ? "✅ approved" : "❌ refused"} by ${markdownLine(verdict.agent, 40)}`;
}

/** A command is never cut. The steps that do not fit are left to `swarmdex status`. */
function nextSteps({ id, next_steps }: Swarm): string | false {
  const shown: string[] = [];
  for (const step of next_steps) {
    const codeBlock = retryCommandFor(id, step).replace(/^/gm, "    ");
    const text = paragraphs(`${markdownLine(describeNextStep(step), 300)}:`, codeBlock);
    if (byteLength(paragraphs(...shown, text)) <= NEXT_STEPS_BYTES) shown.push(text);
  }
  const rest = shown.length < next_steps.length && `\`swarmdex status ${id}\` has more.`;
  return next_steps.length > 0 && paragraphs("#### Next steps", ...shown, rest);
}

/** Side work and outputs come first, so that a summary that is cut still has them. */
function summaryOf({ result }: SubTask): string {
  const sideWork = sideWorkLines(result);
  const notice = sideWork.length > 0 && [`${SIDE_WORK_HEADING}:`, ...sideWork].join("\n");
  const text = resultText(result);
  const outputs = Object.entries(result?.outputs ?? {})
    .filter(([, value]) => value !== text)
    .map(([name, value]) => `**${name}:**${String(value).includes("\n") ? "\n\n" : " "}${[value].flat().join(", ")}`);
  return paragraphs(notice, ...outputs, text);
}

function skippedSubtasks({ subtasks }: Swarm): string {
  const lines = Object.entries(LEFT_OUT).map(([status, heading]) => {
    const names = subtasks.filter((each) => shownStatus(each) === status).map(nameOf);
    return names.length > 0 && `${heading}: ${listSome(names, MAX_LISTED)}.`;
  });
  return paragraphs(...lines);
}

function groupTotals({ subtasks }: Swarm): string {
  const groups = [...itemsByGroup(subtasks)];
  const lines = groups
    .slice(0, MAX_LISTED)
    .map(([id, items]) => `\`${id}\` had ${itemCountsLabel(items.map(shownStatus))}.`);
  return paragraphs(...lines, more(groups.length - lines.length));
}

function sections(subtasks: SubTask[], textOf: (subtask: SubTask) => string | null | undefined, room: number): string {
  const shown = subtasks.slice(0, MAX_RESULTS).map((subtask) => ({
    heading: `#### ${nameOf(subtask)}`,
    text: textOf(subtask)?.trim() || "It gave no summary.",
  }));
  const shareOf = (texts: string[]): number => Math.min(room, fairShare(texts.map(byteLength), room));
  const most = shareOf(shown.map(({ text }) => text));
  // Quoting makes a text longer, so the room is shared out again.
  const share = Math.min(most, shareOf(shown.map(({ text }) => quoted(text, most))));
  return paragraphs(
    ...shown.flatMap(({ heading, text }) => [heading, quoted(text, share)]),
    more(subtasks.length - shown.length),
  );
}

/** A group's items speak for it. */
function hasSummary({ status, for_each }: SubTask): boolean {
  return status === "completed" && !for_each;
}

/** The subtasks whose results nothing took up. One that was ruled out took up none. */
function lastWords(subtasks: SubTask[]): SubTask[] {
  const readers = subtasks.filter(hasSummary);
  const used = new Set(readers.flatMap(({ dependencies, group }) => dependencies.filter((id) => id !== group)));
  const itemsUsed = new Set([...itemsByGroup(subtasks)].flatMap(([id, items]) => (used.has(id) ? items : [])));
  const makers = new Set(subtasks.map(({ group }) => group));
  return subtasks.filter((each) => !used.has(each.id) && !itemsUsed.has(each) && !makers.has(each.id));
}

function summaries(subtasks: SubTask[], room: number): string {
  return sections(subtasks.filter(hasSummary), summaryOf, room);
}

/** A swarm that made no branch answers through the subtasks that nothing depends on. */
function outcome(swarm: Swarm, { pull }: Extras, room: number): string | false {
  const { status, subtasks, branch } = swarm;
  const failed = subtasks.filter((each) => each.status === "failed" || each.status === "timed_out");
  if (status !== "completed") return sections(failed, (each) => each.result?.error ?? each.reason, room);
  if (branch) return !pull?.opened && summaries(subtasks, room);
  return summaries(lastWords(subtasks), room);
}

function delivery(swarm: Swarm, { pull }: Extras): string {
  const { branch, commit } = swarm;
  if (pull) return `${pull.opened ? "Opened" : "Updated"} [pull request ${pull.number}](${pull.url}) with ${commit}.`;
  if (branch === null) return markdownLine(whyNoBranch(swarm) ?? "", 600);
  return `The work is on the branch ${markdownLine(branch, 256)}, at ${commit}.`;
}

function verification({ branch, verified }: Swarm): string | false {
  return branch !== null && (verified ? "It passed verify." : `⚠️ ${NOT_VERIFIED}`);
}

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

/** The time is left out until the end, so that its passing alone edits nothing. */
function footer({ id, status, counts, subtasks, stats, budget }: Swarm): string {
  const limit = budget?.usd ? ` of ${budget.usd.toFixed(2)}` : "";
  const facts = [
    `${counts.completed} of ${subtasks.length} subtasks done`,
    stats.cost_usd === null ? "no cost reported" : `cost ${stats.cost_usd.toFixed(2)}${limit} USD`,
    stats.tokens && `${formatCount(stats.tokens)} tokens`,
    status !== "running" && duration(stats.wall_time_ms),
    `swarmdex swarm \`${id}\``,
  ];
  return `<sub>${facts.filter(Boolean).join(" · ")}</sub>`;
}

export function commentText(swarm: Swarm, extras: Extras): string {
  const above = paragraphs(
    `### ${markdownLine(swarm.name, 256)}: ${standing(swarm)}`,
    delivery(swarm, extras),
    verification(swarm),
    swarm.reason && quoted(swarm.reason, 2000),
    approvals(swarm),
    questions(swarm),
    ...extras.refusals.map((refusal) => `⚠️ ${markdownLine(refusal, 600)}`),
    swarm.status === "completed" ? paragraphs(groupTotals(swarm), skippedSubtasks(swarm)) : table(swarm),
    verdicts(swarm),
  );
  const below = paragraphs(nextSteps(swarm), footer(swarm));
  const room = Math.min(RESULTS_BYTES, TEXT_BYTES - byteLength(above + below));
  return paragraphs(above, outcome(swarm, extras, room), below);
}

export function pullRequestText(swarm: Swarm, closes: number | null): { title: string; body: string } {
  return {
    title: plainLine(swarm.name, TITLE_CHARACTERS) || swarm.id,
    body: paragraphs(
      closes !== null && `Closes #${closes}.`,
      verification(swarm),
      groupTotals(swarm),
      skippedSubtasks(swarm),
      verdicts(swarm),
      summaries(swarm.subtasks, RESULTS_BYTES),
      footer(swarm),
    ),
  };
}

/** It holds no progress, since a commit takes 1,000 statuses of one name and none can be edited. */
export function statusText(swarm: Swarm, commentRefusedBy: string | null): { state: string; description: string } {
  const { state, why } = commitStatus(swarm);
  const reason = why ? `: ${why}` : "";
  const refusal = commentRefusedBy ? ` (${commentRefusedBy} refused its comment)` : "";
  const text = `Swarm ${swarm.id} ${standing(swarm)}${refusal}${reason}`;
  // GitHub refuses a description with a character of four bytes.
  const description = plainLine(text.replace(/[\u{10000}-\u{10ffff}]/gu, ""), STATUS_CHARACTERS);
  return { state, description };
}
