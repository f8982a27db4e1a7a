// What a template needs to know of a pull request beyond what its event says. A failure throws `ForgeError`.
import { z } from "zod";
import { byteLength, cutText } from "../../../schema/text.ts";
import { ForgeError } from "../error.ts";
import { screenReviewers } from "../events/reviewers.ts";
import { isOwnText } from "../markers.ts";
import type { GithubClient } from "./client.ts";
import type { AskPermission } from "./permission.ts";
import { resolvedComments } from "./threads.ts";

const PULL = "GET /repos/{owner}/{repo}/pulls/{pull_number}";
const DIFF_BYTES = 150 * 1024;
const REVIEWS_BYTES = 48 * 1024;
const REMARK_BYTES = 8 * 1024;
const MAX_PAGES = 5;

const endSchema = z.looseObject({
  ref: z.string(),
  sha: z.string(),
  /** `null` once a fork has been deleted. */
  repo: z.looseObject({ full_name: z.string(), clone_url: z.string() }).nullable(),
});
const pullRequestSchema = z.looseObject({ number: z.int(), state: z.string(), head: endSchema, base: endSchema });
type PullRequest = z.infer<typeof pullRequestSchema>;

/** A review, or a comment on a line. */
const remarkSchema = z.object({
  id: z.int().optional(),
  user: z.object({ login: z.string() }).nullable(),
  author_association: z.string(),
  body: z.string().nullable(),
  state: z.string().optional(),
  path: z.string().optional(),
  line: z.int().nullish(),
  original_line: z.int().nullish(),
  submitted_at: z.string().nullish(),
  created_at: z.string().optional(),
});
type Remark = z.infer<typeof remarkSchema>;

export function readPullRequest(github: GithubClient, pull_number: number): Promise<PullRequest> {
  return github.call(PULL, { pull_number }, pullRequestSchema);
}

function counts({ body, state }: Remark): boolean {
  const withdrawn = state === "PENDING" || state === "DISMISSED";
  return Boolean(body?.trim()) && !withdrawn && !isOwnText(body);
}

function heading({ user, state, path, line, original_line }: Remark): string {
  const author = user?.login ?? "a deleted account";
  if (path === undefined) return `Review by ${author} (${state?.toLowerCase().replace("_", " ")})`;
  if (line) return `${author} on ${path}:${line}`;
  return original_line ? `${author} on ${path}:${original_line} (outdated)` : `${author} on ${path}`;
}

const timeOf = ({ submitted_at, created_at }: Remark): string => submitted_at ?? created_at ?? "";

/** Newest first, without those in resolved threads. */
async function listOpenRemarks(github: GithubClient, pull_number: number): Promise<Remark[]> {
  const all: Remark[] = [];
  for (const [route, order] of [
    [`${PULL}/reviews`, {}],
    [`${PULL}/comments`, { sort: "created", direction: "desc" }],
  ] as const) {
    for await (const remark of github.list(route, { pull_number, ...order }, remarkSchema, MAX_PAGES)) {
      if (counts(remark)) all.push({ ...remark, body: cutText(remark.body?.trim() ?? "", REMARK_BYTES) });
    }
  }
  const hasThreads = all.some(({ path }) => path !== undefined);
  const resolved = hasThreads ? await resolvedComments(github, pull_number, MAX_PAGES) : new Set();
  const open = all.filter(({ path, id }) => path === undefined || !resolved.has(id));
  return open.sort((a, b) => timeOf(b).localeCompare(timeOf(a)));
}

/**
 * What the people in `allow` wrote, in the order written.
 * Where not all fit, the newest stay: the older have more likely been dealt with.
 */
export async function readReviews(
  github: GithubClient,
  pull_number: number,
  allow: readonly string[],
  ask: AskPermission,
): Promise<string> {
  const { remarks, unasked } = await screenReviewers(await listOpenRemarks(github, pull_number), allow, ask);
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

async function readStart(body: ReadableStream): Promise<string> {
  let text = "";
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (text.length > DIFF_BYTES) break;
  }
  return cutText(text, DIFF_BYTES);
}

export async function readDiff(github: GithubClient, pull_number: number): Promise<string> {
  const parameters = { pull_number, mediaType: { format: "diff" }, request: { parseSuccessResponseBody: false } };
  try {
    return await github.call(PULL, parameters, z.instanceof(ReadableStream).transform(readStart));
  } catch (error) {
    if (error instanceof ForgeError && error.status === 406) return "[The diff is too large for GitHub to give]";
    throw error;
  }
}
