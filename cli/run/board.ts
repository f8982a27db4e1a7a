// The table of subtasks that a terminal shows while a swarm runs.
import { formatDuration } from "../../schema/format.ts";
import type { SwarmEvent } from "../../schema/swarm/events.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer, roundLabel, type ShownStatus, shownStatus } from "../../schema/swarm/wording.ts";
import { oneLine } from "../../schema/text.ts";
import { firstLine, table } from "../columns.ts";
import { printable } from "../terminal.ts";

interface Row {
  group: string;
  /** Rows are shown by it. The base comes before every stage, and the other git steps after. */
  order: number;
  id: string;
  agent: string;
  status: ShownStatus;
  reason: string | null;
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

export interface BoardLine {
  text: string;
  status?: ShownStatus;
}

/** When not every row fits, these come first. */
const BY_INTEREST = [
  "asking",
  "running",
  "failed",
  "timed_out",
  "pending",
  "blocked",
  "cancelled",
  "skipped",
  "completed",
];
const MARKS: Record<string, string> = {
  asking: "?",
  blocked: "·",
  pending: "○",
  running: "●",
  completed: "✓",
  failed: "✗",
  timed_out: "✗",
  cancelled: "-",
  skipped: "↷",
};
const GIT_GROUP = "git";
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

  #addRow({ id, stage }: SubTaskOverview, agent: string, status: ShownStatus): void {
    this.#rows.set(id, { ...placeOfStage(stage), id, agent, status, reason: null });
  }

  /** No event says that a subtask has moved to another stage, or that one which was cancelled is now skipped. */
  refresh(subtasks: readonly SubTaskOverview[]): void {
    for (const subtask of subtasks) {
      const row = this.#rows.get(subtask.id);
      if (!row) continue;
      Object.assign(row, placeOfStage(subtask.stage));
      row.asks = awaitsAnswer(subtask);
      if (subtask.skipped) row.status = "skipped";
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
    const row = this.#rows.get(id) ?? { group: GIT_GROUP, order, id, agent: "", status: "pending", reason: null };
    this.#rows.set(id, row);
    return row;
  }

  lines(height: number): BoardLine[] {
    const rows = [...this.#rows.values()].sort((a, b) => a.order - b.order);
    // A status that only a newer server knows is in no place of the list, and so comes first.
    const byInterest = rows.toSorted((a, b) => BY_INTEREST.indexOf(stateOf(a)) - BY_INTEREST.indexOf(stateOf(b)));
    const elapsed = formatDuration(Date.now() - this.#openedAt);
    const footer = [...this.waiting.slice(0, MOST_WAITING_LINES), `${elapsed}  ${describeCounts(byInterest)}`];

    const room = Math.max(height - footer.length, 0);
    const chosen = new Set(byInterest.slice(0, room));
    const shown = rows.filter((row) => chosen.has(row));
    const cells = shown.map((row, index) => [
      shown[index - 1]?.group === row.group ? "" : row.group,
      `${MARKS[stateOf(row)] ?? "?"} ${shorten(row.id)}`,
      shorten(row.agent),
      timeOf(row),
      row.round ?? "",
      oneLine(remarkOf(row)),
    ]);
    const body = table(cells).map((text, index) => ({
      text,
      status: shown[index]?.asks ? "pending" : shown[index]?.status,
    }));
    const lines = [...body, ...footer.map((text) => ({ text }))].slice(-height);
    return lines.map((line) => ({ ...line, text: printable(line.text) }));
  }
}

function placeOfStage(stage: number): Pick<Row, "group" | "order"> {
  return { group: `stage ${stage}`, order: stage };
}

function stateOf({ status, asks }: Row): string {
  return asks ? "asking" : status;
}

function remarkOf({ status, asks, reason, sentBackFor }: Row): string {
  if (asks) return "Waiting for an answer";
  return status === "blocked" ? "" : (reason ?? sentBackFor ?? "");
}

function describeCounts(rows: readonly Row[]): string {
  const counts = new Map<string, number>();
  for (const row of rows) {
    const state = stateOf(row);
    if (row.group !== GIT_GROUP) counts.set(state, (counts.get(state) ?? 0) + 1);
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
