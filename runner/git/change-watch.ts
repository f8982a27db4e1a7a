import { randomUUID } from "node:crypto";
import { type FSWatcher, readdirSync, watch } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import path from "node:path";

/** Each costs one of the user's inotify watches. */
const MOST_FOLDERS = 2000;
/** The process has one queue, of 16,384 events by default, and Node does not say when it has overflowed. */
const SAFE_EVENTS = 8000;
const MARKER_WAIT_MS = 1000;

let eventsEverywhere = 0;

/**
 * Knows that nothing in some folders has been written to, for far less than `git status` takes to find out. Where it
 * cannot know, it says no, and git is asked. Only on Linux do events come in order. A write through a memory map alone
 * raises no event, and is not noticed.
 *
 * `git status` looks at every file, so asking it each time would make it most of the cost of a read-only subtask.
 */
export class ChangeWatch {
  readonly #watchers: FSWatcher[] = [];
  readonly #markers = new Map<string, () => void>();
  readonly #markerPrefix: string;
  readonly #eventsAtStart = eventsEverywhere;
  #isSuspect = process.platform !== "linux";

  constructor(gitDir: string, directory: string) {
    this.#markerPrefix = path.join(gitDir, "marker-");
    const folders = this.#isSuspect ? [] : [gitDir, directory];
    try {
      for (const folder of folders) {
        if (folders.length > MOST_FOLDERS) throw new Error("Too many folders to watch");
        const watcher = watch(folder, { persistent: false }, (_, name) => this.#heard(path.join(folder, name ?? "")));
        this.#watchers.push(watcher.on("error", () => this.close()));
        const entries = readdirSync(folder, { withFileTypes: true });
        folders.push(...entries.flatMap((entry) => (entry.isDirectory() ? path.join(folder, entry.name) : [])));
      }
    } catch {
      this.close();
    }
  }

  /** Writes a marker and waits to hear of it, by when every earlier write has been heard of too. */
  async isUntouched(): Promise<boolean> {
    if (this.#isSuspect) return false;
    const marker = this.#markerPrefix + randomUUID();
    const heard = await new Promise<boolean>((resolve) => {
      const timer = setTimeout(resolve, MARKER_WAIT_MS, false);
      this.#markers.set(marker, () => {
        clearTimeout(timer);
        resolve(true);
      });
      writeFile(marker, "").catch(() => resolve(false));
    });
    this.#markers.delete(marker);
    await rm(marker, { force: true }).catch(() => this.close());
    return heard && !this.#isSuspect && eventsEverywhere - this.#eventsAtStart < SAFE_EVENTS;
  }

  close(): void {
    this.#isSuspect = true;
    eventsEverywhere += this.#watchers.length;
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  #heard(file: string): void {
    this.#markers.get(file)?.();
    if (file.startsWith(this.#markerPrefix)) return;
    eventsEverywhere += 1;
    this.#isSuspect = true;
  }
}
