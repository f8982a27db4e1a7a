// Tells a refusal that is final from an outage that is waited out, and words each for a person.
import { APICallError } from "ai";
import { z } from "zod";
import { retryAfterMs } from "../../schema/retry-after.ts";
import type { Settings } from "../../schema/settings.ts";
import { cutText, messageOf, oneLine } from "../../schema/text.ts";
import { EdgeError, ModelOutage } from "./error.ts";

const MESSAGE_BYTES = 1000;
/** Anthropic answers 400 for a limit that the owner set and for an empty balance, and only its words tell them apart. */
const SPEND_LIMIT =
  /specified (?:workspace )?API usage limits|credit balance|spend_limit_|usage_limit_|insufficient_quota/;
/** The provider may name the next month, but a person can raise the limit at any time. */
const SPEND_LIMIT_PAUSE_MS = 60_000;
const SETTINGS_TO_CHECK: Record<number, string> = {
  401: "SWARMDEX_MODEL_API_KEY",
  403: "SWARMDEX_MODEL_API_KEY, or set SWARMDEX_EDGE_LOCATION to a region that the provider serves",
  404: "SWARMDEX_MODEL_BASE_URL and the model's name",
};

/** An error within a stream is a plain object. */
const wordedSchema = z.object({ message: z.string() });

function wordsOf({ SWARMDEX_MODEL_API_KEY: key }: Settings, error: unknown): string {
  const said = wordedSchema.safeParse(error).data?.message ?? messageOf(error);
  // Some servers quote the key that they refuse. Local ones take a placeholder so short that it is in every message.
  return cutText(oneLine(key && key.length >= 8 ? said.replaceAll(key, "[key]") : said), MESSAGE_BYTES);
}

/** For a reply that had begun. Each try may be charged for, so it gets only a few. */
export function brokenReply(settings: Settings, error: unknown): EdgeError {
  return new EdgeError(`The model's reply broke off: ${wordsOf(settings, error)}`, true);
}

/** For a request to which no reply began. */
export function failedRequest(settings: Settings, error: unknown): EdgeError {
  const words = wordsOf(settings, error);
  if (!APICallError.isInstance(error) || !error.statusCode || error.statusCode < 300) {
    return new ModelOutage(`The model's server gave no usable answer: ${words}`);
  }
  const status = error.statusCode;
  const answered = `The model's server answered ${status}: ${words}`;
  const askedMs = retryAfterMs(error.responseHeaders?.["retry-after"]);
  if (status === 402 || SPEND_LIMIT.test(error.responseBody ?? "")) {
    const retryAt = Date.now() + (askedMs || SPEND_LIMIT_PAUSE_MS);
    return new ModelOutage(`The provider's spend limit is reached: raise it or add credit. ${answered}`, retryAt);
  }
  if (error.isRetryable || status >= 500) return new ModelOutage(answered, askedMs ? Date.now() + askedMs : null);
  const setting = SETTINGS_TO_CHECK[status];
  return new EdgeError(setting ? `${answered} (check ${setting})` : answered);
}
