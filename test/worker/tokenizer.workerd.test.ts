import { expect, test } from "vitest";
import { loadTokenCounter } from "../../worker/source/tokenizer.ts";

test("the Worker loads the vocabulary once, and counts with it", async () => {
  const tokensIn = await loadTokenCounter();
  expect(tokensIn("Hello, world!")).toBe(4);
  expect(tokensIn("a".repeat(8000))).toBe(1000);
  expect(await loadTokenCounter()).toBe(tokensIn);
});
