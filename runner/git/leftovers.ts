import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { listSome, messageOf } from "../../schema/text.ts";
import type { Clone } from "./clone.ts";
import type { Sandboxes } from "./confinement.ts";
import { readNote } from "./recovery-note.ts";
import { saveWork } from "./save.ts";
import { SecretFoundError } from "./secret-search.ts";
import { gitDirsFolder, privateRootsFolder, Worktree, worktreesFolder } from "./worktree.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 600_000;

/** A worktree's directory, repository, private folders or note: a kill or a person can leave any without the rest. */
const PART = /^(.+-[\da-f]{8})(?:\.json)?$/;
/** The temporary file of a note that was being written. */
const NOTE_DRAFT = /\.json\.\w+$/;

/** Call it only while nothing works in the clone. */
export async function removeNoteDrafts(clone: Clone): Promise<void> {
  const folder = worktreesFolder(clone);
  const entries = await readdir(folder).catch(() => []);
  const drafts = entries.filter((entry) => NOTE_DRAFT.test(entry));
  await Promise.all(drafts.map((draft) => rm(path.join(folder, draft), { force: true })));
}

export async function worktreesOf(clone: Clone): Promise<Worktree[]> {
  const folders = [worktreesFolder(clone), gitDirsFolder(clone), privateRootsFolder(clone)];
  const entries = (await Promise.all(folders.map((folder) => readdir(folder).catch(() => [])))).flat();
  const names = new Set(entries.flatMap((entry) => PART.exec(entry)?.[1] ?? []));
  return [...names].map((name) => new Worktree(clone, name));
}

/** The repositories under `repos` that may hold work which is not pushed. */
export async function foldersWithNotes(repos: string): Promise<string[]> {
  const entriesOf = async (folder: string): Promise<string[]> => (existsSync(folder) ? readdir(folder) : []);
  const found: string[] = [];
  for (const name of await entriesOf(repos)) {
    const folder = path.join(repos, name);
    if ((await entriesOf(worktreesFolder({ folder }))).some((file) => file.endsWith(".json"))) found.push(folder);
  }
  return found;
}

export interface RecoverySandboxes extends Sandboxes {
  /** Asked for a note that does not say whether its attempt was confined. */
  canConfine(): Promise<boolean>;
}

/** Worktrees whose attempt is over and whose work is not pushed yet. */
export class Leftovers {
  readonly #log: (line: string) => void;
  readonly #sandboxes: RecoverySandboxes;
  readonly #closing = new AbortController();
  readonly #retries = new Set<Promise<void>>();
  /** Those that could not be pushed, by the ref that they go to. */
  readonly #unpushed = new Map<string, Worktree>();
  readonly #saving = new Map<Worktree, Promise<void>>();
  /** The refs that were pushed before anyone listened. */
  readonly #untold: string[] = [];
  #tell = (pushRef: string): void => void this.#untold.push(pushRef);

  constructor(sandboxes: RecoverySandboxes, log: (line: string) => void) {
    this.#sandboxes = sandboxes;
    this.#log = log;
  }

  /** Tells of each ref that work is pushed to, beginning with those pushed so far. */
  onPushed(listener: (pushRef: string) => void): void {
    this.#tell = listener;
    for (const pushRef of this.#untold.splice(0)) listener(pushRef);
  }

  /** Tries now, and then in the background. */
  async recover(worktree: Worktree): Promise<void> {
    await this.#save(worktree).catch((error: unknown) => {
      this.#log(`Kept ${worktree.directory}: ${messageOf(error)}`);
      if (!(error instanceof SecretFoundError)) this.keepTrying(worktree);
    });
  }

  /** Tries now, if work for this ref is left. */
  async pushNow(pushRef: string): Promise<void> {
    const worktree = this.#unpushed.get(pushRef);
    if (worktree) await this.#save(worktree);
  }

  keepTrying(worktree: Worktree): void {
    const retry: Promise<void> = this.#retry(worktree).finally(() => this.#retries.delete(retry));
    this.#retries.add(retry);
  }

  /** Waits only for a push that is under way. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#retries);
  }

  async #retry(worktree: Worktree): Promise<void> {
    const { signal } = this.#closing;
    for (let pauseMs = FIRST_PAUSE_MS; !signal.aborted; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
      try {
        await sleep(pauseMs, null, { signal });
        return await this.#save(worktree);
      } catch (error) {
        if (error instanceof SecretFoundError) return this.#log(`Kept ${worktree.directory}: ${error.message}`);
        // Any other cause was told when the first push failed.
      }
    }
  }

  /** Joins a try that is under way. */
  #save(worktree: Worktree): Promise<void> {
    const saving = this.#saving.get(worktree) ?? this.#saveAlone(worktree).finally(() => this.#saving.delete(worktree));
    this.#saving.set(worktree, saving);
    return saving;
  }

  async #saveAlone(worktree: Worktree): Promise<void> {
    if (!existsSync(worktree.noteFile)) return worktree.remove();
    const note = await readNote(worktree);
    this.#unpushed.set(note.push_ref, worktree);
    if (note.confined ?? (await this.#sandboxes.canConfine())) await worktree.confine(this.#sandboxes);
    const { commit, side, nested, ignored_sources } = await saveWork(worktree, note).finally(() =>
      worktree.closeSandbox(),
    );
    this.#unpushed.delete(note.push_ref);
    const refs = [...(commit ? [note.push_ref] : []), ...side.map(({ suffix }) => note.push_ref + suffix)];
    if (refs.length > 0) this.#log(`Pushed the work that an attempt left to ${listSome(refs)}`);
    if (commit) this.#tell(note.push_ref);
    const unsaved = [...nested, ...ignored_sources].filter((file) => existsSync(path.join(worktree.directory, file)));
    if (unsaved.length === 0) return worktree.remove();
    this.#log(`Kept ${worktree.directory}: it holds a nested repository or ignored sources (${listSome(unsaved)})`);
  }
}
