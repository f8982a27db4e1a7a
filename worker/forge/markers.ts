// The hidden first line by which swarmdex knows its own texts on a forge.
import type { Reports } from "./forge.ts";

const OPENING = "<!-- swarmdex:";
/** How far a forge's clock may be behind the Worker's. */
const CLOCK_SKEW_MS = 600_000;

/** The first line of all that swarmdex posts. Nobody knows `nonce` before that text is on the forge. */
export function marker(nonce: string): string {
  return `${OPENING}v1 ${nonce} -->`;
}

/** Only the start counts: a person who quotes one of swarmdex's comments is still a person. */
export function isOwnText(body: string | null | undefined): boolean {
  return body?.trimStart().startsWith(OPENING) ?? false;
}

/**
 * The id of a comment that was sent at `sentAt` and whose answer was lost, or `null` if it never arrived.
 * Its marker can be copied once it is posted, but a copy has another author.
 */
export async function findOwnComment(
  api: Reports,
  issue: number,
  nonce: string,
  sentAt: number,
): Promise<number | null> {
  for await (const { id, body, author } of api.listComments(issue, sentAt - CLOCK_SKEW_MS)) {
    if (author && body.startsWith(marker(nonce)) && (await api.isSelf(author))) return id;
  }
  return null;
}
