// The sandbox in which the runner's own git works on a confined attempt's worktree. Git runs whatever a repository's
// settings and attributes name, and the attempt can write both. So git gets the attempt's folders, no network and no
// secret, and what it answers is no more to be trusted than the attempt.
import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import path from "node:path";
import PQueue from "p-queue";
import { liesIn } from "../attempt-files.ts";
import { removeFolder } from "../directory.ts";
import { variablesWhere } from "../environment.ts";
import type { Access, OpenPlace, Place } from "../process/place.ts";
import { ConfinedShell, type ShellAnswer, type ShellCommand } from "./confined-shell.ts";

/** What it takes to open a sandbox. */
export interface Sandboxes {
  openPlace: OpenPlace;
  scratchRoot: string;
}

interface Folders {
  writable: readonly string[];
  /** Those that exist when a sandbox starts are there. */
  readable: readonly string[];
  /** Holds the attempt's home and /tmp. */
  privateRoot: string;
}

export interface ConfinedCommand extends ShellCommand {
  signal?: AbortSignal | undefined;
  /** It reaches the hosts that the attempt could, from a sandbox of its own. */
  online?: boolean | undefined;
}

const HARMLESS_VARIABLE = /^(?:PATH|HOME|USER|LOGNAME|TZ)$/;
const COMMAND_LIMIT_MS = 900_000;
/** A command that takes this long may be waiting at a named pipe, such as one called `.gitignore`. */
const SLOW_MS = 3000;
/** Opening a pipe lets its reader go on. No commit can hold one, so nothing is lost with it. */
const REMOVE_PIPES = ["-type", "p", "-exec", "/bin/sh", "-c", 'exec 3<>"$0"; rm -f "$0"', "{}", ";"];

export class Confinement {
  readonly #sandboxes: Sandboxes;
  readonly #folders: Folders;
  readonly #queue = new PQueue({ concurrency: 1 });
  #opened: { place: Place; scratchDir: string } | null = null;
  #shell: ConfinedShell | null = null;
  #showsPrivateFolders = false;
  #locatePrivate: Place["locatePrivate"];

  private constructor(sandboxes: Sandboxes, folders: Folders) {
    this.#sandboxes = sandboxes;
    this.#folders = folders;
  }

  /** Gives `null` if the runner's owner said that the machine is itself the sandbox. */
  static async open(sandboxes: Sandboxes, folders: Folders): Promise<Confinement | null> {
    const confinement = new Confinement(sandboxes, folders);
    const { place } = await confinement.#open();
    confinement.#locatePrivate = place.locatePrivate;
    if (place.confines) return confinement;
    await confinement.close();
    return null;
  }

  run(command: ConfinedCommand): Promise<ShellAnswer> {
    return this.#queue.add(async () => {
      command.signal?.throwIfAborted();
      const { place, scratchDir } = await this.#open();
      const start = (access: Access): ConfinedShell =>
        new ConfinedShell(place, {
          cwd: scratchDir,
          env: variablesWhere((name) => HARMLESS_VARIABLE.test(name)),
          access: { ...access, readable: this.#folders.readable.filter((folder) => existsSync(folder)) },
        });
      if (command.online) {
        const shell = start({});
        return this.#runInTime(shell, command, start).finally(() => shell.close());
      }
      const privateRoot = this.#showsPrivateFolders ? this.#folders.privateRoot : undefined;
      if (!this.#shell || this.#shell.isOver) this.#shell = start({ offline: true, privateRoot });
      return this.#runInTime(this.#shell, command, start);
    });
  }

  /**
   * The commands of `action` see the attempt's home and /tmp. No others do, because the shell stays open while the
   * attempt runs, and two sandboxes must not have those folders at once.
   */
  async withPrivateFolders<Value>(action: () => Promise<Value>): Promise<Value> {
    await this.#showPrivateFolders(true);
    return action().finally(() => this.#showPrivateFolders(false));
  }

  #showPrivateFolders(shows: boolean): Promise<void> {
    return this.#queue.add(async () => {
      this.#showsPrivateFolders = shows;
      await this.#shell?.close();
      this.#shell = null;
    });
  }

  /** Where on the host the file is that the attempt knows by this path. */
  hostPathOf(file: string): string {
    const { writable, privateRoot } = this.#folders;
    if (liesIn(writable, file)) return file;
    return this.#locatePrivate?.(privateRoot, file) ?? file;
  }

  /** Ends all that runs in it. A later command opens it again. */
  close(): Promise<void> {
    return this.#queue.add(async () => {
      const [shell, opened] = [this.#shell, this.#opened];
      this.#shell = null;
      this.#opened = null;
      await shell?.close();
      await opened?.place.close();
      if (opened) await removeFolder(opened.scratchDir);
    });
  }

  async #open(): Promise<{ place: Place; scratchDir: string }> {
    if (this.#opened) return this.#opened;
    const { openPlace, scratchRoot } = this.#sandboxes;
    const scratchDir = await mkdtemp(path.join(scratchRoot, "git-"));
    try {
      const folders = { scratchDir, writable: this.#folders.writable, readable: [] };
      this.#opened = { place: await openPlace(folders, { confined: true, log: () => {} }), scratchDir };
      return this.#opened;
    } catch (error) {
      await removeFolder(scratchDir);
      throw error;
    }
  }

  async #runInTime(
    shell: ConfinedShell,
    command: ConfinedCommand,
    start: (access: Access) => ConfinedShell,
  ): Promise<ShellAnswer> {
    const over = new AbortController();
    const limit = setTimeout(() => over.abort(), COMMAND_LIMIT_MS);
    let sweeps = Promise.resolve();
    const sweep = async (): Promise<void> => {
      if (over.signal.aborted) return;
      // Pipes in the attempt's /tmp are in nobody's way unless git looks there.
      const writable = this.#showsPrivateFolders ? [this.#folders.privateRoot] : [];
      const sweeper = start({ offline: true, writable });
      const find = { program: "find", args: [...this.#folders.writable, ...writable, ...REMOVE_PIPES], cwd: "/" };
      await sweeper.run(find, over.signal).catch(() => {});
      await sweeper.close();
    };
    const slow = setInterval(() => {
      sweeps = sweeps.then(sweep);
    }, SLOW_MS);
    try {
      const answer = await shell.run(command, AbortSignal.any([over.signal, command.signal ?? over.signal]));
      if (!over.signal.aborted) return answer;
      throw new Error(`${command.program} did not end within ${COMMAND_LIMIT_MS / 60_000} minutes in ${command.cwd}`);
    } finally {
      clearTimeout(limit);
      clearInterval(slow);
      over.abort();
      await sweeps;
    }
  }
}
