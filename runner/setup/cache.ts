// The set-ups that a runner keeps, each lent to one attempt at a time, and the bounds on their disk.
//
// Only this process knows of them. So nothing that a kill left half made is ever used: the next runner deletes it all.
import { randomBytes, randomUUID } from "node:crypto";
import { mkdir, readdir } from "node:fs/promises";
import path from "node:path";
import { formatBytes } from "../../schema/limits.ts";
import { messageOf } from "../../schema/text.ts";
import { removeFolder } from "../directory.ts";
import { endProcessesIn } from "../process/process-tree.ts";
import { type SetupOutput, StoredSetup } from "./stored-setup.ts";

/** A worktree path and, once `setup` has succeeded there, what it left. */
export interface SetupSlot {
  readonly key: string;
  /** Installed files hold their own absolute path, so every worktree that gets them has this name. */
  readonly worktreeName: string;
  stored: StoredSetup | null;
  storedAt: number;
  /** Set if the set-up saw a swarm's own work, which must not reach another swarm. */
  onlyForSwarm: string | null;
  /** Set while the attempt that has it is over and is being cleaned up. Resolves when it has been given back. */
  comingBack: Promise<void> | null;
}

export interface SetupLimits {
  count: number;
  bytes: number;
  /** No key covers the machine's tools, or a version that is not pinned. */
  ageMs: number;
}

/** Each attempt that can run at once may go back and forth between two versions of a lockfile. */
export function defaultSetupLimits(capacity: number): SetupLimits {
  return { count: 2 * capacity, bytes: 20 * 2 ** 30, ageMs: 24 * 3_600_000 };
}

export class SetupCache {
  readonly #folder: string;
  readonly #limits: SetupLimits;
  readonly #log: (line: string) => void;
  /** The one that has been unused for longest comes first. */
  readonly #idle = new Set<SetupSlot>();
  readonly #lent = new Set<SetupSlot>();
  readonly #removals = new Set<Promise<void>>();

  constructor(folder: string, limits: SetupLimits, log: (line: string) => void) {
    this.#folder = folder;
    this.#limits = limits;
    this.#log = log;
  }

  /** Starts to delete what a killed runner left. Call it before any attempt starts. */
  async open(): Promise<void> {
    await mkdir(this.#folder, { recursive: true });
    await endProcessesIn(this.#folder);
    for (const name of await readdir(this.#folder)) this.#remove(path.join(this.#folder, name));
  }

  /** Deletes each set-up that is not lent. */
  async empty(): Promise<void> {
    for (const slot of this.#idle) this.discard(slot);
    await Promise.all(this.#removals);
  }

  /** Lends a slot that holds this set-up, or else a new and empty one. */
  async borrow(key: string, swarmId: string): Promise<SetupSlot> {
    const serves = (slot: SetupSlot): boolean =>
      slot.key === key && slot.stored !== null && (slot.onlyForSwarm ?? swarmId) === swarmId;
    for (;;) {
      this.#discardExpired();
      const idle = [...this.#idle].findLast(serves);
      const comingBack = [...this.#lent].filter(serves).flatMap((slot) => slot.comingBack ?? []);
      if (idle || comingBack.length === 0) return this.#lend(idle ?? emptySlot(key));
      await Promise.race(comingBack);
    }
  }

  giveBack(slot: SetupSlot): void {
    slot.comingBack = null;
    this.#lent.delete(slot);
    if (slot.stored) this.#idle.add(slot);
  }

  /** Keeps what a successful set-up left in the slot's worktree. Throws, and keeps nothing, if it cannot. */
  async store(slot: SetupSlot, outputs: readonly SetupOutput[], signal: AbortSignal): Promise<void> {
    const stored = new StoredSetup(path.join(this.#folder, randomUUID()), outputs);
    slot.stored = stored;
    slot.storedAt = Date.now();
    try {
      this.#makeRoom();
      await stored.copyOriginal(signal);
    } catch (error) {
      this.discard(slot);
      throw error;
    }
  }

  discard(slot: SetupSlot): void {
    if (slot.stored) this.#remove(slot.stored.folder);
    slot.stored = null;
    this.#idle.delete(slot);
  }

  #lend(slot: SetupSlot): SetupSlot {
    this.#idle.delete(slot);
    this.#lent.add(slot);
    return slot;
  }

  #discardExpired(): void {
    for (const slot of this.#idle) if (Date.now() - slot.storedAt > this.#limits.ageMs) this.discard(slot);
  }

  #makeRoom(): void {
    const { count, bytes } = this.#limits;
    if (!this.#areWithinLimits([...this.#lent])) {
      throw new Error(`a runner keeps at most ${count} set-ups, of ${formatBytes(bytes)} in all`);
    }
    for (const slot of this.#idle) if (!this.#areWithinLimits([...this.#lent, ...this.#idle])) this.discard(slot);
  }

  #areWithinLimits(slots: readonly SetupSlot[]): boolean {
    const stored = slots.flatMap((slot) => slot.stored ?? []);
    const bytes = stored.reduce((sum, each) => sum + each.bytes, 0);
    return stored.length <= this.#limits.count && bytes <= this.#limits.bytes;
  }

  /** In the background, since deleting an install can take as long as making it. */
  #remove(folder: string): void {
    const removal: Promise<void> = removeFolder(folder)
      .catch((error: unknown) => this.#log(`Clean-up failed: ${messageOf(error)}`))
      .finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
  }
}

function emptySlot(key: string): SetupSlot {
  const worktreeName = `setup-${randomBytes(4).toString("hex")}`;
  return { key, worktreeName, stored: null, storedAt: 0, onlyForSwarm: null, comingBack: null };
}
