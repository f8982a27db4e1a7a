// A pull request's reviews as one text, for `event.reviews`.
import { byteLength, cutText } from "../../../schema/text.ts";
import type { ForgeRepository, Remark } from "../forge.ts";
import { isOwnText } from "../markers.ts";
import type { AskPermission } from "../permissions.ts";
import { screenReviewers } from "./reviewers.ts";

const REVIEWS_BYTES = 48 * 1024;
const REMARK_BYTES = 8 * 1024;

function heading({ user, about }: Remark): string {
  const author = user?.login ?? "a deleted account";
  if ("verdict" in about) return `Review by ${author} (${about.verdict})`;
  if (about.line === null) return `${author} on ${about.path}`;
  return `${author} on ${about.path}:${about.line}${about.isOutdated ? " (outdated)" : ""}`;
}

async function listNewestFirst(api: ForgeRepository, number: number): Promise<Remark[]> {
  const remarks: Remark[] = [];
  for await (const remark of api.listRemarks(number)) {
    const body = remark.body.trim();
    if (body && !isOwnText(body)) remarks.push({ ...remark, body: cutText(body, REMARK_BYTES) });
  }
  return remarks.sort((a, b) => b.writtenAt - a.writtenAt);
}

/**
 * What the people in `allow` wrote, in the order written.
 * Where not all fit, the newest stay: the older have more likely been dealt with.
 */
export async function readReviews(
  api: ForgeRepository,
  number: number,
  allow: readonly string[],
  ask: AskPermission,
): Promise<string> {
  const { remarks, unasked } = await screenReviewers(await listNewestFirst(api, number), allow, ask);
  const kept: string[] = [];
  let room = REVIEWS_BYTES;
  for (const remark of remarks) {
    const text = `${heading(remark)}:\n${remark.body}`;
    room -= byteLength(text) + 2;
    if (room < 0) break;
    kept.push(text);
  }
  if (kept.length < remarks.length) kept.push(`[${remarks.length - kept.length} older remarks are left out]`);
  if (unasked > 0) kept.push(`[The remarks of ${unasked} more people are left out: their permission was not asked]`);
  return kept.reverse().join("\n\n");
}
