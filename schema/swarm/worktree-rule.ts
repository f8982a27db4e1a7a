import { isReference } from "./compiled.ts";
import type { ParsedSubTaskInput, SubTask } from "./subtask.ts";

const READ_ONLY = "research review analy audit plan fact summari search explore docs read-only";
const MUTATING =
  "write edit create fix implement refactor apply commit patch scaffold build add update rewrite rename remove delete";

/** `\b` knows only ASCII, so it would find "fix" in "préfixe". */
function atWordStart(keywords: string): RegExp {
  return new RegExp(`(?<![\\p{L}\\p{M}\\p{N}])(?:${keywords.replaceAll(" ", "|")})`, "iu");
}

const READ_ONLY_KEYWORD = atWordStart(READ_ONLY);
const MUTATING_KEYWORD = atWordStart(MUTATING);

type WorktreeFacts = Pick<SubTask, "instruction"> & Partial<Pick<SubTask, "specialty" | "needs_worktree" | "check">>;

interface WorktreeDecision {
  worktree: boolean;
  /** The keyword that decided, if one did. */
  keyword: string | null;
  why: string;
}

export function decideWorktree({ needs_worktree, specialty, instruction, check }: WorktreeFacts): WorktreeDecision {
  if (typeof needs_worktree === "boolean") {
    return { worktree: needs_worktree, keyword: null, why: `needs_worktree is ${needs_worktree}` };
  }
  if (check) return { worktree: true, keyword: null, why: "it has a check" };
  const readOnly = READ_ONLY_KEYWORD.exec(specialty ?? "")?.[0].toLowerCase();
  if (!readOnly) return { worktree: true, keyword: null, why: "no read-only keyword in the specialty" };
  const mutating = MUTATING_KEYWORD.exec(instruction)?.[0].toLowerCase();
  if (mutating) return { worktree: true, keyword: mutating, why: `"${mutating}" in the instruction` };
  return { worktree: false, keyword: readOnly, why: `"${readOnly}" in the specialty` };
}

export function needsWorktree(subtask: WorktreeFacts): boolean {
  return decideWorktree(subtask).worktree;
}

/**
 * For an instruction that takes an output or an item: what its author's own words say. That is final, since a value
 * could talk a read-only agent into trying to write, which would otherwise earn it a worktree.
 */
export function worktreeByOwnWords({ specialty = null, compiled }: ParsedSubTaskInput): boolean | null {
  if (!compiled?.instruction) return null;
  const instruction = compiled.instruction.filter((part) => !isReference(part)).join(" ");
  return needsWorktree({ specialty, instruction });
}
