/**
 * The bindings of wrangler.toml. `SWARMDEX_*` variables are read through `readSettings`.
 *
 * Every folder imports this file, so it imports none. Each Durable Object adds its own binding, in the `binding.ts`
 * beside its class.
 */
export interface Env {
  CATALOG: KVNamespace;
  DB: D1Database;
  /** Given by `serve` once other machines can reach it, or it may call theirs. It connects only to the addresses that webhooks may go to. */
  WEBHOOK_NETWORK?: Fetcher;
  /** Given to the server of a local run. It answers with what the person's other runs have spent today, in dollars. */
  SPEND_ELSEWHERE?: Fetcher;
  /** Set for a copy of a local run that is only read. No alarm does anything, so no work starts and no time limit passes. */
  PAUSED?: boolean;
  [setting: `SWARMDEX_${string}`]: unknown;
}
