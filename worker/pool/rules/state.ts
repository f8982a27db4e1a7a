// What a pool stores. A change of shape needs a new format and a migration.
import type { Registration } from "../../../schema/runner/protocol.ts";
import { DAY_MS } from "../../../schema/time.ts";
import type { Moment } from "../../durable/moment.ts";
import type { Demand, Logged, Loss, Need, Reported, ServiceWait, WaitNews } from "../../exchange.ts";

export const POOL_FORMAT = 2;

/** How long a silent runner stays registered. A laptop that slept through a long weekend carries on. */
export const RUNNER_KEPT_MS = 7 * DAY_MS;

export interface Runner extends Omit<Registration, "protocol"> {
  /** Left out by format 1, whose runners all speak protocol 1. */
  protocol?: number;
  id: string;
  /** `repoKey`s of `repos`. */
  repo_keys: string[];
  /** The id of the token that registered it. */
  owner: string;
  /** When that token expires, if it does. The runner is then removed, as by a revocation. */
  owner_expires_at?: number;
  secret: string;
  token_hash: string;
  seen_at: number;
  /** When it is removed, unless it is heard from first. */
  expires_at: number;
  draining: boolean;
  /** Why its last report said that it takes no work, such as a full disk. */
  unfit?: string | null;
  pause: { until: number; reason: string } | null;
  model_pauses?: ModelPause[];
  /** Set while deliveries fail. It gets no work until one, if only an empty one, has been accepted. */
  unreachable: { retry_at: number; reason: string } | null;
  /** Failed deliveries since it last accepted work. */
  failures: number;
  /** Attempt ids that it has yet to be told to stop. */
  cancel: string[];
}

/** A runner gets no work on one model, and all other work as before. */
export interface ModelPause {
  model: string;
  until: number;
  reason: string;
  /** It has no such model. Otherwise something passing is in the way, such as that model's quota. */
  is_missing: boolean;
}

export interface Deadline {
  at: number;
  /** Whether it has had its one extension for a possible outage. */
  extended: boolean;
}

/** A runner's slot, held for one attempt. */
export interface Lease {
  ticket: number;
  swarm: string;
  key: number;
  /** Kept only if it names a model: the demand may be gone when the runner says that it lacks that. */
  need?: Need;
  runner: string;
  /** `reserved` until the swarm gives it work, `granted` until the runner accepts that, then `held`.
   * Storage may still say `granted`. After a restart a report then holds it, or it is delivered again.
   * One that the runner may have, and that cannot be delivered again, is `in_doubt` until the runner's next report. */
  phase: "reserved" | "granted" | "in_doubt" | "held";
  silence: Deadline;
  /** The end of the attempt's time limit or, while it waits, of the time that it may wait. */
  timeout: Deadline | null;
  wait?: ServiceWait | null;
  /** What is left of the other of those two times. */
  aside_ms?: number;
  /** How often `wait` has changed. */
  wait_sequence?: number;
}

/** A lease that has ended and that its swarm has yet to hear of. */
export interface UnsentLoss extends Loss {
  swarm: string;
}

/** A result or a piece of log that the pool acknowledged in the place of its swarm, or news of a wait. */
export interface UnsentReport {
  /** In order of arrival. */
  id: number;
  swarm: string;
  result?: Reported;
  log?: Logged;
  wait?: WaitNews;
}

export interface SwarmDemand {
  swarm: string;
  revision: number;
  demand: Demand[];
  /** The last ticket that it got. Among equal priorities, the swarm served longest ago goes first. */
  turn: number;
}

export interface StoredPool {
  /** The last ticket issued. */
  serial: number;
  runners: Runner[];
  leases: Lease[];
  losses: UnsentLoss[];
  reports: UnsentReport[];
  demands: SwarmDemand[];
}

/** A change that a restart may lose, at the cost of a repeated message, goes `later`: with the next write or alarm. */
type When = "now" | "later";

/** Rows by key, with the keys that changed since the shell last stored them. */
export class Table<Key, Row> extends Map<Key, Row> {
  readonly changed = new Set<Key>();

  /** Whether any of those changes must be stored before the pool acts on it. */
  isUrgent = false;

  put(key: Key, row: Row, when: When = "now"): void {
    this.set(key, row);
    this.#note(key, when);
  }

  remove(key: Key, when: When = "now"): void {
    if (this.delete(key)) this.#note(key, when);
  }

  markStored(): void {
    this.changed.clear();
    this.isUrgent = false;
  }

  #note(key: Key, when: When): void {
    this.changed.add(key);
    this.isUrgent ||= when === "now";
  }
}

/** All that one swarm has yet to be told. */
export interface Outbox {
  /** Of its unsent losses. */
  tickets: Set<number>;
  reports: Set<UnsentReport>;
  sending: boolean;
  failures: number;
  retry_at: number;
}

/**
 * What the last matching left: runners with a free slot, and demand that none of them can serve. Both are known by
 * identity, so a new registration or notice is compared afresh. So is a runner that has changed, or was not free.
 */
export interface LeftOver {
  runners: Set<Runner>;
  demands: ReadonlySet<Demand>;
}

