// Saves the work in the linked worktrees and clones that an attempt made of its repository, wherever it put them.
import { createHash } from "node:crypto";
import { lstat, readdir, rm } from "node:fs/promises";
import path from "node:path";
import type { Git } from "./git.ts";
import { readGivenObjects } from "./given-refs.ts";
import { findIgnoredSources, listIgnored } from "./ignored.ts";
import { leftDetached, type SideWork } from "./side-work.ts";
import { stageAll } from "./snapshot.ts";
import type { GitCommand } from "./trace.ts";
import { refuseUnfiltered } from "./unfiltered.ts";
import type { Worktree } from "./worktree.ts";

export interface OtherCheckout {
  kind: "worktree" | "clone";
  /** May have been deleted, if it is a worktree's. */
  directory: string;
  gitDir: string;
}

function gitIn(worktree: Worktree, { directory, gitDir }: OtherCheckout): Git {
  return worktree.gitFor(worktree.has(directory) ? directory : gitDir, { GIT_DIR: gitDir, GIT_WORK_TREE: directory });
}

/** Runs `action` where git can see the checkouts. Most attempts make none, and are spared another sandbox. */
function visit<Value>(
  worktree: Worktree,
  checkouts: readonly OtherCheckout[],
  action: () => Promise<Value>,
): Promise<Value> {
  return checkouts.length > 0 ? worktree.withPrivateFolders(action) : action();
}

async function linkedWorktrees(worktree: Worktree): Promise<OtherCheckout[]> {
  const folder = path.join(worktree.gitDir, "worktrees");
  const found: OtherCheckout[] = [];
  for (const name of worktree.has(folder) ? await readdir(folder) : []) {
    const gitDir = path.join(folder, name);
    if (!worktree.has(path.join(gitDir, "gitdir"))) continue;
    const dotGit = (await worktree.readFile(path.join(gitDir, "gitdir"))).trimEnd();
    found.push({ kind: "worktree", directory: path.dirname(path.resolve(gitDir, dotGit)), gitDir });
  }
  return found;
}

/** Those that are still there. */
function clonesMadeBy(worktree: Worktree, commands: readonly GitCommand[]): OtherCheckout[] {
  const directories = commands.flatMap((command) => (command.name === "clone" ? (command.worktree ?? []) : []));
  return [...new Set(directories)]
    .map((directory): OtherCheckout => ({ kind: "clone", directory, gitDir: path.join(directory, ".git") }))
    .filter(({ gitDir }) => worktree.has(path.join(gitDir, "HEAD")));
}

/** A digest that changes with any commit, checkout or edit in the checkout. */
async function stateOf(worktree: Worktree, checkout: OtherCheckout): Promise<string> {
  const git = gitIn(worktree, checkout);
  const hash = createHash("sha256").update(checkout.gitDir);
  hash.update(await worktree.readFile(path.join(checkout.gitDir, "logs", "HEAD")));
  const { stdout } = await git.ask(["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall"]);
  for (const entry of stdout.split("\0").filter(Boolean)) {
    const file = path.join(checkout.directory, entry.slice("?? ".length));
    const stats = await lstat(worktree.hostPathOf(file)).catch(() => null);
    hash.update(`${entry}\0${stats?.ctimeMs}\0`);
  }
  return hash.digest("hex");
}

export async function describeLinkedWorktrees(worktree: Worktree): Promise<string[]> {
  const linked = await linkedWorktrees(worktree);
  return visit(worktree, linked, () => Promise.all(linked.map((each) => stateOf(worktree, each))));
}

/** A clone of another project is a dependency or a test's fixture, and must not be pushed to this one. */
async function sharesHistory(worktree: Worktree, clone: OtherCheckout, start: string): Promise<boolean> {
  const { stdout: roots } = await gitIn(worktree, clone).ask(["rev-list", "--max-parents=0", "--all"]);
  for (const root of roots.split("\n").filter(Boolean)) {
    // A shallow clone's first commit can lie on any branch, so this is not a test for an ancestor.
    if ((await worktree.git.ask(["merge-base", root, start])).exitCode === 0) return true;
  }
  return false;
}

/** Leaves out a worktree that is still in one of `statesAfterSetup`: all that it holds is set-up's. */
export async function findOtherCheckouts(
  worktree: Worktree,
  start: string,
  commands: readonly GitCommand[],
  statesAfterSetup: readonly string[],
): Promise<OtherCheckout[]> {
  const linked = await linkedWorktrees(worktree);
  const clones = clonesMadeBy(worktree, commands);
  return visit(worktree, [...linked, ...clones], async () => {
    const found: OtherCheckout[] = [];
    for (const each of linked) {
      const isUntouched = statesAfterSetup.length > 0 && statesAfterSetup.includes(await stateOf(worktree, each));
      if (!isUntouched) found.push(each);
    }
    for (const clone of clones) if (await sharesHistory(worktree, clone, start)) found.push(clone);
    return found;
  });
}

