// The repository that the command stands in.
import { existsSync } from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { repoKey, shownRepoUrlSchema } from "../schema/git.ts";
import { UserError } from "./user-error.ts";

export interface Checkout {
  root: string;
  /** `null` before the first commit. */
  head: string | null;
  hasUncommittedChanges: boolean;
}

/** The git checkout that the command stands in, if any. */
export async function findCheckout(cwd: string = process.cwd()): Promise<Checkout | null> {
  // Without optional locks `git status` leaves the index alone.
  const git = execa({ cwd, reject: false, env: { LC_ALL: "C", GIT_OPTIONAL_LOCKS: "0" } });
  const [root, head, status] = await Promise.all([
    git`git rev-parse --show-toplevel`,
    git`git rev-parse --verify HEAD`,
    git`git status --porcelain --untracked-files=normal`,
  ]);
  if (root.code === "ENOENT") throw new UserError("git is not installed, or not on the PATH");
  if (root.stderr.includes("not a git repository (or any")) return null;
  if (root.failed) throw new UserError(`git cannot read this repository: ${root.stderr}`);
  return { root: root.stdout, head: head.failed ? null : head.stdout, hasUncommittedChanges: status.stdout !== "" };
}

/** The remotes of the checkout that the command stands in, by name. Outside one there are none. */
export async function remoteUrls(): Promise<Map<string, string>> {
  const { stdout = "" } = await execa({ reject: false })`git config --local --get-regexp ${"^remote\\..*\\.url$"}`;
  return new Map([...stdout.matchAll(/^remote\.(\S+)\.url (.+)$/gm)].map(([, name = "", url = ""]) => [name, url]));
}

/** The URL of the checkout's `origin`, with no credential in it, or `null` if it has none that a swarm can name. */
export async function originUrl(root: string): Promise<string | null> {
  const git = execa({ cwd: root, reject: false });
  const [written = ""] = (await git`git config --get-all remote.origin.url`).stdout.split("\n");
  if (!written) return null;
  // An abbreviation such as `gh:acme/shop` means nothing on another machine. Any other `insteadOf` is this one's detour.
  const isAbbreviation = /^[\w-]+:(?!\/\/)/.test(written);
  const spelt = isAbbreviation ? (await git`git remote get-url origin`).stdout : written;
  const url = spelt.includes(":") ? withoutCredentials(spelt) : path.resolve(root, spelt);
  return shownRepoUrlSchema.safeParse(url).data ?? null;
}

/** Over http a token can be the user name, or in the query. Over ssh the user name is part of the address. */
export function withoutCredentials(url: string): string {
  if (/^https?:/i.test(url)) return url.replace(/\/\/[^/]*@/, "//").replace(/[?#].*/, "");
  return url.replace(/^(\w+:\/\/[^/@:]*):[^/]*@/, "$1@");
}

/** A remote's name, a path or a URL, as a URL that means the same in any folder and cannot name a command. */
export async function repositoryUrl(given: string): Promise<string> {
  const named = (await remoteUrls()).get(given) ?? given;
  const url = existsSync(named) ? path.resolve(named) : named;
  if (repoKey(url) === null) throw new UserError("The repository must be a remote's name, a folder or a git URL");
  return url;
}

/** Origin's default branch, which only a clone records, and the branch that is checked out. Either may be unknown. */
export async function knownBranches(dir: string): Promise<{ atOrigin: string | null; current: string | null }> {
  const git = execa({ cwd: dir, reject: false });
  const atOrigin = await git`git symbolic-ref refs/remotes/origin/HEAD`;
  const current = await git`git branch --show-current`;
  return { atOrigin: atOrigin.stdout.replace("refs/remotes/origin/", "") || null, current: current.stdout || null };
}
