// A runner's time in a pool: it registers, reports, and is removed or expires.
import { repoKey } from "../../../schema/git.ts";
import { type Refusal, refuse } from "../../../schema/result.ts";
import type { AttemptResult, Registration, Report } from "../../../schema/runner/protocol.ts";
import { cutText } from "../../../schema/text.ts";
import { isEdge, registered } from "./edge.ts";
import { doubtLease, LEASE_SLACK, leaseOf, loseLease, noteQuiet, renewLease } from "./leases.ts";
import { endModelPauses, isLastToLackModel, isPauseOfOneModel, pauseModel } from "./model-pauses.ts";
import { forItem } from "./set-aside.ts";
import {
  markSeen,
  type PoolContext,
  type PoolState,
  type Runner,
  saveLease,
  seenAt,
  slotsInUse,
  updateRunner,
} from "./state.ts";
import { followWait } from "./waits.ts";

const MOST_RUNNERS = 1000;

export interface Registrar {
  id: string;
  admin: boolean;
  expires_at?: number;
}

export function runnerId(pool: string, name: string): string {
  return `${pool}.${name}`;
}

/** A pool's name has no dot. */
export function poolOfRunner(id: string): string {
  return id.split(".", 1)[0] ?? id;
}

/** Held leases outlast a new registration: the runner may still have those attempts, or their results. */
export function register(
  { pool, now }: PoolContext,
  registration: Registration,
  by: Registrar,
  secrets: Pick<Runner, "secret" | "token_hash">,
): Refusal | null {
  const id = runnerId(registration.pool, registration.name);
  const known = pool.runners.get(id);
  if (known && !mayManage(by, known)) return takenByAnother(known);
  if (!known && registered(pool).length >= MOST_RUNNERS) {
    return refuse(429, "too_many_runners", `A pool holds at most ${MOST_RUNNERS} runners: remove those that are gone`);
  }
  // Its earlier process may have begun these. The new one would begin them again, under the same id and ref.
  for (const lease of [...pool.starting].filter((each) => each.runner === id)) {
    if (lease.phase === "granted") doubtLease(pool, lease);
    else loseLease(pool, lease, "returned", `Runner ${id} started again before it had accepted the attempt`);
  }
  pool.runners.put(id, {
    ...registration,
    ...secrets,
    id,
    repo_keys: registration.repos.flatMap((url) => repoKey(url) ?? []),
    owner: by.id,
    ...(by.expires_at && { owner_expires_at: by.expires_at }),
    ...seenAt(now),
    draining: false,
    pause: null,
    unreachable: null,
    failures: 0,
    cancel: [],
  });
  return null;
}

export function removeRunner(pool: PoolState, id: string, by: Registrar): Refusal | null {
  const runner = pool.runners.get(id);
  if (!runner || isEdge(runner)) return refuse(404, "unknown_runner", `There is no runner "${id}"`);
  if (!mayManage(by, runner)) return takenByAnother(runner);
  dropRunner(pool, id, `Runner ${id} was removed`);
  return null;
}

function dropRunner(pool: PoolState, id: string, reason: string): void {
  for (const lease of pool.slots.get(id) ?? []) {
    loseLease(pool, lease, lease.phase === "held" ? "lost" : "returned", reason);
  }
  pool.slots.delete(id);
  pool.runners.remove(id);
}

export function hasOwnerExpired(runner: Runner, now: number): boolean {
  return runner.owner_expires_at !== undefined && runner.owner_expires_at <= now;
}

export function hasExpired({ pool, now }: PoolContext, runner: Runner): boolean {
  if (hasOwnerExpired(runner, now)) return true;
  return !isEdge(runner) && runner.expires_at <= now && slotsInUse(pool, runner) === 0;
}

/** A silent runner needs no alarm: once expired it is not listed, and its row goes with the pool's next event. */
export function removeExpiredRunners(context: PoolContext): void {
  const { pool } = context;
  for (const runner of pool.runners.values()) {
    forItem(pool, runner.id, () => {
      if (hasExpired(context, runner)) dropRunner(pool, runner.id, `The token of runner ${runner.id} expired`);
    });
  }
}

function mayManage(by: Registrar, runner: Runner): boolean {
  return by.admin || by.id === runner.owner;
}

function takenByAnother(runner: Runner): Refusal {
  return refuse(403, "forbidden", `The runner "${runner.name}" was registered with another token`);
}

/** Takes a report as a sign of life, and answers with the attempts that the runner should stop. */
export function heartbeat(context: PoolContext, id: string, report: Report): string[] {
  const { pool, now } = context;
  const runner = pool.runners.get(id);
  if (!runner) return report.active;
  // The edge's reports do not show that those from outside get through.
  if (!isEdge(runner)) {
    noteQuiet(context);
    pool.last_report_at = now;
  }
  if (now - runner.seen_at > pool.leaseMs * LEASE_SLACK) markSeen(context, runner);
  if (report.draining && !runner.draining) updateRunner(pool, runner, { draining: true });
  if (report.unfit !== (runner.unfit ?? null)) updateRunner(pool, runner, { unfit: report.unfit });
  endModelPauses(context, runner);
  for (const result of report.results) {
    forItem(pool, result.attempt_id, () => noteResult(context, runner, result));
  }
  const ending = new Set(report.results.map((result) => result.attempt_id));
  const waits = new Map(report.waiting.map((wait) => [wait.attempt_id, wait]));
  const cancel: string[] = [];
  for (const attempt of report.active) {
    if (ending.has(attempt)) continue;
    const lease = leaseOf(pool, id, attempt);
    if (!lease) {
      cancel.push(attempt);
      continue;
    }
    forItem(pool, attempt, () => {
      renewLease(context, lease);
      followWait(context, lease, waits.get(attempt));
      // Work that goes on must not be taken for undelivered after a restart.
      if (pool.leases.changed.has(lease.ticket)) saveLease(pool, lease);
    });
  }
  // A report of the edge speaks for one attempt alone.
  if (!isEdge(runner)) returnUnreported(pool, id);
  return cancel;
}

/** A report holds each lease that it names, so the runner lacks those that are still in doubt after it. */
function returnUnreported(pool: PoolState, id: string): void {
  for (const lease of pool.slots.get(id) ?? []) {
    if (lease.phase === "in_doubt") loseLease(pool, lease, "returned", `Runner ${id} does not have the attempt`);
  }
}

/** The lease lasts while the result is on its way to the swarm. A failure may also ask for a pause. */
function noteResult(context: PoolContext, runner: Runner, result: AttemptResult): void {
  const { pool, now } = context;
  const lease = leaseOf(pool, runner.id, result.attempt_id);
  if (!lease) return;
  renewLease(context, lease);
  if (result.success || result.pause_seconds === null) return;
  if (isLastToLackModel(context, runner, lease, result)) return;
  const until = now + Math.max(result.pause_seconds, 1) * 1000;
  const reason = cutText(result.error ?? "It asked for a pause", 300);
  if (result.pause_model !== null && isPauseOfOneModel(runner, lease, result)) {
    pauseModel(context, runner, { model: result.pause_model, until, reason, is_missing: result.lacks_model });
  } else if (until > (runner.pause?.until ?? 0)) {
    // A short pause, such as that of an attempt cut off by a stop, must not end the longer one of a spent quota.
    updateRunner(pool, runner, { pause: { until, reason } });
  }
}
