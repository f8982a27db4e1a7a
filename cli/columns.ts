export function indent(text: string): string {
  return text.trimEnd().replace(/^(?=.)/gm, "  ");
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
