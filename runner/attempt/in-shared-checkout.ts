// Runs a read-only subtask in a checkout that it shares with others.

import { rm } from "node:fs/promises";
import type { Assignment } from "../../schema/runner/protocol.ts";
import { listSome, messageOf } from "../../schema/text.ts";
import type { Execution } from "../executors/executor.ts";
import type { Clone } from "../git/clone.ts";
import { commitWork } from "../git/commit-work.ts";
import { refsToGive } from "../git/given-refs.ts";
import type { MergePlan } from "../git/merge.ts";
import { type SavedWork, writeNote } from "../git/recovery-note.ts";
import { pushWork } from "../git/save.ts";
import { SecretFoundError } from "../git/secret-search.ts";
import { findSideWork } from "../git/side-work.ts";
import type { Worktree } from "../git/worktree.ts";
import type { Place } from "../process/place.ts";
import { type Attempt, type AttemptOutcome, type Execute, sandboxesOf, workspaceOf } from "./attempt.ts";
import { withCheck } from "./check.ts";
import { commitMessage } from "./commit-message.ts";
import { prepareExecution } from "./execution.ts";
import { withError, withWork } from "./outcome.ts";

async function isUnchanged(worktree: Worktree, start: string): Promise<boolean> {
  const statusArgs = ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=normal"];
  const { stdout } = await worktree.git.ask(statusArgs);
  const cleanStatus = `# branch.oid ${start}\n# branch.head (detached)`;
  if (stdout !== cleanStatus) return false;
  const sideWork = await findSideWork(worktree, start);
  return sideWork.length === 0;
}

/** Pushes what was changed in the checkout. If that fails, the note stays, so the push is tried again later. */
async function saveChanges(attempt: Attempt, worktree: Worktree, start: string): Promise<SavedWork> {
  const { push_ref } = workspaceOf(attempt);
  const message = attempt.resources.secrets.maskCredentials(commitMessage(attempt.assignment, { finished: false }));
  const note = { start, push_ref, message, after_setup: null };
  const saved = await commitWork(worktree, note);
  await writeNote(worktree, { ...note, saved });
  await pushWork(worktree, saved, push_ref);
  await rm(worktree.noteFile);
  return saved;
}

/** Nobody said that it must not write: its words only suggested that it would not. */
function isReadOnlyByKeyword({ subtask, agent, phase }: Assignment): boolean {
  return phase === "work" && subtask.run === null && subtask.needs_worktree === null && !agent?.read_only;
}

/** For the check, which may build. The checkout is this attempt's alone by then, and nothing in it is kept. */
function withWritableCheckout(execution: Execution): Execution {
  const { place, directory } = execution;
  const run: Place["run"] = (options) => place.run({ ...options, access: { writable: [directory] } });
  return { ...execution, place: { ...place, run } };
}

/** An attempt that changes the checkout fails, and the change is pushed. */
export async function inSharedCheckout(
  attempt: Attempt,
  clone: Clone,
  plan: MergePlan,
  execute: Execute,
): Promise<AttemptOutcome> {
  const { assignment } = attempt;
  const { push_ref } = workspaceOf(attempt);
  // A change cannot be traced to one of several readers, so they all try again, each alone.
  // A check may write, so its subtask reads alone from the start.
  const hasCheck = assignment.subtask.check !== null;
  const group = assignment.attempt > 1 || hasCheck ? assignment.attempt_id : "";
  const refs = await refsToGive(clone, workspaceOf(attempt), attempt.signal);
  const checkout = await attempt.resources.sharedCheckouts.acquire(
    clone,
    plan,
    { refs, sandboxes: sandboxesOf(attempt) },
    group,
  );
  const { worktree, start } = checkout;
  if (hasCheck) checkout.retire();
  // Added last so that it runs first: the next reader must not find this one still counted.
  const execution = await prepareExecution(attempt, { kind: "shared", worktree }).finally(() =>
    attempt.onCleanUp(checkout.release),
  );
  const outcome = await execute(execution);

  const isUntouched = await checkout.watch.isUntouched();
  if (isUntouched || (await isUnchanged(worktree, start))) {
    const unchanged = { ...outcome, changed_files: [] };
    if (hasCheck) attempt.keepFinished(unchanged, start);
    return withCheck(attempt, withWritableCheckout(execution), unchanged);
  }

  checkout.retire();
  let result = outcome;
  try {
    const saved = await checkout.queue.add(() => saveChanges(attempt, worktree, start));
    result = withWork(outcome, saved, push_ref);
  } catch (error) {
    if (error instanceof SecretFoundError)
      attempt.log(`${error.message}. The files stay on the runner, in ${worktree.directory}\n`);
    else attempt.log(`The changes could not be pushed to ${push_ref} yet: ${messageOf(error)}\n`);
  }
  const wasShared = checkout.wasShared();
  const who = wasShared ? "This read-only subtask, or one beside it," : "This read-only subtask";
  const what = listSome(result.changed_files ?? []) || "its git state";
  const message = `${who} changed the shared checkout (${what}). A subtask that writes needs \`needs_worktree: true\``;
  const tried_to_write = outcome.tried_to_write || (!wasShared && isReadOnlyByKeyword(assignment));
  // With the executor's own `success`, which decides whose `retryable` holds.
  return withError({ ...result, success: outcome.success, commit: null, tried_to_write }, message, {
    retryable: wasShared,
  });
}
