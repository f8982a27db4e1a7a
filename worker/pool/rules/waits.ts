// A held attempt that waits for a service. Its time limit stands still, and its swarm hears when that begins and ends.
import type { AttemptWait } from "../../../schema/runner/protocol.ts";
import { OUTAGE_LIMIT_MS } from "../../exchange.ts";
import { type Lease, type PoolContext, type PoolState, queueReport, saveLease } from "./state.ts";

/** `reported` is what this heartbeat says of the attempt. One that says nothing new writes nothing. */
export function followWait({ pool, now }: PoolContext, lease: Lease, reported: AttemptWait | undefined): void {
  const { timeout } = lease;
  if (timeout === null || reported?.service === lease.wait?.service) return;
  // The two clocks change places: the one that ran is put aside, and `timeout` follows the other.
  const leftMs = Math.max(0, timeout.at - now);
  const asideMs = lease.aside_ms ?? OUTAGE_LIMIT_MS;
  if (Boolean(reported) !== Boolean(lease.wait)) {
    lease.aside_ms = leftMs;
    timeout.at = now + asideMs;
  }
  lease.wait = reported ? { service: reported.service, reason: reported.reason } : null;
  lease.wait_sequence = (lease.wait_sequence ?? 0) + 1;
  saveLease(pool, lease);

  const { ticket, runner, swarm, wait_sequence: sequence } = lease;
  const wait = lease.wait && { ...lease.wait, deadline: timeout.at };
  dropUnsentNews(pool, lease);
  queueReport(pool, { id: pool.lastReportId + 1, swarm, wait: { ticket, runner, sequence, wait } });
}

/** Only the latest counts, so a swarm that is down is owed one for each lease at most. */
function dropUnsentNews(pool: PoolState, { swarm, ticket }: Lease): void {
  const unsent = pool.outboxes.get(swarm)?.reports;
  for (const report of unsent ?? []) {
    if (report.wait?.ticket !== ticket) continue;
    unsent?.delete(report);
    pool.reports.remove(report.id);
  }
}
