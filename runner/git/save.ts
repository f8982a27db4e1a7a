// Commits and pushes what an attempt left, in steps that a later runner can repeat after a kill.
import { readFile, realpath } from "node:fs/promises";
import path from "node:path";
import pRetry from "p-retry";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { attemptRefSchema, commitSchema } from "../../schema/git.ts";
import { listSome } from "../../schema/text.ts";
import { GitHostError, TransientError } from "../failure.ts";
import { changesBetween } from "./changes.ts";
import { objectId } from "./git.ts";
import { findIgnoredSources, listIgnored } from "./ignored.ts";
import { commitOtherCheckouts, findIgnoredSourcesInside, findOtherCheckouts } from "./other-checkouts.ts";
import { NOTHING_PROVIDED, type Provided, ProvidedFilter, providedSchema } from "./provided.ts";
import { learnCopiedFiles, refuseSecrets, SecretFoundError } from "./secret-search.ts";
import { findSideWork, sideWorkSchema } from "./side-work.ts";
import { snapshotSchema, snapshotWork } from "./snapshot.ts";
import { declaredSubmodules, findUnpublishedRepositories } from "./submodules.ts";
import { readGitCommands } from "./trace.ts";
import { refuseUnfiltered } from "./unfiltered.ts";
import { findOwnMarkers, findUnfinishedOperations } from "./unfinished.ts";
import type { Worktree } from "./worktree.ts";

const savedWorkSchema = z.object({
  /** `null` if the attempt left neither a change nor a commit. */
  commit: commitSchema.nullable(),
  changed_files: z.array(z.string()),
  nested: z.array(z.string()),
  side: z.array(sideWorkSchema),
  /** A sentence for each merge or conflict of the attempt's own that it did not settle. */
  unfinished: z.array(z.string()).default([]),
  /** The ignored files and folders that the attempt made, and the files among them that look written by hand. */
  ignored: z.array(z.string()).default([]),
  ignored_sources: z.array(z.string()).default([]),
  /** The files from which what was copied in, or what set-up wrote, was removed. */
  left_out: z.array(z.string()).default([]),
});
export type SavedWork = z.infer<typeof savedWorkSchema>;

/** All that a later runner needs to save a worktree, should this one be killed. */
const noteSchema = z.object({
  start: commitSchema,
  /** Set if `start` is a merge with conflicts: its parents. */
  sides: z.array(commitSchema).optional(),
  /** Set if `start` is the runner's commit of an earlier round, which this round's replaces: its parents. */
  earlier_parents: z.array(commitSchema).optional(),
  /** That commit is replaced even if no file has changed. */
  rewords: z.boolean().optional(),
  push_ref: attemptRefSchema,
  message: z.string(),
  after_setup: snapshotSchema.nullable(),
  provided: providedSchema.optional(),
  saved: savedWorkSchema.optional(),
  /** Where a secret was found. The work is never pushed, even by a runner that no longer knows that secret. */
  secrets_in: z.array(z.string()).optional(),
  /** The fingerprints of the credentials that the attempt was given, and that its work is still to be searched for. */
  search_for: z.record(z.string(), z.string()).optional(),
  /** Whether the attempt ran in a sandbox. A note that does not say counts as one that did. */
  confined: z.boolean().optional(),
});
export type RecoveryNote = z.infer<typeof noteSchema>;

export async function writeNote({ noteFile, isConfined, clone }: Worktree, note: RecoveryNote): Promise<void> {
  const search_for = note.search_for ?? clone.secrets.given;
  await writeFileAtomic(noteFile, JSON.stringify({ ...note, search_for, confined: isConfined }));
}

export async function readNote({ noteFile }: Worktree): Promise<RecoveryNote> {
  return noteSchema.parse(JSON.parse(await readFile(noteFile, "utf8")));
}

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

async function withholdSecrets(worktree: Worktree, tips: readonly string[]): Promise<void> {
  const note = await readNote(worktree);
  if (note.secrets_in) throw new SecretFoundError(note.secrets_in);
  if (tips.length === 0) return;
  if (note.provided) await learnCopiedFiles(worktree.clone, note.provided);
  try {
    await refuseSecrets(worktree.clone, tips, [note.start]);
  } catch (error) {
    if (error instanceof SecretFoundError) await writeNote(worktree, { ...note, secrets_in: [...error.places] });
    throw error;
  }
  const { search_for = {} } = note;
  const unknown = worktree.clone.secrets.unknownSources(search_for);
  if (unknown.length > 0) {
    throw new Error(
      `Its attempt had secrets from ${listSome(unknown)} that this runner lacks and cannot search for, so nothing was pushed. ` +
        "Start the runner with the same values, or take the files by hand",
    );
  }
  // Should the push fail, any later runner may repeat it.
  if (Object.keys(search_for).length > 0) await writeNote(worktree, { ...note, search_for: {} });
}

/** Tries again for a few seconds after a fault such as a lost race for a lock. An outage is the caller's to wait for. */
export async function pushWork(worktree: Worktree, saved: SavedWork, pushRef: string): Promise<void> {
  const { clone } = worktree;
  const tips = [saved, ...saved.side].flatMap(({ commit }) => commit ?? []);
  await refuseUnfiltered(worktree, (await readNote(worktree)).start, tips);
  await withholdSecrets(worktree, tips);
  const push = (commit: string, ref: string): Promise<void> =>
    pRetry(() => clone.remote.push(commit, ref), {
      retries: 3,
      minTimeout: 500,
      shouldRetry: ({ error }) => error instanceof TransientError && !(error instanceof GitHostError),
    });
  const pushes = saved.side.map(({ commit, suffix }) => push(commit, pushRef + suffix));
  if (saved.commit) pushes.push(push(saved.commit, pushRef));
  // None may still be under way when the failure of another is reported.
  await Promise.allSettled(pushes);
  await Promise.all(pushes);
}

/** Commits what an attempt left. Safe to repeat: the commit is noted. */
export async function commitAndNote(worktree: Worktree, note: RecoveryNote): Promise<SavedWork> {
  await worktree.stopProcesses();
  if (!note.saved) await worktree.restoreIfGone();
  const saved = note.saved ?? (await commitWork(worktree, note));
  await writeNote(worktree, { ...note, saved });
  return saved;
}

export async function saveWork(worktree: Worktree, note: RecoveryNote): Promise<SavedWork> {
  const saved = await commitAndNote(worktree, note);
  await pushWork(worktree, saved, note.push_ref);
  return saved;
}
