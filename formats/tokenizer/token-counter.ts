// Counts tokens by byte-pair encoding, with the same results as gpt-tokenizer.
import { MinHeap } from "./min-heap.ts";
import { NO_RANK, Vocabulary } from "./vocabulary.ts";

/** Text that spells a special token counts as text. */
export type TokenCounter = (text: string) => number;

export function createTokenCounter(vocabularyFile: Uint8Array): TokenCounter {
  const vocabulary = new Vocabulary(vocabularyFile);
  const encoder = new TextEncoder();
  return (text) => {
    let count = 0;
    for (const piece of text.match(vocabulary.piecePattern) ?? []) {
      const bytes = encoder.encode(piece);
      const isToken = vocabulary.rankOf(bytes, 0, bytes.length) !== NO_RANK;
      count += isToken ? 1 : countAfterMerging(bytes, vocabulary);
    }
    return count;
  };
}

/**
 * Each byte starts as a part. The two neighbours that spell the token of lowest rank merge, the leftmost first, until
 * none spell one. A heap finds them, since a scan for each merge would take quadratic time on a long word.
 */
function countAfterMerging(bytes: Uint8Array, vocabulary: Vocabulary): number {
  const { length } = bytes;
  // A part is known by the position of its first byte.
  const next = new Int32Array(length).map((_, part) => part + 1);
  const previous = new Int32Array(length).map((_, part) => part - 1);
  const rankWithNext = new Int32Array(length);
  const merges = new MinHeap();

  function offerMerge(part: number): void {
    const end = next[next[part] as number];
    const rank = end === undefined ? NO_RANK : vocabulary.rankOf(bytes, part, end);
    rankWithNext[part] = rank;
    // One number that sorts by rank, then by position.
    if (rank !== NO_RANK) merges.push(rank * length + part);
  }

  for (let part = 0; part < length; part++) offerMerge(part);
  let parts = length;
  for (let merge = merges.pop(); merge !== undefined; merge = merges.pop()) {
    const part = merge % length;
    const isOutdated = rankWithNext[part] !== Math.floor(merge / length);
    if (isOutdated) continue;
    const absorbed = next[part] as number;
    const following = next[absorbed] as number;
    rankWithNext[absorbed] = NO_RANK;
    next[part] = following;
    if (following < length) previous[following] = part;
    parts--;
    offerMerge(part);
    if (part > 0) offerMerge(previous[part] as number);
  }
  return parts;
}
