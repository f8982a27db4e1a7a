// Tells whether a comment gives a command such as /fix, or only shows one.
import { findCodeFences, splitLines } from "../code-fences.ts";

const HIDDEN_BY_HTML = /<!--[\s\S]*?(?:-->|$)|<(pre|code|blockquote)\b[\s\S]*?(?:<\/\1>|$)/gi;
const END_OF_WORD = /^[.,:!]?(?:\s|$)/;

/** Whether a line begins with the command as a whole word, outside quotations, code and HTML comments. */
export function hasCommand(markdown: string, command: string): boolean {
  const lines = splitLines(markdown);
  for (const { start, end } of findCodeFences(markdown)) lines.fill("", start, end);
  const prose = lines.join("\n").replace(HIDDEN_BY_HTML, "…");
  const wanted = command.toLowerCase();
  return prose.split("\n").some((line) => {
    // Four spaces make a code block.
    const words = line.replace(/^ {0,3}/, "").toLowerCase();
    return words.startsWith(wanted) && END_OF_WORD.test(words.slice(wanted.length));
  });
}
