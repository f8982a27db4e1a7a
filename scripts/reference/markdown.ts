// The Markdown that the generated pages are made of.

export const code = (text: string): string => `\`${text}\``;

export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

const START = "<!-- Generated from here on by `npm run docs`. -->";

/** Keeps what a person wrote above the mark, and replaces what is below it. */
export function withGenerated(page: string, blocks: readonly string[]): string {
  const [introduction = ""] = page.split(START);
  return `${[introduction.trimEnd(), START, ...blocks].join("\n\n")}\n`;
}
