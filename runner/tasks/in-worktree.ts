import { existsSync } from "node:fs";
import { listSome, messageOf } from "../../schema/text.ts";
import { TransientError } from "../failure.ts";
import type { Clone } from "../git/clone.ts";
import { findConflicts } from "../git/conflicts.ts";
import { type MergePlan, mergeHeads } from "../git/merge.ts";
import { saveWork, type WorkNote, writeNote } from "../git/save.ts";
import { takeSnapshot } from "../git/snapshot.ts";
import { Worktree } from "../git/worktree.ts";
import { commitMessage } from "./commit-message.ts";
import { copyFilesIn, prepareExecution, runSetup } from "./execution.ts";
import { conflictedPaths, findUnsettled, withBriefing } from "./resolution.ts";
import { type Execute, NOTHING_CHANGED, type Task, type TaskResult, workspaceOf } from "./task.ts";
import { withFault, withWork } from "./verdict.ts";

/** Whatever the attempt leaves is pushed, however it ends. */
export async function inWorktree(task: Task, clone: Clone, plan: MergePlan, execute: Execute): Promise<TaskResult> {
  const { assignment } = task;
  const { setup, push_ref, conflicts: policy } = workspaceOf(task);
  const merge = await mergeHeads(clone, plan, policy);
  const start = merge.commit;
  const conflicts = merge.clashes.length > 0 ? await findConflicts(clone, merge) : null;
  const briefed = conflicts ? { ...task, assignment: withBriefing(assignment, conflicts) } : task;
  const disputed = conflicts ? conflictedPaths(conflicts) : [];
  const worktree = await Worktree.create(clone, assignment.attempt_id, start);
  let holdsUnsavedWork = false;
  task.afterwards(async () => (holdsUnsavedWork ? undefined : worktree.remove()));

  const execution = { ...(await prepareExecution(briefed, worktree.directory)), readOnly: false };
  await copyFilesIn(task, worktree.directory);
  const note: WorkNote = {
    start,
    ...(conflicts && { sides: merge.heads }),
    push_ref,
    message: commitMessage(assignment, { finished: false, disputed }),
    after_setup: null,
  };
  if (setup) {
    await runSetup(task, setup, execution);
    note.after_setup = await takeSnapshot(worktree);
    await worktree.git.run(["reset", "--quiet"]);
  }
  await writeNote(worktree, note);
  holdsUnsavedWork = true;

  const ended = await execute(execution);
  const deleted = "The attempt deleted its own worktree. Only what it had committed or staged is saved";
  const outcome = existsSync(worktree.directory) ? ended : withFault(ended, deleted, false);
  const kept = `The files stay on the runner, in ${worktree.directory}`;
  try {
    const saved = await saveWork(worktree, {
      ...note,
      message: commitMessage(assignment, { finished: outcome.success, disputed }),
    });
    const unsettled =
      conflicts && outcome.success ? await findUnsettled(clone, conflicts, saved, outcome.result ?? "") : null;
    // A conflict is settled by a commit, even where the files that git left were right.
    const changed_files = [...new Set([...saved.changed_files, ...disputed])];
    const verdict = unsettled ? withFault(outcome, unsettled, false) : outcome;
    const result = withWork(verdict, { ...saved, changed_files }, push_ref);
    if (saved.nested.length > 0) {
      return withFault(result, `A nested repository cannot be saved: ${listSome(saved.nested)}. ${kept}`, false);
    }
    holdsUnsavedWork = false;
    if (!result.success || result.commit) return result;
    task.log(`${NOTHING_CHANGED}\n`);
    // What a command prints is data for its dependants, so only an empty result is replaced.
    return { ...result, result: result.result || NOTHING_CHANGED };
  } catch (error) {
    task.afterwards(async () => task.workshop.repositories.leftovers.keepTrying(worktree));
    const fault = `The work could not be pushed to ${push_ref} yet. ${kept}\n${messageOf(error)}`;
    return withFault(outcome, fault, error instanceof TransientError);
  }
}
