import { and, desc, eq, gte, inArray, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { z } from "zod";
import { LIMITS } from "../../../schema/limits.ts";
import type { Spend } from "../../../schema/swarm/spend.ts";
import { results, swarms } from "../../../schema/tables/swarms.ts";
import { DAY_MS } from "../../../schema/time.ts";
import type { Env } from "../../env.ts";
import { readSettings } from "../../settings.ts";
import { dayOf } from "../rules/budget.ts";

export const cost = sql<number | null>`round(sum(${results.cost_usd}), 6)`;
/** A result has four kinds of token. 0.1.0 stored any count, and one that would now be dropped is not summed. */
const isBelievable = sql`${results.tokens} <= ${sql.raw(String(4 * LIMITS.attemptTokens))}`;
/** SQLite's sum of integers throws when it overflows. */
const tokens = sql<number | null>`sum(CAST(${results.tokens} AS REAL)) FILTER (WHERE ${isBelievable})`;
export const startOfToday = (): number => dayOf(Date.now());

/** When the last so many days in UTC began, today included. */
export const startOfDays = (days: number): number => startOfToday() - (days - 1) * DAY_MS;

/** The second condition is part of the partial index's own, without which SQLite would not use it. */
export function spentSince(time: number): SQL | undefined {
  return and(gte(results.reported_at, time), sql`(${results.cost_usd} IS NOT NULL OR ${results.tokens} IS NOT NULL)`);
}

/** What counts against the daily cap today, but is not in this server's database. */
export async function spentElsewhere({ SPEND_ELSEWHERE }: Env): Promise<number> {
  if (!SPEND_ELSEWHERE) return 0;
  const response = await SPEND_ELSEWHERE.fetch("http://ledger/");
  return z.number().parse(await response.json());
}

export async function sumSpend(env: Env, days: number, pools: string[] | null): Promise<Spend> {
  const since = startOfDays(days);
  const sumBy = async (key: SQL | SQLiteColumn, order: SQL = desc(cost)): Promise<Spend["by_day"]> =>
    drizzle(env.DB)
      .select({ name: sql<string | null>`${key}`, cost_usd: cost, tokens })
      .from(results)
      .leftJoin(swarms, eq(swarms.id, results.swarm_id))
      .where(and(spentSince(since), pools ? inArray(swarms.pool, pools) : undefined))
      .groupBy(sql`${key}`)
      .orderBy(order)
      .limit(LIMITS.pageSize);
  const day = sql`date(${results.reported_at} / 1000, 'unixepoch')`;
  const [by_day, by_agent, by_template, by_requester, [all]] = await Promise.all([
    sumBy(day, day),
    sumBy(results.agent),
    sumBy(swarms.template),
    sumBy(swarms.created_by),
    sumBy(sql`NULL`),
  ]);
  return {
    since: new Date(since).toISOString(),
    daily_cap_usd: readSettings(env).SWARMDEX_DAILY_SPEND_USD,
    total: { cost_usd: all?.cost_usd ?? null, tokens: all?.tokens ?? null },
    by_day,
    by_agent,
    by_template,
    by_requester,
  };
}
