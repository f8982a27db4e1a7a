// Runs a swarm's rules against storage and the outside. It has no tie to Cloudflare, so the simulation runs it too.
import { formatBytes, LIMITS } from "../../schema/limits.ts";
import type { AssignedAgent } from "../../schema/runner/protocol.ts";
import { byteLength, messageOf } from "../../schema/text.ts";
import { DAY_MS } from "../../schema/time.ts";
import type { PinnedAgent } from "../catalog/spawn.ts";
import { earliest } from "../durable/alarm.ts";
import {
  ASSIGNMENT_BYTES,
  type Claim,
  type ClaimReply,
  type Grant,
  type Logged,
  type Notice,
  type Settlement,
  type SwarmPort,
  type Ticketed,
} from "../exchange.ts";
import { type Drafter, drafterFor, limitMs } from "./assignment.ts";
import { IncompleteInputError, whyInputIsIncomplete } from "./cut-input.ts";
import type { DailyCap } from "./daily-cap.ts";
import { Outboxes, type OutboxPorts } from "./outboxes.ts";
import { advance } from "./rules/advance.ts";
import { findAttempt, type HeldAttempt } from "./rules/attempt-log.ts";
import { abandon, applyLoss, applyResult, applyWait, claim, endBackoffs, findLiveAttempt } from "./rules/attempts.ts";
import { dayOf } from "./rules/budget.ts";
import { begin, failAfterError } from "./rules/commands.ts";
import { acknowledgeNotice, currentNotice } from "./rules/notice.ts";
import type { StoredSwarm } from "./rules/records.ts";
import {
  type CapRequest,
  type CapUse,
  capRequestFor,
  capUseOf,
  startReserved,
  waitsForOtherSwarms,
} from "./rules/reservations.ts";
import { updateHold } from "./rules/shares.ts";
import { indexSwarm, type SwarmState } from "./rules/state.ts";
import { agentOf } from "./rules/task-facts.ts";
import { Transition } from "./rules/transition.ts";
import type { SwarmTexts } from "./storage/store.ts";

const ASSIGNMENT_TOO_LARGE = `With its agent and context, the assignment is over the limit of ${formatBytes(LIMITS.webhookBytes)}`;

/** Everything outside the swarm. The object gives the real thing; the simulation gives one that misbehaves. */
export interface SwarmPorts extends OutboxPorts {
  /** The swarm as it was last stored. */
  reload(): StoredSwarm;
  /** Stores the transition, if it changed anything, and the next alarm in one synchronous write. */
  commit(tx: Transition, wakeAt: number | null): void;
  appendLog(chunk: Logged): void;
  texts: SwarmTexts;
  spawn(agent: PinnedAgent): Promise<AssignedAgent>;
  retentionMs: number;
  dailyCap?: DailyCap;
}

type Rule<Value> = (tx: Transition) => Value;

/** News of one attempt. */
interface Message {
  about: Ticketed;
  rule: Rule<void>;
}

/** Each costs a reload of the whole swarm. */
const MOST_THROWS = 10;
/** Nothing tells an object that a setting has changed, so a swarm at the daily cap looks this often. */
const CAP_POLL_MS = 60_000;
/** Nor does anything tell it that another swarm has given back a part of the cap. */
const RESERVATIONS_POLL_MS = 10_000;
const NO_AGENTS: CapRequest = { agents: 0, leastUsd: 0 };

function settling(messages: readonly Message[]): Rule<void> {
  return (tx) => {
    for (const { rule } of messages) rule(tx);
    advance(tx);
  };
}

/** A rule has thrown. Nothing that it did was stored, and memory is as storage has it again. */
export class RuleError extends Error {}

/** Runs a rule, stores what it changed, and only then tells the pool and D1. */
export class SwarmShell implements SwarmPort {
  #swarm: SwarmState;
  readonly #outboxes: Outboxes;

  constructor(
    stored: StoredSwarm,
    private readonly ports: SwarmPorts,
  ) {
    this.#swarm = indexSwarm(stored);
    this.#outboxes = new Outboxes(this, ports);
  }

  /** Do not keep it across an `await`: it is replaced after a rule has thrown. */
  get swarm(): SwarmState {
    return this.#swarm;
  }

