// What a merge left unsettled, and how much of it is still there after a resolver's work.
import type { Clone } from "./clone.ts";
import { grepTree } from "./grep.ts";
import type { Merge, PairConflict } from "./merge.ts";

/** Git has left one side, or both under different names, and nothing in the files shows it. */
interface UnmarkedConflict {
  paths: string[];
  what: string;
}

export interface Conflicts {
  /** The merge that holds them. */
  start: string;
  /** Its parents. */
  heads: readonly string[];
  /** The commit ids that this merge's markers carry. No file can have had such a line before. */
  labels: ReadonlySet<string>;
  /** For each file with markers, its own lines that only look like them, such as a heading's underline. */
  marked: ReadonlyMap<string, readonly string[]>;
  unmarked: UnmarkedConflict[];
}

const MARKER_LIKE = "^(<{7,}|={7,}|>{7,})([[:space:]]|$)";
const LABELLED = /^(?:<+|>+) ([\da-f]+)/;

/** The lines of each file that look like markers. */
async function markerLines({ git }: Clone, tree: string): Promise<Map<string, string[]>> {
  const found = await grepTree(git, tree, MARKER_LIKE);
  return new Map([...found].map(([file, lines]) => [file, lines.map((line) => line.trimEnd())]));
}

function isLabelled(line: string, labels: ReadonlySet<string>): boolean {
  return labels.has(LABELLED.exec(line)?.[1] ?? "");
}

/** `lines`, less one occurrence of each of `taken`. */
function without(lines: readonly string[], taken: readonly string[]): string[] {
  const owed = new Map<string, number>();
  for (const line of taken) owed.set(line, (owed.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const count = owed.get(line) ?? 0;
    owed.set(line, count - 1);
    return count <= 0;
  });
}

/** Git calls a conflict in a binary file, a link or a mode one of "contents" too, so the file itself decides. */
async function unmarkedIn(clone: Clone, { theirs, tree, files, messages }: PairConflict): Promise<UnmarkedConflict[]> {
  const lines = await markerLines(clone, tree);
  const label = new Set([theirs]);
  const hasMarkers = (file: string): boolean => lines.get(file)?.some((line) => isLabelled(line, label)) ?? false;
  const explained = new Set(messages.flatMap(({ paths }) => paths));
  const unexplained = files.filter((file) => !explained.has(file) && !hasMarkers(file));
  const found = new Map(unexplained.map((file) => [file, { paths: [file], what: `Conflict in ${file}` }]));
  for (const { paths, type, text } of messages) {
    if (type === "CONFLICT (contents)" && paths.some(hasMarkers)) continue;
    const key = paths.join("\0");
    found.set(key, { paths, what: [found.get(key)?.what, text].filter(Boolean).join("\n") });
  }
  return [...found.values()];
}

export async function findConflicts(clone: Clone, { commit, heads, pairConflicts }: Merge): Promise<Conflicts> {
  const labels = new Set(pairConflicts.flatMap(({ ours, theirs }) => [ours, theirs]));
  const marked = new Map<string, string[]>();
  // The whole tree, since a later head may have renamed a file that had markers by then.
  for (const [file, lines] of await markerLines(clone, commit)) {
    const made = lines.filter((line) => isLabelled(line, labels));
    const dividers = made.flatMap((line) => (line.startsWith("<") ? "=".repeat(line.indexOf(" ")) : []));
    if (made.length > 0) marked.set(file, without(lines, [...made, ...dividers]));
  }
  const unmarked: UnmarkedConflict[] = [];
  for (const conflict of pairConflicts) unmarked.push(...(await unmarkedIn(clone, conflict)));
  // A resolver may take either side of an LFS file.
  if (unmarked.length > 0) for (const head of heads) await clone.lfs.download(head);
  return { start: commit, heads, labels, marked, unmarked };
}

/** The files of `commit` with a marker of the merge, wherever it was moved, or with what is left of one. */
export async function findMarkersLeft(clone: Clone, { labels, marked }: Conflicts, commit: string): Promise<string[]> {
  return [...(await markerLines(clone, commit))].flatMap(([file, lines]) => {
    const own = marked.get(file);
    const isLeft = own ? without(lines, own).length > 0 : lines.some((line) => isLabelled(line, labels));
    return isLeft ? [file] : [];
  });
}
