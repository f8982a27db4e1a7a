// Turns a swarm file's YAML tree into plain values. The library's own `toJS` knows nothing of what a place means, and
// does not count what aliases expand to.

import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type Node,
  type ParsedNode,
  Scalar,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { type JsonPath, parseExactJson } from "../../schema/exact-json.ts";
import { formatBytes, LIMITS, TOO_DEEP, TOO_MANY_VALUES } from "../../schema/limits.ts";
import { runsNothing } from "../../schema/swarm/scripts.ts";
import { jsonBytes, parseJsonOrUndefined } from "../../schema/text.ts";
import { isMatchedValue, isSetting, isWork, type Meaning, meaningAt, needsValue } from "./meaning.ts";
import { ADD_QUOTES, droppedTag, findSlip, NO_VALUE } from "./slips.ts";
import type { Source } from "./source.ts";

type Collection = YAMLMap.Parsed | YAMLSeq.Parsed;
type Pair = YAMLMap.Parsed["items"][number];

/** Throws at the first slip, and as soon as a limit is passed. */
export function readValue(source: Source, document: Document.Parsed, root: YAMLMap.Parsed): Record<string, unknown> {
  const anchored = resolveAliases(source, document);
  if (!source.isJson) refuseTags(source, document);
  return new ValueReader(source, anchored, root).read();
}

/** The node that each alias stands for. */
function resolveAliases(source: Source, document: Document.Parsed): Map<Alias, ParsedNode> {
  const latest = new Map<string, Node>();
  const anchored = new Map<Alias, ParsedNode>();
  visit(document, {
    Value(_, node) {
      if (node.anchor) latest.set(node.anchor, node);
    },
    Alias(_, alias) {
      const node = latest.get(alias.source);
      if (!node) {
        const cause = `YAML reads "*${alias.source}" as an alias, but no anchor has that name. If it is text, ${ADD_QUOTES}`;
        throw source.errorAt(alias.range?.[0] ?? null, cause);
      }
      anchored.set(alias, node as ParsedNode);
    },
  });
  return anchored;
}

/** `verify: ! grep -q SECRET log` would lose its `!`, and so pass when it should fail. Only `!!str` has a use here. */
function refuseTags(source: Source, document: Document.Parsed): void {
  visit(document, {
    Value(_, node) {
      if (!node.tag || (node.tag === "tag:yaml.org,2002:str" && isScalar(node))) return;
      throw source.errorAt(node.range?.[0] ?? null, droppedTag(node.tag));
    },
  });
}

/** Where a node was written. An alias brings it to other places, which may mean something else. */
interface Home {
  keyEnd: number;
  indent: number | null;
}

class ValueReader {
  readonly #source: Source;
  readonly #root: YAMLMap.Parsed;
  readonly #anchored: Map<Alias, ParsedNode>;
  readonly #aliased: Set<ParsedNode>;
  readonly #homes = new Map<ParsedNode, Home>();
  /** `MEANING:OFFSET` of each scalar that was found sound, so that an alias costs no more than it expands to. */
  readonly #checked = new Set<string>();
  #values = 0;
  #bytes = 0;

  constructor(source: Source, anchored: Map<Alias, ParsedNode>, root: YAMLMap.Parsed) {
    this.#source = source;
    this.#root = root;
    this.#anchored = anchored;
    this.#aliased = new Set(anchored.values());
  }

  read(): Record<string, unknown> {
    return this.#readMap(this.#root, []);
  }

  #readNode(written: ParsedNode | null, path: JsonPath, home: Home): unknown {
    this.#count(1);
    if (written === null) {
      if (needsValue(meaningAt(path))) throw this.#source.errorAt(home.keyEnd, NO_VALUE);
      return null;
    }
    const node = this.#resolve(written);
    if (node === written && this.#aliased.has(node)) this.#homes.set(node, home);
    const meaning = meaningAt(path);
    if (isScalar(node)) return this.#readScalar(node, meaning, this.#homes.get(node) ?? home);

    const start = written.range[0];
    if (path.length >= LIMITS.jsonDepth) throw this.#source.errorAt(start, `The file ${TOO_DEEP}`);
    const wantsText = isWork(meaning) || (meaning === "text" && isMap(node) && !isMatchedValue(path));
    if (wantsText && !this.#source.isJson) {
      const found = isSeq(node) ? "a list" : "a map";
      throw this.#source.errorAt(start, `YAML reads this as ${found}, where one text is expected: ${ADD_QUOTES}`);
    }
    return isMap(node) ? this.#readMap(node, path) : this.#readList(node as YAMLSeq.Parsed, path);
  }

  #readList(list: YAMLSeq.Parsed, path: JsonPath): unknown[] {
    const indent = this.#indentOf(list);
    return list.items.map((item, index) => this.#readNode(item, [...path, index], { keyEnd: item.range[0], indent }));
  }

