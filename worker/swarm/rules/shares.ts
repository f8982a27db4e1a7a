// How a swarm's budget and the daily cap are divided among agents, and when no further agent may start.
import { totalTokens } from "../../../schema/swarm/usage.ts";
import { dayOf, ROUNDING_USD, spendOn } from "./budget.ts";
import type { AgentHold, Share } from "./records.ts";
import type { SwarmState, Task } from "./state.ts";
import { phaseOf } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

/** Of a long queue, at least this many are expected to run side by side. To divide by all would make shares tiny. */
const EXPECTED_PARALLEL = 16;
/** An agent would spend less than this on reading its task, so it waits for more. */
const SMALLEST_SHARE = { usd: 0.1, tokens: 100_000 };
/** However high the daily cap is, no agent is given more of it than this at first. */
const FIRST_SHARE_OF_CAP_USD = 10;

/** One limit, in dollars or in tokens. */
interface Allowance {
  unit: keyof Share;
  limit: number;
  unspent: number;
  /** The shares of other swarms' running agents. */
  heldByOtherSwarms?: number;
  largestFirstShare?: number;
}

function allowancesOf({ swarm: { progress }, dailyCapUsd, now }: Transition): Allowance[] {
  const { budget, cost_usd, tokens } = progress;
  const allowances: Allowance[] = [];
  if (budget?.usd) allowances.push({ unit: "usd", limit: budget.usd, unspent: budget.usd - (cost_usd ?? 0) });
  if (budget?.tokens) allowances.push({ unit: "tokens", limit: budget.tokens, unspent: budget.tokens - (tokens ?? 0) });
  if (dailyCapUsd !== null) {
    const { own, others, reserved = 0 } = spendOn(progress, dayOf(now));
    const unspent = dailyCapUsd - own - others;
    allowances.push({
      unit: "usd",
      limit: dailyCapUsd,
      unspent,
      heldByOtherSwarms: reserved,
      largestFirstShare: FIRST_SHARE_OF_CAP_USD,
    });
  }
  return allowances;
}

/** What is neither spent nor given to a running attempt. */
function freeOf(swarm: SwarmState, { unit, unspent, heldByOtherSwarms = 0 }: Allowance): number {
  let free = unspent - heldByOtherSwarms;
  for (const share of swarm.shares.values()) free -= share[unit] ?? 0;
  return free;
}

function smallestShareOf({ unit, limit }: Pick<Allowance, "unit" | "limit">): number {
  return Math.min(SMALLEST_SHARE[unit], limit / EXPECTED_PARALLEL);
}

export function needsAgent({ config }: SwarmState, need: number): boolean {
  return config.needs[need]?.agent ?? false;
}

function countReadyAgents(swarm: SwarmState): number {
  let count = 0;
  for (const [need, queue] of swarm.ready) if (needsAgent(swarm, need)) count += queue.size;
  return count;
}

/** Why no agent may start now, or `null` if one may. */
export function findHold(tx: Transition): AgentHold | null {
  const { swarm, dailyCapUsd } = tx;
  const { own, others } = spendOn(swarm.progress, dayOf(tx.now));
  if (dailyCapUsd !== null && own + others + ROUNDING_USD >= dailyCapUsd) return "daily_cap";
  // With nothing to wait for, the last of a budget or of the cap is given out however little it is.
  const isHeld = ({ heldByOtherSwarms }: Allowance): boolean => swarm.shares.size > 0 || Boolean(heldByOtherSwarms);
  const isShort = (allowance: Allowance): boolean =>
    freeOf(swarm, allowance) + ROUNDING_USD < smallestShareOf(allowance);
  return allowancesOf(tx).filter(isHeld).some(isShort) ? "shares" : null;
}

/** Closes every transition, so that the pool is asked for agents only while they may start. */
export function updateHold(tx: Transition): void {
  const { progress } = tx.swarm;
  const hold = countReadyAgents(tx.swarm) > 0 ? findHold(tx) : null;
  if (hold === (progress.agent_hold ?? null)) return;
  if (hold === null) delete progress.agent_hold;
  else progress.agent_hold = hold;
  tx.notifyPool();
}

/** Among how many the free part is divided. `starting` is how many attempts the pool is starting at once. */
function countSharers(swarm: SwarmState, starting: number): number {
  const ready = countReadyAgents(swarm);
  const expected = Math.min(ready, Math.max(EXPECTED_PARALLEL, swarm.shares.size, starting));
  const { completed, running } = swarm.progress.counts;
  // One part is kept back for work that becomes ready while these run.
  const hasLaterWork = completed + swarm.skipped + running + ready < swarm.subtasks.size;
  return hasLaterWork ? expected + 1 : expected;
}

/** Doubling what its last attempt spent keeps the restarts of a long task few. */
function leastShareOf(allowance: Pick<Allowance, "unit" | "limit">, task: Task | undefined): number {
  const report = task?.state.history.findLast((attempt) => attempt.report && attempt.phase === phaseOf(task))?.report;
  const lastSpent = { usd: report?.cost_usd ?? 0, tokens: report?.usage ? totalTokens(report.usage) : 0 };
  return Math.max(smallestShareOf(allowance), 2 * lastSpent[allowance.unit]);
}

export function leastShareOfCap(capUsd: number, task?: Task): number {
  return leastShareOf({ unit: "usd", limit: capUsd }, task);
}

export function isReservationUsedUp({ swarm, reservation, dailyCapUsd }: Transition): boolean {
  if (!reservation || dailyCapUsd === null) return false;
  const least = swarm.shares.size > 0 ? leastShareOfCap(dailyCapUsd) : 2 * ROUNDING_USD;
  return reservation.usd + ROUNDING_USD < least;
}

/** The most that the task may have of what was reserved for this claim. */
function partOfReservation({ reservation, dailyCapUsd }: Transition, task: Task): number | null {
  if (!reservation || dailyCapUsd === null) return null;
  const wanted = Math.max(reservation.usd / reservation.agents, leastShareOfCap(dailyCapUsd, task));
  return Math.min(wanted, reservation.usd);
}

/** For a task that is still in its queue, while `findHold` finds none. */
export function takeShare(tx: Transition, task: Task, starting: number): Share {
  const share = shareFor(tx, task, starting);
  if (tx.reservation) {
    tx.reservation.usd -= share.usd ?? 0;
    tx.reservation.agents -= 1;
  }
  return share;
}

function shareFor(tx: Transition, task: Task, starting: number): Share {
  const sharers = countSharers(tx.swarm, starting);
  const share: Share = { usd: partOfReservation(tx, task), tokens: null };
  for (const allowance of allowancesOf(tx)) {
    const { unit, largestFirstShare = Number.POSITIVE_INFINITY } = allowance;
    const free = freeOf(tx.swarm, allowance);
    const even = Math.min(free / sharers, largestFirstShare);
    const wanted = Math.max(even, leastShareOf(allowance, task));
    share[unit] = Math.min(wanted, free, share[unit] ?? Number.POSITIVE_INFINITY);
  }
  return {
    usd: share.usd === null ? null : Math.max(1, Math.floor(share.usd * 1e6 + 0.001)) / 1e6,
    tokens: share.tokens === null ? null : Math.max(1, Math.floor(share.tokens)),
  };
}
