import { refuseNewerFormat } from "../../schema/stored-format.ts";
import { POOL_FORMAT, type PoolState, type StoredPool, tablesOf } from "./rules/state.ts";

interface Head {
  format: number;
  serial: number;
}

/** A pool's rows, under keys such as `leases:17`. A pool that nothing has used stores nothing. */
export class PoolStore {
  #serial: number | null = null;

  constructor(private readonly storage: DurableObjectStorage) {}

  load(): StoredPool {
    const head = this.storage.kv.get<Head>("head");
    if (head) refuseNewerFormat("This pool", head.format, POOL_FORMAT);
    this.#serial = head?.serial ?? null;
    const rows = <Row>(table: string): Row[] =>
      Array.from(this.storage.kv.list<Row>({ prefix: `${table}:` }), ([, row]) => row);
    return {
      serial: head?.serial ?? 0,
      runners: rows("runners"),
      leases: rows("leases"),
      losses: rows("losses"),
      demands: rows("demands"),
    };
  }

  save(pool: PoolState): void {
    const [{ serial }, tables] = [pool, Object.entries(tablesOf(pool))];
    if (!tables.some(([, table]) => table.isUrgent)) return;
    const { kv } = this.storage;
    this.storage.transactionSync(() => {
      if (serial !== this.#serial) kv.put<Head>("head", { format: POOL_FORMAT, serial });
      for (const [name, table] of tables) {
        for (const key of table.changed) {
          const row = table.get(key);
          if (row) kv.put(`${name}:${key}`, row);
          else kv.delete(`${name}:${key}`);
        }
        table.markStored();
      }
    });
    this.#serial = serial;
  }
}
