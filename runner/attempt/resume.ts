// Goes on with an attempt whose work an earlier runner finished: waits for its push, and runs its check.
import { messageOf } from "../../schema/text.ts";
import { TransientError } from "../failure.ts";
import type { FinishedRecord } from "../finished-work.ts";
import { watchUntracked } from "../git/as-committed.ts";
import type { Clone } from "../git/clone.ts";
import { type Attempt, type AttemptOutcome, workspaceOf } from "./attempt.ts";
import { checkDue, withCheck } from "./check.ts";
import { copyFilesIn, prepareExecution } from "./execution.ts";
import { checkDespiteFullDisk, despiteFullDisk } from "./full-disk.ts";
import { waitForGitHost } from "./git-host-wait.ts";
import { withError, withFailedPush } from "./outcome.ts";
import { openWorktree } from "./set-up-worktree.ts";

export async function resumeFinished(attempt: Attempt, { outcome, tip }: FinishedRecord): Promise<AttemptOutcome> {
  const { repositories } = attempt.resources;
  const { url, push_ref } = workspaceOf(attempt);
  attempt.log("\nThe runner was restarted, and goes on from the finished work.\n");
  const clone = await repositories.open(url).catch((error: unknown) => {
    // Another runner may still serve the repository.
    throw new TransientError(messageOf(error));
  });
  try {
    await waitForGitHost(attempt, async () => {
      await despiteFullDisk(attempt, () => repositories.leftovers.pushNow(push_ref));
      if (outcome.ref) await requirePushed(attempt, clone, outcome.ref, tip);
    });
  } catch (error) {
    return withFailedPush(outcome, error, push_ref, "The files stay on the runner");
  }
  if (checkDue(attempt, outcome) === null) return outcome;
  return checkAfresh(attempt, clone, outcome, tip).catch((error: unknown) =>
    withError(outcome, messageOf(error), { retryable: error instanceof TransientError }),
  );
}

/** A worktree that is gone was pushed, unless a person removed it. */
async function requirePushed({ signal }: Attempt, clone: Clone, ref: string, tip: string): Promise<void> {
  const refs = await clone.remote.list([ref], signal);
  if (refs.get(ref) !== tip) throw new TransientError("The worktree was removed while the runner was stopped");
}

/** In a new worktree, since the first may hold what an interrupted check wrote. */
async function checkAfresh(
  attempt: Attempt,
  clone: Clone,
  outcome: AttemptOutcome,
  tip: string,
): Promise<AttemptOutcome> {
  const open = () => despiteFullDisk(attempt, () => openWorktree(attempt, clone, tip));
  const { worktree, setUp, remove } = await waitForGitHost(attempt, open);
  attempt.onCleanUp(remove);
  const execution = await prepareExecution(attempt, { kind: "worktree", worktree });
  await copyFilesIn(attempt, worktree.directory);
  // The work may have broken the set-up. It then runs again as part of the check, whose output the next round gets.
  const setup = await setUp(execution).then(
    () => null,
    () => workspaceOf(attempt).setup,
  );
  const tidy = await watchUntracked(worktree);
  return checkDespiteFullDisk(attempt, () => withCheck(attempt, execution, outcome, { setup }), tidy);
}
