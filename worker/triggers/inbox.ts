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
const SET_ASIDE_MS = 300_000;

type Kept = { id: number; receipt: string };

/** Keeps the events that the trigger object could not take, and hands them over one at a time, oldest first. */
export class InboxObject extends DurableObject<Env> {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #sql = this.ctx.storage.sql;
  readonly #payloads: Payloads;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    claimFormat("The inbox of the triggers", ctx.storage.kv, INBOX_FORMAT);
    this.#sql.exec(`
      CREATE TABLE IF NOT EXISTS kept (
        id INTEGER PRIMARY KEY, receipt TEXT NOT NULL,
        tries INTEGER NOT NULL DEFAULT 0, due_at INTEGER NOT NULL DEFAULT 0)`);
    this.#payloads = new Payloads(this.#sql);
  }

  keep(receipt: Receipt, payload: string): Answer<null> {
    if (this.count() >= DELIVERY_LIMITS.logEntries) return tooManyDeliveries();
    this.ctx.storage.transactionSync(() => {
      const insert = "INSERT INTO kept (receipt) VALUES (?) RETURNING id";
      const { id } = this.#sql.exec<{ id: number }>(insert, JSON.stringify(receipt)).one();
      this.#payloads.add(id, new TextEncoder().encode(payload));
    });
    this.#alarm.armBy(Date.now() + FIRST_WAIT_MS);
    return answer(null);
  }

  count(): number {
    return this.#sql.exec<{ count: number }>("SELECT count(*) AS count FROM kept").one().count;
  }

  override async alarm(): Promise<void> {
    this.#alarm.fired();
    const { kv } = this.ctx.storage;
    const [oldest] = this.#sql.exec<Kept>("SELECT * FROM kept WHERE due_at <= ? ORDER BY id LIMIT 1", Date.now());
    if (oldest && !(await this.#handOver(oldest)) && !(await this.#overtake(oldest))) {
      const failures = (kv.get<number>("failures") ?? 0) + 1;
      kv.put("failures", failures);
      return this.#alarm.armBy(Date.now() + backoffMs(failures, LONGEST_WAIT_MS, Math.random()));
    }
    kv.delete("failures");
    const { due_at } = this.#sql.exec<{ due_at: number | null }>("SELECT min(due_at) AS due_at FROM kept").one();
    if (due_at !== null) this.#alarm.armBy(Math.max(due_at, Date.now()));
  }

  /** Tries another event. If that gets in, there is no outage: the fault is with `stuck`, which steps aside. */
  async #overtake(stuck: Kept): Promise<boolean> {
    const query = "SELECT * FROM kept WHERE id != ? AND due_at <= ? ORDER BY tries, id LIMIT 1";
    const [other] = this.#sql.exec<Kept>(query, stuck.id, Date.now());
    if (!other || !(await this.#handOver(other))) return false;
    this.#sql.exec("UPDATE kept SET due_at = ? WHERE id = ?", Date.now() + SET_ASIDE_MS, stuck.id);
    return true;
  }

  /** `false` if the event has to stay. */
  async #handOver({ id, receipt }: Kept): Promise<boolean> {
    this.#sql.exec("UPDATE kept SET tries = tries + 1 WHERE id = ?", id);
    try {
      const payload = await this.#payloads.read(id);
      const receiving = triggers(this.env).receive(JSON.parse(receipt), payload);
      const taken = await within<Answer<unknown>>(HAND_OVER_MS, receiving);
      if (!taken.ok && taken.status === 429) throw new Error(taken.detail);
      if (!taken.ok) logError("kept_delivery_refused", taken.detail);
    } catch (error) {
      logError("inbox_waiting", error);
      return false;
    }
    this.#sql.exec("DELETE FROM kept WHERE id = ?", id);
    this.#payloads.delete(id);
    return true;
  }
}
