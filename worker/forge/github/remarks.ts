// A pull request's reviews and comments on lines.
import { z } from "zod";
import type { Remark } from "../forge.ts";
import type { GithubClient } from "./client.ts";
import { resolvedComments } from "./threads.ts";

const PULL = "GET /repos/{owner}/{repo}/pulls/{pull_number}";
const MAX_PAGES = 5;
const WITHDRAWN = ["PENDING", "DISMISSED"];

const writtenSchema = z.object({
  user: z.object({ login: z.string() }).nullable(),
  author_association: z.string(),
  body: z
    .string()
    .nullable()
    .transform((body) => body ?? ""),
});
const reviewSchema = writtenSchema.extend({ state: z.string(), submitted_at: z.string().nullish() });
const lineCommentSchema = writtenSchema.extend({
  id: z.int().optional(),
  path: z.string(),
  line: z.int().nullish(),
  original_line: z.int().nullish(),
  created_at: z.string().optional(),
});

export async function* listRemarks(github: GithubClient, pull_number: number): AsyncGenerator<Remark> {
  const reviews = github.list(`${PULL}/reviews`, { pull_number }, reviewSchema, MAX_PAGES);
  for await (const { state, submitted_at, ...written } of reviews) {
    if (WITHDRAWN.includes(state)) continue;
    const verdict = state.toLowerCase().replace("_", " ");
    yield { ...written, writtenAt: Date.parse(submitted_at ?? "") || 0, about: { verdict } };
  }

  const newestFirst = { pull_number, sort: "created", direction: "desc" };
  const comments = github.list(`${PULL}/comments`, newestFirst, lineCommentSchema, MAX_PAGES);
  let resolved: Set<number> | undefined;
  for await (const { id, path, line, original_line, created_at, ...written } of comments) {
    resolved ??= await resolvedComments(github, pull_number, MAX_PAGES);
    if (id !== undefined && resolved.has(id)) continue;
    const about = { path, line: line ?? original_line ?? null, isOutdated: !line };
    yield { ...written, writtenAt: Date.parse(created_at ?? "") || 0, about };
  }
}
