// Reads the reviews of a pull request, and their comments on lines, through Gitea's API.
import { z } from "zod";
import type { Remark } from "../forge.ts";
import type { GiteaClient } from "./client.ts";

const MAX_PAGES = 10;
/** Each review's comments take a request, and Cloudflare's free plan gives an event 50. The newest are read. */
const MOST_REVIEWS_OPENED = 30;
/** The other states are of a review that is not submitted, or only asked for. */
const VERDICTS: Record<string, string> = {
  APPROVED: "approved",
  REQUEST_CHANGES: "changes requested",
  COMMENT: "commented",
};

const userSchema = z.looseObject({ login: z.string() }).nullable();
const reviewSchema = z.object({
  id: z.int(),
  user: userSchema,
  state: z.string(),
  body: z.string(),
  dismissed: z.boolean(),
  /** The pull request's changes are no longer those that were reviewed. */
  stale: z.boolean(),
  comments_count: z.int(),
  submitted_at: z.string(),
});
type Review = z.infer<typeof reviewSchema>;

const lineCommentSchema = z.looseObject({
  user: userSchema,
  body: z.string(),
  path: z.string(),
  /** The line in the new file, or else 0 and `original_position` is the line in the old one. */
  position: z.int(),
  original_position: z.int(),
  resolver: userSchema,
  created_at: z.string(),
});
type LineComment = z.infer<typeof lineCommentSchema>;

export const lineOf = ({ position, original_position }: LineComment): number | null =>
  position || original_position || null;
const threadOf = ({ path, position, original_position }: LineComment): string =>
  `${position} ${original_position} ${path}`;

/** The submitted ones, newest first. */
export async function listReviews(gitea: GiteaClient, number: number): Promise<Review[]> {
  const call = { path: `${gitea.repo}/pulls/${number}/reviews` };
  const reviews: Review[] = [];
  for await (const review of gitea.list(call, z.array(reviewSchema), MAX_PAGES)) {
    if (review.state in VERDICTS) reviews.push(review);
  }
  return reviews.reverse();
}

export function listLineComments(gitea: GiteaClient, number: number, { id }: Review): Promise<LineComment[]> {
  return gitea.json({ path: `${gitea.repo}/pulls/${number}/reviews/${id}/comments` }, z.array(lineCommentSchema));
}

function toRemark({ user, body }: Review | LineComment, time: string, about: Remark["about"]): Remark {
  return { user: user && { login: user.login }, author_association: "NONE", body, writtenAt: Date.parse(time), about };
}

export async function* listRemarks(gitea: GiteaClient, number: number): AsyncGenerator<Remark> {
  const reviews = await listReviews(gitea, number);
  for (const review of reviews) {
    if (!review.dismissed) yield toRemark(review, review.submitted_at, { verdict: VERDICTS[review.state] ?? "" });
  }
  for (const review of reviews.filter((each) => each.comments_count > 0).slice(0, MOST_REVIEWS_OPENED)) {
    const comments = await listLineComments(gitea, number, review);
    // Only the first comment of a thread is marked as resolved. Its replies are in the same review.
    const resolved = new Set(comments.filter(({ resolver }) => resolver).map(threadOf));
    for (const comment of comments.filter((each) => !resolved.has(threadOf(each)))) {
      yield toRemark(comment, comment.created_at, {
        path: comment.path,
        line: lineOf(comment),
        isOutdated: review.stale,
      });
    }
  }
}
