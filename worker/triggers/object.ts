import { DurableObject } from "cloudflare:workers";
import { type Answer, answer, type Refusal, refuse } from "../../schema/result.ts";
import { claimFormat } from "../../schema/stored-format.ts";
import { DELIVERY_LIMITS, type Replay, type TriggerDelivery } from "../../schema/templates/deliveries.ts";
import { Alarm, earliest } from "../durable/alarm.ts";
import { atMost } from "../durable/at-most.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";
import { describeEvent, type IncomingEvent, limitIdentity } from "./arrival.ts";
import {
  DeliveryLog,
  type DeliveryPage,
  type Receipt,
  type StoredDelivery,
  showDelivery,
  tooManyDeliveries,
} from "./delivery-log.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { DeliveryHandler } from "./handlers.ts";
import { JobRuns } from "./job-runs.ts";
import { describeReplay } from "./replay.ts";
import { Starter } from "./starter.ts";
import { type NamedStart, Starts } from "./starts.ts";
import { listScheduledJobs, Timetable } from "./timetable.ts";
import { UsedSignatures } from "./used-signatures.ts";

/** Of the delivery log, the starts, the timetable, the jobs' runs and the used signatures. */
const TRIGGER_FORMAT = 2;
/** How long an answer waits for a look-up on a forge. */
const ANSWER_MS = 600;
/** And how much longer for storage: without it the answer could not name its swarms, or they could not be read. */
const SLOW_STORAGE_MS = 2400;
/** When the alarm takes over a delivery whose first try was cut off. */
const TAKE_OVER_MS = 2000;
/** Longer than a deploy takes. */
const RECHECK_MS = 60_000;
/** An object has six connections at a time. */
const DELIVERIES_PER_ALARM = 6;

const unknownDelivery = (id: number): Refusal =>
  refuse(404, "unknown_delivery", `The log has no delivery ${id}. It keeps only the latest`);

/** The one object through which every event passes, so that repeats, caps and order have one judge. */
export class TriggerObject extends DurableObject<Env> {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #log: DeliveryLog;
  readonly #starts: Starts;
  readonly #timetable: Timetable;
  readonly #signatures: UsedSignatures;
  readonly #starter: Starter;
  readonly #dispatcher: Dispatcher;
  #scheduleReads = 0;
  #scheduleReadApplied = 0;

  constructor(ctx: DurableObjectState, env: Env, handlers: readonly DeliveryHandler[] = []) {
    super(ctx, env);
    const { kv, sql } = ctx.storage;
    claimFormat("The state of the triggers", kv, TRIGGER_FORMAT);
    this.#log = new DeliveryLog(sql);
    this.#starts = new Starts(sql);
    this.#timetable = new Timetable(kv);
    this.#signatures = new UsedSignatures(sql);
    this.#starter = new Starter(env, this.#starts, new JobRuns(env, kv));
    this.#dispatcher = new Dispatcher(env, this.#log, this.#starts, this.#starter, handlers);
  }

  /** Safe to repeat: the second delivery of an event starts nothing. */
  async receive({ arrival, received_at, signature }: Receipt, payload: string): Promise<Answer<TriggerDelivery>> {
    const validUntil = signature && this.#signatures.claim(signature, received_at);
    if (validUntil && !validUntil.ok) return refuse(401, "bad_signature", validUntil.detail);
    const event = validUntil ? await limitIdentity(arrival, validUntil.value) : arrival;
    return this.#take(event, payload, { order: [arrival.occurred_at ?? received_at, null] });
  }

