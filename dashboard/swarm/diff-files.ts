// Splits a git diff into its files. Their lines are parsed only when they are drawn.
import { parsePatch, type StructuredPatch } from "diff";

export interface DiffFile {
  path: string;
  /** What the lines do not show, such as a rename or a change of mode. */
  notes: string[];
  /** From the first hunk's header on. */
  lines: string[];
  added: number;
  removed: number;
}

const PLAIN_MODE = "100644";
const MODES: Record<string, string> = { "100755": "executable", "120000": "symbolic link", "160000": "submodule" };

export const isGitDiff = (text: string): boolean => text.startsWith("diff --git ");

export function splitDiff(text: string): DiffFile[] {
  // Each line of a file has a sign before it, so none can pass for a header.
  return text.split(/\n(?=diff --git )/).map(readFile);
}

function readFile(text: string): DiffFile {
  const all = text.replace(/\n$/, "").split("\n");
  const firstHunk = all.findIndex((line) => line.startsWith("@@"));
  const headerLines = firstHunk === -1 ? all : all.slice(0, firstHunk);
  const lines = all.slice(headerLines.length);
  // The renderer's own parser misreads quoted names, binary files and changes of mode.
  const [header] = parsePatch(headerLines.join("\n"));
  if (!header) throw new Error("A file of the diff has no header");
  return {
    path: withoutSide(header.isDelete ? header.oldFileName : header.newFileName),
    notes: notesOf(header),
    lines,
    added: lines.filter((line) => line.startsWith("+")).length,
    removed: lines.filter((line) => line.startsWith("-")).length,
  };
}

const withoutSide = (name = ""): string => name.replace(/^[ab]\//, "");

function notesOf({ isCreate, isDelete, isRename, isBinary, oldFileName, oldMode, newMode }: StructuredPatch): string[] {
  return [
    isCreate && "new",
    isDelete && "deleted",
    isRename && `renamed from ${withoutSide(oldFileName)}`,
    isBinary && "binary",
    newMode && MODES[newMode],
    oldMode && newMode === PLAIN_MODE && `no longer ${MODES[oldMode] ?? oldMode}`,
  ].flatMap((note) => note || []);
}

/** Spells out the characters that reorder text, with which a line could read as other than it runs. */
export function showReordering(text: string): string {
  return text.replace(
    /\p{Bidi_Control}/gu,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}>`,
  );
}
