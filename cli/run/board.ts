// The table of subtasks that a terminal shows while a swarm runs.
import { formatDuration } from "../../schema/format.ts";
import type { SwarmEvent } from "../../schema/swarm/events.ts";
import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  awaitsAnswer,
  conditionLabel,
  groupStatus,
  itemCountsLabel,
  roundLabel,
  type ShownStatus,
  STATUSES_BY_INTEREST,
  shownStatus,
  statusLabel,
} from "../../schema/swarm/wording.ts";
import { oneLine } from "../../schema/text.ts";
import { firstLine, table } from "../columns.ts";
import { printable } from "../terminal.ts";
import { describeUnknowns } from "../unknowns.ts";
import { itemName, itemsToShow } from "./groups.ts";
import { describeLeftOut } from "./left-out.ts";

interface Row {
  /** Its stage, or "git". */
  section: string;
  /** Rows are shown by it. The base comes before every stage, and the other git steps after. */
  order: number;
  id: string;
  agent: string;
  status: ShownStatus;
  reason: string | null;
  for_each: string | null;
  group: string | null;
  /** Of an item. */
  name?: string;
  /** Its list and its condition, which are shown while it waits for them. */
  unknowns?: string;
  condition?: string;
  /** As `roundLabel` gives it. */
  round?: string;
  /** Why the last round was not enough. It is shown while the next one runs. */
  sentBackFor?: string | null;
  /** It has stopped for a person's answer. */
  asks?: boolean;
  /** By this machine's clock, which may not be the server's. */
  seenRunningAt?: number;
  startedAt?: string;
  tookMs?: number;
}

/** A row as it is drawn. A group's has the state and the counts of its items. */
interface Drawn {
  row: Row;
  status: ShownStatus;
  /** When not every row fits, the lowest come first. */
  rank: number;
  remark: string;
  isItem?: boolean;
}

export interface BoardLine {
  text: string;
  status?: ShownStatus;
}

/** When not every row fits, these come first. */
const BY_INTEREST = ["asking", ...STATUSES_BY_INTEREST];
const MARKS: Record<string, string> = {
  asking: "?",
  blocked: "·",
  pending: "○",
  running: "●",
  completed: "✓",
  failed: "✗",
  timed_out: "✗",
  cancelled: "-",
  rejected: "⊘",
  skipped: "↷",
  ruled_out: "∅",
};
const GIT_SECTION = "git";
const MOST_WAITING_LINES = 3;
const CELL_LENGTH = 32;

/** What a swarm is doing now, as lines for a screen of a given height. */
export class Board {
  waiting: string[] = [];
  readonly #rows = new Map<string, Row>();
  readonly #openedAt = Date.now();

  constructor({ subtasks }: Pick<SwarmOverview, "subtasks">, agents: ReadonlyMap<string, string | null>) {
    for (const each of subtasks) this.#addRow(each, agents.get(each.id) ?? "run", shownStatus(each));
  }

  /** They begin as `blocked`, since their events are still to come. */
  add(subtasks: readonly SubTaskOverview[]): void {
    for (const each of subtasks) this.#addRow(each, each.agent ?? "run", "blocked");
  }

