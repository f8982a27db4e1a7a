// Reads of the catalog are many and change nothing, so they alone check a token against a copy, and not against D1.
import type { MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";
import { sha256Hex } from "../../schema/hash.ts";
import type { AppEnv } from "../http/routing.ts";
import { currentHeads } from "../mirror/current.ts";
import { readSettings } from "../settings.ts";
import { bearerToken, expiredToken, requireScope } from "./caller.ts";
import { noteCatalogUse } from "./last-use.ts";
import { spendRequest } from "./rate-limit.ts";
import { NEWEST_TOKEN_FORMAT, TOKEN_SHAPE } from "./token-store.ts";

const requireReader = requireScope("read");
const hashes = new LRUCache<string, string>({ max: 1000 });
/** The ids that this isolate revoked. They are refused even if D1 failed before the copy could be renewed. */
const revoked = new LRUCache<string, true>({ max: 1000 });

/** What the copy does not vouch for, such as a new token or the admin token, is checked as on any other route. */
export const requireCatalogReader: MiddlewareHandler<AppEnv> = async (c, next) => {
  const token = bearerToken(c);
  const knownHash = hashes.get(token);
  if (!knownHash && !TOKEN_SHAPE.test(token)) return requireReader(c, next);
  const hash = knownHash ?? (await sha256Hex(token));
  const reader = (await currentHeads(c.env)).readers[hash];
  if (!reader || reader.format > NEWEST_TOKEN_FORMAT || revoked.has(reader.id)) return requireReader(c, next);
  if (!knownHash) hashes.set(token, hash);
  const now = Date.now();
  spendRequest(hash, readSettings(c.env).SWARMDEX_REQUESTS_PER_SECOND, now);
  if (reader.expires_at !== null && reader.expires_at <= now)
    throw expiredToken(new Date(reader.expires_at).toISOString());
  noteCatalogUse(c.env, reader.id, now);
  return next();
};

export function forgetCatalogReader(id: string): void {
  revoked.set(id, true);
}
