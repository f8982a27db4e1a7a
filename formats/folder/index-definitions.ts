import { stemmer } from "stemmer";
import {
  type AgentDefinition,
  CATALOG_LIMITS,
  type CountedLine,
  type Definition,
} from "../../schema/catalog/catalog.ts";
import { indexLine, SUMMARY_CHARACTERS, shortLine, summarize } from "../../schema/catalog/summary.ts";
import { packTerms, rarity, scoreOf, weighTerms } from "../../schema/catalog/terms.ts";
import { byteLength, fairShare } from "../../schema/text.ts";
import type { TokenCounter } from "../tokenizer/token-counter.ts";

const LINE_TOKENS = 30;
/** A name may fill the line by itself. */
const SHORTEST_SUMMARY_CHARACTERS = 8;
/** Bounds what is held of each definition until the whole folder has been seen. */
const CANDIDATE_TERMS = 1000;

export function countLine(agent: AgentDefinition, tokensIn: TokenCounter): CountedLine {
  for (let characters = SUMMARY_CHARACTERS; ; characters = Math.floor(characters * 0.9)) {
    const summary = summarize(agent.description, characters);
    const short = tokensIn(shortLine(agent.name, summary));
    if (short <= LINE_TOKENS || characters <= SHORTEST_SUMMARY_CHARACTERS) {
      return { summary, tokens: { short, full: tokensIn(indexLine(agent, "full")) } };
    }
  }
}

/** Adds token counts and search terms, so that a reader of the catalog needs neither a tokenizer nor every prompt in memory. */
export function indexDefinitions(
  definitions: readonly Definition[],
  textOf: (definition: Definition) => string,
  tokensIn: TokenCounter,
): Definition[] {
  const stem = memoizedStemmer();
  const holders = new Map<string, number>();
  const candidates = definitions.map((definition) => {
    let weights = [...weighTerms({ ...definition, text: textOf(definition) }, stem)];
    if (weights.length > CANDIDATE_TERMS)
      weights = weights.sort(([, a], [, b]) => scoreOf(b) - scoreOf(a)).slice(0, CANDIDATE_TERMS);
    for (const [term] of weights) holders.set(term, (holders.get(term) ?? 0) + 1);
    return packTerms(weights);
  });
  const share = Math.min(
    fairShare(candidates.map(byteLength), CATALOG_LIMITS.layerTermBytes),
    CATALOG_LIMITS.termBytes,
  );
  return definitions.map((definition, position) => {
    let terms = candidates[position] as string;
    if (byteLength(terms) > share) {
      const ownName = weighTerms({ name: definition.name, description: "", text: "" }, stem);
      terms = mostTelling(terms, share, (term) =>
        ownName.has(term) ? Number.MAX_SAFE_INTEGER : rarity(holders.get(term) ?? 1, definitions.length),
      );
    }
    return { ...definition, terms, ...(definition.kind === "agent" && { line: countLine(definition, tokensIn) }) };
  });
}

/** Keeps the terms that would add most to a score. */
function mostTelling(terms: string, maxBytes: number, worthOf: (term: string) => number): string {
  const ranked = Array.from(terms.matchAll(/ (\S+):(\w+)/g), ([packed, term = "", weights = ""]) => ({
    packed,
    worth: scoreOf(weights) * worthOf(term),
  })).sort((a, b) => b.worth - a.worth);
  const kept: string[] = [];
  let room = maxBytes;
  for (const { packed } of ranked) {
    room -= byteLength(packed);
    if (room < 0) break;
    kept.push(packed);
  }
  return kept.join("");
}

function memoizedStemmer(): (word: string) => string {
  const stems = new Map<string, string>();
  return (word) => {
    const known = stems.get(word);
    if (known !== undefined) return known;
    // A copy, because a slice would keep its whole prompt in memory.
    const copy = structuredClone(word);
    const stem = stemmer(copy);
    stems.set(copy, stem);
    return stem;
  };
}
