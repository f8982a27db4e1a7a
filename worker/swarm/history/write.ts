import { getTableColumns, lt, type SQL, sql } from "drizzle-orm";
import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { SQLiteTable } from "drizzle-orm/sqlite-core";
import { results, subtasks, swarms } from "../../../schema/tables/swarms.ts";
import { byteLength, sentBytes } from "../../../schema/text.ts";
import { GroupedWrites } from "../../durable/grouped-writes.ts";
import type { SwarmState, Task } from "../rules/state.ts";
import { type RecordSource, type Row, rowsByTask, swarmRow } from "./rows.ts";

/** D1 takes 100 parameters a statement and 2 MB a value, so rows travel as JSON arrays of at most this size. */
const STATEMENT_BYTES = 1_000_000;
const BATCH_BYTES = 3_000_000;
/** About 25 subtasks. A batch up to this size may travel with those of other swarms. */
const SMALL_BATCH_BYTES = 40_000;

const SET_RESULT = "UPDATE results SET result = ? WHERE swarm_id = ? AND ticket = ?";

/** Escapes can make a text six times as long, and its row too long for a value. Such a result travels unescaped. */
function travelsAlone({ result }: Row<typeof results>): boolean {
  return typeof result === "string" && sentBytes(result) > STATEMENT_BYTES / 2;
}

/** A row as a JSON array of its table's columns. */
interface PackedRow {
  json: string;
  bytes: number;
}

function packerFor<Table extends SQLiteTable>(table: Table): (row: Row<Table>) => PackedRow {
  const columns: (keyof Row<Table>)[] = Object.keys(getTableColumns(table));
  return (row) => {
    const json = JSON.stringify(columns.map((column) => row[column]));
    return { json, bytes: byteLength(json) + 1 };
  };
}

const pack = { results: packerFor(results), subtasks: packerFor(subtasks), swarms: packerFor(swarms) };

type TableName = keyof typeof pack;

/** What one swarm writes in one atomic step. */
interface Batch extends Record<TableName, PackedRow[]> {
  loneResults: Row<typeof results>[];
  bytes: number;
}

/** The rows in as few parameters as the limits allow. */
function toArrays(rows: readonly PackedRow[]): string[] {
  const arrays: { rows: string[]; bytes: number }[] = [];
  for (const { json, bytes } of rows) {
    const last = arrays.at(-1);
    if (last && last.bytes + bytes <= STATEMENT_BYTES) {
      last.rows.push(json);
      last.bytes += bytes;
    } else arrays.push({ rows: [json], bytes });
  }
  return arrays.map((array) => `[${array.rows.join(",")}]`);
}

/** `WHERE true` lets SQLite tell a following `ON CONFLICT` from a join. */
function rowsOfParameter(table: SQLiteTable): SQL {
  const fields = Object.keys(getTableColumns(table)).map((_, index) => `value ->> ${index}`);
  return sql`SELECT ${sql.raw(fields.join(", "))} FROM json_each(${sql.placeholder("rows")}) WHERE true`;
}

const excluded = (column: string): SQL => sql.raw(`excluded.${column}`);
const fromExcluded = (...columns: string[]): Record<string, SQL> =>
  Object.fromEntries(["revision", "status", ...columns].map((column) => [column, excluded(column)]));

function buildUpserts(db: DrizzleD1Database): Record<TableName, string> {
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

/** Shared by the swarms of one isolate. */
const smallWrites = new GroupedWrites<Batch>(Math.floor(STATEMENT_BYTES / SMALL_BATCH_BYTES));

/** Writes the swarm's header and as many of `tasks` as fit one atomic batch. Returns how many did. */
export async function recordBatch(
  binding: D1Database,
  swarm: SwarmState,
  tasks: readonly Task[],
  source: RecordSource,
): Promise<number> {
  const batch = fillBatch(swarm, tasks, source);
  const write = (batches: Batch[]): Promise<void> => writeBatches(binding, batches);
  if (batch.bytes > SMALL_BATCH_BYTES) await write([batch]);
  else {
    // The platform holds back this object's messages until its writes are durable, but another may send these rows.
    await source.sync();
    await smallWrites.write(batch, write);
  }
  return batch.subtasks.length;
}

function fillBatch(swarm: SwarmState, tasks: readonly Task[], source: RecordSource): Batch {
  const batch: Batch = { results: [], subtasks: [], swarms: [], loneResults: [], bytes: 0 };
  const add = (table: TableName, row: PackedRow): void => {
    batch[table].push(row);
    batch.bytes += row.bytes;
  };
  for (const rows of rowsByTask(swarm, tasks, source)) {
    if (batch.bytes >= BATCH_BYTES) break;
    add("subtasks", pack.subtasks(rows.subtask));
    for (const row of rows.results) {
      const isAlone = travelsAlone(row);
      add("results", pack.results(isAlone ? { ...row, result: null } : row));
      if (!isAlone) continue;
      batch.loneResults.push(row);
      batch.bytes += sentBytes(String(row.result));
    }
  }
  // D1 shows a swarm as ended only once it has all of its subtasks.
  const isWhole = batch.subtasks.length === tasks.length && swarm.unrecorded.size === 0;
  if (swarm.progress.status === "running" || isWhole) add("swarms", pack.swarms(swarmRow(swarm)));
  return batch;
}

async function writeBatches(binding: D1Database, batches: readonly Batch[]): Promise<void> {
  upserts ??= buildUpserts(drizzle(binding));
  const texts = upserts;
  const upsert = (table: TableName): D1PreparedStatement[] => {
    const rows = batches.flatMap((batch) => batch[table]);
    return toArrays(rows).map((array) => binding.prepare(texts[table]).bind(array));
  };
  const setResults = batches
    .flatMap((batch) => batch.loneResults)
    .map((row) => binding.prepare(SET_RESULT).bind(row.result, row.swarm_id, row.ticket));
  const statements = [...upsert("results"), ...setResults, ...upsert("subtasks"), ...upsert("swarms")];
  if (statements.length > 0) await binding.batch(statements);
}
