import pRetry from "p-retry";
import { listSome } from "../../schema/text.ts";
import { GitHostError, TransientError } from "../failure.ts";
import { commitWork } from "./commit-work.ts";
import { type RecoveryNote, readNote, type SavedWork, writeNote } from "./recovery-note.ts";
import { learnCopiedFiles, refuseSecrets, SecretFoundError } from "./secret-search.ts";
import { refuseUnfiltered } from "./unfiltered.ts";
import type { Worktree } from "./worktree.ts";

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