  async #take(
    arrival: IncomingEvent,
    payload: string,
    given: Partial<StoredDelivery>,
  ): Promise<Answer<TriggerDelivery>> {
    const most = DELIVERY_LIMITS.logEntries;
    if (this.#log.waiting(most).length >= most) return tooManyDeliveries();
    const id = this.#store(arrival, payload, given);
    const work = this.#dispatcher.dispatch(id).then(() => this.#arm());
    await atMost(ANSWER_MS, work);
    const waitsOnForge = this.#log.find(id)?.outcomes.some(({ swarm }) => swarm && this.#starter.preparing.has(swarm));
    if (!waitsOnForge && !this.#dispatcher.waitsOnHandlers.has(id)) await atMost(SLOW_STORAGE_MS, work);
    const stored = this.#log.find(id);
    return stored ? answer(showDelivery(id, stored)) : unknownDelivery(id);
  }

  /** Safe to repeat, also with `again`. */
  async replay(id: number, request: Replay): Promise<Answer<TriggerDelivery>> {
    const stored = this.#log.find(id);
    if (!stored) return unknownDelivery(id);
    if (request.project !== undefined && stored.arrival.trigger === "schedule") {
      return refuse(400, "bad_request", "A schedule's tick belongs to its own project. Replay it without `project`");
    }
    const payload = await this.#log.payload(id);
    const replayed = await describeReplay(id, stored, payload, request);
    return this.#take(replayed.arrival, payload, replayed);
  }

  list(limit: number, before?: number): DeliveryPage {
    return this.#log.page(limit, before);
  }

  async read(id: number): Promise<Answer<{ delivery: TriggerDelivery; payload: string }>> {
    const stored = this.#log.find(id);
    if (!stored) return unknownDelivery(id);
    return answer({ delivery: showDelivery(id, stored), payload: await this.#log.payload(id) });
  }

  reserve(start: NamedStart, perHour: number): boolean {
    const now = Date.now();
    return this.#starts.reserve({ ...start, event: null, delivery: null, order: [now, 0] }, perHour, now);
  }

  release(swarm: string): void {
    this.#starts.release(swarm);
  }

  confirm(swarm: string): Promise<void> {
    return this.#starter.confirm(swarm);
  }

  expectDeploy(): void {
    this.#timetable.checkAt = Date.now() + RECHECK_MS;
    this.#arm();
  }

  async readSchedules(): Promise<void> {
    this.#scheduleReads += 1;
    const read = this.#scheduleReads;
    const wanted = await listScheduledJobs(this.env);
    if (read < this.#scheduleReadApplied) return;
    this.#scheduleReadApplied = read;
    this.#timetable.replace(wanted, Date.now());
    this.#arm();
  }

  override async alarm(): Promise<void> {
    this.#alarm.fired();
    await this.#tick();
    const due = this.#log.waiting(DELIVERIES_PER_ALARM).filter(({ due_at }) => due_at <= Date.now());
    await Promise.all([this.#recheckSchedules(), ...due.map(({ id }) => this.#dispatcher.dispatch(id))]);
    this.#arm();
  }

  async #tick(): Promise<void> {
    for (const { tick, ...job } of this.#timetable.due(Date.now())) {
      const payload = { scheduled_at: new Date(tick).toISOString() };
      const envelope = { project: job.project, event: job.template, sender_id: payload.scheduled_at };
      const arrival = await describeEvent({ trigger: "schedule", ...envelope }, payload);
      this.#store(arrival, JSON.stringify(payload), { due_at: Date.now() });
      this.#timetable.advance(job, Date.now());
    }
  }

  async #recheckSchedules(): Promise<void> {
    const { checkAt } = this.#timetable;
    if (checkAt === null || checkAt > Date.now()) return;
    const next = await this.readSchedules().then(
      () => null,
      (error: unknown) => {
        logError("schedules_failed", error);
        return Date.now() + RECHECK_MS;
      },
    );
    if (this.#timetable.checkAt === checkAt) this.#timetable.checkAt = next;
  }

  #store(arrival: IncomingEvent, payload: string, given: Partial<StoredDelivery> = {}): number {
    const now = Date.now();
    const stored: StoredDelivery = {
      arrival,
      received_at: now,
      order: [arrival.occurred_at ?? now, null],
      replay_of: null,
      reason: null,
      outcomes: [],
      failures: 0,
      due_at: now + TAKE_OVER_MS,
      ...given,
    };
    const id = this.ctx.storage.transactionSync(() => this.#log.add(stored, payload));
    this.#arm();
    return id;
  }

  #arm(): void {
    this.#alarm.armBy(earliest(this.#log.waiting(1)[0]?.due_at ?? null, this.#timetable.wakeAt));
  }
}
