// Counts tokens in the Worker.
import { createTokenCounter, type TokenCounter } from "../../formats/tokenizer/token-counter.ts";

let counter: TokenCounter | undefined;

/** The vocabulary is imported here, so that only an isolate that deploys holds it. */
export async function loadTokenCounter(): Promise<TokenCounter> {
  const { default: file } = await import("../../dist/tokenizer/o200k_base.bin");
  counter ??= createTokenCounter(new Uint8Array(file));
  return counter;
}
