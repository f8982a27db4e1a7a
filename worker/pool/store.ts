// Reads and writes a pool's rows, and brings those of an older format up to date.
import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { LongValues } from "../durable/long-values.ts";
import { POOL_FORMAT, type PoolState, RUNNER_KEPT_MS, type Runner, type StoredPool, tablesOf } from "./rules/state.ts";

/** A runner's result, and all that a swarm needs of runners, can be longer than a row. */
const LONG_TABLES = new Set(["reports", "demands"]);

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

/** A pool's rows, under keys such as `leases:17`. A pool that nothing has used stores nothing. */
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
      leases: this.#rows("leases"),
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
        const rows: Rows = LONG_TABLES.has(name) ? new LongValues(kv) : kv;
        for (const key of table.changed) {
          const row = table.get(key);
          if (row) rows.put(`${name}:${key}`, row);
          else rows.delete(`${name}:${key}`);
        }
        table.markStored();
      }
    });
    this.#serial = serial;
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
      kv.put<Head>("head", { ...head, format: 2 });
    });
  }
}