  apply<Value>(rule: Rule<Value>, { arms = true } = {}): Value {
    const tx = this.#newTransition();
    let value: Value;
    try {
      value = rule(tx);
      updateHold(tx);
    } catch (error) {
      this.ports.onError("rule_failed", error);
      this.#swarm = indexSwarm(this.ports.reload());
      throw new RuleError(messageOf(error), { cause: error });
    }
    this.#commit(tx, arms);
    return value;
  }

  /** For a new swarm, of which storage has nothing yet. `announce` follows, once this is stored. */
  begin(): void {
    this.#outboxes.delayRecord();
    const tx = this.#newTransition();
    begin(tx);
    this.#commit(tx, true);
  }

  /** Never rejects. */
  async announce(): Promise<void> {
    await this.#outboxes.announce();
    this.#commit(this.#newTransition(), true);
  }

  /** Sends what is owed now, without waiting for the alarm. Never rejects. */
  flush(): Promise<void> {
    return this.#outboxes.flush();
  }

  storeOutbox(): void {
    const tx = this.#newTransition();
    tx.outboxChanged = true;
    this.#commit(tx, true);
  }

  /** Whether the object may now be deleted. */
  async wake({ isRetry = false } = {}): Promise<boolean> {
    const isExpiring = this.#hasExpired();
    // A late notice may have left demand in the pool that no claim will ever clear, so the last one is sent again.
    if (isExpiring) this.swarm.outbox.notified = 0;
    // An alarm that is cut short runs again, so the next can wait until it is known what is still owed. But that
    // happens only six times.
    this.#applyOrFail(endBackoffs, { arms: isRetry });
    if (waitsForOtherSwarms(this.swarm)) await this.#applyReserved(NO_AGENTS, () => null);
    await this.#outboxes.sweep();
    const tx = this.#newTransition();
    tx.outboxChanged = this.#outboxes.hasUnstoredMarks;
    this.#commit(tx, true);
    return isExpiring && this.#outboxes.dueAt(tx.now) === null && this.#hasExpired();
  }

  async claim(seen: number, claims: Claim[], maxBytes: number): Promise<ClaimReply> {
    const { dailyCap } = this.ports;
    const request = dailyCap ? capRequestFor(this.swarm, claims, dailyCap.usd) : NO_AGENTS;
    acknowledgeNotice(this.swarm, seen);
    const start = (tx: Transition): (HeldAttempt | null)[] => claims.map((each) => claim(tx, each, claims.length));
    const started = request.agents > 0 ? await this.#applyReserved(request, start) : this.#applyOrFail(start);
    const tasks = started.flatMap((held) => held?.task ?? []);
    const draft = drafterFor(tasks, this.ports.texts);
    const grants: Grant[] = [];
    const refused: number[] = [];
    let room = maxBytes;
    for (const [index, each] of claims.entries()) {
      const held = started[index];
      if (held && room <= 0) continue;
      const name = held && agentOf(held.task, held.attempt.phase);
      const agent = name ? await this.ports.spawn(this.ports.texts.agent(name)) : null;
      const grant = held && this.#grant(each, agent, draft);
      if (grant) grants.push(grant);
      else refused.push(each.ticket);
      room -= grant?.bytes ?? 0;
    }
    this.#outboxes.sendIfEnded();
    return { grants, refused, notice: currentNotice(this.swarm) };
  }