export interface PoolState {
  leaseMs: number;
  serial: number;
  runners: Table<string, Runner>;
  leases: Table<number, Lease>;
  losses: Table<number, UnsentLoss>;
  reports: Table<number, UnsentReport>;
  demands: Table<string, SwarmDemand>;
  // The rest is not stored.
  /** Since when reports have been getting through without a break, as far as this object can tell. */
  reachable_since: number;
  last_report_at: number;
  /** No lease has a deadline before this. */
  next_deadline: number | null;
  slots: Map<string, Set<Lease>>;
  /** Leases that are still to be delivered. */
  starting: Set<Lease>;
  /** Tickets up to this one came from storage, which may not know that their runner accepted them. */
  serialAtLoad: number;
  outboxes: Map<string, Outbox>;
  lastReportId: number;
  /** The ids of swarms, runners and attempts on which a rule threw, and until when the rules pass them over. */
  setAside: Map<string, number>;
  /** Runners with a delivery under way, and whether it only probes one that is unreachable. */
  delivering: Map<string, { probe: boolean }>;
  leftOver: LeftOver;
}

export interface PoolContext extends Moment {
  pool: PoolState;
}

export function indexPool(stored: StoredPool, leaseMs: number, now: number): PoolState {
  const pool: PoolState = {
    leaseMs,
    serial: stored.serial,
    runners: new Table(),
    leases: new Table(),
    losses: new Table(),
    reports: new Table(),
    demands: new Table(),
    reachable_since: now,
    last_report_at: now,
    next_deadline: null,
    slots: new Map(),
    starting: new Set(),
    serialAtLoad: stored.serial,
    outboxes: new Map(),
    lastReportId: 0,
    setAside: new Map(),
    delivering: new Map(),
    leftOver: { runners: new Set(), demands: new Set() },
  };
  for (const runner of stored.runners) pool.runners.set(runner.id, runner);
  for (const demand of stored.demands) pool.demands.set(demand.swarm, demand);
  for (const lease of stored.leases.toSorted((a, b) => a.ticket - b.ticket)) saveLease(pool, lease);
  for (const loss of stored.losses) queueLoss(pool, loss);
  for (const report of stored.reports.toSorted((a, b) => a.id - b.id)) queueReport(pool, report);
  for (const table of Object.values(tablesOf(pool))) table.markStored();
  return pool;
}

export function tablesOf(pool: PoolState): Record<string, Table<string | number, object>> {
  const { runners, leases, losses, reports, demands } = pool;
  return { runners, leases, losses, reports, demands };
}

export function updateRunner(pool: PoolState, runner: Runner, changes: Partial<Runner>): void {
  Object.assign(runner, changes);
  pool.runners.put(runner.id, runner);
  pool.leftOver.runners.delete(runner);
}

/** Unlike other changes, a sign of life leaves what the runner can serve as it was. */
export function markSeen({ pool, now }: PoolContext, runner: Runner): void {
  pool.runners.put(runner.id, Object.assign(runner, seenAt(now)));
}

/** A runner's fields that a sign of life sets. */
export function seenAt(now: number): Pick<Runner, "seen_at" | "expires_at"> {
  return { seen_at: now, expires_at: now + RUNNER_KEPT_MS };
}

export function saveLease(pool: PoolState, lease: Lease, when: When = "now"): void {
  pool.leases.put(lease.ticket, lease, when);
  pool.slots.set(lease.runner, (pool.slots.get(lease.runner) ?? new Set<Lease>()).add(lease));
  if (lease.phase === "held" || lease.phase === "in_doubt") pool.starting.delete(lease);
  else pool.starting.add(lease);
  noteDeadlines(pool, lease);
}

export function noteDeadlines(pool: PoolState, { silence, timeout }: Lease): void {
  pool.next_deadline = Math.min(pool.next_deadline ?? silence.at, silence.at, timeout?.at ?? silence.at);
}

export function freeSlot(pool: PoolState, lease: Lease): void {
  pool.leases.remove(lease.ticket);
  pool.slots.get(lease.runner)?.delete(lease);
  pool.starting.delete(lease);
  if (pool.leases.size === 0) pool.next_deadline = null;
}

export function queueLoss(pool: PoolState, loss: UnsentLoss): void {
  pool.losses.put(loss.ticket, loss);
  outboxOf(pool, loss.swarm).tickets.add(loss.ticket);
}

export function queueReport(pool: PoolState, report: UnsentReport): void {
  pool.reports.put(report.id, report);
  pool.lastReportId = report.id;
  outboxOf(pool, report.swarm).reports.add(report);
}

function outboxOf(pool: PoolState, swarm: string): Outbox {
  const known = pool.outboxes.get(swarm);
  if (known) return known;
  const outbox: Outbox = { tickets: new Set(), reports: new Set(), sending: false, failures: 0, retry_at: 0 };
  pool.outboxes.set(swarm, outbox);
  return outbox;
}

export function slotsInUse(pool: PoolState, runner: Runner): number {
  return pool.slots.get(runner.id)?.size ?? 0;
}
