// Gives free slots to the swarms that want them, and decides whom the pool calls next.
import type { Demand } from "../../exchange.ts";
import { freshSilence } from "./leases.ts";
import { canServe, conditionOf, isSilent } from "./matching.ts";
import { nextBatch, type OutboxBatch } from "./outbox.ts";
import { forItem } from "./set-aside.ts";
import {
  type Lease,
  type PoolContext,
  type PoolState,
  type Runner,
  type SwarmDemand,
  saveLease,
  slotsInUse,
  tablesOf,
} from "./state.ts";

/** An object has six connections. Unreachable runners may hang on only two, so that they never hold up the rest. */
const MOST_PROBES = 2;
/** More than a webhook holds, since each round of claims costs three durable writes. */
const MOST_CLAIMED = 1000;
/** Deadlines close together are served by one alarm, as each alarm reads every lease. */
const ALARM_STEP_MS = 250;

export type PoolEffect =
  | { type: "deliver"; runner: string; leases: Lease[]; probe: boolean }
  | { type: "send_outbox"; swarm: string; batch: OutboxBatch };

/** A runner or a swarm has one call under way at most. */
export function markUnderWay(pool: PoolState, effect: PoolEffect, isUnderWay: boolean): void {
  if (effect.type === "send_outbox") {
    const outbox = pool.outboxes.get(effect.swarm);
    if (outbox) outbox.sending = isUnderWay;
  } else if (isUnderWay) {
    pool.delivering.set(effect.runner, { probe: effect.probe });
  } else {
    pool.delivering.delete(effect.runner);
  }
}

/** Ready work of one swarm, need and priority. */
interface Bid {
  swarmDemand: SwarmDemand;
  demand: Demand;
  priority: number;
  count: number;
}

/** What the pool should do next. Every event ends with this. */
export function dispatch(context: PoolContext): PoolEffect[] {
  const { pool } = context;
  const batches = new Map<Runner, Lease[]>();
  for (const runner of pool.runners.values()) {
    if (!pool.delivering.has(runner.id) && !pool.setAside.has(runner.id)) batches.set(runner, []);
  }
  for (const lease of pool.starting) {
    const runner = pool.runners.get(lease.runner);
    const batch = runner && !runner.unreachable ? batches.get(runner) : undefined;
    if (batch && batch.length < MOST_CLAIMED) batch.push(lease);
  }
  reserveSlots(context, batches);
  const effects: PoolEffect[] = [];
  for (const [runner, leases] of batches) {
    const isDue = leases.length > 0 || forItem(pool, runner.id, () => needsEmptyWebhook(context, runner));
    if (!isDue) continue;
    const effect: PoolEffect = { type: "deliver", runner: runner.id, leases, probe: runner.unreachable !== null };
    markUnderWay(pool, effect, true);
    effects.push(effect);
  }
  return [...effects, ...dueOutboxes(context)];
}

/** Whether a runner should get a webhook even though there is no work in it. */
function needsEmptyWebhook(context: PoolContext, runner: Runner): boolean {
  if (isSilent(context, runner)) return false;
  if (!runner.unreachable) return runner.cancel.length > 0;
  if (runner.unreachable.retry_at > context.now) return false;
  return [...context.pool.delivering.values()].filter((each) => each.probe).length < MOST_PROBES;
}

function reserveSlots(context: PoolContext, batches: Map<Runner, Lease[]>): void {
  const { pool } = context;
  if (pool.demands.size === 0) return;
  const hasRoom = (runner: Runner): boolean =>
    slotsInUse(pool, runner) < runner.capacity && (batches.get(runner)?.length ?? 0) < MOST_CLAIMED;
  const isReady = (runner: Runner): boolean => hasRoom(runner) && conditionOf(context, runner).state === "ready";
  const open = new Set([...batches.keys()].filter((runner) => forItem(pool, runner.id, () => isReady(runner))));
  if (open.size === 0) return;

  // Runners and demand that were both left over last time are known not to fit, so only what is new is compared.
  const before = pool.leftOver;
  const newlyOpen = [...open].filter((runner) => !before.runners.has(runner));
  const unserved = new Set<Demand>();

  /** Answers whether the bid could take more in a further round. */
  const takeShare = (bid: Bid, bidsLeft: number): boolean => {
    const candidates = before.demands.has(bid.demand) ? newlyOpen : [...open];
    const able = candidates.filter((runner) => open.has(runner) && canServe(runner, bid.demand.need));
    const free = able.reduce((sum, runner) => sum + runner.capacity - slotsInUse(pool, runner), 0);
    const share = Math.max(1, Math.floor(free / bidsLeft));
    for (let taken = 0; taken < share && bid.count > 0; taken++) {
      const runner = leastLoaded(pool, able, open);
      if (!runner) {
        unserved.add(bid.demand);
        return false;
      }
      batches.get(runner)?.push(reserve(context, bid, runner));
      if (!hasRoom(runner)) open.delete(runner);
    }
    return bid.count > 0;
  };

  for (let round of bidsByPriority(pool)) {
    round.sort((a, b) => a.swarmDemand.turn - b.swarmDemand.turn);
    // Each bid gets an equal share a round, so that a wide swarm cannot starve its equals. Taking it in one piece
    // lets a delivery ask a few swarms for much, not many for little.
    while (round.length > 0 && open.size > 0) {
      const nextRound: Bid[] = [];
      for (const [index, bid] of round.entries()) {
        const bidsLeft = round.length - index;
        const wantsMore = forItem(pool, bid.swarmDemand.swarm, () => takeShare(bid, bidsLeft));
        if (wantsMore) nextRound.push(bid);
      }
      round = nextRound;
    }
  }
  pool.leftOver = { runners: open, demands: unserved };
}

