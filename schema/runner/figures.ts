// The numbers in a result. They only describe the work, so one that cannot be true does not cost the result.
import { z } from "zod";
import { LIMITS } from "../limits.ts";

/** A number that `range` refuses counts as left out. What is no number at all is still refused. */
export function figure(range: z.ZodNumber) {
  const isOutOfRange = (value: unknown): boolean => typeof value === "number" && !range.safeParse(value).success;
  return z
    .preprocess((value: number | null) => (isOutOfRange(value) ? null : value), range.nullable())
    .optional()
    .transform((value) => value ?? null);
}

const tokenCount = figure(z.int().nonnegative().max(LIMITS.attemptTokens)).transform((count) => count ?? 0);

export const reportedUsageSchema = z.object({
  input_tokens: tokenCount,
  output_tokens: tokenCount,
  cache_read_input_tokens: tokenCount,
  cache_creation_input_tokens: tokenCount,
});
