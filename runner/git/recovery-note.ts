// The file beside a worktree from which its work is saved, by this runner or by a later one.
import { readFile } from "node:fs/promises";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { attemptRefSchema, commitSchema } from "../../schema/git.ts";
import { providedSchema } from "./provided.ts";
import { sideWorkSchema } from "./side-work.ts";
import { snapshotSchema } from "./snapshot.ts";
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
