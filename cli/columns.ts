import { oneLine } from "../schema/text.ts";
import { printable } from "./terminal.ts";

export function indent(text: string): string {
  return text.trimEnd().replace(/^(?=.)/gm, "  ");
}

/** Marks each line of a model's text, so that none can pass for swarmdex's own, such as a command to copy. */
export function quote(text: string): string {
  return printable(text).trim().replace(/^/gm, "  | ");
}

/** A reason without the command's output that follows on its further lines. */
export function firstLine(reason: string): string {
  const [first = ""] = reason.trim().split("\n", 1);
  return oneLine(first).replace(/:$/, "").slice(0, 300);
}

/** An RFC 3339 time without its fraction of a second. */
export function timeCell(time: string): string {
  return time.replace(/\.\d+/, "");
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return rows.map((row) =>
    row
      .map((cell, column) => (widths[column] ? `${cell.padEnd(widths[column])}  ` : ""))
      .join("")
      .trimEnd(),
  );
}
