import { formatCost, plural } from "../schema/format.ts";
import { repoKey } from "../schema/git.ts";
import { formatCount } from "../schema/limits.ts";

export const UNKNOWN = "–";

export function count(value: number | null | undefined): string {
  return typeof value === "number" ? formatCount(value) : UNKNOWN;
}

export function cost(usd: number | null): string {
  return usd === null ? UNKNOWN : formatCost(usd);
}

export const px = (length: number): string => `${length}px`;

export function size(bytes: number): string {
  return bytes < 1024 ? plural(bytes, "byte") : `${formatCount(Math.round(bytes / 1024))} KiB`;
}

// biome-ignore-start lint/suspicious/noControlCharactersInRegex: these are the characters to be removed
/** ECMA-48's three forms: colours and cursor movement, titles and links, and short ones. A log may end within one. */
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*\x07?|[ -/]*[0-~]?)/g;
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: as above

/** What a program wrote for a terminal, without its codes. Each redrawing of a progress bar gets a line. */
export function plainText(text: string): string {
  return text.replace(ESCAPES, "").replace(/\r\n?/g, "\n");
}

/** The end of a repository's URL or path, such as `acme/shop`. */
export function shortRepository(url: string): string {
  return (repoKey(url) ?? url).split("/").slice(-2).join("/");
}
