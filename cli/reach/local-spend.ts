// Adds up the spend of local runs, each of which has a database of its own.

import { settingsSchema } from "../../schema/settings.ts";
import type { Spend } from "../../schema/swarm/spend.ts";
import { DAY_MS } from "../../schema/time.ts";
import { openRun } from "../local/open.ts";
import { readRecord } from "../local/record.ts";
import type { LocalRun } from "../local/runs.ts";
import { settingsFromEnv } from "../serve/settings.ts";

type Amount = Spend["total"];
type Groups = Spend["by_day"];

/** What nobody reported is unknown, and not zero. */
function total(amounts: readonly Amount[]): Amount {
  const sum = (key: keyof Amount): number | null => {
    const known = amounts.flatMap((amount) => amount[key] ?? []);
    return known.length > 0 ? Number(known.reduce((a, b) => a + b).toFixed(6)) : null;
  };
  return { cost_usd: sum("cost_usd"), tokens: sum("tokens") };
}

/** The costliest first. */
function merge(groups: Groups): Groups {
  const byName = new Map<string | null, Amount>();
  for (const group of groups) byName.set(group.name, total([group, byName.get(group.name) ?? total([])]));
  return [...byName]
    .map(([name, amount]) => ({ name, ...amount }))
    .sort((a, b) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0));
}

/** To start a server takes a second, so a run's record answers wherever it can. */
async function spendOf(run: LocalRun, days: number, since: string): Promise<Spend | null> {
  const { created_at, completed_at, stats } = run.swarm;
  if (stats.cost_usd === null && stats.tokens === null) return null;
  if (completed_at && completed_at < since) return null;
  const recorded = readRecord(run.dir)?.spend;
  const isCurrent = recorded?.total.cost_usd === stats.cost_usd && recorded.total.tokens === stats.tokens;
  if (isCurrent && created_at >= since) return recorded;
  const opened = await openRun(run, "read");
  return opened.client.spend({ days }).finally(() => opened.close());
}

export async function sumLocalSpend(runs: readonly LocalRun[], days: number): Promise<Spend> {
  const since = new Date((Math.floor(Date.now() / DAY_MS) - (days - 1)) * DAY_MS).toISOString();
  const spends: Spend[] = [];
  for (const run of runs) {
    const spend = await spendOf(run, days, since);
    if (spend) spends.push(spend);
  }
  return {
    since,
    daily_cap_usd: settingsSchema.parse(settingsFromEnv()).SWARMDEX_DAILY_SPEND_USD,
    total: total(spends.map((each) => each.total)),
    by_day: merge(spends.flatMap((each) => each.by_day)).sort((a, b) => String(a.name).localeCompare(String(b.name))),
    by_agent: merge(spends.flatMap((each) => each.by_agent)),
    by_template: merge(spends.flatMap((each) => each.by_template)),
    by_requester: merge(spends.flatMap((each) => each.by_requester)),
  };
}
