// Runs the pool's rules, stores what they change, and makes the calls that they ask for.
import type { Report } from "../../schema/runner/protocol.ts";
import type { Moment } from "../durable/moment.ts";
import { ASSIGNMENT_BYTES, type Grant, parseAttemptId, type Settlement, type SwarmPort } from "../exchange.ts";
import {
  applyClaimReply,
  applyWebhookOutcome,
  type DeliveryOutcome,
  failClaims,
  stillStarting,
} from "./rules/delivery.ts";
import { dispatch, markUnderWay, nextWake, type PoolEffect } from "./rules/dispatch.ts";
import { applyNotice, expireLeases, settleLeases } from "./rules/leases.ts";
import { withModelVerdict } from "./rules/model-pauses.ts";
import { backOffOutbox, isBehind, keepForSwarm, lossesBehind, type OutboxBatch, removeBatch } from "./rules/outbox.ts";
import { heartbeat, removeExpiredRunners } from "./rules/runners.ts";
import { forItem, ItemError, setAside, takeUpAgain } from "./rules/set-aside.ts";
import { type Lease, type PoolContext, type PoolState, type Runner, tablesOf } from "./rules/state.ts";

/** Each answer can be 4 MiB, and an object has 128 MB. */
const SWARMS_ASKED_AT_ONCE = 16;
const MOST_CANCELS_SENT = 1000;

/** Everything outside the pool. The object gives the real thing; the simulation gives one that misbehaves. */
export interface PoolPorts {
  moment(): Moment;
  /** The pool as it is stored. */
  load(): PoolState;
  /** Stores the changed rows, if any is urgent, and the next alarm in one synchronous write. */
  commit(pool: PoolState, wakeAt: number | null): void;
  swarm(id: string): SwarmPort;
  /** Never rejects. */
  post(runner: Runner, start: Grant[], cancel: string[]): Promise<DeliveryOutcome>;
  /** The most that one `post` may start. */
  webhookAssignments: number;
  onError(event: string, error: unknown, about: { swarm_id?: string; item?: string }): void;
}

type Rule<Value = void> = (context: PoolContext) => Value;

/** Runs a rule, stores what it changed, and only then performs the effects, whose outcomes are further rules. */
export class PoolShell {
  #pool: PoolState;
  readonly #underWay = new Set<PoolEffect>();

  constructor(private readonly ports: PoolPorts) {
    this.#pool = ports.load();
  }

  /** Replaced whenever a rule throws, so a rule must look up its rows itself. */
  get pool(): PoolState {
    return this.#pool;
  }

  /**
   * A throw leaves no change behind. If it names an item, that is set aside and `rule` runs again without it.
   * Any other goes to the caller.
   */
  apply<Value>(rule: Rule<Value>): Value {
    const context = { pool: this.#pool, ...this.ports.moment() };
    takeUpAgain(context);
    for (;;) {
      try {
        return this.#transition(context, rule);
      } catch (error) {
        context.pool = this.#reload();
        if (!(error instanceof ItemError)) throw error;
        this.ports.onError("pool_rule_failed", error.cause, { item: error.item });
        setAside(context, error.item);
      }
    }
  }

  #transition<Value>(context: PoolContext, rule: Rule<Value>): Value {
    const value = rule(context);
    expireLeases(context);
    removeExpiredRunners(context);
    const effects = dispatch(context);
    this.ports.commit(context.pool, nextWake(context));
    for (const effect of effects) this.#underWay.add(effect);
    for (const effect of effects) {
      this.#perform(effect).catch((error: unknown) => this.ports.onError("pool_effect_failed", error, {}));
    }
    return value;
  }

  /** Like a restart, except that calls under way go on, and whatever was backing off still does. */
  #reload(): PoolState {
    const dropped = this.#pool;
    const pool = this.ports.load();
    pool.setAside = dropped.setAside;
    for (const [swarm, outbox] of pool.outboxes) {
      outbox.failures = dropped.outboxes.get(swarm)?.failures ?? 0;
      outbox.retry_at = dropped.outboxes.get(swarm)?.retry_at ?? 0;
    }
    for (const effect of this.#underWay) markUnderWay(pool, effect, true);
    this.#pool = pool;
    return pool;
  }

