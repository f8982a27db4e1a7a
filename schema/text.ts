const encoder = new TextEncoder();
/** Most texts are short, and a buffer for each would be most of what a large answer allocates. */
const scratch = new Uint8Array(64 * 1024);
const CUT_NOTICE = "\n[truncated]";
/** The start of an escape in JSON. The group is set if the text ends before the escape does. */
const ESCAPE = /\\(?:((?:u[\da-f]{0,3})?$)|.)/g;

export function utf8(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text) as Uint8Array<ArrayBuffer>;
}

export function byteLength(text: string): number {
  return text.length * 3 <= scratch.length ? encoder.encodeInto(text, scratch).written : encoder.encode(text).length;
}

export function jsonBytes(value: unknown): number {
  return byteLength(JSON.stringify(value));
}

/** At most `maxBytes` of UTF-8, cut between characters and ending in a notice where there is room for one. */
export function cutText(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes || (text.length <= maxBytes && byteLength(text) <= maxBytes)) return text;
  if (maxBytes < CUT_NOTICE.length) return "";
  const { read } = encoder.encodeInto(text, new Uint8Array(maxBytes - CUT_NOTICE.length));
  return text.slice(0, read) + CUT_NOTICE;
}

/** What a text takes between its quotes in JSON, where a control character is six bytes. */
export function sentBytes(text: string): number {
  return jsonBytes(text) - 2;
}

/** Like `cutText`, for a limit on `sentBytes`. */
export function cutSentText(text: string, maxBytes: number): string {
  if (text.length * 6 <= maxBytes || (text.length <= maxBytes && sentBytes(text) <= maxBytes)) return text;
  const room = maxBytes - sentBytes(CUT_NOTICE);
  if (room < 0) return "";
  // The escaped text is cut between characters, and then an escape that the cut has broken is dropped.
  const escaped = JSON.stringify(text.slice(0, maxBytes)).slice(1, -1);
  const { read } = encoder.encodeInto(escaped, new Uint8Array(room));
  const whole = escaped.slice(0, read).replace(ESCAPE, (each, broken) => (broken === undefined ? each : ""));
  return JSON.parse(`"${whole}"`) + CUT_NOTICE;
}

/** Whether `text` is what `cutText` leaves of a longer one. A character that did not fit leaves up to 3 bytes free. */
export function wasCut(text: string, maxBytes: number): boolean {
  return text.endsWith(CUT_NOTICE) && byteLength(text) >= maxBytes - 3;
}

/** The largest size that every text may keep if all must fit in `total`: short texts stay whole. */
export function fairShare(sizes: readonly number[], total: number): number {
  if (sizes.reduce((sum, size) => sum + size, 0) <= total) return Number.POSITIVE_INFINITY;
  let room = total;
  let count = sizes.length;
  for (const size of Float64Array.from(sizes).sort()) {
    if (size * count > room) break;
    room -= size;
    count -= 1;
  }
  return Math.floor(room / count);
}

export function oneLine(text: string): string {
  return text.replace(/[\s\u0085]+/g, " ").trim();
}

/** Longer than any run of backticks in `text`, which so stays as it is and cannot close its Markdown block. */
export function fenceFor(text: string): string {
  return "`".repeat(1 + (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2));
}

/** "a, b and 3 more" */
export function listSome(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For text that a schema judges next, to which broken JSON is just one more wrong shape. */
export function parseJsonOrUndefined(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

const TITLE_CHARACTERS = 60;

/** The start of a text, as a name for it. */
export function titleOf(text: string): string {
  const characters = [...oneLine(text)];
  const start = characters.slice(0, TITLE_CHARACTERS).join("");
  return characters.length > TITLE_CHARACTERS ? `${start.replace(/\s+\S*$/, "")}...` : start;
}

/** What could move a cursor or reorder a line. */
export const CONTROLS = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/**
 * Spells out each control character, as `\u001b`. It is for what a person approves or reviews: to drop an escape
 * sequence would also hide the text inside it, which a shell still runs.
 */
export function withVisibleControls(text: string): string {
  const spell = (control: string): string => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, spell);
}

/** Joins the parts that are there, with a blank line between them. */
export function paragraphs(...parts: (string | null | false)[]): string {
  return parts.filter(Boolean).join("\n\n");
}
