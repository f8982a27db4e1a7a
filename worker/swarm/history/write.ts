import { getTableColumns, lt, type SQL, sql } from "drizzle-orm";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { results, subtasks, swarms } from "../../../schema/tables/swarms.ts";
import { byteLength, sentBytes } from "../../../schema/text.ts";
import type { SwarmState, Task } from "../rules/state.ts";
import { type RecordSource, type Row, rowsByTask, swarmRow } from "./rows.ts";

/** D1 takes 100 parameters a statement and 2 MB a value, so rows travel as JSON arrays of at most this size. */
const STATEMENT_BYTES = 1_000_000;
const BATCH_BYTES = 3_000_000;

const SET_RESULT = "UPDATE results SET result = ? WHERE swarm_id = ? AND ticket = ?";

/** Escapes can make a text six times as long, and its row too long for a value. Such a result travels unescaped. */
function travelsAlone({ result }: Row<typeof results>): boolean {
  return typeof result === "string" && sentBytes(result) > STATEMENT_BYTES / 2;
}

/** Rows of one table, packed into as few statements as the limits allow. */
class Packer<Table extends SQLiteTable> {
  readonly #columns: (keyof Row<Table>)[];
  readonly #statements: { rows: string[]; bytes: number }[] = [];
  bytes = 0;

  constructor(table: Table) {
    this.#columns = Object.keys(getTableColumns(table));
  }

  add(row: Row<Table>): void {
    const json = JSON.stringify(this.#columns.map((column) => row[column]));
    const bytes = byteLength(json) + 1;
    const last = this.#statements.at(-1);
    if (last && last.bytes + bytes <= STATEMENT_BYTES) {
      last.rows.push(json);
      last.bytes += bytes;
    } else this.#statements.push({ rows: [json], bytes });
    this.bytes += bytes;
  }

  /** The parameter of each statement. */
  arrays(): string[] {
    return this.#statements.map(({ rows }) => `[${rows.join(",")}]`);
  }
}

/** `WHERE true` lets SQLite tell a following `ON CONFLICT` from a join. */
function rowsOfParameter(table: SQLiteTable): SQL {
  const fields = Object.keys(getTableColumns(table)).map((_, index) => `value ->> ${index}`);
  return sql`SELECT ${sql.raw(fields.join(", "))} FROM json_each(${sql.placeholder("rows")}) WHERE true`;
}

const excluded = (column: string): SQL => sql.raw(`excluded.${column}`);
const fromExcluded = (...columns: string[]): Record<string, SQL> =>
  Object.fromEntries(["revision", "status", ...columns].map((column) => [column, excluded(column)]));

function buildUpserts(db: DrizzleD1Database): Record<"results" | "subtasks" | "swarms", string> {
  return {
    results: db.insert(results).select(rowsOfParameter(results)).onConflictDoNothing().toSQL().sql,
    subtasks: db
      .insert(subtasks)
      .select(rowsOfParameter(subtasks))
      .onConflictDoUpdate({
        target: [subtasks.swarm_id, subtasks.position],
        set: fromExcluded("stage", "node", "state", "spec", "format", "withdrawn"),
        setWhere: lt(subtasks.revision, excluded("revision")),
      })
      .toSQL().sql,
    swarms: db
      .insert(swarms)
      .select(rowsOfParameter(swarms))
      .onConflictDoUpdate({
        target: swarms.id,
        set: fromExcluded("completed_at", "cost_usd", "header", "description", "layers"),
        setWhere: lt(swarms.revision, excluded("revision")),
      })
      .toSQL().sql,
  };
}

/** Built once: Drizzle takes longer over these than a small batch takes to run. */
let upserts: ReturnType<typeof buildUpserts> | undefined;

/** Writes the swarm's header and as many of `tasks` as fit one atomic batch. Returns how many did. */
export async function recordBatch(
  binding: D1Database,
  swarm: SwarmState,
  tasks: readonly Task[],
  source: RecordSource,
): Promise<number> {
  const taskRows = new Packer(subtasks);
  const resultRows = new Packer(results);
  const loneResults: D1PreparedStatement[] = [];
  let loneBytes = 0;
  let taken = 0;
  for (const rows of rowsByTask(swarm, tasks, source)) {
    if (taskRows.bytes + resultRows.bytes + loneBytes >= BATCH_BYTES) break;
    taskRows.add(rows.subtask);
    for (const row of rows.results) {
      const isAlone = travelsAlone(row);
      resultRows.add(isAlone ? { ...row, result: null } : row);
      if (!isAlone) continue;
      loneResults.push(binding.prepare(SET_RESULT).bind(row.result, row.swarm_id, row.ticket));
      loneBytes += sentBytes(String(row.result));
    }
    taken += 1;
  }
  const swarmRows = new Packer(swarms);
  // D1 shows a swarm as ended only once it has all of its subtasks.
  const isWhole = taken === tasks.length && swarm.unrecorded.size === 0;
  if (swarm.progress.status === "running" || isWhole) swarmRows.add(swarmRow(swarm));
  upserts ??= buildUpserts(drizzle(binding));
  const bind = (text: string, rows: { arrays(): string[] }): D1PreparedStatement[] =>
    rows.arrays().map((array) => binding.prepare(text).bind(array));
  const statements = [
    ...bind(upserts.results, resultRows),
    ...loneResults,
    ...bind(upserts.subtasks, taskRows),
    ...bind(upserts.swarms, swarmRows),
  ];
  if (statements.length > 0) await binding.batch(statements);
  return taken;
}
