// Tells whether a comment gives a command such as /fix, or only shows one.
import MarkdownIt from "markdown-it";
import { findCodeFences, splitLines } from "../code-fences.ts";

/** The longest comment that GitHub takes. */
const READ_CHARACTERS = 65_536;
const END_OF_WORD = /^[.,:!]?(?:\s|$)/;
/** Four spaces make a code block. */
const INDENT = /^ {0,3}/;
const COMMENT_OR_TAG = /(<!--[\s\S]*?(?:-->|$)|<\/?[a-z][^<>]*>)/i;
const HIDING_TAG = /^<(\/?)(?:pre|code|blockquote)[\s>]/i;

/** Whether a line begins with the command as a whole word, outside quotations, code and HTML comments. */
export function hasCommand(markdown: string, command: string): boolean {
  return findCommandLines(markdown, command).length > 0;
}

/** The indexes of the lines that give the command. */
export function findCommandLines(markdown: string, command: string): number[] {
  const text = markdown.slice(0, READ_CHARACTERS);
  const lines = splitLines(text);
  if (!lines.some((line) => beginsWith(line, command))) return [];
  const fenced = new Array<boolean>(lines.length).fill(false);
  for (const { start, end } of findCodeFences(text)) fenced.fill(true, start, end);
  // Each such line gets a mark, and the rendered page shows where the marks have landed.
  const mark = crypto.randomUUID();
  const marked = lines.map((line, index) =>
    !fenced[index] && beginsWith(line, command) ? line.replace(INDENT, `$&${mark}-${index}-`) : line,
  );
  const [, ...afterMarks] = proseOf(render(marked.join("\n"))).split(`${mark}-`);
  return afterMarks.map((rest) => Number.parseInt(rest, 10));
}

function beginsWith(line: string, command: string): boolean {
  const words = line.replace(INDENT, "").toLowerCase();
  return words.startsWith(command.toLowerCase()) && END_OF_WORD.test(words.slice(command.length));
}

/** The parser is made for each use, which keeps it out of the Worker's start-up. */
function render(markdown: string): string {
  const parser = new MarkdownIt("commonmark", { html: true }).disable(["emphasis", "link", "image", "reference"]);
  // Markdown draws a line right below a quotation into it, but its writer meant it as their own.
  parser.renderer.rules.blockquote_open = () => "";
  parser.renderer.rules.blockquote_close = () => "";
  return parser.render(markdown);
}

/** The text of a page that stands in no tag, comment, code or quotation. */
function proseOf(html: string): string {
  let depth = 0;
  const prose: string[] = [];
  // Texts and tags take turns.
  for (const [index, piece] of html.split(COMMENT_OR_TAG).entries()) {
    const hiding = HIDING_TAG.exec(piece);
    if (hiding) depth = Math.max(0, depth + (hiding[1] ? -1 : 1));
    if (index % 2 === 0 && depth === 0) prose.push(piece);
  }
  return prose.join("");
}
