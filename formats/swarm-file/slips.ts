// The ways in which valid YAML drops or changes part of what a person typed. Each is refused, with its cure.
import { Scalar } from "yaml";
import { continuesSentence } from "../hash-in-prose.ts";
import { isScript, isSetting, isWork, type Meaning, needsValue } from "./meaning.ts";
import type { Source } from "./source.ts";

export const ADD_QUOTES = "add quotes around the whole value, or use |";
export const NO_VALUE = `YAML reads this as no value. Write one, or remove the key. If it starts with # or is ~, ${ADD_QUOTES}`;
export const PLACEHOLDER_NEEDS_QUOTES = "A value that starts with {{ needs quotes around it";

/** One scalar, and where it stands. */
export interface WrittenValue {
  source: Source;
  node: Scalar.Parsed;
  meaning: Meaning;
  /** Where its key ends. For an item of a list, where the item starts. */
  keyEnd: number;
  /** The column of its key or its dash. `null` inside [ ] or { }. */
  indent: number | null;
  /** Whether it has an `&anchor` that no `*alias` uses. */
  hasIdleAnchor: boolean;
}

const RULES = [cutAtHash, eatenTag, eatenAnchor, vanished, cutAtComma, cutAtBracket, joinedLines, eatenBackslash];

/** The cause and the cure, or `null` if YAML read the value as it was meant. */
export function findSlip(value: WrittenValue): string | null {
  for (const rule of RULES) {
    const slip = rule(value);
    if (slip) return slip;
  }
  return null;
}

function isFreeText({ node, meaning }: WrittenValue): boolean {
  if (isSetting(meaning)) return typeof node.value === "string";
  return meaning !== "word" && meaning !== "reviewer";
}

function isUnquotedText(value: WrittenValue): boolean {
  return value.node.type === Scalar.PLAIN && isFreeText(value);
}

/** The value as it stands in the file, with its quotes or its `|`. */
function typed({ source, node }: WrittenValue): string {
  return source.text.slice(node.range[0], node.range[1]);
}