function leastLoaded(pool: PoolState, able: readonly Runner[], open: ReadonlySet<Runner>): Runner | undefined {
  const share = (runner: Runner): number => slotsInUse(pool, runner) / runner.capacity;
  let best: Runner | undefined;
  for (const runner of able) if (open.has(runner) && (!best || share(runner) < share(best))) best = runner;
  return best;
}

function reserve(context: PoolContext, bid: Bid, runner: Runner): Lease {
  const { pool } = context;
  pool.serial += 1;
  bid.count -= 1;
  bid.swarmDemand.turn = pool.serial;
  const lease: Lease = {
    ticket: pool.serial,
    swarm: bid.swarmDemand.swarm,
    key: bid.demand.key,
    ...(bid.demand.need.model && { need: bid.demand.need }),
    runner: runner.id,
    phase: "reserved",
    silence: freshSilence(context),
    timeout: null,
  };
  saveLease(pool, lease);
  return lease;
}

/** Demand less the slots already reserved for it, in groups of one priority, the highest first. */
function bidsByPriority(pool: PoolState): Bid[][] {
  const reserved = new Map<string, number>();
  for (const { phase, swarm, key } of pool.starting) {
    if (phase === "reserved") reserved.set(`${swarm} ${key}`, (reserved.get(`${swarm} ${key}`) ?? 0) + 1);
  }
  const groups = new Map<number, Bid[]>();
  for (const swarmDemand of pool.demands.values()) {
    // A swarm that has yet to hear of its losses and results cannot be asked for work either.
    if (pool.outboxes.has(swarmDemand.swarm)) continue;
    const bids = forItem(pool, swarmDemand.swarm, () => bidsOf(swarmDemand, reserved));
    for (const bid of bids ?? []) {
      const group = groups.get(bid.priority) ?? [];
      group.push(bid);
      groups.set(bid.priority, group);
    }
  }
  return [...groups].sort(([a], [b]) => b - a).map(([, group]) => group);
}

function bidsOf(swarmDemand: SwarmDemand, reserved: ReadonlyMap<string, number>): Bid[] {
  const bids: Bid[] = [];
  for (const demand of swarmDemand.demand) {
    let covered = reserved.get(`${swarmDemand.swarm} ${demand.key}`) ?? 0;
    for (const { priority, count } of demand.levels) {
      if (count > covered) bids.push({ swarmDemand, demand, priority, count: count - covered });
      covered = Math.max(0, covered - count);
    }
  }
  return bids;
}

function dueOutboxes({ pool, now }: PoolContext): PoolEffect[] {
  const effects: PoolEffect[] = [];
  for (const [swarm, outbox] of pool.outboxes) {
    if (outbox.sending || outbox.retry_at > now) continue;
    const batch = forItem(pool, swarm, () => nextBatch(pool, swarm, outbox));
    if (!batch) continue;
    const effect: PoolEffect = { type: "send_outbox", swarm, batch };
    markUnderWay(pool, effect, true);
    effects.push(effect);
  }
  return effects;
}

/** When the pool must next act unprompted. An idle pool has no such time. */
export function nextWake({ pool, now }: PoolContext): number | null {
  const hasUnstored = Object.values(tablesOf(pool)).some((table) => table.changed.size > 0 && !table.isUrgent);
  let wake = pool.next_deadline ?? Number.POSITIVE_INFINITY;
  const consider = (time: number | undefined): void => {
    if (time !== undefined && time > now) wake = Math.min(wake, time);
  };
  // What is under way now is lost with the object, so there must be an alarm that would take it up again.
  const isSending = [...pool.outboxes.values()].some((outbox) => outbox.sending);
  if (pool.delivering.size > 0 || isSending || hasUnstored) consider(now + Math.min(pool.leaseMs / 3, 5000));
  for (const outbox of pool.outboxes.values()) consider(outbox.retry_at);
  for (const until of pool.setAside.values()) consider(until);
  for (const runner of pool.runners.values()) {
    consider(runner.unreachable?.retry_at);
    consider(runner.pause?.until);
    consider(runner.owner_expires_at);
  }
  return Number.isFinite(wake) ? Math.ceil(wake / ALARM_STEP_MS) * ALARM_STEP_MS : null;
}
