import { randomBytes } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { copyFile, type FileHandle, link, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { liesIn, openPlainFile } from "../attempt-files.ts";
import { removeFolder } from "../directory.ts";
import { endProcessesIn } from "../process/process-tree.ts";
import { acceptCheckout } from "./accept-checkout.ts";
import type { Clone } from "./clone.ts";
import { copyObjects } from "./confined-objects.ts";
import { Confinement, type Sandboxes } from "./confinement.ts";
import { Git } from "./git.ts";
import { type GivenRefs, writeGivenRefs } from "./given-refs.ts";
import { OWN_ATTRIBUTES, SETTINGS_FILE } from "./settings.ts";

const OBJECT_FILE = /^(?:[\da-f]{2}\/[\da-f]+|pack\/pack-[\da-f]+\.(?:pack|idx))$/;
/** The runner reads only git's records and build files whole. */
const MOST_READ_BYTES = 2 ** 26;
const USER_ATTRIBUTES = "info/user-attributes";

/** What a new worktree starts from. */
export interface WorktreeStart {
  commit: string;
  refs: GivenRefs;
  /** Set if the work is confined. The checkout then is too, since a filter may run a script that the commit holds. */
  sandboxes: Sandboxes | null;
}

export function worktreesFolder(clone: Pick<Clone, "folder">): string {
  return path.join(clone.folder, "worktrees");
}

export function gitDirsFolder(clone: Clone): string {
  return path.join(clone.folder, "gitdirs");
}

export function privateRootsFolder(clone: Clone): string {
  return path.join(clone.folder, "private");
}

/**
 * A repository of its own that borrows the clone's objects. Those of `git worktree add` share one stash, one set of
 * branch names and one configuration, and a `git gc` in any of them reaches the objects of all.
 *
 * Whatever the runner does in it once an attempt has had it goes through this class, which keeps git, reads and
 * removals inside the folders that a confined attempt could reach itself.
 */
export class Worktree {
  readonly clone: Clone;
  readonly directory: string;
  readonly gitDir: string;
  /** Holds a confined attempt's home and /tmp. They last as long as the worktree, since a checkout there may hold work. */
  readonly privateRoot: string;
  /** Beside the worktree, and there for as long as the worktree may hold work that is not pushed. */
  readonly noteFile: string;
  #confinement: Confinement | null = null;
  #git: Git | null = null;

  constructor(clone: Clone, name: string) {
    this.clone = clone;
    this.directory = path.join(worktreesFolder(clone), name);
    this.gitDir = path.join(gitDirsFolder(clone), name);
    this.privateRoot = path.join(privateRootsFolder(clone), name);
    this.noteFile = `${this.directory}.json`;
  }

  /** Detached, at a path that is never used again. */
  static create(clone: Clone, label: string, start: WorktreeStart): Promise<Worktree> {
    return Worktree.createNamed(clone, `${label}-${randomBytes(4).toString("hex")}`, start);
  }

  /** `name` ends in a dash and eight hex digits, by which a later runner knows it for a worktree. */
  static async createNamed(clone: Clone, name: string, { commit, refs, sandboxes }: WorktreeStart): Promise<Worktree> {
    const worktree = new Worktree(clone, name);
    try {
      await mkdir(worktree.directory, { recursive: true });
      await worktree.#initialize(commit, refs);
      if (sandboxes) await worktree.confine(sandboxes);
      if (worktree.isConfined) await worktree.#adaptToSandbox();
      await clone.lfs.lendTo(worktree.gitDir, commit);
      await worktree.git.run(["read-tree", "--reset", "-u", "HEAD"]);
      await acceptCheckout(worktree);
      return worktree;
    } catch (error) {
      await worktree.remove();
      throw error;
    }
  }

  /** The files of gitrepository-layout(5), which take less time to write than git takes to start. */
  async #initialize(commit: string, refs: GivenRefs): Promise<void> {
    const own = (file: string): string => path.join(this.gitDir, file);
    const shared = (file: string): string => path.join(this.clone.gitDir, file);
    await Promise.all(["objects/info", "refs/heads", "info"].map((folder) => mkdir(own(folder), { recursive: true })));
    await Promise.all([
      writeFile(
        own("config"),
        `${await readFile(shared("config"), "utf8")}[core]\nbare = false\nexcludesFile = /dev/null\n${refs.config}`,
      ),
      writeGivenRefs(this.gitDir, refs),
      writeFile(own("HEAD"), `${commit}\n`),
      writeFile(own("objects/info/alternates"), "../../../git/objects\n"),
      copyFile(shared("info/exclude"), own("info/exclude")),
      ...[SETTINGS_FILE, OWN_ATTRIBUTES].map((file) => copyFile(shared(file), own(file))),
      existsSync(shared("shallow")) && copyFile(shared("shallow"), own("shallow")),
      writeFile(path.join(this.directory, ".git"), `gitdir: ${this.gitDir}\n`),
    ]);
  }

  async #adaptToSandbox(): Promise<void> {
    const { confined, userAttributes } = this.clone.settings;
    const attributes = path.join(this.gitDir, USER_ATTRIBUTES);
    await writeFile(attributes, userAttributes);
    const settings = `${confined}[core]\nattributesFile = ${JSON.stringify(attributes)}\n`;
    await writeFile(path.join(this.gitDir, SETTINGS_FILE), settings);
  }

  /** From now on its git runs in a sandbox, unless the runner's owner said that the machine is one. */
  async confine(sandboxes: Sandboxes): Promise<void> {
    const folders = {
      writable: [this.directory, this.gitDir],
      readable: this.borrowedFolders,
      privateRoot: this.privateRoot,
    };
    this.#confinement ??= await Confinement.open(sandboxes, folders);
    this.#git = null;
  }

  get isConfined(): boolean {
    return this.#confinement !== null;
  }

  /** The clone's folders that git reads from here. That of LFS content may not exist. */
  get borrowedFolders(): string[] {
    return [path.join(this.clone.gitDir, "objects"), this.clone.lfs.folder];
  }

  /** Told where its repository is, so it works even if the attempt deleted or replaced `.git`. */
  get git(): Git {
    this.#git ??= this.gitFor(this.directory, { GIT_DIR: this.gitDir, GIT_WORK_TREE: this.directory });
    return this.#git;
  }

  /** For a submodule, or another checkout that the attempt made. */
  gitFor(cwd: string, env: Record<string, string>): Git {
    return new Git(cwd, env, this.#confinement);
  }

  /** Lets the git of `action` see a confined attempt's home and /tmp. Call it only while the attempt runs nothing. */
  withPrivateFolders<Value>(action: () => Promise<Value>): Promise<Value> {
    return this.#confinement ? this.#confinement.withPrivateFolders(action) : action();
  }

  /** Where the runner finds a file that the attempt named. */
  hostPathOf(file: string): string {
    return this.#confinement?.hostPathOf(file) ?? file;
  }

  get #ownFolders(): string[] {
    return [this.directory, this.gitDir, this.privateRoot];
  }

  /** Whether a file or folder that the attempt named is there. Nothing outside a confined one's folders is. */
  has(file: string): boolean {
    const onHost = this.hostPathOf(file);
    if (!existsSync(onHost)) return false;
    return !this.isConfined || liesIn(this.#ownFolders, realpathSync.native(onHost));
  }

  /** Gives `null` for anything but a plain file that the attempt could have written. */
  async openFile(file: string): Promise<FileHandle | null> {
    if (!this.has(file)) return null;
    return openPlainFile(this.hostPathOf(file), this.isConfined ? this.#ownFolders : undefined);
  }

  /** Gives no text where `openFile` gives no file. */
  async readFile(file: string): Promise<string> {
    const handle = await this.openFile(file);
    if (!handle) return "";
    try {
      if ((await handle.stat()).size > MOST_READ_BYTES) throw new Error(`${file} is too large to read`);
      return await handle.readFile("utf8");
    } finally {
      await handle.close();
    }
  }

  /** For a short text. A confined worktree's is written in its sandbox, where no link leads to the runner's files. */
  async writeFile(file: string, text: string): Promise<void> {
    if (!this.isConfined) return writeFile(file, text);
    await this.runScript('printf %s "$2" >"$1"', this.directory, file, text);
  }

  /** Removes a file or folder below the worktree's top, where a link could lead to somebody else's. */
  async removeEntry(entry: string): Promise<void> {
    const target = path.resolve(this.directory, entry);
    if (!this.isConfined) return removeFolder(target);
    await this.runScript('rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }', this.directory, target);
  }

  /** Runs a script in a confined worktree's sandbox, and gives what it prints. */
  async runScript(script: string, cwd: string, ...args: string[]): Promise<string> {
    if (!this.#confinement) throw new Error(`${this.directory} is not confined`);
    const command = { program: "/bin/sh", args: ["-c", script, "sh", ...args], cwd, env: { GIT_DIR: this.gitDir } };
    const { exitCode, stdout, stderr } = await this.#confinement.run(command);
    if (exitCode !== 0) throw new Error(`A command failed in ${cwd}: ${stderr.trim() || `exit code ${exitCode}`}`);
    return stdout;
  }

  /** Ends the sandbox of its git, with whatever a filter left running there. The next command starts another. */
  async closeSandbox(): Promise<void> {
    await this.#confinement?.close();
  }

  /** Brings the objects made here into the clone, where commits are made, merged and pushed. */
  async shareObjects(): Promise<void> {
    await this.clone.lfs.adopt(this, this.gitDir);
    await (this.isConfined ? copyObjects(this) : this.#linkObjects());
  }

  async #linkObjects(): Promise<void> {
    const files = (await readdir(path.join(this.gitDir, "objects"), { recursive: true })).filter((file) =>
      OBJECT_FILE.test(file),
    );
    const share = async (file: string): Promise<void> => {
      const target = path.join(this.clone.gitDir, "objects", file);
      await mkdir(path.dirname(target), { recursive: true });
      await link(path.join(this.gitDir, "objects", file), target).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "EEXIST") throw error;
      });
    };
    // Git uses a pack as soon as it sees its index.
    await Promise.all(files.filter((file) => !file.endsWith(".idx")).map(share));
    await Promise.all(files.filter((file) => file.endsWith(".idx")).map(share));
  }

  /** Ends whatever still runs here, and clears the lock that a killed git leaves. */
  async stopProcesses(): Promise<void> {
    await endProcessesIn(this.directory);
    await rm(path.join(this.gitDir, "index.lock"), { force: true, recursive: true });
  }

  /** Brings back what was committed or staged in a directory that has been deleted. */
  async restoreIfGone(): Promise<void> {
    if (existsSync(this.directory)) return;
    await mkdir(this.directory, { recursive: true });
    await this.git.run(["checkout-index", "--all"]);
  }

  /** The note goes first: a half-removed worktree must not be taken for work that deleted those files. */
  async remove(): Promise<void> {
    await rm(this.noteFile, { force: true });
    await this.closeSandbox();
    await endProcessesIn(this.directory);
    await removeFolder(this.privateRoot);
    await removeFolder(this.gitDir);
    await removeFolder(this.directory);
  }
}
