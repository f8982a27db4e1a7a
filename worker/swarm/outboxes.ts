// All that a swarm owes to others: its pool, D1 and its listeners. Each is sent at least once.
import { earliest } from "../durable/alarm.ts";
import type { Notice } from "../exchange.ts";
import { OutboxSender, type SenderPorts } from "./outbox-sender.ts";
import { acknowledgeNotice, currentNotice, owesNotice } from "./rules/notice.ts";
import type { SwarmState, Task } from "./rules/state.ts";

/** Someone outside who is told of certain revisions of the swarm, in order. */
export interface Listener {
  name: string;
  /** The revision that it is to hear of next, if any. */
  owed(swarm: SwarmState): number | null;
  /** What it notes in the swarm's outbox is stored, also if it throws. */
  tell(swarm: SwarmState): Promise<void>;
  /** The time before which it has asked not to be called. */
  notBefore?(swarm: SwarmState): number;
  resendCapMs?: number;
}

export interface OutboxPorts extends SenderPorts {
  notify(notice: Notice): Promise<void>;
  /** Lets the answers that are due go first, since rows take a while to build. */
  yieldTurn(): Promise<void>;
  /** Reads the header and as many of `tasks` as fit one batch at once, writes them to D1, and says how many. */
  record(swarm: SwarmState, tasks: readonly Task[]): Promise<number>;
  listeners?: Listener[];
}

/** The swarm is asked for each time, since it is loaded afresh after a rule has thrown. */
interface OutboxOwner {
  readonly swarm: SwarmState;
  storeOutbox(): void;
  releaseCap(): Promise<void>;
}

/** Covers the tasks that had changed when it began, however many batches and alarms that takes. */
interface RecordPass {
  swarm: SwarmState;
  revision: number;
  tasks: Task[];
}

export class Outboxes {
  /** They go with the next write or alarm. Losing one only repeats a message that is safe to repeat. */
  hasUnstoredMarks = false;
  readonly #toRecord: OutboxSender;
  readonly #toListeners: OutboxSender[];
  readonly #all: OutboxSender[];
  #pass: RecordPass | null = null;

  constructor(
    private readonly owner: OutboxOwner,
    private readonly ports: OutboxPorts,
  ) {
    const toPool = new OutboxSender(ports, {
      failureEvent: "notice_failed",
      owes: () => owesNotice(owner.swarm),
      sendBatch: () => this.#sendNotice(),
      // By itself, or in an answer to the pool.
      goesAtOnce: () => true,
    });
    this.#toRecord = new OutboxSender(ports, {
      failureEvent: "record_failed",
      owes: () => owner.swarm.outbox.recorded < owner.swarm.progress.revision,
      sendBatch: () => this.#sendRecord(),
      canWait: () => owner.swarm.progress.status === "running" && this.#pass === null,
      goesAtOnce: () => owner.swarm.progress.status !== "running" && this.#pass === null,
      rowsOwed: () => owner.swarm.unrecorded.size,
    });
    this.#toListeners = (ports.listeners ?? []).map((listener) => this.#senderTo(listener));
    this.#all = [toPool, this.#toRecord, ...this.#toListeners];
  }

  /** When the alarm should send what is owed, or `null` if nothing is. */
  dueAt(now: number): number | null {
    return earliest(...this.#all.map((sender) => sender.dueAt(now)));
  }

  /** Sends what is owed now, without waiting for the alarm. Never rejects. */
  async flush(): Promise<void> {
    await Promise.all(this.#all.map((sender) => sender.send()));
  }

  /** For the alarm: like `flush`, but D1 is left its rest. */
  async sweep(): Promise<void> {
    await Promise.all(this.#all.map((sender) => sender.sweep()));
  }

  /** After a call from the pool, which hears of the end in the answer. */
  sendIfEnded(): void {
    if (this.owner.swarm.progress.status === "running") return;
    for (const sender of [this.#toRecord, ...this.#toListeners]) void sender.send();
  }

  /** For a new swarm, so that its first alarm is the only one that a short swarm sets. */
  delayRecord(): void {
    this.#toRecord.rest();
  }

  /**
   * D1 gets a new swarm's header now and its subtasks at the sweep, by when many have moved on: rows are billed,
   * and the work need not wait for them. Never rejects.
   */
  async announce(): Promise<void> {
    const header = this.#toRecord.send(async () => {
      await this.ports.record(this.owner.swarm, []);
    });
    await Promise.all([header, this.flush()]);
  }

  #senderTo(listener: Listener): OutboxSender {
    const { owner } = this;
    return new OutboxSender(this.ports, {
      failureEvent: `${listener.name}_failed`,
      owes: () => listener.owed(owner.swarm) !== null,
      notBefore: () => listener.notBefore?.(owner.swarm) ?? 0,
      resendCapMs: listener.resendCapMs,
      sendBatch: async () => {
        const revision = listener.owed(owner.swarm);
        if (revision === null) return;
        try {
          await listener.tell(owner.swarm);
          owner.swarm.outbox.told[listener.name] = revision;
        } finally {
          owner.storeOutbox();
        }
      },
    });
  }

  async #sendNotice(): Promise<void> {
    const notice = currentNotice(this.owner.swarm);
    await this.ports.notify(notice);
    acknowledgeNotice(this.owner.swarm, notice.revision);
    this.hasUnstoredMarks = true;
  }

  async #sendRecord(): Promise<void> {
    await this.ports.yieldTurn();
    const { swarm } = this.owner;
    // A pass over memory that has been dropped could write what was never stored.
    if (this.#pass?.swarm !== swarm) {
      this.#pass = { swarm, revision: swarm.progress.revision, tasks: [...swarm.unrecorded] };
      swarm.unrecorded.clear();
    }
    const pass = this.#pass;
    const taken = await this.ports.record(swarm, pass.tasks);
    pass.tasks = pass.tasks.slice(taken);
    if (pass.tasks.length > 0) return;
    await this.owner.releaseCap();
    this.#pass = null;
    swarm.outbox.recorded = pass.revision;
    this.hasUnstoredMarks = true;
  }
}
