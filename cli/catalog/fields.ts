import { type Document, isMap, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { messageOf } from "../../schema/text.ts";

/** Why a file is refused. */
export class FileFault extends Error {}

export interface Field {
  /** As written. */
  key: string;
  value: unknown;
  /** A scalar's spelling, so that a name such as `007` stays what it was. */
  text: string | null;
  /** What YAML dropped as a comment from the end of an unquoted value. */
  comment: string | null;
  line: number;
}

/** Spellings, in lower case and with letters alone. A limit under a key that we ignored would be no limit. */
const SPELLINGS = {
  name: "name",
  description: "description",
  tools: "tools tool allowedtools allowedtool allowtools toolsallowed",
  disallowedTools:
    "disallowedtools disallowedtool disallowtools deniedtools denytools blockedtools excludetools excludedtools forbiddentools",
  model: "model",
  modelType: "modeltype",
  skills: "skills",
  maxSteps: "maxturns maxsteps",
  isolation: "isolation",
};
type Meaning = keyof typeof SPELLINGS;
export type Header = Partial<Record<Meaning, Field>>;

const MEANINGS = new Map(
  Object.entries(SPELLINGS).flatMap(([meaning, keys]) => keys.split(" ").map((key) => [key, meaning as Meaning])),
);

export function lettersOf(key: string): string {
  return key.toLowerCase().replace(/[^\p{L}]/gu, "");
}

export function meaningOf(key: string): Meaning | undefined {
  return MEANINGS.get(lettersOf(key));
}

export function isLimit(meaning: Meaning | undefined): meaning is "tools" | "disallowedTools" {
  return meaning === "tools" || meaning === "disallowedTools";
}

export function pickKnown(fields: readonly Field[]): Header {
  const header: Header = {};
  for (const field of fields) {
    const meaning = meaningOf(field.key);
    if (!meaning) continue;
    const first = header[meaning] ?? field;
    if (JSON.stringify(first.value) !== JSON.stringify(field.value)) {
      throw new FileFault(`Line ${field.line}: \`${field.key}\` and \`${first.key}\` disagree: keep one`);
    }
    header[meaning] = first;
  }
  return header;
}

/** Strict YAML. The fault is returned, since most can be recovered from. */
export function parseFields(yaml: string, firstLine: number): Field[] | FileFault {
  const lineCounter = new LineCounter();
  // The library's own check for repeated keys takes quadratic time.
  const options = { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false, logLevel: "silent" } as const;
  const document = parseDocument(yaml, options);
  const lineAt = (offset: number): number =>
    firstLine - 1 + lineCounter.linePos(Math.min(offset, yaml.length - 1)).line;
  const invalid = (offset: number, cause: string): FileFault =>
    new FileFault(`Line ${lineAt(offset)}: the header is not valid YAML: ${cause}`);
  // A warning is an unknown tag, as in `tools: !Bash`, whose meaning would be dropped.
  const fault = document.errors[0] ?? document.warnings[0];
  if (fault) return invalid(fault.pos[0], fault.message);
  if (document.contents === null) return [];
  if (!isMap(document.contents)) return new FileFault(`Line ${firstLine}: the header must be lines of \`key: value\``);
  const repeat = findRepeatedKey(document);
  if (repeat !== null) return invalid(repeat, "a key is repeated");
  let values: Record<string, unknown>;
  try {
    // The round trip refuses an alias that contains itself.
    values = JSON.parse(JSON.stringify(document.toJS()));
  } catch (error) {
    return invalid(0, messageOf(error).split("\n")[0] ?? "");
  }
  const pairs = new Map(document.contents.items.map((pair) => [String(pair.key), pair]));
  return Object.entries(values).map(([key, value]) => {
    const pair = pairs.get(key);
    const scalar = isScalar(pair?.value) ? pair.value : null;
    const restOfLine = scalar?.type === "PLAIN" ? yaml.slice(scalar.range[1], yaml.indexOf("\n", scalar.range[1])) : "";
    const text = typeof value === "string" ? value : value === null ? null : (scalar?.source ?? null);
    return { key, value, text, comment: restOfLine.trimEnd() || null, line: lineAt(pair?.key.range[0] ?? 0) };
  });
}

function findRepeatedKey(document: Document): number | null {
  let offset: number | null = null;
  visit(document, {
    Map(_, map): void {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (!isScalar(key)) continue;
        if (seen.has(String(key))) offset ??= key.range?.[0] ?? 0;
        seen.add(String(key));
      }
    },
  });
  return offset;
}
