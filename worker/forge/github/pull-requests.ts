// Reads, opens and edits pull requests on GitHub.
import { z } from "zod";
import { nullIfRefused } from "../error.ts";
import type { PullRequests } from "../forge.ts";
import { readStart } from "../read-start.ts";
import type { GithubClient } from "./client.ts";
import { listRemarks } from "./remarks.ts";

const PULLS = "/repos/{owner}/{repo}/pulls";
const PULL = `${PULLS}/{pull_number}`;
/** GitHub lists at most 3,000 files of a pull request. */
const MOST_PAGES_OF_FILES = 30;
const DIFF_TOO_LARGE = 406;

const endSchema = z.looseObject({
  ref: z.string(),
  sha: z.string(),
  repo: z.looseObject({ full_name: z.string(), clone_url: z.string() }).nullable(),
});
const pullRequestSchema = z.looseObject({ number: z.int(), state: z.string(), head: endSchema, base: endSchema });
const summarySchema = z
  .object({ number: z.int(), html_url: z.url(), state: z.string(), body: z.string().nullable() })
  .transform(({ number, html_url, state, body }) => ({
    number,
    url: html_url,
    isOpen: state === "open",
    body: body ?? "",
  }));
const changeSchema = z.object({ filename: z.string(), previous_filename: z.string().optional() });

export function pullRequestCalls(github: GithubClient): PullRequests {
  return {
    readPullRequest: (pull_number) => github.call(`GET ${PULL}`, { pull_number }, pullRequestSchema),

    async readDiff(pull_number, maxBytes) {
      const parameters = { pull_number, mediaType: { format: "diff" }, request: { parseSuccessResponseBody: false } };
      const start = z.instanceof(ReadableStream).transform((body) => readStart(body, maxBytes));
      const diff = await nullIfRefused(github.call(`GET ${PULL}`, parameters, start), [DIFF_TOO_LARGE]);
      return diff ?? "[The diff is too large for GitHub to give]";
    },

    listRemarks: (number) => listRemarks(github, number),

    async *listChangedPaths(pull_number) {
      const changes = github.list(`GET ${PULL}/files`, { pull_number }, changeSchema, MOST_PAGES_OF_FILES);
      for await (const { filename, previous_filename } of changes) {
        yield filename;
        if (previous_filename) yield previous_filename;
      }
    },

    findPullRequests(branch) {
      const filter = { head: `${github.owner}:${branch}`, state: "all", per_page: 100 };
      return github.call(`GET ${PULLS}`, filter, z.array(summarySchema));
    },

    openPullRequest: (pull) => github.call(`POST ${PULLS}`, { ...pull }, summarySchema),

    async editPullRequest(pull_number, text) {
      await github.call(`PATCH ${PULL}`, { pull_number, ...text }, summarySchema);
    },
  };
}
