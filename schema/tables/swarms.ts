import { sql } from "drizzle-orm";
import { index, integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

// Plain columns are for queries. The JSON columns hold the swarm object's own records (worker/swarm/rules/records.ts),
// so that a swarm reads the same from here once its object is gone. `revision` keeps a late write from winning.

export const swarms = sqliteTable(
  "swarms",
  {
    id: text().primaryKey(),
    revision: integer().notNull(),
    name: text().notNull(),
    status: text().notNull(),
    pool: text().notNull(),
    created_by: text().notNull(),
    created_at: integer().notNull(),
    completed_at: integer(),
    cost_usd: real(),
    header: text().notNull(),
    template: text(),
    /** These two are null for a swarm that ended under 0.1.0, which did not record them. */
    description: text(),
    layers: text({ mode: "json" }).$type<{ user: string | null; project: string | null }>(),
  },
  (table) => [
    index("swarms_by_age").on(table.created_at, table.id),
    index("swarms_by_status").on(table.status, table.created_at, table.id),
  ],
);

/** The plan's subtasks and, told apart by `kind`, the git steps. */
export const subtasks = sqliteTable(
  "subtasks",
  {
    swarm_id: text().notNull(),
    position: integer().notNull(),
    revision: integer().notNull(),
    id: text().notNull(),
    kind: text().notNull(),
    status: text().notNull(),
    stage: integer().notNull(),
    agent: text(),
    node: text().notNull(),
    state: text().notNull(),
    spec: text().notNull(),
    /** Of its JSON columns. A swarm that ran through an upgrade has rows of both formats. */
    format: integer().notNull().default(1),
    withdrawn: integer({ mode: "boolean" }).notNull().default(false),
  },
  (table) => [primaryKey({ columns: [table.swarm_id, table.position] })],
);

/** What each attempt reported, accepted or not. */
export const results = sqliteTable(
  "results",
  {
    swarm_id: text().notNull(),
    ticket: integer().notNull(),
    subtask_id: text().notNull(),
    success: integer({ mode: "boolean" }).notNull(),
    cost_usd: real(),
    tokens: integer(),
    reported_at: integer().notNull(),
    changed_files: text(),
    error: text(),
    result: text(),
    log_tail: text(),
    agent: text(),
    /** Its outputs, its check and its question, as JSON. */
    details: text(),
    /** Of an agent's attempt: which version of the agent ran, and how the attempt counts in its usage. */
    layer: text(),
    prompt_hash: text(),
    ending: text({ enum: ["done", "failed", "stopped", "returned"] }),
  },
  (table) => [
    primaryKey({ columns: [table.swarm_id, table.ticket] }),
    // Holds all that spend and usage are summed from, so that a sum never reads a result's text.
    // Each entry is a billed row, so the two share one index, and a command that cost nothing has no entry.
    index("results_by_spend")
      .on(
        table.reported_at,
        table.cost_usd,
        table.tokens,
        table.agent,
        table.swarm_id,
        table.success,
        table.ending,
        table.layer,
        table.prompt_hash,
      )
      .where(sql`cost_usd IS NOT NULL OR tokens IS NOT NULL OR agent IS NOT NULL`),
  ],
);