/** `Fix issue #123` */
function cutAtHash(value: WrittenValue): string | null {
  if (!isUnquotedText(value)) return null;
  const { source, node, keyEnd, indent } = value;
  const before = source.text.slice(keyEnd, node.range[0]);
  const after = source.text.slice(node.range[1]);
  const above = /^[^#\n]*(#\S.*)/m.exec(before)?.[1];
  const [, gap = "", beside] = /^([ \t]*)(#.*)/.exec(after) ?? [];
  const [, belowIndent = "", below] = /^[ \t\n]*\n( *)(#\S.*)/.exec(after) ?? [];
  const isIndentedAsNextLine = indent !== null && belowIndent.length > indent;

  let dropped: string | undefined;
  if (above && !isMeantAsComment(above, value)) dropped ??= above;
  if (beside && !isMeantAsComment(beside, value, gap)) dropped ??= beside;
  if (below && isIndentedAsNextLine && !isMeantAsComment(below, value)) dropped ??= below;
  if (!dropped) return null;
  const shown = dropped.slice(0, 40);
  return `YAML drops "${shown}" as a comment. To keep it, ${ADD_QUOTES}. A comment starts with "# ", outside any quotes`;
}

/** `gap` is the white space between the value and a comment on its line. */
function isMeantAsComment(comment: string, { node, meaning }: WrittenValue, gap = ""): boolean {
  const text = node.source;
  const quote = openQuoteOf(text);
  if (quote !== null && comment.includes(quote)) return false;
  // A shell would drop it too. `#12` is still likelier an argument.
  if (isScript(meaning) && /^#\p{L}/u.test(comment)) return true;
  // Two spaces after a full stop are how some people start a sentence.
  const isSetApart = text !== "" && gap.length > (/[.!?]$/.test(text) ? 2 : 1);
  if (isSetApart) return !/^#\d/.test(comment);
  const isMidSentence = !isScript(meaning) && continuesSentence(text, comment);
  return /^#[ \t]+\S/.test(comment) && !isMidSentence;
}

/** The quote that `text` opens and does not close. An apostrophe after a letter opens none. */
function openQuoteOf(text: string): string | null {
  let open: string | null = null;
  for (const { 0: mark, index } of text.matchAll(/\\.|["'`]/g)) {
    const isEscape = mark.length > 1;
    const isApostrophe = mark === "'" && /[\p{L}\p{N}]/u.test(text[index - 1] ?? "");
    if (mark === open) open = null;
    else if (open === null && !isEscape && !isApostrophe) open = mark;
  }
  return open;
}

/** `!!str` is how YAML marks `3.10` as a text. Before a command or a prompt it marks nothing, so it was part of it. */
function eatenTag({ node, meaning }: WrittenValue): string | null {
  return node.tag && isWork(meaning) ? droppedTag(node.tag) : null;
}

export function droppedTag(tag: string): string {
  return `YAML drops "${tag.replace("tag:yaml.org,2002:", "!!")}" as a tag. To keep it, ${ADD_QUOTES}`;
}

/** `&mut self is wrong here` */
function eatenAnchor(value: WrittenValue): string | null {
  if (!value.hasIdleAnchor || !isUnquotedText(value)) return null;
  return `YAML drops "&${value.node.anchor}" as an anchor, which nothing uses. To keep it, ${ADD_QUOTES}`;
}

/** `verify: # npm test`, `verify: ~` or `ref: #12`. The word `null` is how programs write that there is none. */
function vanished({ source, node, meaning, keyEnd }: WrittenValue): string | null {
  if (node.value !== null || node.source === "null") return null;
  const isHashedWord = meaning === "word" && /^:[ \t]+#\w/.test(source.text.slice(keyEnd));
  return needsValue(meaning) || isHashedWord ? NO_VALUE : null;
}

/** `[say "a, b", call f(a, b)]` */
function cutAtComma(value: WrittenValue): string | null {
  if (value.indent !== null || !isUnquotedText(value)) return null;
  const { source, node } = value;
  if (source.text[node.range[1]] !== ",") return null;
  const hasOpenBracket = node.source.lastIndexOf("(") > node.source.lastIndexOf(")");
  if (!hasOpenBracket && openQuoteOf(node.source) === null) return null;
  return "Inside [ ] or { }, YAML ends a value at its first comma: add quotes around the whole value";
}

/** `{ run: echo } #12 }`, where the bracket that was meant to close is in what YAML takes for a comment. */
function cutAtBracket(value: WrittenValue): string | null {
  if (value.indent !== null || !isUnquotedText(value)) return null;
  const after = value.source.text.slice(value.node.range[1]);
  if (!/^[ \t]*[}\]][ \t]+#[^{[\n]*[}\]]/.test(after)) return null;
  return "Inside [ ] or { }, YAML ends a value at its first closing bracket: add quotes around the whole value";
}

/** Without `|`, YAML joins lines with a space, so that a second command becomes arguments of the first. */
function joinedLines(value: WrittenValue): string | null {
  const { node, meaning } = value;
  if (!isScript(meaning) || node.type === Scalar.BLOCK_LITERAL) return null;
  const lines = typed(value).split("\n");
  const joinable = node.type === Scalar.BLOCK_FOLDED ? foldedLines(lines) : lines.map((line) => line.trim());
  for (const [index, line] of joinable.entries()) {
    const next = joinable[index + 1];
    if (!line || !next || isOneCommand(line, next)) continue;
    // In double quotes, a backslash at the end continues the line just as it does in a shell.
    if (node.type === Scalar.QUOTE_DOUBLE && line.endsWith("\\") && !line.endsWith("\\\\")) continue;
    return "YAML joins these lines into one command. To keep them apart, use | after the key. Or write one line";
  }
  return null;
}

/** The lines below a `>`. One that is indented further keeps its line breaks, as a blank one does. */
function foldedLines([, ...lines]: string[]): string[] {
  const margin = lines.find((line) => line.trim())?.search(/\S/);
  return lines.map((line) => (line.search(/\S/) === margin ? line.trim() : ""));
}

/** Whether a long command was wrapped at an operator or an option, where a space is all that can be meant. */
function isOneCommand(line: string, next: string): boolean {
  const wouldSwallowNext = line.includes("#") || line.includes("<<") || line.endsWith("\\");
  if (wouldSwallowNext) return false;
  return /(?:&&|\||;)$/.test(line) || /^(?:&&|\||--?\w|-- |2>&1)/.test(next);
}

/** The escapes that people and programs write on purpose. Any other is likelier a path or a pattern, such as `\bword`. */
const MEANT_ESCAPE = /^\\(?:[nt"\\xuU\n]|r\\n)/;
/** `C:\temp` or `.\tools` */
const WINDOWS_PATH = /(?:\b[C-Hc-h]:|(?<=["\s])\.\.?)\\[nt][a-z]/;

function eatenBackslash(value: WrittenValue): string | null {
  if (value.node.type !== Scalar.QUOTE_DOUBLE) return null;
  const text = typed(value);
  const cause = (eaten: string): string =>
    `In double quotes, YAML reads the backslash of ${eaten} as an escape. To keep it, use single quotes or |`;
  // A line that continues after a backslash may protect its first space with another.
  for (const [written] of text.matchAll(/\\\n *\\ |\\r\\n|\\./gs)) {
    if (!MEANT_ESCAPE.test(written)) return cause(written);
  }
  const [path] = WINDOWS_PATH.exec(text) ?? [];
  return path ? cause(path) : null;
}
