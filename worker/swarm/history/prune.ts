import { inArray, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { reservations } from "../../../schema/tables/reservations.ts";
import { results, subtasks, swarms } from "../../../schema/tables/swarms.ts";

const SWARMS_PRUNED_AT_ONCE = 5;

/** Deletes a few of the swarms that ended before `before`. Each swarm that expires does this, so D1 stays bounded. */
export async function pruneHistory(binding: D1Database, before: number): Promise<void> {
  const db = drizzle(binding);
  const old = await db
    .select({ id: swarms.id })
    .from(swarms)
    .where(sql`${swarms.created_at} < ${before} AND ${swarms.completed_at} < ${before}`)
    .orderBy(swarms.created_at)
    .limit(SWARMS_PRUNED_AT_ONCE);
  if (old.length === 0) return;
  const ids = old.map((row) => row.id);
  await db.batch([
    db.delete(results).where(inArray(results.swarm_id, ids)),
    db.delete(reservations).where(inArray(reservations.swarm_id, ids)),
    db.delete(subtasks).where(inArray(subtasks.swarm_id, ids)),
    db.delete(swarms).where(inArray(swarms.id, ids)),
  ]);
}
