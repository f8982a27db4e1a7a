import { and, desc, eq, inArray, not, or, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { LIMITS } from "../../../schema/limits.ts";
import type { SubTaskPage, SwarmPage } from "../../../schema/swarm/swarm.ts";
import { subtasks, swarms } from "../../../schema/tables/swarms.ts";
import { fairShare, jsonBytes } from "../../../schema/text.ts";
import { parseRecordedSwarm, parseTaskRow } from "../storage/format.ts";
import { renderSubtask } from "../view/subtask.ts";
import { renderSummary } from "../view/swarm.ts";
import { type Outputs, readShare, resultTickets, sentSizesOfTasks } from "../view/texts.ts";
import { whyWaitingInGeneral } from "../view/waiting.ts";
import { needsPerson } from "./needs-person.ts";
import { readOutputs } from "./read.ts";

interface ListQuery {
  status?: string | undefined;
  limit: number;
  /** A swarm's id and a number: its time of creation, or a position in it. */
  cursor?: { swarm: string; number: number } | undefined;
  /** `null` means every pool. */
  pools: string[] | null;
}

interface SwarmQuery extends ListQuery {
  needs_person?: boolean | undefined;
  q?: string | undefined;
}

/** Not `LIKE`: D1 refuses a pattern of over 50 bytes, and `%` and `_` would not be text. */
function mentions(text: string): SQL | undefined {
  const repository = sql`coalesce(${swarms.header} ->> '$.header.repo.url', ${swarms.header} ->> '$.brief.repo.url')`;
  return or(...[swarms.name, swarms.id, repository].map((field) => sql`instr(lower(${field}), lower(${text})) > 0`));
}

/** How many items fit in `room`, from the first on. Never none, so that paging gets past any item. */
function countFitting(sizes: readonly number[], room: number): number {
  let used = 0;
  for (const [index, bytes] of sizes.entries()) {
    used += bytes;
    if (used > room) return Math.max(1, index);
  }
  return sizes.length;
}

/** Newest first. A page of swarms with very long reasons is shorter than `limit`. */
export async function listSwarms(binding: D1Database, query: SwarmQuery): Promise<SwarmPage> {
  const { status, needs_person, q, limit, cursor, pools } = query;
  const rows = await drizzle(binding)
    .select({ header: swarms.header, needs_person: sql`${needsPerson}`.mapWith(Boolean) })
    .from(swarms)
    .where(
      and(
        status ? eq(swarms.status, status) : undefined,
        needs_person === true ? needsPerson : undefined,
        needs_person === false ? not(needsPerson) : undefined,
        q ? mentions(q) : undefined,
        pools ? inArray(swarms.pool, pools) : undefined,
        cursor && sql`(${swarms.created_at}, ${swarms.id}) < (${cursor.number}, ${cursor.swarm})`,
      ),
    )
    .orderBy(desc(swarms.created_at), desc(swarms.id))
    .limit(limit + 1);
  const summaries = rows.slice(0, limit).map(({ header, needs_person }) => ({
    ...renderSummary(parseRecordedSwarm(header), Date.now()),
    needs_person,
  }));
  const page = summaries.slice(0, countFitting(summaries.map(jsonBytes), LIMITS.answerTextBytes));
  const last = rows.length > page.length ? page.at(-1) : undefined;
  return { swarms: page, next_cursor: last ? `${last.id}.${Date.parse(last.created_at)}` : null };
}

/** By swarm, then in the plan's order. A page of very large subtasks is shorter than `limit`. */
export async function listSubtasks(
  binding: D1Database,
  query: ListQuery & { swarm?: string | undefined },
): Promise<SubTaskPage> {
  const db = drizzle(binding);
  const { swarm_id, position, format, node, state, spec } = subtasks;
  const where = subtaskFilter(query);
  const sizes = await db
    .select({ bytes: sql<number>`octet_length(${spec}) + octet_length(${state})` })
    .from(subtasks)
    .where(where)
    .orderBy(swarm_id, position)
    .limit(query.limit + 1);
  const fitting = countFitting(
    sizes.slice(0, query.limit).map(({ bytes }) => bytes),
    LIMITS.swarmBytes,
  );
  const rows = await db
    .select({ swarm_id, format, node, state, spec })
    .from(subtasks)
    .where(where)
    .orderBy(swarm_id, position)
    .limit(fitting);
  const tasks = rows.map((row) => ({ ...parseTaskRow(row), swarm_id: row.swarm_id, dependencies: [] }));
  const keys = tasks.flatMap((task) =>
    resultTickets([task]).map((ticket): [string, number] => [task.swarm_id, ticket]),
  );
  const outputs = await readOutputs(binding, keys, readShare(tasks));
  const outputsOf = (swarm: string): Outputs => outputs.get(swarm) ?? new Map();
  const bySwarm = Map.groupBy(tasks, (task) => task.swarm_id);
  const textSizes = [...bySwarm].flatMap(([swarm, own]) => sentSizesOfTasks(own, outputsOf(swarm)));
  const maxBytes = fairShare(textSizes, LIMITS.answerTextBytes);
  const last = sizes.length > fitting ? tasks.at(-1) : undefined;
  return {
    subtasks: tasks.map((task) => ({
      ...renderSubtask(task, {
        outputs: outputsOf(task.swarm_id),
        maxBytes,
        reasonOf: whyWaitingInGeneral,
      }),
      swarm_id: task.swarm_id,
    })),
    next_cursor: last ? `${last.swarm_id}.${last.node.position}` : null,
  };
}

function subtaskFilter({ swarm, status, cursor, pools }: ListQuery & { swarm?: string | undefined }): SQL | undefined {
  return and(
    eq(subtasks.kind, "subtask"),
    eq(subtasks.withdrawn, false),
    swarm === undefined ? undefined : eq(subtasks.swarm_id, swarm),
    status ? eq(subtasks.status, status) : undefined,
    cursor && sql`(${subtasks.swarm_id}, ${subtasks.position}) > (${cursor.swarm}, ${cursor.number})`,
    pools ? sql`${subtasks.swarm_id} IN (SELECT id FROM ${swarms} WHERE ${inArray(swarms.pool, pools)})` : undefined,
  );
}
