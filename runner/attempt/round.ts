// Where a round starts in git: on the merge of the subtask's dependencies, or on the last round's work.
import { changesBetween } from "../git/changes.ts";
import type { Clone } from "../git/clone.ts";
import { type Conflicts, findConflicts } from "../git/conflicts.ts";
import { type Merge, type MergePlan, mergeHeads } from "../git/merge.ts";
import type { RecoveryNote } from "../git/recovery-note.ts";
import { type Snapshot, takeSnapshot } from "../git/snapshot.ts";
import type { Worktree } from "../git/worktree.ts";
import { type Attempt, workspaceOf } from "./attempt.ts";
import { isCommitOf, isUnfinished } from "./commit-message.ts";

export interface RoundStart {
  /** The commit that the round works on. */
  checkout: string;
  /** Where the subtask began. Its diff and changed files count from here. */
  origin: string;
  /** Those that the subtask is to settle, as they were when it began. */
  conflicts: Conflicts | null;
  /** Set if the round's commit is to take the place of `checkout`. */
  replacing: Pick<RecoveryNote, "sides" | "earlier_parents">;
  /** `checkout` is to be replaced, and its message says that the work is unfinished. */
  wasUnfinished: boolean;
}

export async function startRound(attempt: Attempt, clone: Clone, plan: MergePlan): Promise<RoundStart> {
  const { start, conflicts: onConflict } = workspaceOf(attempt);
  const merge = await mergeHeads(clone, plan, onConflict);
  const checkout = merge.commit;
  if (start === null) {
    const conflicts = await conflictsOf(clone, merge);
    const replacing = conflicts ? { sides: merge.heads } : {};
    return { checkout, origin: checkout, conflicts, replacing, wasUnfinished: false };
  }

  const conflicts = onConflict === "keep" ? await mergeAgain(clone, plan, start) : null;
  const last = await readCommit(clone, checkout);
  // A subtask is one commit however many rounds it takes, so no history holds work that was turned down.
  const isOwn = isCommitOf(attempt.assignment, last.message);
  return {
    checkout,
    origin: conflicts?.start ?? start,
    conflicts,
    replacing: isOwn ? { earlier_parents: last.parents } : {},
    wasUnfinished: isOwn && isUnfinished(last.message),
  };
}

async function conflictsOf(clone: Clone, merge: Merge): Promise<Conflicts | null> {
  return merge.pairConflicts.length > 0 ? findConflicts(clone, merge) : null;
}

/** A merge with conflicts is never pushed, so a later round makes it again from the parents of its resolution. */
async function mergeAgain(clone: Clone, plan: MergePlan, resolution: string): Promise<Conflicts | null> {
  const [base, ...commits] = (await readCommit(clone, resolution)).parents;
  if (!base) return null;
  return conflictsOf(clone, await mergeHeads(clone, { ...plan, base, commits }, "keep"));
}

async function readCommit({ git }: Clone, commit: string): Promise<{ parents: string[]; message: string }> {
  const record = await git.run(["rev-list", "-1", "--no-commit-header", "--format=%P%x00%B", commit, "--"]);
  const [parents = "", message = ""] = record.split("\0");
  return { parents: parents.split(" ").filter(Boolean), message };
}

/** The `start` to report: a commit that any runner can fetch, and from which `startRound` finds the origin again. */
export async function startToReport(
  attempt: Attempt,
  clone: Clone,
  round: RoundStart,
  commit: string,
): Promise<string> {
  const { start } = workspaceOf(attempt);
  if (start !== null) return start;
  const wasReplaced = round.conflicts !== null && !(await clone.isAncestor(round.origin, commit));
  return wasReplaced ? commit : round.origin;
}

/** Records what set-up left. Where it wrote over an earlier round's work, that work comes back first. */
export async function snapshotAfterSetup(worktree: Worktree, { origin, checkout }: RoundStart): Promise<Snapshot> {
  const { git, clone } = worktree;
  const snapshot = await takeSnapshot(worktree);
  if (origin === checkout) return snapshot;
  const earlierWork = new Set(await clone.changedFiles(origin, checkout));
  const bySetup = await changesBetween(git, checkout, snapshot.tree);
  const overwritten = bySetup.map(({ file }) => file).filter((file) => earlierWork.has(file));
  if (overwritten.length === 0) return snapshot;
  const restore = ["--literal-pathspecs", "restore", `--source=${checkout}`, "--staged", "--worktree"];
  await git.run([...restore, "--pathspec-from-file=-", "--pathspec-file-nul"], { stdin: overwritten.join("\0") });
  return takeSnapshot(worktree);
}
