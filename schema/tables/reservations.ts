import { index, integer, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** What each swarm with agents takes of the daily cap. Only that swarm writes its row. */
export const reservations = sqliteTable(
  "reservations",
  {
    swarm_id: text().primaryKey(),
    /** The swarm's, which keeps a late write from winning. */
    revision: integer().notNull(),
    /** The midnight that began the day of the last write. */
    day: integer().notNull(),
    /** On that day. It is written with `reserved_usd`, so an ended attempt counts before its result is recorded. */
    spent_usd: real().notNull(),
    /** The most that its running agents may still report. */
    reserved_usd: real().notNull(),
    agents: integer().notNull(),
  },
  (table) => [index("reservations_by_day").on(table.day)],
);
