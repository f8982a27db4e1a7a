// Keeps track of whether the runner's disk has room, and frees the runner's caches while it has none.
import { EventEmitter, once } from "node:events";
import { tmpdir } from "node:os";
import PQueue from "p-queue";
import { messageOf } from "../../schema/text.ts";
import { measureShortage, speaksOfFullDisk, tryWriting } from "./shortage.ts";

const LOOK_EVERY_MS = 1000;

export class DiskWatch extends EventEmitter<{ change: [shortage: string | null] }> {
  readonly #folder: string;
  readonly #log: (line: string) => void;
  readonly #looks = new PQueue({ concurrency: 1 });
  #freeCaches = async (): Promise<void> => {};
  #timer: NodeJS.Timeout | undefined;
  #shortage: string | null = null;
  #lastShortAt = Number.NEGATIVE_INFINITY;

  constructor(folder: string, log: (line: string) => void) {
    super();
    this.#folder = folder;
    this.#log = log;
    // Each attempt may wait for room.
    this.setMaxListeners(0);
  }

  /** Why the runner can take no work, as of the last look. */
  get shortage(): string | null {
    return this.#shortage;
  }

  async start(freeCaches: () => Promise<void>): Promise<void> {
    this.#freeCaches = freeCaches;
    this.#timer = setInterval(() => {
      if (this.#looks.pending === 0) void this.#look({ writes: this.#shortage !== null });
    }, LOOK_EVERY_MS).unref();
    await this.lookAgain();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#looks.onIdle();
  }

  lookAgain(): Promise<void> {
    return this.#look({ writes: true });
  }

  /** Whether a full disk explains a failure of something that began at `since`, a time of `performance.now()`. */
  async explains(message: string, since: number): Promise<boolean> {
    await this.lookAgain();
    return this.#lastShortAt >= since || speaksOfFullDisk(message);
  }

  /** Rejects if `signal` aborts first. */
  async untilRoom(signal: AbortSignal): Promise<void> {
    while (this.#shortage !== null) await once(this, "change", { signal });
  }

  #look({ writes }: { writes: boolean }): Promise<void> {
    return this.#looks.add(async () => {
      let shortage = await this.#measure(writes);
      if (shortage !== null) {
        this.#lastShortAt = performance.now();
        await this.#freeCaches().catch((error: unknown) => this.#log(`Clean-up failed: ${messageOf(error)}`));
        shortage = await this.#measure(writes);
      }
      if (shortage === this.#shortage) return;
      this.#shortage = shortage;
      this.#log(shortage ? `warning: this runner takes no work while ${shortage}` : "The disk has room again");
      this.emit("change", shortage);
    });
  }

  /** Git and most tools write to the folder for temporary files too. */
  async #measure(writes: boolean): Promise<string | null> {
    const shortage = (await measureShortage(this.#folder)) ?? (await measureShortage(tmpdir()));
    return shortage ?? (writes ? tryWriting(this.#folder) : null);
  }
}