/** Commits the checkout's files on top of `head`, or gives `null` if they have not changed. */
async function commitFiles(
  worktree: Worktree,
  checkout: OtherCheckout,
  head: string,
  message: string,
): Promise<string | null> {
  const { directory, gitDir } = checkout;
  // One that was made with --no-checkout has no index, and all its files would count as deleted.
  if (!worktree.has(directory) || !worktree.has(path.join(gitDir, "index"))) return null;
  const status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=normal"];
  if ((await gitIn(worktree, checkout).run(["-c", "core.excludesFile=/dev/null", ...status])) === "") return null;

  // With the attempt's own repository, so that its filters and its objects are used.
  const index = path.join(worktree.gitDir, "other-checkout.index");
  await rm(`${index}.lock`, { force: true });
  const git = worktree.gitFor(directory, { GIT_DIR: worktree.gitDir, GIT_WORK_TREE: directory, GIT_INDEX_FILE: index });
  await git.run(["read-tree", head || "--empty"]);
  await stageAll(git);
  const tree = await git.run(["write-tree"]);
  await worktree.shareObjects();
  return worktree.clone.commit(tree, head ? [head] : [], message);
}

/** The commits that only this checkout may know of. A linked worktree's branches and stash are the attempt's own. */
async function tipsOf(worktree: Worktree, checkout: OtherCheckout, head: string): Promise<string[]> {
  const tips = [head, ...(await leftDetached(worktree, checkout.gitDir))].filter(Boolean);
  if (checkout.kind === "worktree") return tips;

  const git = gitIn(worktree, checkout);
  const branches = await git.run(["for-each-ref", "--format=%(objectname)", "refs/heads"]);
  const { stdout: stashes } = await git.ask(["rev-list", "--walk-reflogs", "refs/stash", "--"]);
  const all = [...new Set([...tips, ...branches.split("\n"), ...stashes.split("\n")])].filter(Boolean);
  const fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"];
  if (all.length > 0) await worktree.git.run(["-c", "protocol.version=2", ...fetch, "--", checkout.gitDir, ...all]);
  await worktree.shareObjects();

  const made: string[] = [];
  for (const tip of all) {
    if (await git.run(["rev-list", "-1", tip, "--not", "--remotes", "--"])) made.push(tip);
  }
  return made;
}

/** What the checkouts hold that is in none of the `saved` commits. */
export async function commitOtherCheckouts(
  worktree: Worktree,
  checkouts: readonly OtherCheckout[],
  start: string,
  saved: readonly string[],
  message: string,
): Promise<SideWork[]> {
  const found: SideWork[] = [];
  // A release's tag may be on no branch.
  const given = await readGivenObjects(worktree);
  const stdin = Array.from(given, (id) => `^${id}\n`).join("");
  async function commitCheckout(checkout: OtherCheckout): Promise<void> {
    const { stdout: head } = await gitIn(worktree, checkout).ask(["rev-parse", "--quiet", "--verify", "HEAD"]);
    const tips = await tipsOf(worktree, checkout, head);
    if (checkout.kind === "clone") {
      // A clone has an LFS store of its own, and none of the worktree's filters.
      await worktree.clone.lfs.adopt(worktree, checkout.gitDir);
      await refuseUnfiltered(worktree, start, tips, gitIn(worktree, checkout));
    }
    const withFiles = await commitFiles(worktree, checkout, head, message);
    const name = `The ${checkout.kind} ${checkout.directory.replace(`${worktree.directory}/`, "")}`;
    for (const commit of withFiles ? [withFiles, ...tips] : tips) {
      const known = [...saved, ...found.map((each) => each.commit), "--remotes"];
      const isNew =
        (await worktree.git.run(["rev-list", "-1", commit, "--stdin", "--not", ...known, "--"], { stdin })) !== "";
      if (isNew) found.push({ commit, suffix: `-worktree-${found.length + 1}`, name });
    }
  }
  await visit(worktree, checkouts, async () => {
    for (const checkout of checkouts) await commitCheckout(checkout);
  });
  return found;
}

/** Ignored source files in the checkouts that would be deleted with the worktree, whose real path is `top`. */
export async function findIgnoredSourcesInside(
  worktree: Worktree,
  top: string,
  checkouts: readonly OtherCheckout[],
): Promise<string[]> {
  const found: string[] = [];
  for (const other of checkouts) {
    const { directory } = other;
    if (!directory.startsWith(`${top}/`) || !worktree.has(directory)) continue;
    const checkout = { git: gitIn(worktree, other), directory };
    const sources = await findIgnoredSources(worktree, checkout, await listIgnored(checkout));
    found.push(...sources.map((file) => path.relative(top, path.join(directory, file))));
  }
  return found;
}
