// The tables of a comment: each subtask's status, and the reviewers' verdicts.
import { itemsByGroup } from "../../../schema/swarm/group-items.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import { groupStatus, itemCountsLabel, type ShownStatus, shownStatus } from "../../../schema/swarm/wording.ts";
import { paragraphs } from "../../../schema/text.ts";
import { markdownLine } from "./inert-text.ts";
import { more, nameOf } from "./list-parts.ts";

const FEEDBACK_BYTES = 2500;
const MAX_ROWS = 25;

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

export function table({ subtasks }: Swarm): string {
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

/** Refusals come first, where not all fit. */
export function verdicts({ subtasks }: Swarm): string | false {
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
