import { messageOf } from "../schema/text.ts";

export type Fields = Record<string, string | number | boolean | string[] | null>;

/** A failed fetch may quote its URL, whose user, path or query can be a credential. */
const URL_AROUND_HOST = /(https?:\/\/)(?:[^\s/?#]*@)?([^\s/?#]*)\S*/gi;

export function logLine(level: string, event: string, fields: Fields, at = new Date().toISOString()): string {
  return JSON.stringify({ at, level, event, ...fields });
}

/** One JSON line. A Drizzle error's message holds the query's parameters, so only its cause is written. */
export function logError(event: string, error: unknown, fields: Fields = {}): void {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  // An error that has crossed from another object has lost its cause.
  const message = messageOf(cause)
    .replace(/\nparams: .*/s, "")
    .replace(URL_AROUND_HOST, "$1$2")
    .slice(0, 1000);
  console.error(logLine("error", event, { ...fields, error: message }));
}
