// Comments and commit statuses on GitHub.
import { z } from "zod";
import { nullIfRefused } from "../error.ts";
import type { Reports } from "../forge.ts";
import type { GithubClient } from "./client.ts";

const COMMENTS = "/repos/{owner}/{repo}/issues/{issue_number}/comments";
const MOST_PAGES = { comments: 30, statuses: 10 };

const idSchema = z.object({ id: z.int() });
const commentSchema = idSchema.extend({
  body: z.string().nullish(),
  user: idSchema.extend({ type: z.string() }).nullable(),
});
const statusSchema = z.object({ context: z.string(), state: z.string(), description: z.string().nullable() });

export function reportCalls(github: GithubClient): Reports {
  /** `null` for an App, whose token belongs to no user. */
  let self: { id: number } | null | undefined;

  return {
    async *listComments(issue_number, since) {
      const filter = { issue_number, since: new Date(since).toISOString().replace(/\.\d+/, "") };
      const comments = github.list(`GET ${COMMENTS}`, filter, commentSchema, MOST_PAGES.comments);
      for await (const { id, body, user } of comments) {
        yield { id, body: body ?? "", author: user && { id: user.id, isBot: user.type === "Bot" } };
      }
    },

    async isSelf(author) {
      if (self === undefined) self = await nullIfRefused(github.call("GET /user", {}, idSchema), [403]);
      return self === null ? author.isBot : author.id === self.id;
    },

    async postComment(issue_number, body) {
      return (await github.call(`POST ${COMMENTS}`, { issue_number, body }, idSchema)).id;
    },

    async editComment(comment_id, body) {
      const route = "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}";
      return (await nullIfRefused(github.call(route, { comment_id, body }, idSchema), [404])) !== null;
    },

    async readStatus(ref, context) {
      const route = "GET /repos/{owner}/{repo}/commits/{ref}/statuses";
      // GitHub lists the newest first.
      for await (const status of github.list(route, { ref }, statusSchema, MOST_PAGES.statuses)) {
        if (status.context === context) return { ...status, description: status.description ?? "" };
      }
      return null;
    },

    async setStatus(sha, status) {
      await github.call("POST /repos/{owner}/{repo}/statuses/{sha}", { sha, ...status }, statusSchema);
    },
  };
}
