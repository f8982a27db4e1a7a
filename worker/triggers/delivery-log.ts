import { formatCount } from "../../schema/limits.ts";
import { type Refusal, refuse } from "../../schema/result.ts";
import { DELIVERY_LIMITS, type DeliveryList, type TriggerDelivery } from "../../schema/templates/deliveries.ts";
import type { IncomingEvent } from "./arrival.ts";
import { Payloads } from "./payloads.ts";
import type { SignatureUse } from "./used-signatures.ts";

/** A webhook as a hook's route took it. */
export interface Receipt {
  arrival: IncomingEvent;
  received_at: number;
  /** For a message that is good for one hook only. */
  signature: SignatureUse | null;
}

export const tooManyDeliveries = (): Refusal =>
  refuse(
    429,
    "too_many_deliveries",
    `The limit of ${formatCount(DELIVERY_LIMITS.logEntries)} waiting deliveries is reached`,
  );

export type DeliveryPage = Omit<DeliveryList, "kept">;

export interface StoredDelivery extends Pick<TriggerDelivery, "replay_of" | "reason" | "outcomes"> {
  arrival: IncomingEvent;
  /** Absent until a handler has something to say. */
  effects?: TriggerDelivery["effects"];
  received_at: number;
  /** The event's place among others: when it happened, then the number of its first delivery. */
  order: [time: number, delivery: number | null];
  /** In a replay with `again`: the ids that take the place of the event's own. */
  started_anew?: [template: string, swarm: string][];
  failures: number;
  /** `null` once nothing is left to try. */
  due_at: number | null;
}

export function showDelivery(
  id: number,
  { arrival, received_at, due_at, replay_of, reason, outcomes, effects = [] }: StoredDelivery,
): TriggerDelivery {
  const { key, opening_key, occurred_at, signed_with, ...shown } = arrival;
  const state = { replay_of, pending: due_at !== null, reason, outcomes, effects };
  return { id: String(id), received_at: new Date(received_at).toISOString(), ...shown, ...state };
}

/** What came, with its payload. It is also the queue of what is still to be tried. */
export class DeliveryLog {
  readonly #payloads: Payloads;

  constructor(private readonly sql: SqlStorage) {
    sql.exec(`
      CREATE TABLE IF NOT EXISTS deliveries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, bytes_so_far INTEGER NOT NULL, due_at INTEGER, entry TEXT NOT NULL);
      CREATE INDEX IF NOT EXISTS deliveries_due ON deliveries (due_at) WHERE due_at IS NOT NULL;
      CREATE INDEX IF NOT EXISTS deliveries_bytes ON deliveries (bytes_so_far)`);
    this.#payloads = new Payloads(sql);
  }

  add(entry: StoredDelivery, payload: string): number {
    const bytes = new TextEncoder().encode(payload);
    const { id, bytes_so_far } = this.sql
      .exec<{ id: number; bytes_so_far: number }>(
        `INSERT INTO deliveries (bytes_so_far, due_at, entry)
         VALUES (? + coalesce((SELECT max(bytes_so_far) FROM deliveries), 0), ?, ?) RETURNING id, bytes_so_far`,
        bytes.length,
        entry.due_at,
        JSON.stringify(entry),
      )
      .one();
    this.#payloads.add(id, bytes);
    this.#forget("id", id - DELIVERY_LIMITS.logEntries);
    this.#forget("bytes_so_far", bytes_so_far - DELIVERY_LIMITS.logBytes);
    return id;
  }

  #forget(column: "id" | "bytes_so_far", upTo: number): void {
    const gone = this.sql.exec(`DELETE FROM deliveries WHERE ${column} <= ? AND due_at IS NULL RETURNING id`, upTo);
    for (const { id } of gone.toArray()) this.#payloads.delete(Number(id));
  }

  save(id: number, entry: StoredDelivery): void {
    this.sql.exec("UPDATE deliveries SET due_at = ?, entry = ? WHERE id = ?", entry.due_at, JSON.stringify(entry), id);
  }

  find(id: number): StoredDelivery | null {
    const [row] = this.sql.exec<{ entry: string }>("SELECT entry FROM deliveries WHERE id = ?", id);
    return row ? JSON.parse(row.entry) : null;
  }

  payload(id: number): Promise<string> {
    return this.#payloads.read(id);
  }

  page(limit: number, before = Number.MAX_SAFE_INTEGER): DeliveryPage {
    const query = "SELECT id, entry FROM deliveries WHERE id < ? ORDER BY id DESC LIMIT ?";
    const rows = this.sql.exec<{ id: number; entry: string }>(query, before, limit + 1).toArray();
    const deliveries = rows.slice(0, limit).map(({ id, entry }) => showDelivery(id, JSON.parse(entry)));
    return { deliveries, next_cursor: rows.length > limit ? (deliveries.at(-1)?.id ?? null) : null };
  }

  /** Soonest first. */
  waiting(limit: number): { id: number; due_at: number }[] {
    const query = "SELECT id, due_at FROM deliveries WHERE due_at IS NOT NULL ORDER BY due_at LIMIT ?";
    return this.sql.exec<{ id: number; due_at: number }>(query, limit).toArray();
  }
}
