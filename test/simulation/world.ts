import { setImmediate } from "node:timers/promises";
import type { Moment } from "../../worker/durable/moment.ts";
import { Chance } from "./chance.ts";

/** Each fault's odds at each opportunity. A seed switches some off and scales the rest, so that none masks another. */
export const FAULTS = {
  request_lost: 0.04,
  reply_lost: 0.04,
  request_outlives_caller: 0.02,
  request_repeated: 0.04,
  message_delayed: 0.03,
  swarm_crash: 0.03,
  kill_before_growth_is_stored: 0.45,
  kill_after_growth_is_stored: 0.45,
  kill_while_list_waits: 0.3,
  pool_crash: 0.015,
  pool_rule_throws: 0.02,
  eviction: 0.15,
  clock_jump: 0.03,
  d1_outage: 0.05,
  d1_partial_batch: 0.2,
  prompt_outage: 0.03,
  partition: 0.04,
  attempt_fails: 0.06,
  merge_conflicts: 0.8,
  verify_fails: 0.7,
  branch_moved: 0.9,
  swarm_rule_throws: 0.01,
  notify_outage: 0.1,
  plan_is_bad: 0.5,
  check_fails: 0.3,
  outputs_wrong: 0.6,
  review_refuses: 0.3,
  verdict_missing: 0.2,
  agent_asks: 0.3,
  steps_used_up: 0.1,
  share_used_up: 0.3,
  attempt_fails_retryably: 0.12,
  attempt_times_out: 0.04,
  attempt_asks_for_pause: 0.05,
  service_down: 0.08,
  push_waits: 0.08,
  attempt_hangs: 0.15,
  webhook_refused: 0.06,
  webhook_ignored: 0.03,
  runner_silent: 0.04,
  runner_dies: 0.03,
  runner_drains: 0.02,
  runner_registers_again: 0.04,
  runner_removed: 0.03,
  result_repeated: 0.1,
  result_of_another: 0.05,
};
export type Fault = keyof typeof FAULTS;

/** Few swarms get this far before the faults end, so each of these has one more opportunity afterwards. */
const LATE_FAULTS: Fault[] = [
  "merge_conflicts",
  "verify_fails",
  "branch_moved",
  "plan_is_bad",
  "outputs_wrong",
  "verdict_missing",
  "agent_asks",
  "review_refuses",
  "kill_before_growth_is_stored",
  "kill_after_growth_is_stored",
  "kill_while_list_waits",
];

export const START = Date.UTC(2026, 0, 1);
export const LONGEST_DELAY_LEASES = 2;
const MOST_STEPS_A_SECOND = 2000;

/** One life of an object or a process. Once it has ended, nothing that it awaits resumes. */
export class Life {
  alive = true;
  /** Calls that it has yet to answer, as the way to fail each. */
  readonly serving = new Set<() => void>();
  awaiting = 0;

  end(): void {
    this.alive = false;
    for (const fail of this.serving) fail();
  }
}

/** An error that the simulation made, as opposed to one that the product should not have thrown. */
export const INJECTED = new Error("Injected fault");

/** The clock, the order of events and the faults of one seed. */
export class World {
  readonly chance: Chance;
  readonly leaseMs: number;
  now = START;
  steps = 0;
  healed = false;
  violation: string | null = null;
  readonly #odds = { ...FAULTS };
  readonly #late = new Set(LATE_FAULTS);
  /** Latest first. */
  readonly #agenda: { at: number; run(): void }[] = [];
  #second = { start: START, steps: 0 };

  constructor(
    seed: number,
    readonly tally: Record<string, number>,
    readonly trace: ((line: string) => void) | null,
  ) {
    this.chance = new Chance(seed);
    this.leaseMs = this.chance.pick([6000, 15_000, 60_000]);
    const scale = this.chance.pick([0.3, 1, 1, 3]);
    for (const name of Object.keys(FAULTS) as Fault[]) this.#odds[name] *= this.chance.odds(0.7) ? scale : 0;
  }

  readonly moment = (): Moment => ({ now: this.now, random: this.chance.random });

  log(line: string): void {
    this.trace?.(`${((this.now - START) / 1000).toFixed(3).padStart(9)}  ${line}`);
  }

  count(name: string, about = ""): void {
    this.tally[name] = (this.tally[name] ?? 0) + 1;
    if (this.trace) this.log(`* ${name} ${about}`);
  }

  strikes(fault: Fault, about?: string): boolean {
    const isOver = this.healed && !this.#late.delete(fault);
    if (isOver || !this.chance.odds(this.#odds[fault])) return false;
    this.count(fault, about);
    return true;
  }

  /** Noted rather than thrown, since the product would catch it. */
  check(holds: unknown, invariant: string, about: unknown = ""): void {
    if (holds || this.violation) return;
    this.violation = `${invariant} (${typeof about === "string" ? about : JSON.stringify(about)})`;
    this.log(`BROKEN: ${this.violation}`);
  }

  readonly unexpected = (error: unknown): void => {
    const isInjected = error === INJECTED || (error instanceof Error && error.cause === INJECTED);
    if (!isInjected) this.check(false, "nothing throws", error instanceof Error ? error.stack : error);
  };

  after(delayMs: number, run: () => void): void {
    const at = this.now + Math.max(0, delayMs);
    this.#agenda.splice(this.#agenda.findLastIndex((each) => each.at > at) + 1, 0, { at, run });
  }

  /** Runs the next event and every promise that it settles. */
  async step(): Promise<void> {
    const event = this.#agenda.pop();
    this.check(event, "something is left to happen");
    this.now = Math.max(this.now, event?.at ?? 0);
    this.steps += 1;
    if (this.now - this.#second.start >= 1000) this.#second = { start: this.now, steps: 0 };
    this.check(++this.#second.steps <= MOST_STEPS_A_SECOND, "no loop runs hot");
    try {
      event?.run();
    } catch (error) {
      this.unexpected(error);
    }
    await setImmediate();
  }
}
