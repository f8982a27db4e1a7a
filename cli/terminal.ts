import { stripVTControlCharacters } from "node:util";
import { CONTROLS, withVisibleControls } from "../schema/text.ts";

/** Text from outside, unable to move the cursor, set the clipboard or reorder a line. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/\r\n?/g, "\n").replace(CONTROLS, "\uFFFD");
}

/** A line for people, on stderr, so that stdout holds the outcome alone. */
export function say(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** JSON itself leaves C1 and bidirectional controls as they are. Spelt out, they are the same value. */
export function printJson(value: unknown): void {
  process.stdout.write(`${withVisibleControls(JSON.stringify(value, null, 2))}\n`);
}