  #addRow(subtask: SubTaskOverview, agent: string, status: ShownStatus): void {
    const { id, stage, for_each, group } = subtask;
    this.#rows.set(id, {
      ...placeOfStage(stage),
      id,
      agent,
      status,
      // One that ended before the board was opened has no event to come.
      reason: status === subtask.status && hasEnded(subtask.status) ? subtask.reason : null,
      for_each,
      group,
      name: group ? itemName(subtask) : "",
      unknowns: describeUnknowns(subtask),
      condition: conditionLabel(subtask),
    });
  }

  /** No event says that a subtask has moved to another stage, or that one which was cancelled is now skipped. */
  refresh(subtasks: readonly SubTaskOverview[]): void {
    for (const subtask of subtasks) {
      const row = this.#rows.get(subtask.id);
      if (!row) continue;
      Object.assign(row, placeOfStage(subtask.stage));
      row.asks = awaitsAnswer(subtask);
      if (subtask.skipped || subtask.skipped_by) row.status = shownStatus(subtask);
      // Nor that one which runs has begun or ceased to wait for a service.
      if (subtask.status === "running" && row.status === "running") row.reason = subtask.reason;
    }
  }

  apply(event: SwarmEvent): void {
    if (event.type === "subtask_withdrawn") this.#rows.delete(event.id);
    if (event.type !== "subtask" && event.type !== "step") return;
    const row = event.type === "step" ? this.#rowOfStep(event.kind) : this.#rows.get(event.id);
    if (!row) return;
    const round = event.type === "subtask" ? roundLabel(event) : "";
    const isSentBack = event.status === "pending" && row.status === "running";
    if (isSentBack) row.sentBackFor = event.reason;
    else if (event.status !== "running") row.sentBackFor = null;
    row.status = shownStatus(event);
    row.reason = event.type === "step" && event.reason ? firstLine(event.reason) : event.reason;
    row.round = round;
    row.asks = false;
    // The clock runs on through reviews and further rounds.
    if (event.status === "running" && !(round && row.startedAt)) {
      row.startedAt = event.at;
      row.seenRunningAt = Date.now();
    }
    if (hasEnded(event.status) && row.startedAt) row.tookMs = Date.parse(event.at) - Date.parse(row.startedAt);
    this.waiting = [];
  }

  #rowOfStep(kind: string): Row {
    const id = `(${kind})`;
    const order = kind === "resolve" ? -1 : Number.MAX_SAFE_INTEGER;
    const row = this.#rows.get(id) ?? {
      section: GIT_SECTION,
      order,
      id,
      agent: "",
      status: "pending",
      reason: null,
      for_each: null,
      group: null,
    };
    this.#rows.set(id, row);
    return row;
  }

  lines(height: number): BoardLine[] {
    const rows = [...this.#rows.values()].sort((a, b) => a.order - b.order);
    const drawn = foldGroups(rows);
    const elapsed = formatDuration(Date.now() - this.#openedAt);
    const footer = [...this.waiting.slice(0, MOST_WAITING_LINES), `${elapsed}  ${describeCounts(rows)}`];

    const room = Math.max(height - footer.length, 0);
    const chosen = new Set(drawn.toSorted((a, b) => a.rank - b.rank).slice(0, room));
    const shown = drawn.filter((each) => chosen.has(each));
    const cells = shown.map(({ row, status, remark, isItem }, index) => [
      isItem || shown[index - 1]?.row.section === row.section ? "" : row.section,
      `${isItem ? "  " : ""}${MARKS[row.asks ? "asking" : status] ?? "?"} ${shorten(row.id)}`,
      shorten(isItem ? (row.name ?? "") : row.agent),
      timeOf(row),
      row.round ?? "",
      oneLine(printable(remark)),
    ]);
    const body = table(cells).map((text, index) => ({
      text,
      status: shown[index]?.row.asks ? "pending" : shown[index]?.status,
    }));
    const lines = [...body, ...footer.map((text) => ({ text }))].slice(-height);
    return lines.map((line) => ({ ...line, text: printable(line.text) }));
  }
}

/** Puts under each group those of its items that need a look, and leaves out the others. */
function foldGroups(rows: readonly Row[]): Drawn[] {
  const groups = itemsByGroup(rows);
  return rows.flatMap((row): Drawn[] => {
    if (row.group && groups.has(row.group)) return [];
    const items = groups.get(row.id);
    if (!items) return [drawRow(row)];
    const open = itemsToShow(items, stateOf).map((item) => ({ ...drawRow(item), isItem: true }));
    const status = groupStatus(row.status, items);
    // No item is shown without its group.
    const rank = Math.min(BY_INTEREST.indexOf(status), ...open.map((item) => item.rank));
    return [{ row, status, rank, remark: itemCountsLabel(items.map((item) => item.status)) }, ...open];
  });
}

function drawRow(row: Row): Drawn {
  return { row, status: row.status, rank: rankOf(row), remark: remarkOf(row) };
}

/** A status that only a newer server knows is in no place of the list, and so comes first. */
function rankOf(row: Row): number {
  return BY_INTEREST.indexOf(stateOf(row));
}

function placeOfStage(stage: number): Pick<Row, "section" | "order"> {
  return { section: `stage ${stage}`, order: stage };
}

function stateOf({ status, asks }: Row): string {
  return asks ? "asking" : status;
}

function remarkOf({ status, asks, reason, sentBackFor, unknowns, condition }: Row): string {
  if (asks) return "Waiting for an answer";
  if (status === "blocked") return unknowns ?? "";
  if (status === "ruled_out") return `${statusLabel(status)}: it runs ${condition}`;
  if (status === "skipped" || status === "rejected") return describeLeftOut(status, reason);
  return reason ?? sentBackFor ?? "";
}

function describeCounts(rows: readonly Row[]): string {
  const groups = itemsByGroup(rows);
  const counts = new Map<string, number>();
  for (const row of rows.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const state = row.status === "ruled_out" ? statusLabel(row.status) : stateOf(row);
    // A group is counted by its items.
    if (row.section !== GIT_SECTION && !groups.get(row.id)?.length) counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  return [...counts].map(([status, count]) => `${count} ${status}`).join(", ");
}

function shorten(text: string): string {
  return text.length > CELL_LENGTH ? `${oneLine(text).slice(0, CELL_LENGTH - 1)}…` : oneLine(text);
}

function timeOf({ status, seenRunningAt, tookMs }: Row): string {
  if (status === "running" && seenRunningAt) return formatDuration(Date.now() - seenRunningAt);
  return tookMs === undefined ? "" : formatDuration(tookMs);
}
