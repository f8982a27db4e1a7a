// Decides whether the refs of one swarm may go, by asking the server how the swarm stands.
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { DAY_MS } from "../../schema/time.ts";
import { type Published, publishedBy } from "./only-copies.ts";

const ANSWER_WAIT_MS = 60_000;

export const REASONS = {
  old: "it ended long enough ago",
  named: "it was named",
  unmerged: "this work is in no branch: to remove it all the same, run `swarmdex prune SWARM`",
  running: "it is running",
  retryable: "it is within the server's retention period, in which it can be retried",
  local: "it is a local run that is still kept, and can be taken up again",
  recent: "it ended too recently",
  unknown: "no server knows it: if it is over, run `swarmdex prune SWARM`",
};
type Reason = keyof typeof REASONS;

export const REMOVED_FOR: readonly Reason[] = ["old", "named"];

/** Asked for events after its last, a swarm that can be retried has none. An expired one repeats its end, unnumbered. */
async function hasExpired(client: Client, swarm: string): Promise<boolean> {
  const events = client.events(swarm, String(Number.MAX_SAFE_INTEGER), AbortSignal.timeout(ANSWER_WAIT_MS));
  for await (const { id } of events) return id === undefined;
  return false;
}

interface Verdict {
  reason: Reason;
  published: Published | null;
}

export const KEPT_LOCALLY: Verdict = { reason: "local", published: null };

interface Rules {
  olderThanDays: number;
  /** The swarms that were given as arguments. Even their work that is in no branch goes. */
  named: readonly string[];
  /** The swarms that were given with `--unknown`, which counts only if the server does not know them. */
  saidToBeOver: readonly string[];
}

/** Git keeps no date for a ref, and a new one can hold an old commit. So the age is the swarm's, from the server. */
export async function judge(client: Client | null, id: string, rules: Rules): Promise<Verdict> {
  const isNamed = rules.named.includes(id);
  const swarm = await client?.overview(id).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "unknown_swarm") return null;
    throw error;
  });
  const verdict = (reason: Reason): Verdict => ({ reason, published: swarm ? publishedBy(swarm) : null });
  if (!client || !swarm) return verdict(isNamed || rules.saidToBeOver.includes(id) ? "named" : "unknown");
  if (!swarm.completed_at) return verdict("running");
  if (!(await hasExpired(client, id))) return verdict("retryable");
  if (Date.now() - Date.parse(swarm.completed_at) < rules.olderThanDays * DAY_MS) return verdict("recent");
  return verdict(isNamed ? "named" : "old");
}