  #readMap(map: YAMLMap.Parsed, path: JsonPath): Record<string, unknown> {
    const entries = [...this.#pairsOf(map, path.length)].map(([key, { pair, indent }]) => {
      this.#count(jsonBytes(key) + 1, 0);
      return [key, this.#readNode(pair.value, [...path, key], { keyEnd: pair.key.range[1], indent })];
    });
    // Unlike an assignment, this keeps a key named `__proto__` as data.
    return Object.fromEntries(entries);
  }

  /** A map's own pairs, and those that `<<` merges in. Its own come first, then those of the earlier map. */
  #pairsOf(map: YAMLMap.Parsed, depth: number): Map<string, { pair: Pair; indent: number | null }> {
    if (depth >= LIMITS.jsonDepth) throw this.#source.errorAt(map.range[0], `The file ${TOO_DEEP}`);
    const pairs = new Map<string, { pair: Pair; indent: number | null }>();
    const indent = this.#indentOf(map);
    for (const [index, pair] of map.items.entries()) {
      if (isMerge(pair)) continue;
      const key = keyOf(pair);
      const refuse = (cause: string): Error => this.#source.errorAt(pair.key.range[0], cause);
      if (pairs.has(key))
        throw refuse(`The key "${key.slice(0, 80)}" is repeated, but keys must be unique: remove one`);
      if (isRestOfText(pair, map.items[index - 1])) {
        throw refuse(
          `Inside { }, YAML ends a value at the comma before "${key.slice(0, 40)}": add quotes around the value`,
        );
      }
      pairs.set(key, { pair, indent });
    }
    for (const merged of map.items.filter(isMerge).flatMap((pair) => this.#mergedBy(pair))) {
      const inherited = this.#pairsOf(merged, depth + 1);
      // Merging is work even where it adds no key.
      this.#count(0, 1 + inherited.size);
      for (const [key, entry] of inherited) {
        if (!pairs.has(key)) pairs.set(key, entry);
      }
    }
    return pairs;
  }

  #mergedBy({ key, value }: Pair): YAMLMap.Parsed[] {
    const given = value && this.#resolve(value);
    const maps = isSeq(given) ? given.items.map((item) => this.#resolve(item)) : [given];
    if (maps.every((map) => isMap(map))) return maps;
    throw this.#source.errorAt(key.range[0], "<< merges a map, or a list of maps");
  }

  #readScalar(node: Scalar.Parsed, meaning: Meaning, home: Home): unknown {
    const use = `${meaning}:${node.range[0]}`;
    if (!this.#source.isJson && !this.#checked.has(use)) {
      const hasIdleAnchor = node.anchor !== undefined && !this.#aliased.has(node);
      const slip = findSlip({ source: this.#source, node, meaning, hasIdleAnchor, ...home });
      if (slip) throw this.#source.errorAt(node.range[0], slip);
      this.#checked.add(use);
    }
    this.#count(jsonBytes(node.source), 0);
    const value = valueAsMeant(node, meaning);
    if (meaning === "check" && typeof value === "string" && runsNothing(value)) {
      throw this.#source.errorAt(
        node.range[0],
        "This check runs nothing, and so would pass any work: write a command, or remove the key",
      );
    }
    return value;
  }

  #resolve(node: ParsedNode): ParsedNode {
    return isAlias(node) ? (this.#anchored.get(node) as ParsedNode) : node;
  }

  #indentOf(collection: Collection): number | null {
    return collection.flow ? null : this.#source.columnAt(collection.range[0]);
  }

  /** Adds to what the server would count of the file as JSON. */
  #count(bytes: number, values = 1): void {
    this.#bytes += bytes;
    this.#values += values;
    const expanded = this.#anchored.size > 0 ? "With its aliases expanded, the file" : "As JSON, the file";
    if (this.#values > LIMITS.jsonValues) throw this.#source.errorAt(null, `${expanded} ${TOO_MANY_VALUES}`);
    if (this.#bytes > LIMITS.swarmBytes) {
      throw this.#source.errorAt(null, `${expanded} is larger than the limit of ${formatBytes(LIMITS.swarmBytes)}`);
    }
  }
}

/** The parser has refused any key that is not a text. */
function keyOf({ key }: Pair): string {
  return (key as Scalar.Parsed).source;
}

function isMerge({ key }: Pair): boolean {
  return isScalar(key) && key.type === Scalar.PLAIN && key.source === "<<";
}

/** In `{ instruction: Fix a, then b }`, the words after the comma are a key without a value. */
function isRestOfText(pair: Pair, previous: Pair | undefined): boolean {
  return pair.value === null && isScalar(previous?.value) && previous.value.type === Scalar.PLAIN;
}

/** Where text is meant, `007` and `1.10` stay as typed. YAML would make them 7 and 1.1. */
function valueAsMeant({ value, source: written }: Scalar.Parsed, meaning: Meaning): unknown {
  if (typeof value !== "number" && typeof value !== "boolean") return value;
  if (isSetting(meaning)) return value;
  if (meaning === "data" && typeof value === "boolean") return value;
  if (meaning !== "data" && meaning !== "default") return written;
  // JSON has no `01234`, `0x1F` or `.inf`, so those are texts. The rest reads as it would in a request.
  if (parseJsonOrUndefined(written) === undefined) return written;
  return parseExactJson(written, () => meaning === "default");
}