  /** For the alarm. */
  wake(): void {
    this.apply(({ pool }) => {
      for (const table of Object.values(tablesOf(pool))) table.isUrgent = table.changed.size > 0;
    });
  }

  /**
   * Results go straight to their swarms, so a slot comes free once the swarm knows the spend and has said what is
   * ready next. What a swarm does not take, the pool stores. Either way all is durable when this resolves.
   */
  async report(runner: string, report: Report): Promise<string[]> {
    const cancel = this.apply((context) => heartbeat(context, runner, report));
    const settlements = [...this.#sortBySwarm(runner, report)];
    const answers: Rule[] = [];
    let unanswered = settlements.length;
    const asked = settlements.map(async ([swarm, settlement]) => {
      answers.push(await this.#settle(swarm, settlement));
      unanswered -= 1;
      // Writing whenever half of the remaining swarms have answered takes few writes, and waits for no slow swarm.
      if (answers.length < unanswered) return;
      const rules = answers.splice(0);
      this.apply((context) => {
        for (const rule of rules) rule(context);
      });
    });
    await Promise.all(asked);
    return cancel;
  }

  /** Offers a swarm its part of a report, and gives the rule that follows from the answer. */
  async #settle(swarm: string, settlement: Settlement): Promise<Rule> {
    const keep: Rule = ({ pool }) => keepForSwarm(pool, swarm, settlement);
    if (isBehind(this.pool, swarm)) return keep;
    try {
      const notice = await this.ports.swarm(swarm).settle(settlement);
      return (context) => {
        const { pool } = context;
        // The outbox asks again later, so the swarm's notice is not lost.
        if (pool.setAside.has(swarm)) return keep(context);
        forItem(pool, swarm, () => {
          settleLeases(pool, swarm, settlement.results);
          applyNotice(pool, swarm, notice);
        });
      };
    } catch (error) {
      this.ports.onError("settle_failed", error, { swarm_id: swarm });
      return keep;
    }
  }

  #sortBySwarm(runner: string, report: Report): Map<string, Settlement> {
    const settlements = new Map<string, Settlement>();
    const route = (attempt: string): { settlement: Settlement; ticket: number } | null => {
      const id = parseAttemptId(attempt);
      if (!id || id.ticket > this.pool.serial) return null;
      const settlement = settlements.get(id.swarm) ?? { seen: this.#seen(id.swarm), losses: [], results: [], logs: [] };
      settlements.set(id.swarm, settlement);
      return { settlement, ticket: id.ticket };
    };
    for (const { attempt_id, text, sequence } of report.logs) {
      const to = route(attempt_id);
      to?.settlement.logs.push({ ticket: to.ticket, runner, text, sequence });
    }
    const context = { pool: this.pool, ...this.ports.moment() };
    for (const result of report.results) {
      const to = route(result.attempt_id);
      to?.settlement.results.push({ ticket: to.ticket, runner, result: withModelVerdict(context, runner, result) });
    }
    for (const [swarm, settlement] of settlements) {
      settlement.losses = lossesBehind(this.pool, swarm, settlement.results);
    }
    return settlements;
  }

  #seen(swarm: string): number {
    return this.pool.demands.get(swarm)?.revision ?? 0;
  }

