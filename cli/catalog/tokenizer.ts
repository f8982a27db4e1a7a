// Counts tokens in Node, with the vocabulary file of the built Worker.
import { readdirSync, readFileSync } from "node:fs";
import { createTokenCounter, type TokenCounter } from "../../formats/tokenizer/token-counter.ts";
import { packageFile } from "../package-files.ts";

let counter: TokenCounter | undefined;

export function tokensIn(text: string): number {
  counter ??= createTokenCounter(readVocabulary());
  return counter(text);
}

function readVocabulary(): Uint8Array {
  const folder = packageFile("dist/worker");
  // wrangler puts a hash before the name.
  const name = readdirSync(folder).find((each) => each.endsWith("-o200k_base.bin"));
  if (!name) throw new Error(`${folder} lacks the tokenizer's vocabulary. Build or install swarmdex again`);
  return readFileSync(packageFile("dist/worker", name));
}
