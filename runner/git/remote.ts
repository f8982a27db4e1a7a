import { repoKey } from "../../schema/git.ts";
import { GitHostError, withTimeLimit } from "../failure.ts";
import { Git, type GitOptions } from "./git.ts";
import { remoteFailure } from "./host-failure.ts";
import { LocalReceiver } from "./local-receiver.ts";
import { localFolderOf } from "./local-repository.ts";
import { GITHUB_PACE, PushQueue, type RefUpdate } from "./push-queue.ts";

const NETWORK_TIMEOUT_SECONDS = 900;
/** Keeps the command line short. */
const REFS_PER_PUSH = 500;
const MISSING = /couldn't find remote ref|not our ref|unadvertised object/;
const PARTIAL_CLONE = /lazy fetching disabled|from promisor remote/;

/** The remote answered, and has no such ref or commit. */
export class MissingRefError extends Error {}

function partialCloneError(url: string): Error {
  const unset = ["promisor", "partialclonefilter"].map((key) => `git config --unset remote.origin.${key}`);
  const remedy = ["git fetch --refetch --no-filter", ...unset].join(" && ");
  const cause = `${url} is a partial clone (made with --filter), which git cannot serve history from`;
  return new Error(`${cause}. Name its origin in \`repo.url\`, or make it whole: ${remedy}`);
}

/** What a runner asks of a remote. The URL is given each time, so no credential in it is stored. */
export class Remote {
  readonly url: string;
  readonly #git: Git;
  readonly #receiver: LocalReceiver | null;
  /** Stores what a commit needs besides git's objects, before any ref points to it. */
  readonly #storeContent: (commit: string) => Promise<void>;
  readonly #pushes: PushQueue;
  /** The host's last request for a pause, in which no call is made. */
  #throttle: { message: string; until: number } | null = null;

  constructor(git: Git, url: string, storeContent = async (_commit: string): Promise<void> => {}) {
    this.#storeContent = storeContent;
    this.#git = git;
    this.url = url;
    const folder = localFolderOf(url);
    this.#receiver = folder ? new LocalReceiver(folder) : null;
    const pace = repoKey(url)?.startsWith("github.com/") ? GITHUB_PACE : undefined;
    this.#pushes = new PushQueue((updates) => this.#send(updates), pace);
  }

  /** Even one that lacks no file is refused: git 2.39 hangs on a push of a commit that it got from its origin. */
  async refusePartialClone(): Promise<void> {
    const folder = localFolderOf(this.url);
    if (!folder) return;
    const query = ["-C", folder, "config", "--local", "--get-regexp", "^remote\\..*\\.promisor$|partialclone"];
    if ((await new Git("/").ask(query)).stdout) throw partialCloneError(this.url);
  }

  async list(patterns: readonly string[], signal?: AbortSignal): Promise<Map<string, string>> {
    // Git applies a pattern only once the remote has sent every ref. This flag is passed on to the remote.
    const onlyBranches = patterns.length > 0 && patterns.every((pattern) => pattern.startsWith("refs/heads/"));
    const flags = onlyBranches ? ["--heads"] : [];
    const lines = await this.#call(["ls-remote", ...flags, "--", this.url, ...patterns], { signal });
    return new Map([...lines.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = "", ref = ""]) => [ref, commit]));
  }

  /** The branch that the remote's HEAD is on, if it is on one. */
  async headBranch(signal: AbortSignal): Promise<string | undefined> {
    const lines = await this.#call(["ls-remote", "--symref", "--", this.url, "HEAD"], { signal });
    return /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(lines)?.[1];
  }

  /** With `prune`, a copy goes when the remote no longer has its ref. */
  async fetch(refspecs: readonly string[], signal?: AbortSignal, { prune = false } = {}): Promise<void> {
    const flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--update-shallow"];
    flags.push(prune ? "--prune" : "--no-prune");
    await this.#call(["fetch", ...flags, "--stdin", "--", this.url], { stdin: `${refspecs.join("\n")}\n`, signal });
  }

  /** Never forced, and never interrupted: it is how work is saved. */
  async push(commit: string, ref: string, { mustBeNew = false } = {}): Promise<void> {
    await this.#storeContent(commit);
    await this.#pushes.push({ commit, ref, mustBeNew });
  }

  async #send(updates: readonly RefUpdate[]): Promise<void> {
    const flags = ["--quiet", "--no-follow-tags"];
    for (const { ref, mustBeNew } of updates) if (mustBeNew) flags.push(`--force-with-lease=${ref}:`);
    if (this.#receiver) flags.push(this.#receiver.flagFor(updates.map(({ ref }) => ref)));
    await this.#receiver?.packRefsIfDue();
    const refspecs = updates.map(({ commit, ref }) => `${commit}:${ref}`);
    await this.#call(["push", ...flags, "--", this.url, ...refspecs], {});
  }

  async remove(refs: readonly string[]): Promise<void> {
    for (let from = 0; from < refs.length; from += REFS_PER_PUSH) {
      const batch = refs.slice(from, from + REFS_PER_PUSH);
      const flags = ["--quiet", "--no-follow-tags"];
      if (this.#receiver) flags.push(this.#receiver.flagFor(batch));
      await this.#call(["push", ...flags, "--", this.url, ...batch.map((ref) => `:${ref}`)], {});
    }
  }

  async #call(args: readonly string[], options: GitOptions): Promise<string> {
    this.#refuseWhileThrottled();
    const { exitCode, stdout, stderr } = await withTimeLimit("git", NETWORK_TIMEOUT_SECONDS, options.signal, (signal) =>
      this.#git.ask(args, { ...options, signal }),
    );
    options.signal?.throwIfAborted();
    if (exitCode === 0) return stdout;
    const message = `git ${args[0]} failed for ${this.url}: ${stderr || "no answer"}`;
    if (PARTIAL_CLONE.test(stderr)) throw partialCloneError(this.url);
    if (MISSING.test(stderr)) throw new MissingRefError(message);
    const error = remoteFailure({ message, stderr, isLocal: this.#receiver !== null, timedOut: exitCode === null });
    if (error instanceof GitHostError && error.retryAfterSeconds) {
      this.#throttle = { message, until: performance.now() + error.retryAfterSeconds * 1000 };
    }
    throw error;
  }

  #refuseWhileThrottled(): void {
    if (!this.#throttle) return;
    const secondsLeft = Math.ceil((this.#throttle.until - performance.now()) / 1000);
    if (secondsLeft > 0) throw new GitHostError(this.#throttle.message, secondsLeft);
  }
}
