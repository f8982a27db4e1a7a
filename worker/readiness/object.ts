import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env.ts";

/** About what a new swarm takes. */
const TRIAL_BYTES = 100_000;

/** Tries whether objects can store anything. It keeps nothing. */
export class ReadinessObject extends DurableObject<Env> {
  /** It starts from an empty database each time, since SQLite can rewrite the pages that it has on a full disk. */
  async tryWriting(): Promise<void> {
    await this.ctx.storage.put("trial", new Uint8Array(TRIAL_BYTES));
    await this.ctx.storage.sync();
    await this.ctx.storage.deleteAll();
  }
}
