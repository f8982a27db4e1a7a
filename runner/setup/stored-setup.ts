// What one run of `setup` left in a worktree, kept so that a later worktree at the same path can have it too.
//
// It is held twice. The original is a copy that no attempt is given. The working files are moved into each worktree
// and out again, which takes no time, and whatever an attempt changed in them is put back from the original.
import { mkdir, realpath } from "node:fs/promises";
import path from "node:path";
import { removeFolder } from "../directory.ts";
import type { Worktree } from "../git/worktree.ts";
import type { ProcessContext } from "../process/place.ts";
import {
  changedPaths,
  copyTree,
  moveTree,
  outermostOf,
  readContentStamps,
  readStamps,
  type Stamps,
  waitForNextFileTime,
} from "./files.ts";

/** A file or a whole folder that the set-up made, changed or removed. */
export interface SetupOutput {
  /** Its absolute path, in the worktree, in that worktree's repository or in a sandbox's home. */
  place: string;
  /** The content that the set-up found there. */
  replaced: Stamps;
  /** The working files as the set-up left them. Empty if it removed this path. */
  stamps: Stamps;
  bytes: number;
}

/** Past this many changes, one copy of a whole output is quicker than a copy of each. */
const MOST_REPAIRS = 500;

/** Call it before the set-up, and the function that it gives afterwards. */
export async function watchSetup(
  worktree: Worktree,
  { scratchDir, place }: ProcessContext,
): Promise<() => Promise<SetupOutput[]>> {
  // Cargo, Go and Playwright install into the home, and a sandbox's home starts empty.
  const folders = [worktree.directory, worktree.gitDir, ...(place.privateHome ? [place.privateHome] : [])];
  const watchers = await Promise.all(folders.map(watchFolder));
  await waitForNextFileTime(scratchDir);
  return async () => {
    const outputs = (await Promise.all(watchers.map((findOutputs) => findOutputs()))).flat();
    if (outputs.some(({ place }) => place === path.join(worktree.gitDir, "HEAD"))) throw new Error("it moved HEAD");
    // The index and its copies belong to one checkout, and git rewrites it even when it only reads.
    return outputs.filter(({ place }) => !place.startsWith(path.join(worktree.gitDir, "index")));
  };
}

async function watchFolder(top: string): Promise<() => Promise<SetupOutput[]>> {
  const before = await readStamps(top);
  const contents = await readContentStamps(top);
  return async () => {
    const after = await readStamps(top);
    const outputs = new Map<string, SetupOutput>();
    for (const file of changedPaths(before.stamps, after.stamps)) {
      if (file === "") throw new Error(`it changed the folder ${top} itself`);
      outputs.set(file, { place: top + file, replaced: new Map(), ...(await readStamps(top + file)) });
    }
    for (const [file, content] of contents) {
      const output = outermostOf(outputs, file);
      if (output) outputs.get(output)?.replaced.set(file.slice(output.length), content);
    }
    return [...outputs.values()];
  };
}

/** Whether the folders that lead to `place` are there, with no link among them. */
async function isReachable(place: string): Promise<boolean> {
  const parent = path.dirname(place);
  return (await realpath(`${parent}/`).catch(() => null)) === parent;
}

export class StoredSetup {
  readonly folder: string;
  /** Of the original and the working files together. */
  readonly bytes: number;
  readonly #outputs: readonly SetupOutput[];

  constructor(folder: string, outputs: readonly SetupOutput[]) {
    this.folder = folder;
    this.bytes = 2 * outputs.reduce((sum, { bytes }) => sum + bytes, 0);
    this.#outputs = outputs;
  }

  /** Call it before anything else runs in the worktree. */
  async copyOriginal(signal: AbortSignal): Promise<void> {
    await mkdir(this.folder, { recursive: true });
    for (const [index, { place, stamps }] of this.#outputs.entries()) {
      if (stamps.size > 0) await copyTree(place, this.#original(index), signal);
    }
    await waitForNextFileTime(this.folder);
  }

  /** Whether a new worktree has, at each path that the set-up wrote to, what the set-up found there. */
  async fitsWorktree(): Promise<boolean> {
    for (const { place, replaced } of this.#outputs) {
      if (!(await isReachable(place))) return false;
      if (changedPaths(replaced, await readContentStamps(place)).length > 0) return false;
    }
    return true;
  }

  /** Undoes all that the last attempt did to the working files. */
  async repair(signal: AbortSignal): Promise<void> {
    for (const [index, output] of this.#outputs.entries()) {
      // A folder that is read-only, or a name that is not UTF-8, can only be replaced with all that is around it.
      await this.#repairChanges(index, output, signal).catch(() => this.#replace(index, output, "", signal));
    }
  }

  async moveIn(): Promise<void> {
    for (const [index, { place, replaced, stamps }] of this.#outputs.entries()) {
      if (replaced.size > 0) await removeFolder(place);
      if (stamps.size > 0) await moveTree(this.#working(index), place);
    }
    await waitForNextFileTime(this.folder);
  }

  /** What cannot be moved, such as a folder that the attempt deleted, is brought back by `repair`. */
  async moveOut(): Promise<void> {
    for (const [index, { place, stamps }] of this.#outputs.entries()) {
      if (stamps.size > 0 && (await isReachable(place))) await moveTree(place, this.#working(index)).catch(() => {});
    }
  }

  async #repairChanges(index: number, output: SetupOutput, signal: AbortSignal): Promise<void> {
    const { stamps } = await readStamps(this.#working(index));
    const changed = changedPaths(output.stamps, stamps);
    for (const file of changed.length > MOST_REPAIRS ? [""] : changed) await this.#replace(index, output, file, signal);
  }

  async #replace(index: number, output: SetupOutput, file: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const working = this.#working(index) + file;
    await removeFolder(working);
    if (!output.stamps.has(file)) return;
    await copyTree(this.#original(index) + file, working, signal);
    const { stamps } = await readStamps(working);
    for (const [inner, stamp] of stamps) output.stamps.set(file + inner, stamp);
  }

  #original(index: number): string {
    return path.join(this.folder, `original-${index}`);
  }

  #working(index: number): string {
    return path.join(this.folder, `working-${index}`);
  }
}
