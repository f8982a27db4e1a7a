// Whether subtasks depend on others, directly or not.
import type { StagedGraph } from "./stages.ts";

/** Each of `readers` must come after all of `sources`. Both hold positions. */
export interface Need {
  sources: readonly number[];
  readers: readonly number[];
}

const WORD_BITS = 32;

/**
 * The first reader that does not depend on all its sources. A walk from each reader would be quadratic on a long
 * chain, so one pass over the graph carries 32 sources at once, as the bits of a word.
 */
export function findUnmetNeed<Each extends Need>(
  graph: StagedGraph,
  needs: readonly Each[],
): { need: Each; reader: number } | null {
  const { stages, dependencies } = graph;
  const order = [...stages.keys()].sort((a, b) => (stages[a] ?? 0) - (stages[b] ?? 0));
  const direct = dependencies.map((each) => new Set(each));
  const wanted = needs.flatMap((need) => {
    const readers = need.readers.filter((reader) => !need.sources.every((source) => direct[reader]?.has(source)));
    return readers.length > 0 ? need.sources.map((source) => ({ need, readers, source })) : [];
  });
  for (let start = 0; start < wanted.length; start += WORD_BITS) {
    const batch = wanted.slice(start, start + WORD_BITS);
    const reached = spread(
      batch.map(({ source }) => source),
      order,
      dependencies,
    );
    for (const [bit, { need, readers }] of batch.entries()) {
      const reader = readers.find((position) => ((reached[position] ?? 0) & (1 << bit)) === 0);
      if (reader !== undefined) return { need, reader };
    }
  }
  return null;
}

/** For each position, a bit for each of `sources` that comes before it. */
function spread(sources: readonly number[], order: readonly number[], dependencies: readonly number[][]): Int32Array {
  const own = new Int32Array(order.length);
  for (const [bit, source] of sources.entries()) own[source] = (own[source] ?? 0) | (1 << bit);
  const reached = new Int32Array(order.length);
  for (const position of order) {
    let bits = 0;
    for (const dependency of dependencies[position] ?? []) bits |= (reached[dependency] ?? 0) | (own[dependency] ?? 0);
    reached[position] = bits;
  }
  return reached;
}
