// One repository on Gitea, as the interface that all forges share.
import { z } from "zod";
import { branchRef } from "../../../schema/git.ts";
import { nullIfRefused } from "../error.ts";
import type { Comment, ForgeRepository, Status } from "../forge.ts";
import type { GiteaClient } from "./client.ts";
import { commitOf, listTree, readBlob, readBlobs, readTexts } from "./files.ts";
import { Access } from "./permission.ts";
import { findPullRequests, listChangedPaths, openPullRequest, readPullRequest } from "./pull-requests.ts";
import { listRemarks } from "./reviews.ts";

const MAX_STATUS_PAGES = 10;

const idSchema = z.object({ id: z.int() });
const commentSchema = idSchema.extend({ body: z.string(), user: idSchema.nullable() });
const statusSchema = z.object({
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
/** The newest status of each name. */
const combinedSchema = z
  .object({ statuses: z.array(statusSchema).nullable() })
  .transform(({ statuses }) => statuses ?? []);

async function* listComments(gitea: GiteaClient, issue: number, sinceMs: number): AsyncGenerator<Comment> {
  const query = { since: new Date(sinceMs).toISOString() };
  // This route has no pages.
  const comments = await gitea.json({ path: `${gitea.repo}/issues/${issue}/comments`, query }, z.array(commentSchema));
  for (const { id, body, user } of comments) yield { id, body, author: user && { id: user.id, isBot: false } };
}

async function readStatus(gitea: GiteaClient, commit: string, context: string): Promise<Status | null> {
  const call = { path: `${gitea.repo}/commits/${encodeURIComponent(commit)}/status` };
  for await (const each of gitea.list(call, combinedSchema, MAX_STATUS_PAGES)) {
    const { status: state, description, target_url } = each;
    if (each.context === context) return { context, state, description, ...(target_url && { target_url }) };
  }
  return null;
}

export function openRepository(gitea: GiteaClient): ForgeRepository {
  const access = new Access(gitea);
  const write = async (method: "POST" | "PATCH", route: string, body: object): Promise<number> =>
    (await gitea.json({ method, path: gitea.repo + route, body }, idSchema)).id;
  let self: number | undefined;
  const ownId = async (): Promise<number> => {
    self ??= (await gitea.json({ path: "/user" }, idSchema)).id;
    return self;
  };

  return {
    get requests() {
      return gitea.requests;
    },
    exhaustedUntil: null,

    async defaultBranch() {
      return (await gitea.json({ path: gitea.repo }, z.object({ default_branch: z.string() }))).default_branch;
    },
    permissionOf: (login) => access.permissionOf(login),
    // One call for each scope that every token needs: user, repository and issue.
    async tryCredentials() {
      await ownId();
      await gitea.json({ path: `${gitea.repo}/assignees` }, z.array(idSchema));
      await gitea.json({ path: `${gitea.repo}/issues`, query: { limit: 1 } }, z.array(idSchema));
    },

    readPullRequest: (number) => readPullRequest(gitea, number),
    readDiff: (number, maxBytes) => gitea.textStart({ path: `${gitea.repo}/pulls/${number}.diff` }, maxBytes),
    listRemarks: (number) => listRemarks(gitea, number),
    listChangedPaths: (number) => listChangedPaths(gitea, number),
    findPullRequests: (branch) => findPullRequests(gitea, branch),
    openPullRequest: (pull) => openPullRequest(gitea, pull),
    async editPullRequest(number, { title, body }) {
      await write("PATCH", `/pulls/${number}`, { title, body });
    },

    // Not the route for branches, which answers from a table that can lag behind a push.
    headOf: (branch) => commitOf(gitea, branchRef(branch)),
    commitOf: (ref) => commitOf(gitea, ref),
    listTree: (commit, folder) => listTree(gitea, commit, folder),
    readBlobs: (commit, files) => readBlobs(gitea, commit, files),
    readBlob: (id) => readBlob(gitea, id),
    readTexts: (commit, paths) => readTexts(gitea, commit, paths),

    listComments: (issue, since) => listComments(gitea, issue, since),
    isSelf: async ({ id }) => id === (await ownId()),
    postComment: (issue, body) => write("POST", `/issues/${issue}/comments`, { body }),
    editComment: async (id, body) =>
      (await nullIfRefused(write("PATCH", `/issues/comments/${id}`, { body }), [404])) !== null,
    readStatus: (commit, context) => readStatus(gitea, commit, context),
    async setStatus(commit, status) {
      await write("POST", `/statuses/${encodeURIComponent(commit)}`, status);
    },
  };
}
