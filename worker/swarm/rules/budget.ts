// What a swarm has spent: against its own budget, and on the current day.
import { formatCount } from "../../../schema/limits.ts";
import { DAY_MS } from "../../../schema/time.ts";
import type { DaySpend, Progress } from "./records.ts";

/** Ten costs of 0.1 add up to just under 1. */
export const ROUNDING_USD = 1e-9;

/** Says which limit is reached, or `null` if none is. */
export function budgetSpent({ budget, cost_usd, tokens }: Progress): string | null {
  if (budget?.usd && (cost_usd ?? 0) + ROUNDING_USD >= budget.usd) return `The budget of $${budget.usd} is spent`;
  if (budget?.tokens && (tokens ?? 0) >= budget.tokens) {
    return `The budget of ${formatCount(budget.tokens)} tokens is spent`;
  }
  return null;
}

/** What D1 has of every other swarm's spend on a day. */
export interface OthersSpend {
  day: number;
  usd: number;
  /** What their running agents may still spend. */
  reserved: number;
}

/** The midnight, in UTC, with which the day of `time` began. */
export function dayOf(time: number): number {
  return Math.floor(time / DAY_MS) * DAY_MS;
}

export function spendOn({ today }: Progress, day: number): DaySpend {
  return today?.day === day ? today : { day, own: 0, others: 0 };
}

export function countCost(progress: Progress, usd: number, now: number): void {
  const today = spendOn(progress, dayOf(now));
  progress.cost_usd = (progress.cost_usd ?? 0) + usd;
  progress.today = { ...today, own: today.own + usd };
}

/** Needs no write of its own: if it is forgotten, D1 is only read again. */
export function noteOthersSpend(progress: Progress, { day, usd, reserved }: OthersSpend): void {
  const isOutdated = day < (progress.today?.day ?? 0);
  if (!isOutdated) progress.today = { ...spendOn(progress, day), others: usd, reserved };
}
