import { existsSync } from "node:fs";
import { appendFile, mkdir, readdir, rename, writeFile } from "node:fs/promises";
import path from "node:path";
import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import type { Workspace } from "../../schema/runner/protocol.ts";
import { listSome } from "../../schema/text.ts";
import { removeFolder } from "../directory.ts";
import { patternFor } from "../private-folder.ts";
import type { Secrets } from "../secrets.ts";
import { ATTRIBUTE_FOLDERS, readAttributeFiles } from "./attributes.ts";
import { Git, objectId } from "./git.ts";
import { LfsStore } from "./lfs.ts";
import { MissingRefError, Remote } from "./remote.ts";
import { EVERY_BRANCH_AND_TAG, RemoteRefsCache } from "./remote-refs.ts";
import { type CloneSettings, configureClone } from "./settings.ts";

const REMEMBERED_COMMITS = 1000;
/** Tells the next fetch what is here already. Nothing else needs a ref, as garbage is collected only between attempts. */
const LATEST_BASE = "refs/fetched/base";
const DRAFT = "git.new";
const UNFINISHED_GIT_FILE =
  /\.lock$|^(?:gc\.pid|packed-refs\.new|shallow_\w+)$|^objects\/(?:.*\/)?(?:tmp_|\.tmp-)|^objects\/pack\/.*\.keep$/;

/** The runner's bare copy of one repository. It holds its branches and tags, and what attempts have asked for. */
export class Clone {
  readonly folder: string;
  readonly gitDir: string;
  readonly git: Git;
  readonly remote: Remote;
  readonly remoteRefs: RemoteRefsCache = new RemoteRefsCache(this);
  /** Fetches write the same refs, and a collection of garbage must not run beside one. */
  readonly queue = new PQueue({ concurrency: 1 });
  /** Commits that were found here with all their files. A collection of garbage empties it. */
  readonly completeCommits = new Set<string>();
  readonly lfs: LfsStore;
  /** What no push may hold. */
  readonly secrets: Secrets;
  settings: CloneSettings = {
    identity: {},
    signs: false,
    hasLfs: false,
    attributes: "",
    userAttributes: "",
    confined: "",
  };
  readonly #attributes = new LRUCache<string, string>({ max: REMEMBERED_COMMITS });

  private constructor(folder: string, url: string, secrets: Secrets) {
    this.secrets = secrets;
    this.folder = folder;
    this.gitDir = path.join(folder, "git");
    this.git = new Git(folder, { GIT_DIR: this.gitDir });
    this.lfs = new LfsStore(this, url);
    this.remote = new Remote(this.git, url, (commit) => this.lfs.upload(commit));
  }

  static existsIn(folder: string): boolean {
    return existsSync(path.join(folder, "git"));
  }

  /** Removes what a killed runner or its git had half made. Call it only while nothing works in `folder`. */
  static async sweep(folder: string): Promise<void> {
    await removeFolder(path.join(folder, DRAFT));
    if (!Clone.existsIn(folder)) return;
    const gitDir = path.join(folder, "git");
    await removeFolder(path.join(gitDir, ATTRIBUTE_FOLDERS));
    const debris = (await readdir(gitDir, { recursive: true })).filter((file) => UNFINISHED_GIT_FILE.test(file));
    await Promise.all(debris.map((file) => removeFolder(path.join(gitDir, file))));
  }

  static async open(
    folder: string,
    url: string,
    ignored: readonly string[],
    secrets: Secrets,
    signal?: AbortSignal,
  ): Promise<Clone> {
    const clone = new Clone(folder, url, secrets);
    if (!Clone.existsIn(folder)) await clone.#create(signal);
    const patterns = ignored.map((file) => `${patternFor(file)}\n`);
    await writeFile(path.join(clone.gitDir, "info", "exclude"), patterns.join(""));
    clone.settings = await configureClone(clone.git, clone.gitDir, url);
    return clone;
  }

