import { canServe } from "../../worker/pool/rules/matching.ts";
import { indexPool, type PoolState } from "../../worker/pool/rules/state.ts";
import type { PoolHost } from "./pool-host.ts";
import { same } from "./same.ts";
import type { SwarmHost } from "./swarm-host.ts";

const ALARM_STEP_MS = 250;

/** Before a write. A runner may register again with fewer slots than it has filled, so only new leases are judged. */
export function checkNewLeases({ world, leases: stored, serial }: PoolHost, pool: PoolState): void {
  for (const ticket of pool.leases.changed) {
    const lease = pool.leases.get(ticket);
    if (!lease || stored.has(ticket)) continue;
    world.check(ticket > serial, "a ticket is issued once", lease);
    const runner = pool.runners.get(lease.runner);
    const load = [...pool.leases.values()].filter((each) => each.runner === lease.runner).length;
    world.check(runner && load <= runner.capacity, "no runner is over capacity", lease);
    const need = pool.demands.get(lease.swarm)?.demand.find((each) => each.key === lease.key)?.need;
    world.check(runner && need && canServe(runner, need), "work goes to a runner that fits", lease);
    const resting = runner?.draining || (runner?.pause?.until ?? 0) > world.now;
    world.check(!resting, "a paused or draining runner gets no work", lease);
  }
}

/** Before a write. */
export function checkSentResults({ world, system, reports: stored }: PoolHost, pool: PoolState): void {
  for (const id of pool.reports.changed) {
    const { swarm, result } = stored.get(id) ?? {};
    if (!swarm || !result || pool.reports.has(id)) continue;
    const isStored = hasStoredResult(system.swarm(swarm), result.ticket, result.runner);
    world.check(isStored, "the pool keeps a result until its swarm has stored it", result);
    world.count("kept_result_sent");
  }
}

export function hasStoredResult(host: SwarmHost, ticket: number, runner: string): boolean {
  const attempt = host.attempt(ticket);
  // A return that was forgotten has no place for a result, and neither has another runner's attempt.
  if (host.deleted || attempt?.runner !== runner) return true;
  return Boolean(attempt.report) && host.outputs.has(ticket);
}

export function checkPool(host: PoolHost): void {
  const { world, alarmAt } = host;
  const wakesBy = (time: number): boolean =>
    host.alarmRunning || (alarmAt !== null && alarmAt <= Math.max(time, world.now, host.setAsideUntil) + ALARM_STEP_MS);
  for (const lease of host.leases.values()) {
    const due = Math.min(lease.silence.at, lease.timeout?.at ?? Number.POSITIVE_INFINITY);
    world.check(wakesBy(due), "every lease has an alarm by its deadline", lease);
  }
  const unsent = host.losses.size + host.reports.size;
  world.check(unsent === 0 || wakesBy(world.now + 30_000), "what a swarm has yet to hear has an alarm");
  const pool = host.awake?.shell.pool;
  if (!pool) return;
  for (const { need } of pool.leftOver.demands) {
    const isMissed = [...pool.leftOver.runners].some((runner) => canServe(runner, need));
    world.check(!isMissed, "no runner is passed over for work that it can serve", need);
  }
  if (pool.leases.changed.size + pool.demands.changed.size > 0) {
    const keepsLeases = [...pool.leases.changed].every((ticket) => host.leases.has(ticket) && pool.leases.has(ticket));
    const dropsDemand = [...pool.demands.changed].every((swarm) => !pool.demands.has(swarm));
    world.check(keepsLeases && dropsDemand, "only a lease's phase and the end of demand wait to be stored");
    world.check(wakesBy(world.now + 5000), "what waits to be stored has an alarm");
    return;
  }
  const rebuilt = indexPool(host.stored(), world.leaseMs, world.now);
  world.check(pool.serial === host.serial, "the pool equals a rebuild from storage", "serial");
  for (const table of ["runners", "leases", "losses", "reports"] as const) {
    world.check(same(pool[table], rebuilt[table]), "the pool equals a rebuild from storage", table);
  }
  // A swarm's turn is not worth a write of its own: forgetting it changes only who goes next.
  for (const swarm of new Set([...pool.demands.keys(), ...host.demands.keys()])) {
    const [held, stored] = [pool.demands, host.demands].map((demands) => ({ ...demands.get(swarm), turn: 0 }));
    world.check(same(held, stored), "the pool equals a rebuild from storage", "demands");
  }
  world.check(indexes(pool) === indexes(rebuilt), "the pool equals a rebuild from storage", "indexes");
}

function indexes({ slots, starting, outboxes }: PoolState): string {
  const entries: string[] = [];
  for (const [runner, leases] of slots) for (const lease of leases) entries.push(`slot ${runner} ${lease.ticket}`);
  for (const lease of starting) entries.push(`starting ${lease.ticket}`);
  for (const [swarm, { tickets, reports }] of outboxes) {
    entries.push(`outbox ${swarm} ${[...tickets].sort()} ${[...reports].map(({ id }) => id)}`);
  }
  return entries.sort().join();
}
