// What follows from handing work to a runner: the swarm's answer to a claim, and the runner's to a webhook.
import { backoffMs } from "../../durable/backoff.ts";
import type { ClaimReply } from "../../exchange.ts";
import type { PostOutcome } from "../../webhooks/signed-post.ts";
import { applyNotice, doubtLease, loseLease, renewLease } from "./leases.ts";
import {
  freeSlot,
  type Lease,
  type PoolContext,
  type PoolState,
  type Runner,
  saveLease,
  seenAt,
  updateRunner,
} from "./state.ts";

const DELIVERY_RETRY_CAP_MS = 30_000;
const LONGEST_RETRY_AFTER_MS = 3_600_000;

export const NOT_CONNECTED = "it has no webhook URL, and is not connected";

/** Its starting leases wait a little, since after a deploy it is back at once and may have had them already. */
export function applyDisconnection({ pool, now }: PoolContext, runner: Runner): void {
  if (runner.unreachable) return;
  const unreachable = { retry_at: now + pool.leaseMs / 4, reason: NOT_CONNECTED };
  updateRunner(pool, runner, { unreachable });
}

export function applyConnection({ pool, now }: PoolContext, id: string): void {
  const runner = pool.runners.get(id);
  if (!runner) return;
  // One that connects but takes nothing must still sit out its back-off.
  const unreachable = runner.failures > 0 && runner.unreachable?.reason !== NOT_CONNECTED ? runner.unreachable : null;
  updateRunner(pool, runner, { unreachable, ...seenAt(now) });
}

/** Those of `tickets` that are still to be delivered, and that have not ended meanwhile. */
export function stillStarting(pool: PoolState, tickets: readonly number[]): Lease[] {
  return tickets.flatMap((ticket) => pool.leases.get(ticket) ?? []).filter((lease) => pool.starting.has(lease));
}

export function applyClaimReply({ pool, now }: PoolContext, swarm: string, reply: ClaimReply): void {
  for (const { ticket, limitMs } of reply.grants) {
    for (const lease of stillStarting(pool, [ticket])) {
      saveLease(pool, Object.assign(lease, { phase: "granted", timeout: { at: now + limitMs, extended: false } }));
    }
  }
  applyNotice(pool, swarm, reply.notice);
  for (const lease of stillStarting(pool, reply.refused)) freeSlot(pool, lease);
}

export function failClaims(pool: PoolState, tickets: readonly number[]): void {
  for (const lease of stillStarting(pool, tickets))
    loseLease(pool, lease, "returned", "The assignment could not be prepared");
}

export interface Sent {
  /** The runner as it was when the webhook left. */
  runner: Runner;
  tickets: number[];
  cancel: string[];
}

/** A runner takes all of a delivery or none. The edge has an object for each attempt, so it can take a part. */
export type DeliveryOutcome = PostOutcome & { notStarted?: { ticket: number; reason: string }[] };

function returnLease(pool: PoolState, lease: Lease, reason: string): void {
  loseLease(pool, lease, "returned", `Runner ${lease.runner} could not be given the attempt: ${reason}`);
}

export function applyWebhookOutcome(context: PoolContext, sent: Sent, outcome: DeliveryOutcome): void {
  const { pool, now } = context;
  const runner = pool.runners.get(sent.runner.id);
  if (!runner) return;
  if (outcome.ok) {
    for (const { ticket, reason } of outcome.notStarted ?? []) {
      for (const lease of stillStarting(pool, [ticket])) returnLease(pool, lease, reason);
    }
    for (const lease of stillStarting(pool, sent.tickets)) renewLease(context, lease);
    const failures = sent.tickets.length > 0 ? 0 : runner.failures;
    if (sent.cancel.length === 0 && !runner.unreachable && failures === runner.failures) return;
    const told = new Set(sent.cancel);
    const cancel = runner.cancel.filter((attempt) => !told.has(attempt));
    updateRunner(pool, runner, { unreachable: null, failures, cancel });
    return;
  }
  for (const lease of [...pool.starting].filter((each) => each.runner === runner.id)) {
    const mayHaveArrivedEarlier = lease.phase === "granted" && lease.ticket <= pool.serialAtLoad;
    if (mayHaveArrivedEarlier) doubtLease(pool, lease);
    else returnLease(pool, lease, outcome.reason);
  }
  // It registered again meanwhile, so the failure was its old address's or its old secret's.
  if (runner.secret !== sent.runner.secret) return;
  const failures = runner.failures + 1;
  const asked = Math.min(outcome.retryAfterMs, LONGEST_RETRY_AFTER_MS);
  const retry_at = now + Math.max(asked, backoffMs(failures, DELIVERY_RETRY_CAP_MS, context.random()));
  updateRunner(pool, runner, { failures, unreachable: { retry_at, reason: outcome.reason } });
}
