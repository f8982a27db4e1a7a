import { DurableObject } from "cloudflare:workers";
import { type Answer, answer } from "../../schema/result.ts";
import { claimFormat } from "../../schema/stored-format.ts";
import { DELIVERY_LIMITS } from "../../schema/templates/deliveries.ts";
import { Alarm } from "../durable/alarm.ts";
import { within } from "../durable/at-most.ts";
import { backoffMs } from "../durable/backoff.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";
import { triggers } from "./access.ts";
import { type Receipt, tooManyDeliveries } from "./delivery-log.ts";
import { Payloads } from "./payloads.ts";

const INBOX_FORMAT = 1;
const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
const HAND_OVER_MS = 30_000;

/** Keeps the events that the trigger object could not take, and hands them over one at a time, oldest first. */
export class InboxObject extends DurableObject<Env> {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #sql = this.ctx.storage.sql;
  readonly #payloads: Payloads;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    claimFormat("The inbox of the triggers", ctx.storage.kv, INBOX_FORMAT);
    this.#sql.exec("CREATE TABLE IF NOT EXISTS kept (id INTEGER PRIMARY KEY, receipt TEXT NOT NULL)");
    this.#payloads = new Payloads(this.#sql);
  }

  keep(receipt: Receipt, payload: string): Answer<null> {
    const { count } = this.#sql.exec<{ count: number }>("SELECT count(*) AS count FROM kept").one();
    if (count >= DELIVERY_LIMITS.logEntries) return tooManyDeliveries();
    this.ctx.storage.transactionSync(() => {
      const insert = "INSERT INTO kept (receipt) VALUES (?) RETURNING id";
      const { id } = this.#sql.exec<{ id: number }>(insert, JSON.stringify(receipt)).one();
      this.#payloads.add(id, new TextEncoder().encode(payload));
    });
    this.#alarm.armBy(Date.now() + FIRST_WAIT_MS);
    return answer(null);
  }

  override async alarm(): Promise<void> {
    this.#alarm.fired();
    const [oldest] = this.#sql.exec<{ id: number; receipt: string }>("SELECT * FROM kept ORDER BY id LIMIT 1");
    if (!oldest) return;
    const { kv } = this.ctx.storage;
    try {
      await this.#handOver(JSON.parse(oldest.receipt), await this.#payloads.read(oldest.id));
    } catch (error) {
      logError("inbox_waiting", error);
      const failures = (kv.get<number>("failures") ?? 0) + 1;
      kv.put("failures", failures);
      return this.#alarm.armBy(Date.now() + backoffMs(failures, LONGEST_WAIT_MS, Math.random()));
    }
    kv.delete("failures");
    this.#sql.exec("DELETE FROM kept WHERE id = ?", oldest.id);
    this.#payloads.delete(oldest.id);
    this.#alarm.armBy(Date.now());
  }

  /** Throws if the event has to stay. */
  async #handOver(receipt: Receipt, payload: string): Promise<void> {
    const taken = await within<Answer<unknown>>(HAND_OVER_MS, triggers(this.env).receive(receipt, payload));
    if (taken.ok) return;
    if (taken.status === 429) throw new Error(taken.detail);
    logError("kept_delivery_refused", taken.detail);
  }
}
