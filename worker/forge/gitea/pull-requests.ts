// Reads, finds and opens pull requests through Gitea's API.
import { z } from "zod";
import type { PullRequest, PullRequestSummary, PullRequestText } from "../forge.ts";
import type { GiteaClient } from "./client.ts";

/** 3,000 files, as on GitHub. */
const MAX_FILE_PAGES = 60;
/** Gitea cannot search by branch. A closed one matters only just after it was opened, when it is among the newest. */
const PAGES_SEARCHED = { open: 20, closed: 1 };

const endSchema = z.looseObject({
  label: z.string(),
  ref: z.string(),
  sha: z.string(),
  repo: z.looseObject({ full_name: z.string(), clone_url: z.string() }).nullable(),
});

/**
 * `ref` is `refs/pull/N/head` where there is no branch, and `label` keeps the name of one that was deleted.
 * With no label it came by AGit, a push to `refs/for/BRANCH` that any reader may make. Gitea names the repository
 * itself as its source, but it deserves the trust of a fork.
 */
export function translateHead<Head extends Record<string, unknown>>(head: Head): Head {
  if (head.label === "") return { ...head, repo: null };
  return String(head.ref).startsWith("refs/pull/") && head.label ? { ...head, ref: head.label } : head;
}

const pullRequestSchema = z.looseObject({
  number: z.int(),
  state: z.string(),
  html_url: z.string(),
  body: z.string(),
  head: endSchema.transform(translateHead),
  base: endSchema,
});

function summarize({ number, html_url, state, body }: z.infer<typeof pullRequestSchema>): PullRequestSummary {
  return { number, url: html_url, isOpen: state === "open", body };
}

export function readPullRequest(gitea: GiteaClient, number: number): Promise<PullRequest> {
  return gitea.json({ path: `${gitea.repo}/pulls/${number}` }, pullRequestSchema);
}

export async function* listChangedPaths(gitea: GiteaClient, number: number): AsyncGenerator<string> {
  const files = z.array(z.object({ filename: z.string(), previous_filename: z.string().optional() }));
  for await (const file of gitea.list({ path: `${gitea.repo}/pulls/${number}/files` }, files, MAX_FILE_PAGES)) {
    yield file.filename;
    if (file.previous_filename) yield file.previous_filename;
  }
}

export async function findPullRequests(gitea: GiteaClient, branch: string): Promise<PullRequestSummary[]> {
  const found: PullRequestSummary[] = [];
  for (const [state, pages] of Object.entries(PAGES_SEARCHED)) {
    const call = { path: `${gitea.repo}/pulls`, query: { state, sort: "recentupdate" } };
    // Gitea lists `null` for one that it cannot load.
    for await (const pull of gitea.list(call, z.array(pullRequestSchema.nullable()), pages)) {
      if (pull?.head.ref === branch && pull.head.repo?.full_name === pull.base.repo?.full_name)
        found.push(summarize(pull));
    }
  }
  return found;
}

export async function openPullRequest(
  gitea: GiteaClient,
  body: PullRequestText & { head: string; base: string },
): Promise<PullRequestSummary> {
  return summarize(await gitea.json({ method: "POST", path: `${gitea.repo}/pulls`, body }, pullRequestSchema));
}
