// Finds the fenced code in Markdown, where a forge would see it.
import MarkdownIt from "markdown-it";

export interface CodeFence {
  /** The index of the line that opens it, and of the line after its last. */
  start: number;
  end: number;
  /** What follows the opening marks, such as a language. */
  info: string;
  code: string;
}

/** Splits at the line ends that the parser counts, so that a fence's `start` and `end` index the result. */
export function splitLines(markdown: string): string[] {
  return markdown.split(/\r\n?|\n/);
}

/** In the order written, those in lists and quotations included. */
export function findCodeFences(markdown: string): CodeFence[] {
  // With HTML off, a fence right after a tag such as <details> is still found.
  const parser = new MarkdownIt("commonmark", { html: false });
  // Links and emphasis have no bearing on fences, so they are not parsed.
  parser.disable(["inline", "reference"]);
  return parser.parse(markdown, {}).flatMap(({ type, map, info, content }) => {
    if (type !== "fence" || !map) return [];
    const [start, end] = map;
    return [{ start, end, info: info.trim(), code: content.replace(/\n$/, "") }];
  });
}
