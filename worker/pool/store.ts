// Reads and writes a pool's rows, and brings those of an older format up to date.
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { LongValues } from "../durable/long-values.ts";
import {
  type Lease,
  POOL_FORMAT,
  type PoolState,
  RUNNER_KEPT_MS,
  type Runner,
  type StoredPool,
  type Table,
  tablesOf,
} from "./rules/state.ts";

/** A runner's result, and all that a swarm needs of runners, can be longer than a row. */
const LONG_TABLES = new Set(["reports", "demands"]);

/** Rows are billed, and leases with neighbouring tickets mostly change together. So this many tickets share a row. */
const TICKETS_A_PAGE = 32;

const pageOf = (ticket: number): number => Math.floor(ticket / TICKETS_A_PAGE);

interface Rows {
  put(key: string, row: object): void;
  delete(key: string): void;
}

interface Head {
  format: number;
  serial: number;
}

interface Format1Runner extends Omit<Runner, "unreachable" | "expires_at"> {
  trouble: Runner["unreachable"];
}

/** A pool's rows, under keys such as `losses:17`. A pool that nothing has used stores nothing. */
export class PoolStore {
  #serial: number | null = null;

  constructor(private readonly storage: DurableObjectStorage) {}

  load(): StoredPool {
    const head = this.storage.kv.get<Head>("head");
    if (head) refuseNewerFormat("This pool", head.format, POOL_FORMAT);
    if (head?.format === 1) this.#migrateFromFormat1(head);
    this.#serial = head?.serial ?? null;
    return {
      serial: head?.serial ?? 0,
      runners: this.#rows("runners"),
      leases: this.#rows<Lease[]>("lease_pages").flat(),
      losses: this.#rows("losses"),
      reports: this.#rows("reports"),
      demands: this.#rows("demands"),
    };
  }

  save(pool: PoolState): void {
    const { serial } = pool;
    const tables = Object.entries(tablesOf(pool));
    if (!tables.some(([, table]) => table.isUrgent)) return;
    const { kv } = this.storage;
    this.storage.transactionSync(() => {
      if (serial !== this.#serial) kv.put<Head>("head", { format: POOL_FORMAT, serial });
      for (const [name, table] of tables) {
        if (name === "leases") this.#saveLeases(pool.leases, pool.leases.changed);
        else this.#saveRows(name, table);
        table.markStored();
      }
    });
    this.#serial = serial;
  }

  #saveRows(name: string, table: Table<string | number, object>): void {
    const { kv } = this.storage;
    const rows: Rows = LONG_TABLES.has(name) ? new LongValues(kv) : kv;
    for (const key of table.changed) {
      const row = table.get(key);
      if (row) rows.put(`${name}:${key}`, row);
      else rows.delete(`${name}:${key}`);
    }
  }

  #saveLeases(leases: ReadonlyMap<number, Lease>, changedTickets: Iterable<number>): void {
    const rows = new LongValues(this.storage.kv);
    for (const page of new Set(Array.from(changedTickets, pageOf))) {
      const tickets = Array.from({ length: TICKETS_A_PAGE }, (_, index) => page * TICKETS_A_PAGE + index);
      const kept = tickets.flatMap((ticket) => leases.get(ticket) ?? []);
      if (kept.length > 0) rows.put(`lease_pages:${page}`, kept);
      else rows.delete(`lease_pages:${page}`);
    }
  }

  #rows<Row extends object>(table: string): Row[] {
    return new LongValues(this.storage.kv).list<Row>(`${table}:`);
  }

  #migrateFromFormat1(head: Head): void {
    // Runners had no expiry, so each gets its full time from the upgrade.
    const expires_at = Date.now() + RUNNER_KEPT_MS;
    const { kv } = this.storage;
    this.storage.transactionSync(() => {
      for (const { trouble, ...runner } of this.#rows<Format1Runner>("runners")) {
        kv.put<Runner>(`runners:${runner.id}`, { ...runner, unreachable: trouble, expires_at });
      }
      // Each lease had a row of its own.
      const leases = new Map(this.#rows<Lease>("leases").map((lease) => [lease.ticket, lease]));
      for (const ticket of leases.keys()) kv.delete(`leases:${ticket}`);
      this.#saveLeases(leases, leases.keys());
      kv.put<Head>("head", { ...head, format: 2 });
    });
  }
}
