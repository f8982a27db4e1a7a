import type { SwarmEvent } from "../../../schema/swarm/events.ts";
import type { Logged } from "../../exchange.ts";

const TABLES = `
  CREATE TABLE events (last_id INTEGER PRIMARY KEY, events TEXT NOT NULL);
  CREATE TABLE logs (ticket INTEGER, ends_at INTEGER, sequence INTEGER, text TEXT NOT NULL, PRIMARY KEY (ticket, ends_at))
    WITHOUT ROWID;`;

const EVENTS_PER_ROW = 200;
const EVENT_ROWS_READ = 10;
const LOG_CHUNK_CHARACTERS = 32 * 1024;
const LOG_PAGE_CHARACTERS = 512 * 1024;
const DROPPED_NOTICE = "[earlier output was dropped]\n";

export interface NumberedEvent {
  id: number;
  event: SwarmEvent;
}

type LogRow = { ends_at: number; sequence: number | null; text: string };

/** A swarm's events and its attempts' logs: both only grow at the end, and are read from a place on. */
export class Journal {
  constructor(private readonly sql: SqlStorage) {}

  create(): void {
    this.sql.exec(TABLES);
  }

  appendEvents(events: readonly SwarmEvent[]): void {
    for (let from = 0; from < events.length; from += EVENTS_PER_ROW) {
      const row = events.slice(from, from + EVENTS_PER_ROW);
      this.sql.exec(
        "INSERT INTO events SELECT coalesce(max(last_id), 0) + ?, ? FROM events",
        row.length,
        JSON.stringify(row),
      );
    }
  }

  lastEventId(): number {
    return this.sql.exec<{ id: number }>("SELECT coalesce(max(last_id), 0) AS id FROM events").one().id;
  }

  /** Rows are read as they are asked for, so a caller may stop early. */
  *eventsAfter(id: number): Generator<NumberedEvent> {
    const query = "SELECT last_id, events FROM events WHERE last_id > ? ORDER BY last_id LIMIT ?";
    const rows = this.sql.exec<{ last_id: number; events: string }>(query, id, EVENT_ROWS_READ).toArray();
    for (const row of rows) {
      const events: SwarmEvent[] = JSON.parse(row.events);
      const numbered = events.map((event, index) => ({ id: row.last_id - events.length + index + 1, event }));
      yield* numbered.filter((each) => each.id > id);
    }
    const last = rows.at(-1);
    if (last && rows.length === EVENT_ROWS_READ) yield* this.eventsAfter(last.last_id);
  }

  /** Keeps the last `keepCharacters` or so: the end of a log is what explains a failure. */
  appendLog({ ticket, text, sequence }: Logged, keepCharacters: number): void {
    const query = "SELECT ends_at, sequence FROM logs WHERE ticket = ? ORDER BY ends_at DESC LIMIT 1";
    const [last] = this.sql.exec<Omit<LogRow, "text">>(query, ticket).toArray();
    if (sequence !== null && sequence <= (last?.sequence ?? -1)) return;
    const start = last?.ends_at ?? 0;
    let from = Math.max(0, text.length - keepCharacters);
    while (from < text.length) {
      let to = Math.min(from + LOG_CHUNK_CHARACTERS, text.length);
      if ((text.codePointAt(to - 1) ?? 0) > 0xffff) to += 1;
      this.sql.exec("INSERT INTO logs VALUES (?, ?, ?, ?)", ticket, start + to, sequence, text.slice(from, to));
      from = to;
    }
    const keepFrom = start + text.length - keepCharacters;
    if (keepFrom > 0) this.sql.exec("DELETE FROM logs WHERE ticket = ? AND ends_at <= ?", ticket, keepFrom);
  }

  dropLogs(tickets: readonly number[]): void {
    for (const ticket of tickets) this.sql.exec("DELETE FROM logs WHERE ticket = ?", ticket);
  }

  readLog(ticket: number, after: number): { text: string; next: number; more: boolean } {
    const query = "SELECT ends_at, text FROM logs WHERE ticket = ? AND ends_at > ? ORDER BY ends_at";
    let text = "";
    let next = after;
    for (const row of this.sql.exec<LogRow>(query, ticket, after)) {
      if (text.length >= LOG_PAGE_CHARACTERS) return { text, next, more: true };
      const begins = row.ends_at - row.text.length;
      text += begins > next ? DROPPED_NOTICE + row.text : row.text.slice(next - begins);
      next = row.ends_at;
    }
    return { text, next, more: false };
  }

  /** The last `characters` of each attempt's log. */
  logTails(tickets: readonly number[], characters: number): Map<number, string> {
    const rows = this.sql.exec<LogRow & { ticket: number }>(
      `SELECT ticket, ends_at, text FROM json_each(?1) CROSS JOIN logs
         ON ticket = value AND ends_at > (SELECT max(ends_at) FROM logs WHERE ticket = value) - ?2
       ORDER BY ticket, ends_at`,
      JSON.stringify(tickets),
      characters,
    );
    const tails = new Map<number, string>();
    let tail = "";
    for (const { ticket, ends_at, text } of rows) {
      tail = (tails.has(ticket) ? tail + text : text).slice(-characters);
      tails.set(ticket, ends_at > tail.length ? DROPPED_NOTICE + tail : tail);
    }
    return tails;
  }
}
