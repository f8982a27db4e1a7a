// Turns all that an attempt left in its worktree into commits in the clone.
import { realpath } from "node:fs/promises";
import path from "node:path";
import { changesBetween } from "./changes.ts";
import { objectId } from "./git.ts";
import { findIgnoredSources, listIgnored } from "./ignored.ts";
import { commitOtherCheckouts, findIgnoredSourcesInside, findOtherCheckouts } from "./other-checkouts.ts";
import { NOTHING_PROVIDED, type Provided, ProvidedFilter } from "./provided.ts";
import type { RecoveryNote, SavedWork } from "./recovery-note.ts";
import { findSideWork } from "./side-work.ts";
import { snapshotWork } from "./snapshot.ts";
import { declaredSubmodules, findUnpublishedRepositories } from "./submodules.ts";
import { readGitCommands } from "./trace.ts";
import { findOwnMarkers, findUnfinishedOperations } from "./unfinished.ts";
import type { Worktree } from "./worktree.ts";

/** The start commit stays an ancestor even if the attempt amended it or reset past it, and so do its own commits. */
async function parentsFor({ clone }: Worktree, start: string, head: string): Promise<string[]> {
  if (head === start || (await clone.isAncestor(head, start))) return [start];
  return (await clone.isAncestor(start, head)) ? [head] : [start, head];
}

/** The commit that holds `tree`, on top of the attempt's own commits. It is the start if there is nothing new. */
async function commitTree(
  worktree: Worktree,
  note: RecoveryNote,
  head: string,
  merging: readonly string[],
  tree: string,
): Promise<string> {
  const { start, sides, earlier_parents, rewords, message } = note;
  const { clone } = worktree;
  const parents = [...(await parentsFor(worktree, start, head)), ...merging];
  const [parent = start] = parents;
  // A resolution takes the place of the merge that it began from, which keeps the markers out of the history.
  const madeNoCommit = parents.length === 1 && parent === start;
  if (madeNoCommit && sides) return clone.commit(tree, sides, message);
  const isCommitted = parents.length === 1 && (await clone.changedFiles(parent, tree)).length === 0;
  const replacesEarlier = madeNoCommit && earlier_parents && (rewords || !isCommitted);
  if (replacesEarlier) return clone.commit(tree, earlier_parents, message);
  return isCommitted ? parent : clone.commit(tree, parents, message);
}

/** The other parents of a merge that the attempt began and did not commit. */
async function mergeHeadsOf(worktree: Worktree, filter: ProvidedFilter): Promise<string[]> {
  const listed = await worktree.readFile(path.join(worktree.gitDir, "MERGE_HEAD"));
  const heads: string[] = [];
  for (const head of listed.split("\n").filter(Boolean)) heads.push(await filter.history(objectId(head)));
  return heads;
}

/** A repository that set-up cloned is like a copied file: `git add -A` stages it, and no commit may hold it. */
async function withSetupClones(
  worktree: Worktree,
  { after_setup, provided = NOTHING_PROVIDED }: RecoveryNote,
): Promise<Provided> {
  if (!after_setup?.nested.length) return provided;
  const submodules = await declaredSubmodules(worktree);
  const clones = after_setup.nested.filter((folder) => !submodules.has(folder));
  return { ...provided, copied: [...provided.copied, ...clones] };
}

export async function commitWork(worktree: Worktree, note: RecoveryNote): Promise<SavedWork> {
  const { start, message, after_setup } = note;
  const provided = await withSetupClones(worktree, note);
  const { clone, git } = worktree;
  const commands = await readGitCommands(worktree);
  const unfinished = await findUnfinishedOperations(worktree);
  const snapshot = await snapshotWork(worktree, start, after_setup);
  await worktree.shareObjects();

  const setupChanges = after_setup ? await changesBetween(git, start, after_setup.tree) : [];
  const filter = new ProvidedFilter(worktree, start, provided, setupChanges);
  const tree = await filter.tree(snapshot.tree);
  const head = objectId((await git.ask(["rev-parse", "--quiet", "--verify", "HEAD"])).stdout || start);
  const merging = unfinished.length === 0 ? await mergeHeadsOf(worktree, filter) : [];
  const tip = await commitTree(worktree, note, await filter.history(head), merging, tree);

  const checkouts = await findOtherCheckouts(worktree, start, commands, provided.checkouts);
  const side = await findSideWork(worktree, tip, head);
  const accountedFor = [tip, head, ...side.map(({ commit }) => commit)];
  side.push(...(await commitOtherCheckouts(worktree, checkouts, start, accountedFor, message)));
  for (const work of side) work.commit = objectId(await filter.history(work.commit));

  const top = await realpath(worktree.directory);
  const savedFolders = checkouts.map(({ directory }) => path.relative(top, directory));
  const nested = snapshot.nested.filter((folder) => !savedFolders.includes(folder));
  nested.push(...(await findUnpublishedRepositories(worktree, start, after_setup?.tree ?? start, tree)));
  const givenIgnored = new Set([...provided.ignored, ...provided.copied]);
  const newlyIgnored = (await listIgnored(worktree)).filter((entry) => !givenIgnored.has(entry));
  const ignoredSources = await findIgnoredSources(worktree, worktree, newlyIgnored);
  ignoredSources.push(...(await findIgnoredSourcesInside(worktree, top, checkouts)));

  return {
    commit: tip === start ? null : tip,
    changed_files: await clone.changedFiles(start, tree),
    nested: [...new Set(nested)],
    side,
    unfinished: [...unfinished, ...(await findOwnMarkers(worktree, start, tree, commands))],
    ignored: newlyIgnored,
    ignored_sources: ignoredSources,
    left_out: [...filter.leftOut],
  };
}
