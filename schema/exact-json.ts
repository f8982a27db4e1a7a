// Reads JSON without rounding a number or losing its spelling. `JSON.parse` alone turns 1290384756102938475 into
// 1290384756102938400 and 3.10 into 3.1, and Node 20 gives a reviver no source text.
//
// lossless-json's own parser is not used. It builds each string a character at a time, which for a body of a few
// megabytes takes more memory than a Worker has.
import { isSafeNumber, LosslessNumber, stringify } from "lossless-json";

/** The keys and list positions that lead to a value. */
export type JsonPath = readonly (string | number)[];

/**
 * A number that a double would round becomes its text. So does one that would only be spelt differently, such as
 * 3.10 or 1e3, where `meansText` says so. Elsewhere that one is a number, so that a budget of 2.50 stays a budget.
 * Throws what `JSON.parse` throws.
 */
export function parseExactJson(text: string, meansText: (path: JsonPath) => boolean = () => false): unknown {
  return parseJsonWith(text, (written, path) =>
    meansText(path) || !isSafeNumber(written) ? written : Number(written),
  );
}

/** For another program's JSON. A number that would not print as it was written becomes a `LosslessNumber`. */
export function parseJsonAsWritten(text: string): unknown {
  return parseJsonWith(text, (written) => new LosslessNumber(written));
}

/** Writes what `parseJsonAsWritten` read, each number as it was. */
export function stringifyAsWritten(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? "null";
}

type ReadNumber = (written: string, path: JsonPath) => unknown;

/** Calls `readNumber` for each number that would not print as it was written. Most texts have none. */
export function parseJsonWith(text: string, readNumber: ReadNumber): unknown {
  const plain: unknown = JSON.parse(text);
  const quoted = quoteChangedNumbers(text);
  return quoted === null ? plain : restoreNumbers(plain, JSON.parse(quoted), [], readNumber);
}

/** `json` with quotes around each number that would not print as it was written, or `null` if there is none. */
function quoteChangedNumbers(json: string): string | null {
  // `test` makes no match object, and a large body has hundreds of thousands of texts.
  const startOfValue = /["\d-]/g;
  const number = /[\d.eE+-]+/y;
  const parts: string[] = [];
  let copiedUpTo = 0;
  while (startOfValue.test(json)) {
    const start = startOfValue.lastIndex - 1;
    if (json[start] === '"') {
      startOfValue.lastIndex = closingQuote(json, start) + 1;
      continue;
    }
    number.lastIndex = start;
    const token = number.exec(json)?.[0] ?? "";
    startOfValue.lastIndex = number.lastIndex;
    if (String(Number(token)) === token) continue;
    parts.push(json.slice(copiedUpTo, start), `"${token}"`);
    copiedUpTo = number.lastIndex;
  }
  return parts.length > 0 ? parts.join("") + json.slice(copiedUpTo) : null;
}

function closingQuote(json: string, openingQuote: number): number {
  let position = json.indexOf('"', openingQuote + 1);
  while (isEscaped(json, position)) position = json.indexOf('"', position + 1);
  return position;
}

function isEscaped(json: string, position: number): boolean {
  let backslashes = 0;
  while (json[position - backslashes - 1] === "\\") backslashes += 1;
  return backslashes % 2 === 1;
}

/** The two readings have one shape. Where the plain one has a number and the quoted one a text, that is its spelling. */
function restoreNumbers(plain: unknown, quoted: unknown, path: (string | number)[], readNumber: ReadNumber): unknown {
  if (typeof plain === "number" && typeof quoted === "string") return readNumber(quoted, path);
  if (!isContainer(plain) || !isContainer(quoted)) return plain;
  const keys = Array.isArray(plain) ? plain.keys() : Object.keys(plain);
  for (const key of keys) {
    path.push(key);
    plain[key] = restoreNumbers(plain[key], quoted[key], path, readNumber);
    path.pop();
  }
  return plain;
}

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return typeof value === "object" && value !== null;
}
