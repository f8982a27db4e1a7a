// The fields of a header, and what their keys mean.
import { type Document, isMap, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { resembles } from "../../schema/near-miss.ts";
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
  /** `null` in a header that was read back from the catalog. */
  line: number | null;
}

export function faultAt({ key, line }: Field, cause: string): FileFault {
  const place = line === null ? "" : `Line ${line}: `;
  return new FileFault(`${place}\`${key.slice(0, 80)}\` ${cause}`);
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

/** The keys by which other programs limit an agent, with their spellings. */
const PERMISSION_SPELLINGS = {
  readonly: "readonly",
  permissionMode: "permissionmode",
  sandbox_mode: "sandboxmode",
  permission: "permission permissions",
  hooks: "hooks",
};
type PermissionKey = keyof typeof PERMISSION_SPELLINGS;

const LIMIT_SPELLINGS = {
  tools: SPELLINGS.tools,
  disallowedTools: SPELLINGS.disallowedTools,
  maxTurns: SPELLINGS.maxSteps,
  ...PERMISSION_SPELLINGS,
};
export type LimitKey = keyof typeof LIMIT_SPELLINGS;

export const AGENT_LIMITS = Object.keys(LIMIT_SPELLINGS) as readonly LimitKey[];
/** The limits by which a skill binds the agents that load it. */
export const SKILL_LIMITS: readonly LimitKey[] = ["disallowedTools", "hooks"];

const LIMIT_KEYS = new Map(
  Object.entries(LIMIT_SPELLINGS).flatMap(([limit, keys]) => keys.split(" ").map((key) => [key, limit as LimitKey])),
);

export function lettersOf(key: string): string {
  return key.toLowerCase().replace(/[^\p{L}]/gu, "");
}

export function meaningOf(key: string): Meaning | undefined {
  return MEANINGS.get(lettersOf(key));
}

export function limitKeyOf(key: string): LimitKey | undefined {
  return LIMIT_KEYS.get(lettersOf(key));
}

export function permissionKeyOf(key: string): PermissionKey | undefined {
  const limit = limitKeyOf(key);
  return limit === "tools" || limit === "disallowedTools" || limit === "maxTurns" ? undefined : limit;
}

export function isKnownKey(key: string): boolean {
  return meaningOf(key) !== undefined || limitKeyOf(key) !== undefined;
}

/** The limiting key that `key` is, or is a near miss of. */
export function limitResembling(key: string): LimitKey | undefined {
  const letters = lettersOf(key);
  // One slip away from "tool" are "pool" and "toml".
  const nearest = [...LIMIT_KEYS].find(([spelling]) => spelling !== "tool" && resembles(letters, spelling));
  return limitKeyOf(key) ?? nearest?.[1];
}

/** Every key and every text in a value, at any depth. */
export function wordsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap(wordsIn);
  return typeof value === "object" && value !== null ? wordsIn(Object.entries(value)) : [];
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
  const marked = findMarkedText(document);
  if (marked !== null) {
    return new FileFault(
      `Line ${lineAt(marked)}: YAML drops a leading ! or &word from a value: remove it, or add quotes`,
    );
  }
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
    const comment = scalar?.type === "PLAIN" ? commentAfter(yaml, scalar.range[0], scalar.range[1]) : "";
    const text = typeof value === "string" ? value : value === null ? null : (scalar?.source ?? null);
    return { key, value, text, comment: comment || null, line: lineAt(pair?.key.range[0] ?? 0) };
  });
}

/** The rest of an unquoted value's last line, and indented lines below it that start as `#123` does. */
function commentAfter(yaml: string, start: number, end: number): string {
  const dropped = /[^\n]*(?:\n +#\S[^\n]*)*/y;
  dropped.lastIndex = end;
  const comment = dropped.exec(yaml)?.[0] ?? "";
  return start === end ? comment.trim() : comment.replace(/\n +/g, " ").trimEnd();
}

/** Where unquoted text starts with what YAML takes for an empty tag, or for an anchor that nothing refers to. */
function findMarkedText(document: Document): number | null {
  const aliases = new Set<string>();
  visit(document, { Alias: (_, { source }) => void aliases.add(source) });
  let offset: number | null = null;
  visit(document, {
    Scalar(_, { type, tag, anchor, range }): void {
      const isMarked = tag === "!" || (type === "PLAIN" && anchor !== undefined && !aliases.has(anchor));
      if (isMarked) offset ??= range?.[0] ?? 0;
    },
  });
  return offset;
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
