// What counts as a placeholder in a text, and how to write one that is only text.

/** `word`, and each way to mistype it by one letter, as a pattern. */
function withSlips(word: string): string {
  const slips = [...word].flatMap((letter, position) => {
    const before = word.slice(0, position);
    const droppedOrReplaced = `${before}\\w?${word.slice(position + 1)}`;
    const added = `${before}${letter}\\w${word.slice(position + 1)}`;
    const swapped = `${before}${word.charAt(position + 1)}${letter}${word.slice(position + 2)}`;
    return [droppedOrReplaced, added, swapped];
  });
  return slips.join("|");
}

/** With one dot only, as in `{{ output.text }}`, it is someone else's syntax. */
const MISTYPED_OUTPUTS = String.raw`(?:${withSlips("outputs")})(?=\.[\w-]{1,128}\.)`;
/** Many programs have their own `{{ events.length }}`, so a slip counts only before a part of a forge's payload. */
const PAYLOAD_PARTS = "issue|pull_request|comment|review|release|repository|sender|head_commit|workflow_run";
const MISTYPED_EVENT = String.raw`(?:${withSlips("event")})(?=\.(?:${PAYLOAD_PARTS})\.)`;
const MISTYPED = `${MISTYPED_OUTPUTS}|${MISTYPED_EVENT}|${withSlips("inputs")}`;
const ROOT = String.raw`(?:event|inputs?|item)(?![\w-])|(?:outputs|${MISTYPED})\.`;

/**
 * Anything that may be meant as a placeholder, well formed or not. Other double braces are someone else's syntax, as
 * is a workflow's `${{ }}`. The groups are the escape marks, as in `{{! item }}`, and the path.
 */
const PLACEHOLDER = new RegExp(String.raw`(?<!\$)\{\{(!*)\s*((?:${ROOT})[^{}]{0,256})\}\}`, "g");

/** The paths that a start of a template fills. */
export const WELL_FORMED_PATH = /^(?:event(?:\.[\w-]+)*|inputs\.[\w-]+|item)$/;

/** An id may have dots, and the name of an output has none. */
const OUTPUT_PATH = /^outputs\.([\w.-]{1,128})\.([\w-]{1,64})$/;

export function readOutputPath(path: string | null): { subtask: string; output: string } | null {
  const [, subtask, output] = OUTPUT_PATH.exec(path ?? "") ?? [];
  return subtask && output ? { subtask, output } : null;
}

/** The path of a value that is one placeholder and nothing else. */
export function onlyPathIn(value: unknown): string | null {
  if (typeof value !== "string") return null;
  const [path, ...others] = placeholdersIn(value);
  return path && others.length === 0 && !replacePlaceholders(value, () => "").trim() ? path : null;
}

/** The path of each placeholder that is not escaped. */
export function placeholdersIn(text: string): string[] {
  const paths: string[] = [];
  for (const [, marks, path = ""] of text.matchAll(PLACEHOLDER)) {
    if (!marks) paths.push(path.trim());
  }
  return paths;
}

/** Whether `text` has a placeholder or an escaped one. */
export function hasPlaceholderSyntax(text: string): boolean {
  return text.search(PLACEHOLDER) >= 0;
}

export function countPlaceholderSyntax(text: string): number {
  return text.match(PLACEHOLDER)?.length ?? 0;
}

/** Gives what a path stands for, or `null` to leave that placeholder as it is written. */
type Resolve<Part> = (path: string) => Part | null;

/**
 * A text's own words, and what its placeholders stand for. Each escape loses one mark, unless the text is `literal`.
 * It is one pass, so that what is put in is never searched.
 */
export function splitText<Part>(text: string, resolve: Resolve<Part>, literal = false): (string | Part)[] {
  const parts: (string | Part)[] = [];
  let end = 0;
  for (const { 0: written, 1: marks, 2: path = "", index } of text.matchAll(PLACEHOLDER)) {
    parts.push(text.slice(end, index));
    if (marks) parts.push(literal ? written : written.replace("!", ""));
    else parts.push(resolve(path.trim()) ?? written);
    end = index + written.length;
  }
  return [...parts, text.slice(end)];
}

export function replacePlaceholders(text: string, replace: Resolve<string>, literal = false): string {
  return splitText(text, replace, literal).join("");
}

/** Adds a mark to each placeholder and escape whose path is text, so that it is read as it is written now. */
export function escapePlaceholders(text: string, isText: (path: string) => boolean): string {
  return text.replace(PLACEHOLDER, (written: string, _marks: string, path: string) =>
    isText(path.trim()) ? written.replace("{{", "{{!") : written,
  );
}

/** Ends a refusal, for whoever meant the braces as text. */
export function escapeHint(path: string): string {
  return `To keep it as text, write {{! ${path} }}`;
}

export type TextPath = (string | number)[];

export interface PlaceholderFault {
  path: TextPath;
  message: string;
}

/** Each text within `value` that has double braces, with its place. */
export function textsWithBraces(value: unknown): { text: string; path: TextPath }[] {
  const found: { text: string; path: TextPath }[] = [];
  const path: TextPath = [];
  const visit = (parent: unknown): void => {
    if (typeof parent === "string" && parent.includes("{{")) found.push({ text: parent, path: [...path] });
    if (typeof parent !== "object" || parent === null) return;
    for (const [key, child] of Array.isArray(parent) ? parent.entries() : Object.entries(parent)) {
      path.push(key);
      visit(child);
      path.pop();
    }
  };
  visit(value);
  return found;
}

/** A copy of the JSON `value` with each text changed. */
export function mapTexts<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_, child: unknown) => (typeof child === "string" ? change(child) : child));
}

/** A copy of the JSON `value` with its escapes read. Its placeholders stay. */
export function readEscapes<Value>(value: Value): Value {
  return mapTexts(value, (text) => replacePlaceholders(text, () => null));
}
