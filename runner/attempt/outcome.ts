// Adds what the runner itself found to the outcome that an executor gave.
import { listSome, messageOf } from "../../schema/text.ts";
import { TransientError } from "../failure.ts";
import type { SavedWork } from "../git/recovery-note.ts";
import { SecretFoundError } from "../git/secret-search.ts";
import type { AttemptOutcome } from "./attempt.ts";

/**
 * Fails the outcome. One that had failed already keeps its own error, and its own `retryable`. One that had only
 * stopped, or asked, no longer says so: the server would take its work for saved, and go on from it.
 */
export function withError(outcome: AttemptOutcome, message: string, { retryable = false } = {}): AttemptOutcome {
  const hadFailed = !outcome.success && !outcome.question && !outcome.stopped;
  const error = [outcome.error, message].filter(Boolean).join("\n");
  const failure = { success: false, error, retryable: hadFailed ? outcome.retryable : retryable };
  return { ...outcome, ...failure, question: null, stopped: null };
}

/** Fails the outcome, and takes out all that names work which the remote does not have. */
export function withFailedPush(
  given: AttemptOutcome,
  error: unknown,
  pushRef: string,
  whereFilesStay: string,
): AttemptOutcome {
  const outcome = { ...given, commit: null, ref: null, start: null, changed_files: null, diff: null, side_work: [] };
  if (error instanceof SecretFoundError) {
    return { ...withError(outcome, `${error.message}. ${whereFilesStay}`), secrets_in: [...error.places] };
  }
  const message = `The work could not be pushed to ${pushRef} yet. ${whereFilesStay}\n${messageOf(error)}`;
  return withError(outcome, message, { retryable: error instanceof TransientError });
}

/** Adds what was pushed to `pushRef`. Side work is never merged, so an attempt that left nothing else fails. */
export function withWork(
  outcome: AttemptOutcome,
  saved: SavedWork,
  pushRef: string,
  hasChanges = saved.changed_files.length > 0,
): AttemptOutcome {
  const sideWork = saved.side.map(({ name, suffix }) => ({ name, ref: pushRef + suffix }));
  const result = {
    ...outcome,
    commit: hasChanges ? saved.commit : null,
    ref: saved.commit ? pushRef : null,
    changed_files: saved.changed_files,
    side_work: sideWork,
  };
  if (sideWork.length === 0) return result;

  const where = sideWork.map(({ name, ref }) => `${name} is saved as ${ref}`).join("\n");
  if (outcome.question || outcome.stopped) return result;
  if (!outcome.success) return withError(result, where);
  if (!hasChanges)
    return withError(
      result,
      `All of the work was left in a stash, on another branch or in another checkout:\n${where}`,
    );
  return result;
}

/** Names the work that no commit holds, or gives `null` if there is none. */
export function describeUnsaved({ nested, ignored_sources }: SavedWork): string | null {
  const faults: string[] = [];
  if (nested.length > 0) {
    faults.push(
      `A nested repository cannot be saved: ${listSome(nested)}. ` +
        "A submodule must have no edits, and only commits that its origin has.",
    );
  }
  if (ignored_sources.length > 0) {
    faults.push(
      `Git ignores source files that the subtask wrote: ${listSome(ignored_sources)}. ` +
        "To keep them, correct .gitignore or use `git add -f`. If a build made them, delete them or make them in `setup`.",
    );
  }
  return faults.length > 0 ? faults.join("\n") : null;
}

/** For the attempt's log: what was left out on purpose. */
export function describeOmissions({ ignored, left_out }: SavedWork): string {
  const lines: string[] = [];
  if (ignored.length > 0) lines.push(`Ignored by git, and not saved: ${listSome(ignored, 20)}\n`);
  if (left_out.length > 0)
    lines.push(`What --copy or setup wrote is left out of the commits: ${listSome(left_out, 20)}\n`);
  return lines.join("");
}
