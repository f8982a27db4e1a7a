// Takes a stored delivery to its templates and handlers, again and again until each has an outcome that is final.

import { parseJsonAsWritten } from "../../schema/exact-json.ts";
import { type Effect, type Outcome, type Payload, payloadSchema } from "../../schema/templates/deliveries.ts";
import { DAY_MS } from "../../schema/time.ts";
import { backoffMs } from "../durable/backoff.ts";
import type { Env } from "../env.ts";
import { logEvent } from "../event-log.ts";
import { Permissions } from "../forge/permissions.ts";
import { swarmIdOf } from "./arrival.ts";
import { findCandidates } from "./decide.ts";
import type { DeliveryLog, StoredDelivery } from "./delivery-log.ts";
import { readFailure } from "./failure.ts";
import { type DeliveryHandler, tryHandler } from "./handlers.ts";
import type { Starter, StartRequest } from "./starter.ts";
import type { Starts } from "./starts.ts";

const LONGEST_WAIT_MS = 300_000;

const isPending = ({ status }: Outcome | Effect): boolean => status === "pending";

function latest(times: (number | null | undefined)[]): number | null {
  const set = times.filter((time) => typeof time === "number");
  return set.length > 0 ? Math.max(...set) : null;
}

export class Dispatcher {
  readonly #underWay = new Map<number, Promise<void>>();
  /** The deliveries whose templates have answered. A sender is not kept waiting for the rest. */
  readonly waitsOnHandlers = new Set<number>();

  constructor(
    private readonly env: Env,
    private readonly log: DeliveryLog,
    private readonly starts: Starts,
    private readonly starter: Starter,
    private readonly handlers: readonly DeliveryHandler[],
  ) {}

  dispatch(id: number): Promise<void> {
    const work = this.#underWay.get(id) ?? this.#try(id).finally(() => this.#underWay.delete(id));
    this.#underWay.set(id, work);
    return work;
  }

  async #try(id: number): Promise<void> {
    const stored = this.log.find(id);
    if (!stored || stored.due_at === null) return;
    const retryAt = await this.#reachAll(id, stored).catch((error: unknown) => {
      const failure = readFailure(error);
      stored.reason = failure.reason;
      return failure.retryAt ?? 0;
    });
    const now = Date.now();
    stored.due_at = null;
    if (retryAt !== null && now - stored.received_at < DAY_MS) {
      stored.failures += 1;
      stored.due_at = Math.max(retryAt, now + backoffMs(stored.failures, LONGEST_WAIT_MS, Math.random()));
    }
    const abandoned = stored.due_at === null ? stored.outcomes.filter(isPending) : [];
    for (const outcome of abandoned) {
      Object.assign(outcome, { status: "refused", swarm: null, reason: `Given up after a day: ${outcome.reason}` });
    }
    for (const effect of stored.due_at === null ? (stored.effects ?? []).filter(isPending) : []) {
      Object.assign(effect, { status: "refused", reason: `Given up after a day: ${effect.reason}` });
    }
    this.log.save(id, stored);
    logEvent(this.env, "delivery", {
      delivery_id: String(id),
      trigger: stored.arrival.trigger,
      pending: stored.due_at !== null,
      outcomes: stored.outcomes.map(({ status }) => status),
      swarm_ids: stored.outcomes.flatMap(({ swarm }) => swarm ?? []),
    });
  }

  /** Gives the earliest time for another try, or `null` if none is needed. */
  async #reachAll(id: number, stored: StoredDelivery): Promise<number | null> {
    const payload = payloadSchema.parse(parseJsonAsWritten(await this.log.payload(id)));
    const templates = this.#reachTemplates(id, stored, payload).finally(() => this.waitsOnHandlers.add(id));
    const handlers = this.handlers.map((handler) => this.#reachHandler(handler, id, stored, payload));
    // Neither side's failure may end the try while the other is at work.
    await Promise.allSettled([templates, ...handlers]);
    this.waitsOnHandlers.delete(id);
    return latest(await Promise.all([templates, ...handlers]));
  }

  async #reachHandler(
    handler: DeliveryHandler,
    id: number,
    stored: StoredDelivery,
    payload: Payload,
  ): Promise<number | null> {
    const last = stored.effects?.find((each) => each.handler === handler.name);
    if (last && !isPending(last)) return null;
    const { effect, retryAt } = await tryHandler(this.env, handler, { id, arrival: stored.arrival, payload });
    if (!effect && !last) return null;
    const others = stored.effects?.filter((each) => each !== last) ?? [];
    stored.effects = effect ? [...others, effect] : others;
    this.log.save(id, stored);
    return retryAt;
  }

  async #reachTemplates(delivery: number, stored: StoredDelivery, payload: Payload): Promise<number | null> {
    const candidates = await findCandidates(this.env, stored.arrival, payload);
    const outcomes = new Map(stored.outcomes.filter((each) => !isPending(each)).map((each) => [each.template, each]));
    const permissions = new Permissions();
    const anew = new Map(stored.started_anew);
    const jobs: [StartRequest, Outcome][] = [];
    for (const found of candidates.ok ? candidates.value : []) {
      const { name: template, reason } = found;
      if (outcomes.has(template)) continue;
      const earlier = this.starts.ofEvent(stored.arrival.key).find((start) => start.template === template);
      const swarm =
        anew.get(template) ?? earlier?.swarm ?? (await swarmIdOf(found.key ?? stored.arrival.key, template));
      const outcome: Outcome = { template, status: "pending", swarm, reason };
      if (reason === null) jobs.push([{ delivery, stored, payload, permissions, found, swarm }, outcome]);
      outcomes.set(template, reason === null ? outcome : { ...outcome, status: "ignored", swarm: null });
    }
    // A repeat names the first swarm even if its template has changed or gone since.
    for (const { template, swarm, delivery: first } of this.starts.ofEvent(stored.arrival.key)) {
      if (outcomes.get(template)?.swarm || anew.has(template)) continue;
      outcomes.set(template, { template, swarm, status: first === delivery ? "started" : "repeat", reason: null });
    }
    stored.reason = candidates.ok || outcomes.size > 0 ? null : candidates.detail;
    stored.outcomes = [...outcomes.values()];
    this.log.save(delivery, stored);
    const retries = await Promise.all(
      jobs.map(async ([request, outcome]) => {
        const { retryAt, ...result } = await this.starter.start(request);
        Object.assign(outcome, result);
        this.log.save(delivery, stored);
        return retryAt;
      }),
    );
    return latest(retries);
  }
}
