// The table of a swarm's subtasks and git steps that `swarmdex status` prints.
import { formatCost, formatDuration, plural } from "../../schema/format.ts";
import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import type { SubTaskResult } from "../../schema/swarm/subtask.ts";
import type { StepOverview, SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  awaitsAnswer,
  awaitsApproval,
  conditionLabel,
  groupStatus,
  itemCountsLabel,
  roundLabel,
  shownStatus,
  statusLabel,
  verdictLabel,
} from "../../schema/swarm/wording.ts";
import { oneLine } from "../../schema/text.ts";
import { table } from "../columns.ts";
import { itemName, itemsToShow, MOST_ITEMS_SHOWN } from "../run/groups.ts";
import { printable } from "../terminal.ts";
import { describeUnknowns } from "../unknowns.ts";

const CELL_LENGTH = 80;
const HEADINGS = ["STAGE", "SUBTASK", "STATUS", "AGENT", "ATTEMPTS", "TIME", "COST", ""];

export const cell = (text: string | null): string => oneLine(printable(text ?? "")).slice(0, CELL_LENGTH);
export const cost = (usd: number | null | undefined): string => (typeof usd === "number" ? formatCost(usd) : "-");
export const took = (result: Pick<SubTaskResult, "execution_time_ms"> | null): string =>
  typeof result?.execution_time_ms === "number" ? formatDuration(result.execution_time_ms) : "-";

/** Of a long list only the items that need a look have a row, unless it `showsAll`. */
export function taskTable({ id, subtasks, steps }: SwarmOverview, showsAll: boolean): string {
  const groups = itemsByGroup(subtasks);
  const rows: string[][] = [];
  let hidden = 0;
  for (const subtask of subtasks.toSorted((a, b) => a.stage - b.stage)) {
    if (subtask.group && groups.has(subtask.group)) continue;
    const items = groups.get(subtask.id);
    if (!items) {
      rows.push(subtaskRow(subtask));
      continue;
    }
    const isWhole = showsAll || items.length <= MOST_ITEMS_SHOWN;
    const shown = isWhole ? items : itemsToShow(items, (item) => (awaitsAnswer(item) ? "asking" : item.status));
    hidden += items.length - shown.length;
    rows.push(groupRow(subtask, items), ...shown.map(itemRow));
  }
  const lines = table([HEADINGS, ...rows, ...steps.map(stepRow)]);
  if (hidden > 0) lines.push(`${plural(hidden, "item")} not shown. To list all: swarmdex status ${id} --all`);
  return lines.join("\n");
}

function subtaskRow(subtask: SubTaskOverview): string[] {
  return [String(subtask.stage), subtask.id, ...figuresOf(subtask), remarkOf(subtask)];
}

function itemRow(item: SubTaskOverview): string[] {
  const remark = [itemName(item), remarkOf(item)].filter(Boolean).join(": ");
  return ["", `  ${item.id}`, ...figuresOf(item), remark];
}

function groupRow(group: SubTaskOverview, items: readonly SubTaskOverview[]): string[] {
  const status = statusLabel(groupStatus(shownStatus(group), items));
  const costs = items.flatMap(({ cost_usd }) => cost_usd ?? []);
  const total = costs.length > 0 ? costs.reduce((sum, usd) => sum + usd) : null;
  const counts = itemCountsLabel(items.map(shownStatus));
  return [String(group.stage), group.id, status, cell(group.agent) || "-", "-", "-", cost(total), counts];
}

function stepRow({ kind, status, attempts, result, reason }: StepOverview): string[] {
  return ["git", kind, status, "-", String(attempts), took(result), cost(result?.cost_usd), cell(reason)];
}

function figuresOf(subtask: SubTaskOverview): string[] {
  return [
    [statusLabel(shownStatus(subtask)), roundLabel(subtask)].filter(Boolean).join(", "),
    cell(subtask.assigned_agent ?? subtask.agent) || "-",
    String(subtask.attempts),
    took(subtask.result),
    cost(subtask.cost_usd),
  ];
}

function remarkOf(subtask: SubTaskOverview): string {
  if (shownStatus(subtask) === "ruled_out") return `it runs ${conditionLabel(subtask)}`;
  const waitsForOthers = subtask.status === "blocked" && !awaitsApproval(subtask) && subtask.attempts === 0;
  const unknowns = waitsForOthers && describeUnknowns(subtask);
  return unknowns || cell(subtask.reason ?? (subtask.verdict && verdictLabel(subtask.verdict)));
}
