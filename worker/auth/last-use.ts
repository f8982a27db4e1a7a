// Records when each token was last used, at the cost of one write a minute and none of a request's time.
import { waitUntil } from "cloudflare:workers";
import { LRUCache } from "lru-cache";
import type { Token } from "../../schema/access.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";
import { mirrorOf } from "../mirror/binding.ts";
import { markUsed } from "./token-store.ts";

const PRECISION_MS = 60_000;

/** When this isolate last tried, so that a slow or failing write is not repeated by every request. */
const triedAt = new LRUCache<string, number>({ max: 10_000 });

export function noteUse(db: D1Database, { id, last_used_at }: Token): void {
  const now = Date.now();
  const storedAt = last_used_at ? Date.parse(last_used_at) : 0;
  if (now - Math.max(storedAt, triedAt.get(id) ?? 0) < PRECISION_MS) return;
  triedAt.set(id, now);
  waitUntil(markUsed(db, id, now).catch(logUnstored));
}

/** A read of the catalog leaves D1 alone: the mirror keeps the time, and stores it later. */
export function noteCatalogUse(env: Env, id: string, now: number): void {
  if (now - (triedAt.get(id) ?? 0) < PRECISION_MS) return;
  triedAt.set(id, now);
  waitUntil(mirrorOf(env).noteUse(id, now).catch(logUnstored));
}

/** For before the times are shown. */
export function storeCatalogUses(env: Env): Promise<void> {
  return mirrorOf(env).storeUses().catch(logUnstored);
}

function logUnstored(error: unknown): void {
  logError("token_use_not_stored", error);
}
