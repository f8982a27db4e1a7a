import { findRepository } from "../../schema/repository-match.ts";
import { messageOf } from "../../schema/text.ts";
import type { Secrets } from "../secrets.ts";
import { Clone } from "./clone.ts";
import { chooseCloneFolders, recordEndpoint } from "./clone-folders.ts";
import { collectGarbage, removeFailedFetches } from "./garbage.ts";
import { foldersWithNotes, Leftovers, type RecoverySandboxes, removeNoteDrafts, worktreesOf } from "./leftovers.ts";

const COLLECTION_INTERVAL_MS = 3_600_000;

/** The repositories that this runner serves, each reached by the runner's own URL whatever an assignment calls it. */
export class Repositories {
  readonly leftovers: Leftovers;
  readonly #log: (line: string) => void;
  readonly #closing = new AbortController();
  readonly #folder: string;
  /** The folder of each URL's clone. */
  readonly #cloneFolders: Map<string, string>;
  readonly #ignored: readonly string[];
  readonly #secrets: Secrets;
  readonly #stopping: AbortSignal;
  readonly #clones = new Map<string, Promise<Clone>>();
  readonly #opened = new Set<Clone>();
  #collection: Promise<unknown> = Promise.resolve();
  #collectedAt = performance.now();

  constructor(
    folder: string,
    urls: readonly string[],
    ignored: readonly string[],
    secrets: Secrets,
    sandboxes: RecoverySandboxes,
    stopping: AbortSignal,
    log: (line: string) => void,
  ) {
    this.leftovers = new Leftovers(sandboxes, log);
    this.#log = log;
    this.#folder = folder;
    this.#cloneFolders = chooseCloneFolders(folder, urls);
    this.#ignored = ignored;
    this.#secrets = secrets;
    this.#stopping = stopping;
  }

  async open(requestedUrl: string): Promise<Clone> {
    const url = findRepository([...this.#cloneFolders.keys()], requestedUrl);
    const folder = url && this.#cloneFolders.get(url);
    if (!url || !folder) throw new Error(`This runner does not serve the repository ${requestedUrl}`);
    await recordEndpoint(folder, url);
    const opening =
      this.#clones.get(url) ??
      Clone.open(folder, url, this.#ignored, this.#secrets, this.#stopping).catch((error: unknown) => {
        this.#clones.delete(url);
        throw error;
      });
    this.#clones.set(url, opening);
    const clone = await opening;
    this.#opened.add(clone);
    return clone;
  }

  /** Pushes and removes what an earlier runner left in this directory. Call it before any attempt starts. */
  async recover(): Promise<void> {
    for (const [url, folder] of this.#cloneFolders) {
      await Clone.sweep(folder);
      if (!Clone.existsIn(folder)) continue;
      const clone = await this.open(url);
      await removeNoteDrafts(clone);
      for (const worktree of await worktreesOf(clone)) await this.leftovers.recover(worktree);
    }
    await this.#warnOfUnserved();
    this.#collect();
  }

  /** A clone does not store its URL, so only a runner that is given it again can push what is left there. */
  async #warnOfUnserved(): Promise<void> {
    const served = new Set(this.#cloneFolders.values());
    for (const folder of await foldersWithNotes(this.#folder).catch(() => [])) {
      if (served.has(folder)) continue;
      this.#log(`warning: ${folder} holds work that may not be pushed. Start with its --repo again to push it`);
    }
  }

  /** A fetch that meets a full disk leaves what it had written. */
  async removeFailedFetches(): Promise<void> {
    await Promise.all([...this.#opened].map(removeFailedFetches));
  }

  /** Call it only while no attempt runs. */
  collectIfDue(): void {
    if (performance.now() - this.#collectedAt > COLLECTION_INTERVAL_MS) this.#collect();
  }

  #collect(): void {
    this.#collectedAt = performance.now();
    const { signal } = this.#closing;
    const collect = (clone: Clone): Promise<void> =>
      collectGarbage(clone, signal).catch((error: unknown) => {
        if (!signal.aborted) this.#log(`Cannot tidy ${clone.gitDir}: ${messageOf(error)}`);
      });
    this.#collection = Promise.all([...this.#opened].map(collect));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([this.#collection, this.leftovers.close()]);
  }
}