  async #perform(effect: PoolEffect): Promise<void> {
    const end = (rule: Rule): void => {
      this.#underWay.delete(effect);
      this.apply((context) => {
        markUnderWay(context.pool, effect, false);
        rule(context);
      });
    };
    try {
      if (effect.type === "deliver") end(await this.#deliver(effect.runner, effect.leases));
      else end(await this.#sendOutbox(effect.swarm, effect.batch));
    } catch (error) {
      // Without a pause, the same call would be made again at once.
      const item = effect.type === "deliver" ? effect.runner : effect.swarm;
      this.ports.onError("pool_rule_failed", error, { item });
      end((context) => setAside(context, item));
    }
  }

  /** Gives the rule that follows from the swarm's answer. */
  async #sendOutbox(swarm: string, batch: OutboxBatch): Promise<Rule> {
    const results = batch.reports.flatMap((each) => each.result ?? []);
    const logs = batch.reports.flatMap((each) => each.log ?? []);
    const waits = batch.reports.flatMap((each) => each.wait ?? []);
    const settlement = { seen: this.#seen(swarm), losses: batch.losses, results, logs, waits };
    try {
      const notice = await this.ports.swarm(swarm).settle(settlement);
      return ({ pool }) => {
        applyNotice(pool, swarm, notice);
        removeBatch(pool, swarm, batch);
      };
    } catch (error) {
      this.ports.onError("settle_failed", error, { swarm_id: swarm });
      return (context) => backOffOutbox(context, swarm);
    }
  }

  /** Claims work and posts it, in as many webhooks as it takes. Gives the rule that follows from the last. */
  async #deliver(id: string, leases: Lease[]): Promise<Rule> {
    const unsent = await this.#claimAll(leases);
    for (;;) {
      const next = unsent.splice(0, this.ports.webhookAssignments);
      const start = next.filter((grant) => stillStarting(this.pool, [grant.ticket]).length > 0);
      const tickets = start.map((grant) => grant.ticket);
      const runner = this.pool.runners.get(id);
      const cancel = runner?.cancel.slice(0, MOST_CANCELS_SENT) ?? [];
      const worthSending = runner && (start.length > 0 || cancel.length > 0 || runner.unreachable !== null);
      const outcome = worthSending ? await this.ports.post(runner, start, cancel) : null;
      const noteOutcome: Rule = (context) => {
        if (runner && outcome) applyWebhookOutcome(context, { runner, tickets, cancel }, outcome);
      };
      if (unsent.length === 0 || outcome?.ok === false) return noteOutcome;
      this.apply(noteOutcome);
    }
  }

  /** As many assignments as have the bytes of one webhook. Leases left over are claimed again afterwards. */
  async #claimAll(leases: Lease[]): Promise<Grant[]> {
    const bySwarm = new Map<string, Lease[]>();
    for (const lease of leases) {
      const group = bySwarm.get(lease.swarm) ?? [];
      group.push(lease);
      bySwarm.set(lease.swarm, group);
    }
    const waiting = [...bySwarm];
    const batch: Grant[] = [];
    let room = ASSIGNMENT_BYTES;
    while (waiting.length > 0) {
      const asked = waiting.splice(0, SWARMS_ASKED_AT_ONCE);
      for (const grant of await this.#claim(asked, room / asked.length)) {
        room -= grant.bytes + 1;
        if (room < 0 && batch.length > 0) return batch;
        batch.push(grant);
      }
    }
    return batch;
  }

  /** Asks several swarms at once, and stores their answers in one write. */
  async #claim(swarms: [string, Lease[]][], maxBytes: number): Promise<Grant[]> {
    const asked = swarms.map(async ([swarm, leases]) => {
      const claims = leases.map(({ ticket, runner, key }) => ({ ticket, runner, key }));
      try {
        return { swarm, claims, reply: await this.ports.swarm(swarm).claim(this.#seen(swarm), claims, maxBytes) };
      } catch (error) {
        this.ports.onError("claim_failed", error, { swarm_id: swarm });
        return { swarm, claims, reply: null };
      }
    });
    const answers = await Promise.all(asked);
    this.apply((context) => {
      const { pool } = context;
      for (const { swarm, claims, reply } of answers) {
        const tickets = claims.map((claim) => claim.ticket);
        if (!reply || pool.setAside.has(swarm)) failClaims(pool, tickets);
        else forItem(pool, swarm, () => applyClaimReply(context, swarm, reply));
      }
    });
    return answers.flatMap(({ swarm, reply }) => (reply && !this.pool.setAside.has(swarm) ? reply.grants : []));
  }
}
