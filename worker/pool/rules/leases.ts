// The life of a lease: renewed by reports, and ended by a result, a cancel or a deadline.
import { earliest } from "../../durable/alarm.ts";
import { attemptId, type Loss, type Notice, parseAttemptId, type ServiceWait, type Ticketed } from "../../exchange.ts";
import { forItem } from "./set-aside.ts";
import {
  type Deadline,
  freeSlot,
  type Lease,
  noteDeadlines,
  type PoolContext,
  type PoolState,
  queueLoss,
  saveLease,
} from "./state.ts";

/** A lease runs this much over, so that a runner that reports often costs a write only now and then. */
export const LEASE_SLACK = 1 / 8;
const MOST_CANCELS_KEPT = 10_000;

export function freshSilence({ pool, now }: PoolContext): Deadline {
  return { at: now + Math.round(pool.leaseMs * (1 + LEASE_SLACK)), extended: false };
}

/** The lease behind an attempt id, if this runner holds it. */
export function leaseOf(pool: PoolState, runner: string, attempt: string): Lease | undefined {
  const id = parseAttemptId(attempt);
  const lease = id ? pool.leases.get(id.ticket) : undefined;
  return lease?.runner === runner && lease.swarm === id?.swarm && lease.phase !== "reserved" ? lease : undefined;
}

/** The runner has shown that it has the attempt. */
export function renewLease(context: PoolContext, lease: Lease): void {
  const { pool, now } = context;
  if (lease.phase === "held" && !lease.silence.extended && lease.silence.at >= now + pool.leaseMs) return;
  const when = lease.phase === "held" ? "now" : "later";
  saveLease(pool, Object.assign(lease, { phase: "held", silence: freshSilence(context) }), when);
}

/** To hand back an attempt that the runner may have finished would run it twice, so its next report decides. */
export function doubtLease(pool: PoolState, lease: Lease): void {
  saveLease(pool, Object.assign(lease, { phase: "in_doubt" }));
}

/** Frees the slot at once. The cancel goes out no later than the work that takes its place. */
function revokeLease(pool: PoolState, lease: Lease): void {
  freeSlot(pool, lease);
  const runner = pool.runners.get(lease.runner);
  if (!runner || lease.phase === "reserved") return;
  // A cancel that is dropped here still reaches the runner, in the answer to its next report.
  if (runner.cancel.length < MOST_CANCELS_KEPT) runner.cancel.push(attemptId(lease.swarm, lease.ticket));
  pool.runners.put(runner.id, runner);
}

export function loseLease(pool: PoolState, lease: Lease, outcome: Loss["outcome"], reason: string): void {
  revokeLease(pool, lease);
  queueLoss(pool, { swarm: lease.swarm, ticket: lease.ticket, runner: lease.runner, outcome, reason });
}

function giveUpWaiting(pool: PoolState, lease: Lease, { service, reason }: ServiceWait): void {
  const { swarm, ticket, runner } = lease;
  revokeLease(pool, lease);
  queueLoss(pool, { swarm, ticket, runner, outcome: "returned", reason, awaited: service });
}

/** Runners report three times a lease, so half a lease without a word from any may be the Worker's own fault. */
export function noteQuiet({ pool, now }: PoolContext): void {
  if (now - pool.last_report_at > pool.leaseMs / 2) pool.reachable_since = now;
}

/** Ends the leases whose deadlines have passed. */
export function expireLeases(context: PoolContext): void {
  const { pool, now } = context;
  if (pool.next_deadline === null || now < pool.next_deadline) return;
  noteQuiet(context);
  pool.next_deadline = null;
  for (const lease of pool.leases.values()) {
    const attempt = attemptId(lease.swarm, lease.ticket);
    const setAsideUntil = pool.setAside.get(attempt);
    if (setAsideUntil !== undefined) pool.next_deadline = earliest(pool.next_deadline, setAsideUntil);
    forItem(pool, attempt, () => expireLease(context, lease));
  }
}

function expireLease(context: PoolContext, lease: Lease): void {
  const { pool } = context;
  const seconds = pool.leaseMs / 1000;
  const isHeld = lease.phase === "held";
  const runner = `Runner ${lease.runner}`;
  if (lease.timeout && hasPassed(context, lease, lease.timeout)) {
    if (lease.wait) giveUpWaiting(pool, lease, lease.wait);
    else if (isHeld) loseLease(pool, lease, "timed_out", `${runner} did not end the attempt within its time limit`);
    else loseLease(pool, lease, "returned", `${runner} did not accept the attempt within its time limit`);
  } else if (hasPassed(context, lease, lease.silence)) {
    if (isHeld) loseLease(pool, lease, "lost", `${runner} said nothing of the attempt for ${seconds} s`);
    else loseLease(pool, lease, "returned", `${runner} did not accept the attempt within ${seconds} s`);
  } else {
    noteDeadlines(pool, lease);
  }
}

/**
 * The runner may have been calling while the Worker was down, so it is owed a whole lease in which it could be heard.
 * But waking looks the same as a restart, so that is granted once per heartbeat, and the fact is stored.
 */
function hasPassed({ pool, now }: PoolContext, lease: Lease, deadline: Deadline): boolean {
  if (now < deadline.at) return false;
  const owedUntil = pool.reachable_since + pool.leaseMs;
  if (deadline.extended || owedUntil <= now) return true;
  Object.assign(deadline, { at: owedUntil, extended: true });
  saveLease(pool, lease);
  return false;
}

export function applyNotice(pool: PoolState, swarm: string, notice: Notice | null): void {
  for (const ticket of notice?.stop ?? []) {
    const lease = pool.leases.get(ticket);
    if (lease?.swarm === swarm) revokeLease(pool, lease);
  }
  const known = pool.demands.get(swarm);
  if (notice && known && known.revision >= notice.revision) return;
  // A late notice can bring back demand that is gone. The first claim against it is refused, and clears it again.
  if (!notice?.demand.length) pool.demands.remove(swarm, "later");
  else
    pool.demands.put(swarm, {
      swarm,
      revision: notice.revision,
      demand: notice.demand,
      turn: known?.turn ?? pool.serial,
    });
}

/** These results are stored, so their slots are free. */
export function settleLeases(pool: PoolState, swarm: string, results: readonly Ticketed[]): void {
  for (const { ticket, runner } of results) {
    const lease = pool.leases.get(ticket);
    if (lease?.runner === runner && lease.swarm === swarm) freeSlot(pool, lease);
  }
}
