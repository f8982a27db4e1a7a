// One sync compares the swarm as it is with what the forge was last told, so missed and repeated notices do no harm.
import { earliest } from "../../durable/alarm.ts";
import { backoffMs } from "../../durable/backoff.ts";
import { logError } from "../../log.ts";
import { ForgeError } from "../error.ts";
import { publishComment } from "./comment.ts";
import { openAt, pause } from "./pace.ts";
import { publishPullRequest } from "./pull-request.ts";
import type { Failure, Part, Publish, ReportSync } from "./report.ts";
import { publishStatus } from "./status.ts";

const OUTAGE_CAP_MS = 300_000;
/** Time for a person to read why and grant a permission or unlock the issue. */
const AFTER_REFUSAL_MS = [60_000, 600_000, 3_600_000];

/** The comment comes after what it links to. */
const PARTS: [Part, Publish][] = [
  ["pull_request", publishPullRequest],
  ["comment", publishComment],
  ["status", publishStatus],
];

function nextFailure(last: Failure | undefined, { message, retryable }: ForgeError): Failure {
  const refused = !retryable;
  const count = last?.refused === refused ? last.count + 1 : 1;
  const waitMs = refused ? AFTER_REFUSAL_MS[count - 1] : backoffMs(count, OUTAGE_CAP_MS, Math.random());
  return { message, refused, count, retryAt: waitMs === undefined ? null : Date.now() + waitMs };
}

async function attempt(sync: ReportSync, part: Part, publish: Publish): Promise<number | null> {
  const { report, pace, forge, api, swarm } = sync;
  const last = report.failures[part];
  if (last && (last.retryAt === null || last.retryAt > Date.now())) return last.retryAt;
  const opensAt = openAt(pace, forge.writeLimits, "news");
  if (opensAt > Date.now()) return opensAt;
  try {
    const dueAt = await publish(sync);
    delete report.failures[part];
    return dueAt;
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    logError(`${forge.name}_report_failed`, error, { swarm_id: swarm.id, part });
    if (error.retryAt !== null) pause(pace, error.retryAt, Date.now());
    const failure = nextFailure(last, error);
    report.failures[part] = error.retryAt === null ? failure : { ...failure, retryAt: pace.pausedUntil };
    return report.failures[part].retryAt;
  } finally {
    pace.pausedUntil = Math.max(pace.pausedUntil, api.exhaustedUntil ?? 0);
    sync.save();
  }
}

/** Gives the time at which there is more to do, if there is. A part that fails does not hold up the others. */
export async function syncReport(sync: ReportSync): Promise<number | null> {
  const { swarm, report } = sync;
  const phase = `${swarm.status} ${swarm.completed_at}`;
  if (report.phase !== phase) {
    report.phase = phase;
    report.failures = {};
  }
  const statusRefused = report.failures.status?.refused ?? false;
  const times: (number | null)[] = [];
  for (const [part, publish] of PARTS) times.push(await attempt(sync, part, publish));
  // The comment tells of a refused status, but was written before it.
  if (statusRefused !== (report.failures.status?.refused ?? false)) times.push(Date.now());
  return earliest(...times);
}
