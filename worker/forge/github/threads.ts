// Whether a review thread is resolved is told by GitHub's GraphQL API alone.
import { z } from "zod";
import { logError } from "../../log.ts";
import { ForgeError } from "../error.ts";
import type { GithubClient } from "./client.ts";

const QUERY = `query ($owner: String!, $repo: String!, $number: Int!, $before: String, $size: Int!) {
  repository(owner: $owner, name: $repo) {
    pullRequest(number: $number) {
      reviewThreads(last: $size, before: $before) {
        pageInfo { hasPreviousPage startCursor }
        nodes { isResolved comments(last: 100) { nodes { fullDatabaseId } } }
      }
    }
  }
}`;

const PAGE_SIZE = 100;
const SMALL_PAGE_SIZE = 10;

const commentSchema = z.object({ fullDatabaseId: z.coerce.number() });
const threadsSchema = z.object({
  pageInfo: z.object({ hasPreviousPage: z.boolean(), startCursor: z.string().nullable() }),
  nodes: z.array(z.object({ isResolved: z.boolean(), comments: z.object({ nodes: z.array(commentSchema) }) })),
});
const answerSchema = z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads: threadsSchema }) }) });
type Answer = z.infer<typeof answerSchema>;

/** A query that GitHub cut short may be too heavy at any time, so less is asked for before the call is put off. */
async function readPage(github: GithubClient, number: number, before: string | null): Promise<Answer> {
  try {
    return await github.query(QUERY, { number, before, size: PAGE_SIZE }, answerSchema);
  } catch (error) {
    const wasCutShort = error instanceof ForgeError && error.status === 200 && error.retryable && !error.retryAt;
    if (!wasCutShort) throw error;
    return github.query(QUERY, { number, before, size: SMALL_PAGE_SIZE }, answerSchema);
  }
}

/** The REST ids of the comments in resolved threads. A refusal leaves them in: that is better than no swarm. */
export async function resolvedComments(github: GithubClient, number: number, maxPages: number): Promise<Set<number>> {
  const ids = new Set<number>();
  let before: string | null = null;
  try {
    for (let page = 0; page < maxPages; page++) {
      const answer: Answer = await readPage(github, number, before);
      const { pageInfo, nodes } = answer.repository.pullRequest.reviewThreads;
      for (const { comments } of nodes.filter((thread) => thread.isResolved))
        for (const comment of comments.nodes) ids.add(comment.fullDatabaseId);
      if (!pageInfo.hasPreviousPage) break;
      before = pageInfo.startCursor;
    }
  } catch (error) {
    if (!(error instanceof ForgeError) || error.retryable) throw error;
    logError("github_threads_unread", error, { pull_request: number });
  }
  return ids;
}
