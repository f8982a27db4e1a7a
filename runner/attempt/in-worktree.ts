// Runs a subtask that may write, in a worktree of its own.

import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { listSome, messageOf } from "../../schema/text.ts";
import { speaksOfFullDisk } from "../disk/shortage.ts";
import type { Execution } from "../executors/executor.ts";
import { resetToSaved, watchUntracked } from "../git/as-committed.ts";
import type { Clone } from "../git/clone.ts";
import { readDiff } from "../git/diff.ts";
import type { MergePlan } from "../git/merge.ts";
import { recordProvided } from "../git/provided.ts";
import { type RecoveryNote, type SavedWork, writeNote } from "../git/recovery-note.ts";
import { commitAndNote, pushWork } from "../git/save.ts";
import { SecretFoundError } from "../git/secret-search.ts";
import { tracingVariables } from "../git/trace.ts";
import type { Worktree } from "../git/worktree.ts";
import { type Attempt, type AttemptOutcome, type Execute, workspaceOf } from "./attempt.ts";
import { setUpForMending, withSetupError } from "./broken-setup.ts";
import { checkDue, withCheck } from "./check.ts";
import { commitMessage } from "./commit-message.ts";
import { conflictedPaths, describeUnresolved, withConflictInstructions } from "./conflict-resolution.ts";
import { copyFilesIn, prepareExecution } from "./execution.ts";
import { checkDespiteFullDisk, despiteFullDisk, failedOfFullDisk } from "./full-disk.ts";
import { waitForGitHost } from "./git-host-wait.ts";
import { describeOmissions, describeUnsaved, withError, withFailedPush, withWork } from "./outcome.ts";
import { type RoundStart, snapshotAfterSetup, startRound, startToReport } from "./round.ts";
import { openWorktree } from "./set-up-worktree.ts";

const DELETED_WORKTREE = "The attempt deleted its own worktree. Only what it had committed or staged is saved";

/** Whatever the attempt leaves is pushed, however it ends. */
export async function inWorktree(
  attempt: Attempt,
  clone: Clone,
  plan: MergePlan,
  execute: Execute,
): Promise<AttemptOutcome> {
  const { assignment, resources } = attempt;
  const { setup, push_ref } = workspaceOf(attempt);
  const round = await startRound(attempt, clone, plan);
  const { conflicts } = round;
  const disputed = conflicts ? conflictedPaths(conflicts) : [];

  const { worktree, setUp, remove } = await openWorktree(attempt, clone, round.checkout);
  let holdsUnsavedWork = false;
  attempt.onCleanUp(async () => {
    if (!holdsUnsavedWork) await remove();
  });

  const instructed = conflicts ? withConflictInstructions(assignment, conflicts) : assignment;
  let execution = await prepareExecution({ ...attempt, assignment: instructed }, { kind: "worktree", worktree });
  await copyFilesIn(attempt, worktree.directory);
  const note: RecoveryNote = {
    start: round.checkout,
    ...round.replacing,
    push_ref,
    message: resources.secrets.maskCredentials(commitMessage(assignment, { finished: false, disputed })),
    after_setup: null,
  };
  const setupError = await setUpForMending(attempt, () => setUp(execution));
  if (setupError) execution = withSetupError(execution, setupError);
  if (setup) {
    note.after_setup = await snapshotAfterSetup(worktree, round);
    await worktree.git.run(["reset", "--quiet"]);
  }
  const copied = resources.copyFiles.map(({ target }) => target);
  if (setup || copied.length > 0) note.provided = await recordProvided(worktree, copied);
  await writeNote(worktree, note);
  holdsUnsavedWork = true;

  const startedAt = performance.now();
  let outcome = await execute({ ...execution, env: { ...execution.env, ...tracingVariables(worktree) } });
  if (!existsSync(worktree.directory)) outcome = withError(outcome, DELETED_WORKTREE);

  const wasCutShort = await failedOfFullDisk(resources.disk, outcome, startedAt);

  const whereFilesStay = `The files stay on the runner, in ${worktree.directory}`;
  let saved: SavedWork;
  try {
    const account = resources.secrets.mask(outcome.result ?? "");
    const message = resources.secrets.maskCredentials(
      commitMessage(assignment, { finished: outcome.success, account, disputed }),
    );
    const withRoom = <Value>(step: () => Promise<Value>): Promise<Value> =>
      wasCutShort ? step() : despiteFullDisk(attempt, step);
    const rewords = outcome.success && round.wasUnfinished;
    saved = await withRoom(() => commitAndNote(worktree, { ...note, message, rewords }));
    let whenPushed = await withRoom(() => withSavedWork(attempt, clone, round, outcome, saved));
    const unsaved = describeUnsaved(saved);
    if (unsaved) whenPushed = withError(whenPushed, `${unsaved} ${whereFilesStay}`);
    if (!wasCutShort) attempt.keepFinished(whenPushed, saved.commit ?? round.checkout);
    await waitForGitHost(attempt, () => withRoom(() => pushWork(worktree, saved, push_ref)));
    if (unsaved) return whenPushed;
    outcome = whenPushed;
  } catch (error) {
    if (wasCutShort && speaksOfFullDisk(messageOf(error))) {
      // It begins again anyway, and its files may be what fills the disk.
      holdsUnsavedWork = false;
      return withError(outcome, "There was no room to save its unfinished work");
    }
    const mayBePushedLater = !(error instanceof SecretFoundError);
    if (mayBePushedLater) attempt.onCleanUp(async () => resources.repositories.leftovers.keepTrying(worktree));
    return withFailedPush(outcome, error, push_ref, whereFilesStay);
  }
  holdsUnsavedWork = false;
  if (outcome.success && !outcome.commit) attempt.log("Nothing changed.\n");
  if (checkDue(attempt, outcome) === null) return outcome;

  const ready = { worktree, execution, note, saved, setup: setupError && setup };
  return checkSavedWork(attempt, outcome, ready).catch((error: unknown) => withError(outcome, messageOf(error)));
}

