// Fills a template's `publish.branch`. Whatever an event or an input holds, the result is a name that git takes.
import { findBranchFault } from "../swarm/publish.ts";
import { filledPathsIn, ownText, replaceFilled, type Values } from "./text.ts";

const VALUE_CHARACTERS = 40;
const NAME_CHARACTERS = 100;
const EMPTY_PART = "unnamed";

/** Lower-case words of ASCII letters and digits, joined by dashes, and cut between words where possible. */
function slug(text: string, most: number): string {
  const withoutAccents = text.normalize("NFKD").replace(/\p{M}/gu, "");
  const joined = (withoutAccents.toLowerCase().match(/[a-z\d]+/g) ?? []).join("-");
  if (joined.length <= most) return joined;
  const lastGap = joined.lastIndexOf("-", most);
  return joined.slice(0, lastGap > 0 ? lastGap : most);
}

/** An empty value leaves the dashes that stood around it. */
function withoutGaps(part: string): string {
  return part.split("-").filter(Boolean).join("-");
}

/** No part is dropped: once `fix` is a branch, git can make no `fix/login`. `null` if every part is empty. */
function joinParts(parts: string[]): string | null {
  const hasWord = (part: string): boolean => /[\p{L}\p{N}]/u.test(part);
  return parts.some(hasWord) ? parts.map((part) => (hasWord(part) ? part : EMPTY_PART)).join("/") : null;
}

/** `null` if nothing is left of the name. */
export function fillBranch(written: string, values: Values): string | null {
  if (filledPathsIn(written).length === 0) return ownText(written);
  const filled = replaceFilled(written, (path) => slug(values(path).text, VALUE_CHARACTERS));
  const parts = filled.split("/").map(withoutGaps);
  const name = joinParts(parts);
  if (name === null || !findBranchFault(name)) return name;
  // A value can still spoil the whole, as "lock" does after a dot.
  return joinParts(parts.map((part) => slug(part, Math.floor(NAME_CHARACTERS / parts.length))));
}