  /** Runs a rule once the other swarms know of what it may give out of the daily cap. */
  async #applyReserved<Value>(request: CapRequest, rule: Rule<Value>): Promise<Value> {
    const { dailyCap } = this.ports;
    if (!dailyCap) return this.#applyOrFail(rule);
    return dailyCap.reserve(this.#capUse, request, (answer) =>
      this.#applyOrFail((tx) => startReserved(tx, request, answer, () => rule(tx))),
    );
  }

  readonly #capUse = (): CapUse => capUseOf(this.swarm, this.ports.moment().now);

  /** Gives back what the swarm has reserved of the daily cap and no longer needs. */
  async releaseCap(): Promise<void> {
    if (this.swarm.config.needs.some((need) => need.agent)) await this.ports.dailyCap?.release(this.#capUse);
  }

  /** `null` if the attempt has ended meanwhile, or cannot be sent and is failed here. */
  #grant(ticketed: Ticketed, agent: AssignedAgent | null, draft: Drafter): Grant | null {
    const held = findLiveAttempt(this, ticketed);
    if (!held) return null;
    let objection: string | null;
    try {
      const assignment = { ...draft(this.swarm, held), agent };
      const json = JSON.stringify(assignment);
      const bytes = byteLength(json);
      objection = bytes > ASSIGNMENT_BYTES ? ASSIGNMENT_TOO_LARGE : whyInputIsIncomplete(assignment.subtask);
      if (objection === null) return { ticket: ticketed.ticket, json, bytes, limitMs: limitMs(assignment) };
    } catch (error) {
      if (error instanceof IncompleteInputError) objection = error.message;
      else {
        this.ports.onError("assignment_failed", error);
        objection = `The assignment could not be made: ${messageOf(error)}`;
      }
    }
    this.#applyOrFail(settling([{ about: ticketed, rule: (tx) => abandon(tx, ticketed, objection) }]), {
      about: ticketed,
    });
    return null;
  }

  async settle({ seen, losses, results, logs, waits = [] }: Settlement): Promise<Notice> {
    acknowledgeNotice(this.swarm, seen);
    for (const chunk of logs) {
      if (findAttempt(this.swarm, chunk)) this.ports.appendLog(chunk);
    }
    const messages: Message[] = [
      ...losses.map((loss) => ({ about: loss, rule: (tx: Transition) => applyLoss(tx, loss) })),
      ...results.map((result) => ({ about: result, rule: (tx: Transition) => applyResult(tx, result) })),
      ...waits.map((news) => ({ about: news, rule: (tx: Transition) => applyWait(tx, news) })),
    ];
    if (!this.#tryToSettle(messages)) this.#settleOneByOne(messages);
    this.#outboxes.sendIfEnded();
    return currentNotice(this.swarm);
  }

  /** Whether no rule threw. */
  #tryToSettle(messages: readonly Message[]): boolean {
    try {
      this.apply(settling(messages));
      return true;
    } catch (error) {
      if (error instanceof RuleError) return false;
      throw error;
    }
  }

  /** The messages that make a rule throw come last, so that the work of the others counts before the swarm fails. */
  #settleOneByOne(messages: readonly Message[]): void {
    const postponed: Message[] = [];
    for (const message of messages) {
      // A result must not overtake the loss of its attempt.
      const mustWait =
        postponed.length >= MOST_THROWS || postponed.some(({ about }) => about.ticket === message.about.ticket);
      const isSettled = !mustWait && this.#tryToSettle([message]);
      if (!isSettled) postponed.push(message);
    }
    for (const message of postponed) this.#applyOrFail(settling([message]), { about: message.about });
  }

  /**
   * For a message that would come again, and throw again, until it is answered. The swarm fails instead. The rule
   * then runs on the failed swarm, where it decides nothing but still uses up a ticket and records spend.
   */
  #applyOrFail<Value>(rule: Rule<Value>, { arms = true, about }: { arms?: boolean; about?: Ticketed } = {}): Value {
    try {
      return this.apply(rule, { arms });
    } catch (error) {
      if (!(error instanceof RuleError)) throw error;
      this.apply((tx) => failAfterError(tx, error.message, about ?? null));
      return this.apply(rule, { arms });
    }
  }

  #newTransition(): Transition {
    return new Transition(this.swarm, this.ports.moment(), this.ports.texts, this.ports.dailyCap?.usd);
  }

  #commit(tx: Transition, arms: boolean): void {
    this.ports.commit(tx, arms ? this.#nextWake(tx.now) : null);
    if (tx.changed) this.#outboxes.hasUnstoredMarks = false;
  }

  #expiry(): number | null {
    const { completed_at } = this.swarm.progress;
    return completed_at === null ? null : completed_at + this.ports.retentionMs;
  }

  #hasExpired(): boolean {
    const expiry = this.#expiry();
    return expiry !== null && this.ports.moment().now >= expiry;
  }

  #nextWake(now: number): number | null {
    const isCapped = this.swarm.progress.agent_hold === "daily_cap";
    const capMayLift = isCapped ? Math.min(now + CAP_POLL_MS, dayOf(now) + DAY_MS) : null;
    const othersMayEnd = waitsForOtherSwarms(this.swarm) ? now + RESERVATIONS_POLL_MS : null;
    return earliest(this.#outboxes.dueAt(now) ?? this.#expiry(), this.swarm.delayedUntil, capMayLift, othersMayEnd);
  }
}
