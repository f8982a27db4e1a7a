// Keeps writes within a forge's rate limits, for one account on it.
import { HOUR_MS } from "../../../schema/time.ts";
import type { WriteLimits } from "../forge.ts";

const FIRST_PAUSE_MS = 60_000;

export interface Pace {
  /** The times of the last hour's writes, oldest first. Only the last, where the hour has no limit. */
  writes: number[];
  pausedUntil: number;
  /** Rate limits met in a row. */
  strikes: number;
}

export const newPace = (): Pace => ({ writes: [], pausedUntil: 0, strikes: 0 });

/** The earliest time at which the limits allow a write of this kind. */
export function openAt({ writes, pausedUntil }: Pace, { perHour }: WriteLimits, kind: "news" | "progress"): number {
  const oldestOfFullHour = perHour ? writes.at(-perHour[kind]) : undefined;
  if (oldestOfFullHour === undefined) return pausedUntil;
  return Math.max(pausedUntil, oldestOfFullHour + HOUR_MS);
}

export function nextWriteAt({ writes }: Pace, { gapMs }: WriteLimits): number {
  return (writes.at(-1) ?? 0) + gapMs;
}

export function countWrite(pace: Pace, { perHour }: WriteLimits, now: number): void {
  const counted = perHour ? pace.writes.filter((time) => time > now - HOUR_MS) : [];
  pace.writes = [...counted, now];
}

/** Each limit that is met again doubles the pause, or the forge may ban the account. */
export function pause(pace: Pace, until: number, now: number): void {
  const atLeastMs = pace.strikes > 0 ? Math.min(HOUR_MS, FIRST_PAUSE_MS * 2 ** pace.strikes) : 0;
  pace.pausedUntil = Math.max(until, now + atLeastMs);
  pace.strikes += 1;
}
