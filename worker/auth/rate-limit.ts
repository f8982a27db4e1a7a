// Limits how many requests a token or an address may make each second.
import { LRUCache } from "lru-cache";
import { formatCount } from "../../schema/limits.ts";
import { HttpProblem } from "../http/problem.ts";

/** Kept in the isolate: one counter for the whole world would put a round trip before every request. */
const buckets = new LRUCache<string, { left: number; at: number }>({ max: 10_000 });

/** A bucket holds one second's requests and fills evenly. */
export function spendRequest(key: string, perSecond: number, now: number): void {
  const { left, at } = buckets.get(key) ?? { left: perSecond, at: now };
  const available = Math.min(perSecond, left + (Math.max(now - at, 0) * perSecond) / 1000);
  if (available < 1) {
    const detail = `The caller is past its limit of ${formatCount(perSecond)} requests a second (SWARMDEX_REQUESTS_PER_SECOND)`;
    throw new HttpProblem(429, "rate_limited", detail, { "retry-after": "1" });
  }
  buckets.set(key, { left: available - 1, at: now });
}
