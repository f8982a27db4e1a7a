const LONGEST_CHARACTER_BYTES = 4;

/** SQL that reads no more of a column than will be shown, and one character more, by which a cut is recognised. */
export const cutColumn = {
  /** By its bytes, since SQLite's `substr` of a text ends at the first NUL. */
  text: (column: string, maxBytes: number): string => {
    if (!Number.isFinite(maxBytes)) return column;
    const beginning = `CAST(substr(CAST(${column} AS BLOB), 1, ${maxBytes + LONGEST_CHARACTER_BYTES}) AS TEXT)`;
    return `iif(octet_length(${column}) > ${maxBytes}, ${beginning}, ${column})`;
  },
  /** A part of it could not be parsed, so it is whole or left out. */
  json: (column: string, maxBytes: number): string =>
    Number.isFinite(maxBytes) ? `iif(octet_length(${column}) > ${maxBytes}, NULL, ${column})` : column,
};