/** Adds the commit, and the changes since the subtask began. Fails work that leaves a merge or a conflict open. */
async function withSavedWork(
  attempt: Attempt,
  clone: Clone,
  round: RoundStart,
  given: AttemptOutcome,
  saved: SavedWork,
): Promise<AttemptOutcome> {
  const { origin, checkout, conflicts } = round;
  const omissions = describeOmissions(saved);
  if (omissions) attempt.log(omissions);
  const tip = saved.commit ?? checkout;
  const sinceOrigin = origin === checkout ? saved.changed_files : await clone.changedFiles(origin, tip);

  let outcome = given;
  if (outcome.success && saved.unfinished.length > 0) outcome = withError(outcome, saved.unfinished.join("\n"));
  if (conflicts && outcome.success) {
    const work = { commit: tip, changed_files: sinceOrigin };
    const unresolved = await describeUnresolved(clone, conflicts, work, outcome.result ?? "");
    if (unresolved) outcome = withError(outcome, unresolved);
  }

  // A conflict is settled by a commit, even where the files that git left were right.
  const disputed = conflicts ? conflictedPaths(conflicts) : [];
  const isReworded = given.success && round.wasUnfinished;
  const hasChanges = saved.changed_files.length > 0 || disputed.length > 0 || isReworded;
  const result = withWork(outcome, saved, workspaceOf(attempt).push_ref, hasChanges);
  if (!result.commit) return result;
  return {
    ...result,
    start: await startToReport(attempt, clone, round, tip),
    changed_files: [...new Set([...sinceOrigin, ...disputed])],
    diff: await readDiff(clone, origin, tip),
  };
}

interface SavedWorktree {
  worktree: Worktree;
  execution: Execution;
  note: RecoveryNote;
  saved: SavedWork;
  /** The set-up, if it failed before the subtask ran. */
  setup: string | null;
}

async function checkSavedWork(
  attempt: Attempt,
  outcome: AttemptOutcome,
  { worktree, execution, note, saved, setup }: SavedWorktree,
): Promise<AttemptOutcome> {
  // Without its note a worktree holds no work, so after a kill nothing that the check wrote is saved.
  await rm(worktree.noteFile);
  const removed = await despiteFullDisk(attempt, () => resetToSaved(worktree, note, saved));
  const hint =
    `The check sees only what is committed, installed dependencies and what \`setup\` makes. ` +
    `These are ignored by git, and were removed before it ran: ${listSome(removed, 10)}`;
  const tidy = await watchUntracked(worktree);
  const check = () => withCheck(attempt, execution, outcome, { setup, hint: removed.length > 0 ? hint : null });
  return checkDespiteFullDisk(attempt, check, tidy);
}
