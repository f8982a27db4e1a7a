// The limits that hold across all swarms.
import { eq, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { formatCount } from "../../../schema/limits.ts";
import { results, swarms } from "../../../schema/tables/swarms.ts";
import { DAY_MS } from "../../../schema/time.ts";
import { GroupedReads } from "../../durable/grouped-reads.ts";
import type { Env } from "../../env.ts";
import { HttpProblem } from "../../http/problem.ts";
import { readSettings } from "../../settings.ts";
import { cost, spentElsewhere, spentSince, startOfToday } from "./spend.ts";

interface Load {
  spent: number | null;
  running: number;
}

const reads = new GroupedReads<Load>();

async function readLoad(env: Env, today: number): Promise<Load> {
  return drizzle(env.DB).get<Load>(sql`SELECT
    (SELECT ${cost} FROM ${results} WHERE ${spentSince(today)}) AS spent,
    (SELECT count(*) FROM ${swarms} WHERE ${eq(swarms.status, "running")}) AS running`);
}

/** Refuses past the daily cap, and a `new` swarm also past the number that may run. */
export async function admit(env: Env, what: "new" | "retry"): Promise<void> {
  const { SWARMDEX_DAILY_SPEND_USD: cap, SWARMDEX_MAX_RUNNING_SWARMS: most } = readSettings(env);
  const today = startOfToday();
  const { spent: spentHere, running } = await reads.read(String(today), () => readLoad(env, today));
  const spent = Number(((spentHere ?? 0) + (await spentElsewhere(env))).toFixed(6));
  if (spent >= cap) {
    const detail = `Today's spend of $${spent} has reached the daily cap of $${cap} (SWARMDEX_DAILY_SPEND_USD). It starts anew at midnight UTC`;
    const wait = Math.ceil((today + DAY_MS - Date.now()) / 1000);
    throw new HttpProblem(429, "daily_spend_cap", detail, { "retry-after": String(wait) });
  }
  if (what === "new" && running >= most) {
    const detail = `The limit of ${formatCount(most)} running swarms is reached (SWARMDEX_MAX_RUNNING_SWARMS)`;
    throw new HttpProblem(429, "too_many_swarms", detail, { "retry-after": "10" });
  }
}
