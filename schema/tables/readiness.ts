import { integer, sqliteTable } from "drizzle-orm/sqlite-core";

/** One row, which `GET /readyz` writes to learn whether it can. */
export const readiness = sqliteTable("readiness", {
  id: integer().primaryKey(),
  tried_at: integer().notNull(),
});
