// GitHub's rate limits, for one token or one installation of an App.
import { HOUR_MS } from "../../../schema/time.ts";

const WRITE_GAP_MS = 1000;
/** GitHub allows 500 writes of content an hour. Mere progress stops early, to leave room for starts and outcomes. */
const WRITES_PER_HOUR = { news: 490, progress: 300 };
const FIRST_PAUSE_MS = 60_000;

export interface Pace {
  /** The times of the last hour's writes, oldest first. */
  writes: number[];
  pausedUntil: number;
  /** Rate limits met in a row. */
  strikes: number;
}

export const newPace = (): Pace => ({ writes: [], pausedUntil: 0, strikes: 0 });

/** The earliest time at which the limits allow a write of this kind. */
export function openAt({ writes, pausedUntil }: Pace, kind: keyof typeof WRITES_PER_HOUR): number {
  const oldestOfFullHour = writes.at(-WRITES_PER_HOUR[kind]);
  if (oldestOfFullHour === undefined) return pausedUntil;
  return Math.max(pausedUntil, oldestOfFullHour + HOUR_MS);
}

export function nextWriteAt({ writes }: Pace): number {
  return (writes.at(-1) ?? 0) + WRITE_GAP_MS;
}

export function countWrite(pace: Pace, now: number): void {
  pace.writes = [...pace.writes.filter((time) => time > now - HOUR_MS), now];
}

/** GitHub asks for ever longer pauses from a client that meets a limit again. */
export function pause(pace: Pace, until: number, now: number): void {
  const atLeastMs = pace.strikes > 0 ? Math.min(HOUR_MS, FIRST_PAUSE_MS * 2 ** pace.strikes) : 0;
  pace.pausedUntil = Math.max(until, now + atLeastMs);
  pace.strikes += 1;
}