  async #create(signal?: AbortSignal): Promise<void> {
    await this.remote.refusePartialClone();
    await mkdir(this.folder, { recursive: true });
    const [someCommit] = (await this.remote.list([], signal)).values();
    if (!someCommit) throw new Error(`The repository ${this.remote.url} is empty: it needs a first commit`);
    const draft = path.join(this.folder, DRAFT);
    await removeFolder(draft);
    const format = `--object-format=${someCommit.length === 64 ? "sha256" : "sha1"}`;
    // Worktrees copy this configuration, and their refs are files, whichever format the user prefers.
    await new Git(this.folder, { GIT_DEFAULT_REF_FORMAT: "files" }).run([
      "init",
      "--quiet",
      "--bare",
      "--template=",
      format,
      draft,
    ]);
    await mkdir(path.join(draft, "info"));
    const settings = "[core]\nlogAllRefUpdates = true\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
    await appendFile(path.join(draft, "config"), settings);
    await rename(draft, this.gitDir);
  }

  /** All the text that gives the commit's files their attributes, for a quick look at what it names. */
  async attributesOf(commit: string): Promise<string> {
    const known = this.#attributes.get(commit);
    if (known !== undefined) return known;
    const files = await readAttributeFiles(this.git, commit);
    const text = [...files.values(), this.settings.attributes].join("");
    this.#attributes.set(commit, text);
    return text;
  }

  /** `tree` is the id of a tree, or of a commit that has it. */
  commit(
    tree: string,
    parents: readonly string[],
    message: string,
    { temporary = false, author = {} } = {},
  ): Promise<string> {
    const signing = this.settings.signs && !temporary ? "--gpg-sign" : "--no-gpg-sign";
    const treeId = `${objectId(tree)}^{tree}`;
    const args = ["commit-tree", signing, ...parents.flatMap((parent) => ["-p", objectId(parent)]), treeId];
    return this.git.run(args, { stdin: `${message}\n`, env: { ...this.settings.identity, ...author } });
  }

  isAncestor(ancestor: string, descendant: string): Promise<boolean> {
    return this.git.holds(["merge-base", "--is-ancestor", "--end-of-options", ancestor, descendant]);
  }

  changedFiles(from: string, to: string): Promise<string[]> {
    return this.git.list(["diff-tree", "-r", "-z", "--name-only", "--end-of-options", from, to]);
  }

  diffstat(from: string, to: string): Promise<string> {
    return this.git.run(["diff", "--stat=100", "--stat-graph-width=30", "--stat-count=200", from, to, "--"]);
  }

  /** The commit that `ref` names on the remote now, or `null`. */
  fetchRef(ref: string, signal: AbortSignal): Promise<string | null> {
    return this.queue.add(async () => {
      const isNamed = await this.#fetchIfThere([`+${ref}:${LATEST_BASE}`], signal);
      if (!isNamed && !/^[\da-f]{4,64}$/i.test(ref)) return null;
      if (!isNamed) await this.remote.fetch(EVERY_BRANCH_AND_TAG, signal);
      const peeled = `${isNamed ? LATEST_BASE : ref}^{commit}`;
      return (await this.git.ask(["rev-parse", "--quiet", "--verify", peeled])).stdout || null;
    });
  }

  /** Makes sure that the base, every commit to merge and the subtask's start are here. */
  fetchCommits(base: string, { merge, sources, start, push_ref }: Workspace, signal: AbortSignal): Promise<void> {
    const commits = [base, ...merge, ...(start ? [start] : [])];
    return this.queue.add(async () => {
      if (await this.#hasComplete(commits)) return;
      // Not every server gives out a commit by its id. The swarm's own refs include one that holds its base.
      const swarmRefs = `+${path.posix.dirname(push_ref)}/*:refs/fetched/${path.posix.dirname(push_ref)}/*`;
      const justThese = [`+${base}:${LATEST_BASE}`, ...sources.map((source) => source.ref)];
      const everything = [swarmRefs, ...EVERY_BRANCH_AND_TAG];
      for (const refspecs of [justThese, everything]) {
        const fetched = await this.#fetchIfThere(refspecs, signal);
        if (fetched && (await this.#hasComplete(commits))) return;
      }
      const wanted = listSome([base, ...sources.map((source) => source.ref)]);
      throw new Error(`${this.remote.url} no longer has all of the commits that this needs: ${wanted}`);
    });
  }

  /** An interrupted fetch can leave a commit without its files, so finding the commit is not enough. */
  async #hasComplete(commits: readonly string[]): Promise<boolean> {
    if (commits.every((commit) => this.completeCommits.has(commit))) return true;
    const args = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--glob=refs/fetched"];
    if ((await this.git.ask(args, { stdin: `${commits.join("\n")}\n` })).exitCode !== 0) return false;
    for (const commit of commits) this.completeCommits.add(commit);
    return true;
  }

  async #fetchIfThere(refspecs: readonly string[], signal: AbortSignal): Promise<boolean> {
    try {
      await this.remote.fetch(refspecs, signal);
      return true;
    } catch (error) {
      if (error instanceof MissingRefError) return false;
      throw error;
    }
  }
}
