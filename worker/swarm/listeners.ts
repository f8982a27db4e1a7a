import { reachOf } from "../../schema/addresses.ts";
import type { EndNotice, PersonNotice } from "../../schema/swarm/notify.ts";
import { destinationOf } from "../../schema/swarm/source.ts";
import { replyCommandFor } from "../../schema/swarm/wording.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { forgeNamed } from "../forge/registry.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { whyUncallable } from "../webhooks/outbound-url.ts";
import { type PostOutcome, postSigned } from "../webhooks/signed-post.ts";
import type { Listener } from "./outboxes.ts";
import { NOTIFY_LISTENER, notifiesOf, untoldEnds } from "./rules/end.ts";
import { HOLDS_LISTENER, untoldHolds } from "./rules/holds.ts";
import type { Outbox, StoredSwarm } from "./rules/records.ts";
import type { SwarmState } from "./rules/state.ts";
import { isoTime, renderSubtaskOverview } from "./view/subtask.ts";
import { renderSummary } from "./view/swarm.ts";

const NOTIFY = { timeoutMs: 10_000, giveUpMs: 86_400_000 };
const NOTIFY_PACE = { resendCapMs: 600_000, notBefore: ({ outbox }: SwarmState) => outbox.notify_after ?? 0 };
const MOST_WAITING_LISTED = 100;

/** Who must hear of this swarm, beside its pool and D1. */
export function listenersOf(env: Env, { header, config }: StoredSwarm): Listener[] {
  const listeners: Listener[] = [];
  const forge = destinationOf(header.source)?.forge;
  if (forge && forgeNamed(forge).hasCredentials(env)) {
    listeners.push({
      name: forge,
      owed: ({ progress, outbox }) => (progress.revision === outbox.told[forge] ? null : progress.revision),
      tell: async () => objectNamed(env.REPORTER, forge).changed(header.id),
    });
  }
  const url = config.notify;
  if (url) {
    listeners.push({
      name: NOTIFY_LISTENER,
      owed: ({ outbox }) => untoldEnds(outbox)[0]?.progress.revision ?? null,
      tell: (swarm) => notifyOfEnd(env, swarm, url),
      ...NOTIFY_PACE,
    });
  }
  if (url && notifiesOf(config, "needs_person")) {
    listeners.push({
      name: HOLDS_LISTENER,
      owed: (swarm) => untoldHolds(swarm)?.revision ?? null,
      tell: (swarm) => notifyOfHolds(env, swarm, url),
      ...NOTIFY_PACE,
    });
  }
  return listeners;
}

/**
 * The secret is not the one of incoming hooks: whoever chose the URL could send what it gets on to a hook, and
 * start a swarm with it.
 */
export function requireNotifiable(env: Env, url: string): void {
  const settings = readSettings(env);
  const objection = whyUncallable(url, reachOf(settings));
  if (objection) throw new HttpProblem(422, "bad_url", `The notify URL cannot be used: ${objection}`);
  if (!settings.SWARMDEX_NOTIFY_SECRET) {
    throw new HttpProblem(
      422,
      "notify_not_configured",
      "`notify` needs the setting SWARMDEX_NOTIFY_SECRET to sign with",
    );
  }
}

async function notifyOfEnd(env: Env, { header, outbox }: SwarmState, url: string): Promise<void> {
  const [end] = untoldEnds(outbox);
  if (!end) return;
  const ended = end.progress.completed_at ?? Date.now();
  const data = { ...renderSummary({ header, progress: end.progress }, ended), verified: end.verified };
  await send(env, outbox, url, `msg_${header.id}_${ended}`, { type: "swarm.ended", timestamp: isoTime(ended), data });
}

/** Nothing is sent of a wait that is over. */
async function notifyOfHolds(env: Env, swarm: SwarmState, url: string): Promise<void> {
  const tasks = untoldHolds(swarm)?.tasks ?? [];
  const since = tasks[0]?.state.held_since;
  if (!since) return;
  const { id } = swarm.header;
  const waiting = tasks.slice(0, MOST_WAITING_LISTED).map((task) => {
    const { id: subtaskId, name, round, waiting_for } = renderSubtaskOverview(task, []);
    const subtask = { id: subtaskId, name, round, waiting_for };
    return { ...subtask, command: replyCommandFor(id, subtask) };
  });
  const data = { ...renderSummary(swarm, since.at), waiting };
  const notice: PersonNotice = { type: "swarm.needs_person", timestamp: isoTime(since.at), data };
  await send(env, swarm.outbox, url, `msg_${id}_person_${since.revision}`, notice);
}

/** Throws if it is to be sent again. As Standard Webhooks asks, 410 ends all sending and `Retry-After` puts it off. */
async function send(
  env: Env,
  outbox: Outbox,
  url: string,
  id: string,
  notice: EndNotice | PersonNotice,
): Promise<void> {
  if (outbox.notify_gone) return;
  const secret = readSettings(env).SWARMDEX_NOTIFY_SECRET;
  const outcome: PostOutcome = secret
    ? await postSigned(env, { url, secret, id, body: JSON.stringify(notice), timeoutMs: NOTIFY.timeoutMs })
    : { ok: false, reason: "SWARMDEX_NOTIFY_SECRET is no longer set", retryAfterMs: 0 };
  if (outcome.ok) return;
  if (outcome.status === 410) outbox.notify_gone = true;
  if (outcome.retryAfterMs > 0) outbox.notify_after = Date.now() + Math.min(outcome.retryAfterMs, NOTIFY.giveUpMs);
  const isTooOld = Date.now() - Date.parse(notice.timestamp) >= NOTIFY.giveUpMs;
  if (!outbox.notify_gone && !isTooOld) throw new Error(outcome.reason);
  logError("notify_abandoned", outcome.reason, { swarm_id: notice.data.id });
}
