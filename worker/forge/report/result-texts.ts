// The part of a comment or a pull request that says what the subtasks gave, and which were left out.
import { itemsByGroup } from "../../../schema/swarm/group-items.ts";
import type { SubTask } from "../../../schema/swarm/subtask.ts";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import {
  itemCountsLabel,
  resultText,
  SIDE_WORK_HEADING,
  shownStatus,
  sideWorkLines,
} from "../../../schema/swarm/wording.ts";
import { byteLength, fairShare, listSome, paragraphs } from "../../../schema/text.ts";
import { quoted } from "./inert-text.ts";
import { MAX_LISTED, more, nameOf } from "./list-parts.ts";

const MAX_RESULTS = 40;

const LEFT_OUT = { skipped: "Skipped", rejected: "Rejected", ruled_out: "Ruled out" } as const;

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

export function skippedSubtasks({ subtasks }: Swarm): string {
  const lines = Object.entries(LEFT_OUT).map(([status, heading]) => {
    const names = subtasks.filter((each) => shownStatus(each) === status).map(nameOf);
    return names.length > 0 && `${heading}: ${listSome(names, MAX_LISTED)}.`;
  });
  return paragraphs(...lines);
}

export function groupTotals({ subtasks }: Swarm): string {
  const groups = [...itemsByGroup(subtasks)];
  const lines = groups
    .slice(0, MAX_LISTED)
    .map(([id, items]) => `\`${id}\` had ${itemCountsLabel(items.map(shownStatus))}.`);
  return paragraphs(...lines, more(groups.length - lines.length));
}

export function sections(
  subtasks: SubTask[],
  textOf: (subtask: SubTask) => string | null | undefined,
  room: number,
): string {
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
export function lastWords(subtasks: SubTask[]): SubTask[] {
  const readers = subtasks.filter(hasSummary);
  const used = new Set(readers.flatMap(({ dependencies, group }) => dependencies.filter((id) => id !== group)));
  const itemsUsed = new Set([...itemsByGroup(subtasks)].flatMap(([id, items]) => (used.has(id) ? items : [])));
  const makers = new Set(subtasks.map(({ group }) => group));
  return subtasks.filter((each) => !used.has(each.id) && !itemsUsed.has(each) && !makers.has(each.id));
}

export function summaries(subtasks: SubTask[], room: number): string {
  return sections(subtasks.filter(hasSummary), summaryOf, room);
}
