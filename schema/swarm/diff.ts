import { formatBytes, LIMITS } from "../limits.ts";
import { byteLength, cutText } from "../text.ts";

const CUT_NOTICE = `[The diff is cut at ${formatBytes(LIMITS.diffBytes)}. \`swarmdex checkout\` gives the whole work.]\n`;

/** A diff within the limit: whole, or its first lines and a notice. */
export function cutDiff(diff: string): string {
  if (byteLength(diff) <= LIMITS.diffBytes) return diff;
  // What follows the last line break is the mark that `cutText` adds, and what precedes it is part of a line.
  const lines = cutText(diff, LIMITS.diffBytes - CUT_NOTICE.length).split("\n");
  return [...lines.slice(0, -2), CUT_NOTICE].join("\n");
}

/** Takes apart what `cutDiff` gave. The notice is null if the diff is whole. */
export function withoutCutNotice(text: string): { diff: string; notice: string | null } {
  if (!`\n${text}`.endsWith(`\n${CUT_NOTICE}`)) return { diff: text, notice: null };
  return { diff: text.slice(0, -CUT_NOTICE.length), notice: CUT_NOTICE.slice("[".length, -"]\n".length) };
}
