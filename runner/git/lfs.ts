// Moves Git LFS content between the clone and its remote. Hooks are off, so git does none of this by itself.

import { existsSync } from "node:fs";
import { appendFile, link, mkdir, readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { pathToFileURL } from "node:url";
import PQueue from "p-queue";
import writeFileAtomic from "write-file-atomic";
import { GitHostError, TransientError, withTimeLimit } from "../failure.ts";
import type { Clone } from "./clone.ts";
import { copyIfGenuine } from "./confined-objects.ts";
import { Git } from "./git.ts";
import { THROTTLE_SECONDS } from "./host-failure.ts";
import { checkoutAt } from "./local-repository.ts";
import { readSettings } from "./settings.ts";
import type { Worktree } from "./worktree.ts";

const STORE = "lfs/objects";
const STORED_FILE = /^[\da-f]{2}\/[\da-f]{2}\/[\da-f]{64}$/;
const NAMES_LFS = /^[ \t]*[^#\s].*[ \t]filter=lfs(?:\s|$)/m;
/** The LFS specification keeps a pointer below this size. */
export const POINTER_BYTES = 1024;
export const POINTER_ID = /^oid sha256:([\da-f]{64})$/gm;
/** Keeps the command line short. */
const OBJECTS_PER_PUSH = 500;
const TRANSFER_TIMEOUT_SECONDS = 3600;
/** Exists only on the command line, so no credential in the URL is stored. */
const REMOTE = "swarmdex-lfs";
const THROTTLED = /rate limit/i;
const NO_CONNECTION = /dial tcp|Could not resolve/i;
const MAY_PASS = /timeout|timed out|connection re|\bEOF\b|Server error|Fatal error/i;

/** The clone's LFS content. */
export class LfsStore {
  readonly #clone: Clone;
  readonly #git: Git;
  readonly #gitDir: string;
  readonly #url: string;
  /** Attempts that start together need the same files, which should be downloaded once. */
  readonly #downloads = new PQueue({ concurrency: 1 });
  /** The commits that swarms start from, which the remote has with their content. */
  readonly #bases = new Set<string>();

  constructor(clone: Clone, url: string) {
    this.#clone = clone;
    this.#git = clone.git;
    this.#gitDir = clone.gitDir;
    this.#url = url;
  }

  get folder(): string {
    return path.join(this.#gitDir, STORE);
  }

  /** Refuses a swarm's base that uses LFS, if git-lfs is missing. */
  async acceptBase(commit: string): Promise<void> {
    await this.#isUsedBy(commit);
    this.#bases.add(commit);
  }

  /** Makes sure that the content of the commit's files is here. Says whether the commit uses LFS at all. */
  async download(commit: string): Promise<boolean> {
    if (!(await this.#isUsedBy(commit))) return false;
    const { published } = await this.#newObjects(commit);
    const options = await this.#optionsFor(published);
    await mkdir(this.folder, { recursive: true });
    await this.#downloads.add(() => this.#transfer(options, ["fetch", REMOTE, commit]));
    return true;
  }

  /** Lets the worktree in `gitDir` read the content of `commit`. What it adds stays its own until `adopt`. */
  async lendTo(gitDir: string, commit: string): Promise<void> {
    if (!(await this.download(commit))) return;
    // git-lfs looks beside each borrowed folder of objects, but cannot follow a relative path to one.
    await appendFile(path.join(gitDir, "objects/info/alternates"), `${path.resolve(this.#gitDir, "objects")}\n`);
  }

  /** Brings the content that an attempt made in the repository `gitDir` into the clone. */
  async adopt(worktree: Worktree, gitDir: string): Promise<void> {
    const source = path.join(gitDir, STORE);
    if (!worktree.has(source)) return;
    await (worktree.isConfined ? this.#copyFrom(worktree, source) : this.#linkFrom(source));
  }

  async #copyFrom(worktree: Worktree, source: string): Promise<void> {
    const listing = await worktree.runScript("find . -type f", source);
    for (const file of listing.split("\n").map((line) => line.slice("./".length))) {
      const target = path.join(this.folder, file);
      if (!STORED_FILE.test(file) || existsSync(target)) continue;
      const content = await worktree.openFile(path.join(source, file));
      if (content) await copyIfGenuine(content, target);
    }
  }

  async #linkFrom(source: string): Promise<void> {
    for (const file of await readdir(source, { recursive: true })) {
      const target = path.join(this.folder, file);
      if (!STORED_FILE.test(file) || existsSync(target)) continue;
      await mkdir(path.dirname(target), { recursive: true });
      await link(path.join(source, file), target).catch(async (error: NodeJS.ErrnoException) => {
        if (error.code === "EXDEV") return writeFileAtomic(target, await readFile(path.join(source, file)));
        if (error.code !== "EEXIST") throw error;
      });
    }
  }

  /** Stores the content that is new in the commit's history. Call it before a ref to the commit is pushed. */
  async upload(commit: string): Promise<void> {
    if (!existsSync(this.folder)) return;
    const { smallObjects, published } = await this.#newObjects(commit);
    // Content that is not here was made by another runner, which stored it before it pushed.
    const ids = (await this.#pointersAmong(smallObjects)).filter((id) => this.#has(id));
    if (ids.length === 0) return;
    this.#requireProgram();
    const options = await this.#optionsFor(published);
    const addresses = (all: readonly string[]): string => all.filter((each) => /^lfs\.\w*url=/.test(each)).join();
    if (addresses(await this.#optionsFor(commit)) !== addresses(options)) {
      throw new Error(
        "The work changes the server in .lfsconfig and adds LFS content. Merge the first change by itself",
      );
    }
    for (let from = 0; from < ids.length; from += OBJECTS_PER_PUSH) {
      await this.#transfer(options, ["push", "--object-id", REMOTE, ...ids.slice(from, from + OBJECTS_PER_PUSH)]);
    }
  }

  /** Where the content with this id is, if it is here. */
  fileOf(id: string): string {
    return path.join(this.folder, id.slice(0, 2), id.slice(2, 4), id);
  }

  async #isUsedBy(commit: string): Promise<boolean> {
    const isUsed = NAMES_LFS.test(await this.#clone.attributesOf(commit));
    if (isUsed) this.#requireProgram();
    return isUsed;
  }

  #requireProgram(): void {
    if (this.#clone.settings.hasLfs) return;
    throw new Error(
      `${this.#url} uses Git LFS, and this runner has no git-lfs. Install it, and start the runner again`,
    );
  }

  #has(id: string): boolean {
    return existsSync(this.fileOf(id));
  }

  /** The blobs in the commit's history that may be new pointers, and the commit of the remote's that it builds on. */
  async #newObjects(commit: string): Promise<{ smallObjects: string[]; published: string | null }> {
    if (this.#bases.has(commit)) return { smallObjects: [], published: commit };
    const stdin = [commit, ...[...this.#bases].map((base) => `^${base}`), ""].join("\n");
    const known = ["--ignore-missing", "--stdin", "--not", "--glob=refs/fetched"];
    const blobs = [
      "--objects",
      "--no-object-names",
      `--filter=blob:limit=${POINTER_BYTES}`,
      "--filter=object:type=blob",
    ];
    const objects = await this.#git.run(["rev-list", ...blobs, "--filter-provided-objects", ...known], { stdin });
    // Its `.lfsconfig` names a server that the runner will call, so it must be none that an attempt wrote.
    const fromPeople = ["--ignore-missing", "--stdin", "--not", "--exclude=refs/fetched/refs/*", "--glob=refs/fetched"];
    const commits = await this.#git.run(["rev-list", "--boundary", ...fromPeople], { stdin });
    const published = commits === "" ? commit : (/^-(\w+)$/m.exec(commits)?.[1] ?? null);
    return { smallObjects: objects.split("\n").filter(Boolean), published };
  }

  async #pointersAmong(blobs: readonly string[]): Promise<string[]> {
    if (blobs.length === 0) return [];
    const contents = await this.#git.run(["cat-file", "--batch"], { stdin: `${blobs.join("\n")}\n` });
    return [...new Set([...contents.matchAll(POINTER_ID)].map(([, id = ""]) => id))];
  }

  /**
   * What the commit's `.lfsconfig` says, which git-lfs does not find in a bare clone. A person's checkout holds its own
   * content, and their next push takes it to the server.
   */
  async #optionsFor(commit: string | null): Promise<string[]> {
    if (!commit) return [];
    const keys = checkoutAt(this.#url) ? "^lfs\\.fetch(in|ex)clude$" : "^lfs\\.(url|pushurl|fetch(in|ex)clude)$";
    const committed = await readSettings(this.#git, keys, ["--no-includes", "--blob", `${commit}:.lfsconfig`]);
    if (committed.size === 0) return [];
    const overridden = await readSettings(this.#git, keys);
    return [...committed].flatMap(([key, value]) => (overridden.has(key) ? [] : ["-c", `${key}=${value}`]));
  }

  /** git-lfs reads a path as a URL, and does not find the store of a linked checkout from its folder. */
  async #address(): Promise<string> {
    const checkout = checkoutAt(this.#url);
    if (!checkout) return this.#url.startsWith("/") ? pathToFileURL(this.#url).href : this.#url;
    const gitDir = await new Git(checkout).run(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
    return pathToFileURL(gitDir).href;
  }

  async #transfer(options: readonly string[], args: readonly string[]): Promise<void> {
    const settings = [
      `remote.${REMOTE}.url=${await this.#address()}`,
      "lfs.locksverify=false",
      "lfs.fetchrecentalways=false",
    ];
    const command = [...options, ...settings.flatMap((setting) => ["-c", setting]), "lfs", ...args];
    const { exitCode, stdout, stderr } = await withTimeLimit("git lfs", TRANSFER_TIMEOUT_SECONDS, undefined, (signal) =>
      this.#git.ask(command, { signal }),
    );
    if (exitCode === 0) return;
    const lacksContent = args[0] === "fetch" && checkoutAt(this.#url);
    const remedy = lacksContent ? "\nIf that checkout lacks the content, run `git lfs fetch` there" : "";
    const message = `git lfs ${args[0]} failed for ${this.#url}: ${stderr || stdout || "no answer"}${remedy}`;
    if (THROTTLED.test(stderr)) throw new GitHostError(message, THROTTLE_SECONDS);
    if (NO_CONNECTION.test(stderr) && args[0] === "fetch") {
      // This throws in an outage. If the git host answers, the address of the LFS server may be wrong.
      await this.#clone.remote.list(["refs/heads/*"]);
      throw new TransientError(message);
    }
    const mayPass = exitCode === null || NO_CONNECTION.test(stderr) || MAY_PASS.test(stderr);
    throw mayPass ? new GitHostError(message) : new Error(message);
  }
}
