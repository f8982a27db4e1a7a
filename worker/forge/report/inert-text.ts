// Text from agents and payloads, made unable to act on a forge. A zero-width space breaks each pattern that acts:
// unlike an escape, it works wherever in Markdown it lands, and in the commit that a squash makes of a description.
import { cutText, fenceFor, oneLine } from "../../../schema/text.ts";
import { type CodeFence, findCodeFences, splitLines } from "../code-fences.ts";

const BREAK = "$&\u200b";

const ACTS_IN_PROSE = [
  /@/g,
  /<(?=[a-z/!?])/gi,
  /!(?=\[)/g,
  /&(?=#?\w{1,32};)/g,
  /(?:[#!]|GH\\?-|\/(?:issues|pulls?)\\?\/)(?=\d)/gi,
  /`(?=``)|~(?=~~)/g,
];
/** A keyword that closes or reopens, a slash command and swarmdex's marker are read without regard to Markdown. */
const ACTS_ANYWHERE = [
  /\b(?:clos|fi|resolv|reope)(?=(?:e[sd]?|x(?:e[sd])?|n(?:s|ed)?)[\s:]{1,16}\S{0,200}?(?:[#!]|GH-|\/issues\/|\/pulls?\/)\d)/gi,
  /^[ \t>]*\/(?=[\w-]+(?:\s|$))/gm,
  /<(?=!--\s{0,16}swarmdex)/gi,
];
const LANGUAGE = /^[\w+#-]{1,20}/;
/** Forges draw these, and a diagram can load an image. */
const DRAWN = /^(?:mermaid|geojson|topojson|stl|math)$/i;

function broken(text: string, patterns: RegExp[]): string {
  return patterns.reduce((result, pattern) => result.replace(pattern, BREAK), text);
}

const inertProse = (text: string): string => broken(broken(text, ACTS_IN_PROSE), ACTS_ANYWHERE);

/** The fence is written anew, longer than any inside, so that the forge cannot see the code end where this did not. */
function inertFence(written: CodeFence): string {
  const language = LANGUAGE.exec(written.info)?.[0] ?? "";
  const code = broken(written.code, ACTS_ANYWHERE);
  const fence = fenceFor(code);
  return `\n${fence}${DRAWN.test(language) ? "" : language}\n${code}\n${fence}`;
}

/** Markdown as a quotation of at most `maxBytes`. Nothing it opens outlasts the quotation, even where it is cut. */
export function quoted(markdown: string, maxBytes: number): string {
  const text = cutText(markdown.trim(), maxBytes);
  const lines = splitLines(text);
  const parts: string[][] = [];
  let next = 0;
  for (const fence of findCodeFences(text)) {
    parts.push(lines.slice(next, fence.start).map(inertProse), [inertFence(fence)]);
    next = fence.end;
  }
  parts.push(lines.slice(next).map(inertProse));
  const quotation = `> ${parts.flat().join("\n").replaceAll("\n", "\n> ")}`;
  // On a line of its own the notice would fall outside the quotation, and a cut word could end as a command.
  return cutText(quotation, maxBytes - 2).replace(/\n+(?=\[truncated\]$)/, "…");
}

/** For a title, where Markdown is not read. */
export function plainLine(text: string, maxBytes: number): string {
  return oneLine(cutText(inertProse(oneLine(cutText(text, maxBytes))), maxBytes));
}

/** For a heading or a table's cell. */
export function markdownLine(text: string, maxBytes: number): string {
  return plainLine(text, maxBytes).replace(/[\\`*_[\]|~$]/g, "\\$&");
}
