// A swarm whose object is gone, read from D1 through the same views as a live one.
import { and, eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import type { LogPage, SubTaskDetail, Swarm, SwarmOverview, TaskKind } from "../../../schema/swarm/swarm.ts";
import { results, subtasks, swarms } from "../../../schema/tables/swarms.ts";
import type { Output } from "../rules/records.ts";
import { cutColumn } from "../storage/cut-column.ts";
import { parseOutputRow, parseRecordedSwarm, parseTaskRow, type RecordedSwarm } from "../storage/format.ts";
import { dependencyQuery, historyQuery, type OutputQuery, renderDetail } from "../view/subtask.ts";
import { renderOverview, renderSwarm, type SwarmSource } from "../view/swarm.ts";
import { type Outputs, readShare, resultTickets, type Shown, sentShare } from "../view/texts.ts";

export async function readRecordedSwarm(binding: D1Database, id: string): Promise<RecordedSwarm | null> {
  const row = await drizzle(binding).select({ header: swarms.header }).from(swarms).where(eq(swarms.id, id)).get();
  return row ? parseRecordedSwarm(row.header) : null;
}

/** Outputs by swarm and then by ticket, in one query. */
export async function readOutputs(
  binding: D1Database,
  keys: readonly [swarm: string, ticket: number][],
  maxBytes: number,
): Promise<Map<string, Map<number, Output>>> {
  const rows = await drizzle(binding)
    .select({
      swarm: results.swarm_id,
      ticket: results.ticket,
      changed_files: sql<string | null>`${sql.raw(cutColumn.json("changed_files", maxBytes))}`,
      details: sql<string | null>`${sql.raw(cutColumn.json("details", maxBytes))}`,
      error: sql<string | null>`${sql.raw(cutColumn.text("error", maxBytes))}`,
      result: sql<string | null>`${sql.raw(cutColumn.text("result", maxBytes))}`,
    })
    .from(results)
    .where(sql`(swarm_id, ticket) IN (SELECT value ->> 0, value ->> 1 FROM json_each(${JSON.stringify(keys)}))`);
  const bySwarm = new Map<string, Map<number, Output>>();
  for (const { swarm, ticket, ...row } of rows) {
    const output = parseOutputRow(row);
    bySwarm.set(swarm, (bySwarm.get(swarm) ?? new Map()).set(ticket, output));
  }
  return bySwarm;
}

async function outputsOf(binding: D1Database, swarm: string, { tickets, maxBytes }: OutputQuery): Promise<Outputs> {
  const keys = tickets.map((ticket): [string, number] => [swarm, ticket]);
  return (await readOutputs(binding, keys, maxBytes)).get(swarm) ?? new Map();
}

async function readTasks(binding: D1Database, swarm: string): Promise<Shown[]> {
  const { format, node, state, spec } = subtasks;
  const rows = await drizzle(binding)
    .select({ format, node, state, spec })
    .from(subtasks)
    .where(and(eq(subtasks.swarm_id, swarm), eq(subtasks.withdrawn, false)))
    .orderBy(subtasks.position);
  const tasks = rows.map((row): Shown => ({ ...parseTaskRow(row), dependencies: [] }));
  const byPosition = new Map(tasks.map((task) => [task.node.position, task]));
  for (const task of tasks) {
    task.dependencies = task.state.dependencies.flatMap((position) => byPosition.get(position) ?? []);
  }
  return tasks;
}

/** It can no longer be retried, so it has no next steps. */
async function readSource(binding: D1Database, { header, progress }: RecordedSwarm): Promise<SwarmSource<Shown>> {
  const tasks = await readTasks(binding, header.id);
  const merge = tasks.find(({ node }) => node.kind === "integrate");
  const verified = merge?.spec.run ? merge.state.status === "completed" : null;
  const { description, layers } = swarms;
  const row = await drizzle(binding).select({ description, layers }).from(swarms).where(eq(swarms.id, header.id)).get();
  return { header, progress, tasks, verified, description: null, layers: null, ...row, next_steps: [] };
}

export async function readOverview(binding: D1Database, recorded: RecordedSwarm): Promise<SwarmOverview> {
  return renderOverview(await readSource(binding, recorded), Date.now());
}

export async function readSwarm(binding: D1Database, recorded: RecordedSwarm): Promise<Swarm> {
  const source = await readSource(binding, recorded);
  const maxBytes = readShare(source.tasks);
  const outputs = await outputsOf(binding, source.header.id, { tickets: resultTickets(source.tasks), maxBytes });
  return renderSwarm(source, Date.now(), { outputs, maxBytes: sentShare(source.tasks, outputs) });
}

/** A git step's id is its kind. */
export async function readTask(
  binding: D1Database,
  swarm: string,
  kind: TaskKind,
  id: string,
): Promise<SubTaskDetail | null> {
  const task = (await readTasks(binding, swarm)).find(({ node }) => node.kind === kind && node.id === id);
  if (!task) return null;
  const own = historyQuery(task);
  const [dependencies, outputs] = await Promise.all([
    outputsOf(binding, swarm, dependencyQuery(task)),
    outputsOf(binding, swarm, own),
  ]);
  return renderDetail(swarm, task, dependencies, { outputs, maxBytes: own.maxBytes });
}

export async function readLogTail(
  binding: D1Database,
  swarm: string,
  ticket: number,
  after: number,
): Promise<LogPage | null> {
  const row = await drizzle(binding)
    .select({ text: results.log_tail })
    .from(results)
    .where(and(eq(results.swarm_id, swarm), eq(results.ticket, ticket)))
    .get();
  const text = row?.text ?? "";
  return row ? { text: text.slice(after), next: Math.max(after, text.length), done: true } : null;
}
