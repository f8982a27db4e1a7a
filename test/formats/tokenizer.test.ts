import { readFileSync } from "node:fs";
import fc from "fast-check";
import ranks from "gpt-tokenizer/bpeRanks/o200k_base";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { tokensIn } from "../../cli/catalog/tokenizer.ts";

const libraryCount = (text) => countTokens(text, { disallowedSpecial: new Set() });
const miscounted = (texts) => texts.filter((text) => tokensIn(text) !== libraryCount(text));
const words = ranks.filter((token) => typeof token === "string");

test("any text counts as gpt-tokenizer counts it", () => {
  const spaces = [" ", "  ", "\n", "\r\n", "\t", "\u0085", "\u00a0", "\ufeff"];
  // With halves of surrogate pairs, and letters that are new in Unicode 16 and 17.
  const oddities = ["'s", "'LL", "'ſ", "/", "12345", "<|endoftext|>", "\u0301", "\ud83d", "\udc00", "\u1c89", "\ua7ce"];
  const fragment = fc.oneof(
    fc.nat(words.length - 1).map((index) => words[index]),
    fc.constantFrom(...spaces, ...oddities),
    fc.string(),
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.string({ unit: fc.constantFrom("a", "b", "A"), maxLength: 80, size: "max" }),
  );
  const texts = fc.array(fragment, { maxLength: 30, size: "max" }).map((fragments) => fragments.join(""));
  fc.assert(
    fc.property(texts, (text) => tokensIn(text) === libraryCount(text)),
    { seed: 200, numRuns: 3000 },
  );
});

test("so does each word of the vocabulary, also with half a surrogate pair for its replacement character", () => {
  const broken = words.filter((word) => word.includes("\ufffd")).map((word) => word.replaceAll("\ufffd", "\ud800"));
  expect(broken.length).toBeGreaterThan(0);
  expect(miscounted([...words, ...broken])).toEqual([]);
});

test.each(["a", "A", " ", "-", "語", "🙂"])("so does a long run of %j", (character) => {
  const run = character.repeat(30_001);
  expect(tokensIn(run)).toBe(libraryCount(run));
});

test("the vocabulary carries the library's licence", () => {
  const [header] = readFileSync("dist/tokenizer/o200k_base.bin", "utf8").split("\n", 1);
  expect(JSON.parse(header).licences["gpt-tokenizer"]).toContain("Permission is hereby granted");
});
