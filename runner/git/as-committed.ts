// Makes a worktree look like a fresh checkout of its saved work, so that a check judges what others will get.
import { changesBetween } from "./changes.ts";
import { isInstalled } from "./ignored.ts";
import type { RecoveryNote, SavedWork } from "./recovery-note.ts";
import type { Worktree } from "./worktree.ts";

/** `a/`, `a/b/` and `a/b/c` for `a/b/c`. */
function withFolders(entry: string): string[] {
  return entry.split(/(?<=\/)/).map((_, index, parts) => parts.slice(0, index + 1).join(""));
}

/** The ignored entries that neither hold what `--copy` or set-up provided, nor lie inside it. */
async function ownIgnoredEntries({ git }: Worktree, note: RecoveryNote, saved: SavedWork): Promise<string[]> {
  if (saved.ignored.length === 0) return [];
  const { start, provided, after_setup } = note;
  const setupChanges = after_setup ? await changesBetween(git, start, after_setup.tree) : [];
  const given = new Set([
    ...(provided?.ignored ?? []),
    ...(provided?.copied ?? []),
    ...setupChanges.map(({ file }) => file),
    ...(after_setup?.nested ?? []).map((folder) => `${folder}/`),
  ]);
  const holdsGiven = new Set([...given].flatMap(withFolders));
  const liesInGiven = (entry: string): boolean => withFolders(entry).some((part) => given.has(part));
  return saved.ignored.filter((entry) => !holdsGiven.has(entry) && !liesInGiven(entry));
}

/**
 * Puts HEAD and the index at the saved commit, and removes the ignored files that the subtask made, which it names.
 * Installed dependencies stay, and what `--copy` and set-up provided. Call it only once the work is pushed.
 */
export async function resetToSaved(worktree: Worktree, note: RecoveryNote, saved: SavedWork): Promise<string[]> {
  const { git, directory } = worktree;
  const own = await ownIgnoredEntries(worktree, note, saved);
  const removed = own.filter((entry) => !isInstalled(directory, entry));
  for (const entry of removed) await worktree.removeEntry(entry);
  await git.run(["update-ref", "--no-deref", "HEAD", saved.commit ?? note.start]);
  await git.run(["reset", "--quiet"]);
  return removed;
}

/** Gives a function that removes the untracked files and folders that have appeared since, ignored or not. */
export async function watchUntracked(worktree: Worktree): Promise<() => Promise<void>> {
  const list = (): Promise<string[]> => worktree.git.list(["ls-files", "-z", "--others", "--directory"]);
  const before = new Set(await list());
  return async () => {
    for (const entry of await list()) if (!before.has(entry)) await worktree.removeEntry(entry);
  };
}
