// Looks tokens up in the file that scripts/build-vocabulary.mjs makes: a line of JSON, a byte for the length of each
// token, then the tokens' bytes in the order of their ranks. They stay there, since a Map of them takes over 20 MB.
import { z } from "zod";

export const NO_RANK = -1;
const NEWLINE = 0x0a;

const headerSchema = z.object({ size: z.int().positive(), piecePattern: z.string() });

export class Vocabulary {
  /** Cuts a text into pieces, such as a word with the space before it. No token spans two. */
  readonly piecePattern: RegExp;
  readonly #file: Uint8Array;
  /** Where in the file the token of each rank starts, and where the last one ends. */
  readonly #starts: Uint32Array;
  /** A hash table of ranks, half full. A rank whose slot is taken goes in the next free one. */
  readonly #slots: Int32Array;

  constructor(file: Uint8Array) {
    const lengthsStart = file.indexOf(NEWLINE) + 1;
    const header = new TextDecoder().decode(file.subarray(0, lengthsStart));
    const { size, piecePattern } = headerSchema.parse(JSON.parse(header));
    this.piecePattern = new RegExp(piecePattern, "gu");
    this.#file = file;
    this.#starts = new Uint32Array(size + 1);
    this.#slots = new Int32Array(size * 2).fill(NO_RANK);

    let start = lengthsStart + size;
    this.#starts[0] = start;
    for (let rank = 0; rank < size; rank++) {
      const end = start + (file[lengthsStart + rank] as number);
      this.#starts[rank + 1] = end;
      this.#slots[this.#slotOf(file, start, end)] = rank;
      start = end;
    }
  }

  /** The rank of the token that these bytes spell, or `NO_RANK`. */
  rankOf(bytes: Uint8Array, start: number, end: number): number {
    return this.#slots[this.#slotOf(bytes, start, end)] as number;
  }

  /** The slot that holds these bytes' rank, or the free one that would. */
  #slotOf(bytes: Uint8Array, start: number, end: number): number {
    for (let slot = fnv1a(bytes, start, end) % this.#slots.length; ; slot = (slot + 1) % this.#slots.length) {
      const rank = this.#slots[slot] as number;
      if (rank === NO_RANK || this.#spells(rank, bytes, start, end)) return slot;
    }
  }

  #spells(rank: number, bytes: Uint8Array, start: number, end: number): boolean {
    const tokenStart = this.#starts[rank] as number;
    const length = (this.#starts[rank + 1] as number) - tokenStart;
    if (length !== end - start) return false;
    for (let offset = 0; offset < length; offset++) {
      if (this.#file[tokenStart + offset] !== bytes[start + offset]) return false;
    }
    return true;
  }
}

function fnv1a(bytes: Uint8Array, start: number, end: number): number {
  let hash = 0x811c9dc5;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  // Without its sign bit.
  return hash >>> 1;
}
