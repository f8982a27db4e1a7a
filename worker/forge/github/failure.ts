// Turns what Octokit throws into a `ForgeError`, and reads the rate limits in GitHub's answers.
import { z } from "zod";
import { retryAfterMs } from "../../../schema/retry-after.ts";
import { cutText, messageOf, oneLine } from "../../../schema/text.ts";
import { ForgeError, notTooLate } from "../error.ts";

/** GitHub asks for at least a minute's pause after a secondary limit that names no time. */
const UNNAMED_PAUSE_MS = 60_000;
const MESSAGE_BYTES = 500;
/** GitHub ends a query that takes too much time or memory. That depends on its load, so the same query may pass later. */
const QUERY_CUT_SHORT = /resource limits|something went wrong while executing your query|couldn't respond .* in time/i;

const headersSchema = z.record(z.string(), z.unknown());
const refusalSchema = z.object({ response: z.object({ status: z.int(), headers: headersSchema }) });
/** GraphQL refuses with a 200, also for a rate limit. */
const queryRefusalSchema = z
  .object({ errors: z.array(z.unknown()), headers: headersSchema })
  .transform(({ headers }) => ({ status: 200, headers }));
type Headers = z.infer<typeof headersSchema>;

/** When the primary limit starts afresh, if this answer says that it is used up. */
export function exhaustedUntil(headers: Headers): number | null {
  const resetMs = Number(headers["x-ratelimit-reset"]) * 1000;
  return headers["x-ratelimit-remaining"] === "0" && resetMs > Date.now() ? notTooLate(resetMs) : null;
}

function limitedUntil(status: number, headers: Headers, message: string): number | null {
  const afterMs = retryAfterMs(String(headers["retry-after"] ?? ""));
  if (afterMs > 0) return Math.max(notTooLate(Date.now() + afterMs), exhaustedUntil(headers) ?? 0);
  const limited = status === 429 || /rate limit|submitted too quickly|has been spammed/i.test(message);
  return limited ? (exhaustedUntil(headers) ?? Date.now() + UNNAMED_PAUSE_MS) : null;
}

export function toForgeError(error: unknown): ForgeError {
  if (error instanceof ForgeError) return error;
  if (error instanceof z.ZodError) return new ForgeError("GitHub's answer was cut off or not as documented", true);
  const message = cutText(oneLine(messageOf(error)), MESSAGE_BYTES);
  const refusal = refusalSchema.safeParse(error).data?.response ?? queryRefusalSchema.safeParse(error).data;
  if (!refusal) return new ForgeError(`GitHub did not answer: ${message}`, true);
  const { status, headers } = refusal;
  const retryAt = limitedUntil(status, headers, message);
  const needed = status === 403 && retryAt === null && headers["x-accepted-github-permissions"];
  const text = `GitHub answered ${status}: ${message}${needed ? ` (the call needs the permission ${needed})` : ""}`;
  const mayPass = status >= 500 || status === 408 || (status === 200 && QUERY_CUT_SHORT.test(message));
  return new ForgeError(text, retryAt !== null || mayPass, retryAt, status);
}
