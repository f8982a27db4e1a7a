import { backoffMs } from "../durable/backoff.ts";
import type { Moment } from "../durable/moment.ts";

/** How soon the alarm sends what is owed. What changes again by then is sent once. */
const SWEEP_MS = 1000;
/** What goes out at once needs the alarm only if it is lost. Moving an alarm earlier is a write, which this spares. */
const LOST_SWEEP_MS = 5000;
/** All swarms share D1, so after a slow answer it is left alone for this many times as long. */
const REST_FACTOR = 10;
/** And this long for each row that is owed: the longer many rows wait, the fewer are written twice. */
const REST_MS_A_ROW = 0.5;
const LONGEST_REST_MS = 5000;
const RESEND_CAP_MS = 30_000;
/** Keeps one call under D1's 50 queries on the free plan. The alarm sends the rest. */
const MOST_BATCHES = 12;

export interface SenderPorts {
  moment(): Moment;
  onError(event: string, error: unknown): void;
}

export interface OutboxRoute {
  failureEvent: string;
  owes(): boolean;
  sendBatch(): Promise<void>;
  /** Whether what is owed may be left to a later sweep. By default, never. */
  canWait?(): boolean;
  rowsOwed?(): number;
  /** The time before which the other side has asked not to be called. */
  notBefore?(): number;
  /** Whether what is owed is sent without waiting for the alarm. By default, it is not. */
  goesAtOnce?(): boolean;
  resendCapMs?: number | undefined;
}

/** Empties one outbox, a batch at a time, and backs off while that fails. */
export class OutboxSender {
  #sending: Promise<void> | null = null;
  #failures = 0;
  #retryAt = 0;
  #restUntil = 0;

  constructor(
    private readonly ports: SenderPorts,
    private readonly route: OutboxRoute,
  ) {}

  dueAt(now: number): number | null {
    if (!this.route.owes()) return null;
    const sweepMs = this.#failures === 0 && this.route.goesAtOnce?.() ? LOST_SWEEP_MS : SWEEP_MS;
    return Math.max(now + sweepMs, this.#nextTryAt(), this.route.canWait?.() ? this.#restUntil : 0);
  }

  /** For the longest that it ever does. */
  rest(): void {
    this.#restUntil = this.ports.moment().now + LONGEST_REST_MS;
  }

  /** Like `send`, unless it is resting. */
  sweep(): Promise<void> {
    const isResting = this.route.canWait?.() && this.#restUntil > this.ports.moment().now;
    return isResting ? (this.#sending ?? Promise.resolve()) : this.send();
  }

  /** Never rejects. */
  send(sendBatch = this.route.sendBatch): Promise<void> {
    if (!this.route.owes() || this.#nextTryAt() > this.ports.moment().now) return Promise.resolve();
    this.#sending ??= this.#drain(sendBatch).finally(() => {
      this.#sending = null;
    });
    return this.#sending;
  }

  #nextTryAt(): number {
    return Math.max(this.#retryAt, this.route.notBefore?.() ?? 0);
  }

  async #drain(sendFirst: () => Promise<void>): Promise<void> {
    const { owes, canWait, rowsOwed, sendBatch, failureEvent, resendCapMs = RESEND_CAP_MS } = this.route;
    const startedAt = this.ports.moment().now;
    try {
      await sendFirst();
      for (let batch = 1; batch < MOST_BATCHES && owes() && !canWait?.(); batch++) await sendBatch();
      const { now } = this.ports.moment();
      this.#failures = 0;
      const restMs = Math.max(REST_FACTOR * (now - startedAt), REST_MS_A_ROW * (rowsOwed?.() ?? 0));
      this.#restUntil = Math.max(this.#restUntil, now + Math.min(LONGEST_REST_MS, restMs));
    } catch (error) {
      const { now, random } = this.ports.moment();
      this.#failures += 1;
      this.#retryAt = now + backoffMs(this.#failures, resendCapMs, random());
      this.ports.onError(failureEvent, error);
    }
  }
}
