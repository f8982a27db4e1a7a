// Sends one push at a time to a remote, and gathers the refs that become ready meanwhile into the next.
import PQueue from "p-queue";
import { GitHostError } from "../failure.ts";

/** GitHub has answered pushes of over a hundred refs with a server error. */
const MOST_REFS = 50;
/** GitHub advises at most six pushes a minute to a repository. */
export const GITHUB_PACE = { intervalCap: 6, interval: 60_000, strict: true };

export interface RefUpdate {
  commit: string;
  ref: string;
  mustBeNew: boolean;
}

interface Batch {
  updates: RefUpdate[];
  sent: Promise<void>;
}

type Send = (updates: readonly RefUpdate[]) => Promise<void>;

export class PushQueue {
  readonly #send: Send;
  readonly #turns: PQueue;
  /** The batch that waits for its turn, and still takes refs. */
  #open: Batch | null = null;

  constructor(send: Send, pace?: typeof GITHUB_PACE) {
    this.#send = send;
    this.#turns = new PQueue({ concurrency: 1, ...pace });
  }

  /** Fails only for a cause that holds for this ref. */
  async push(update: RefUpdate): Promise<void> {
    const batch = this.#open && this.#open.updates.length < MOST_REFS ? this.#open : this.#openBatch();
    batch.updates.push(update);
    try {
      await batch.sent;
    } catch (error) {
      if (batch.updates.length === 1 || error instanceof GitHostError) throw error;
      // A host may refuse a whole push for one of its refs.
      await this.#turns.add(() => this.#send([update]));
    }
  }

  #openBatch(): Batch {
    const updates: RefUpdate[] = [];
    const send = (): Promise<void> => {
      if (this.#open?.updates === updates) this.#open = null;
      return this.#send(updates);
    };
    // An idle queue starts a task at once, so it is added only when the caller has put its ref in.
    this.#open = { updates, sent: Promise.resolve().then(() => this.#turns.add(send)) };
    return this.#open;
  }
}
