// Posts a swarm's one comment on GitHub, and keeps it up to date.
import { z } from "zod";
import { sha256Hex } from "../../../schema/hash.ts";
import { ForgeError } from "../error.ts";
import type { GithubClient } from "../github/client.ts";
import { marker } from "../markers.ts";
import { openAt } from "./pace.ts";
import type { ReportSync } from "./report.ts";
import { commentText, type Extras, heldSubtasks } from "./texts.ts";
import { write } from "./write.ts";

const COMMENTS = "/repos/{owner}/{repo}/issues/{issue_number}/comments";
const CLOCK_SKEW_MS = 600_000;
const MAX_PAGES = 30;
const PROGRESS_GAP_MS = { least: 5000, most: 120_000 };

const idSchema = z.object({ id: z.int() });
const commentSchema = idSchema.extend({
  body: z.string().nullish(),
  user: idSchema.extend({ type: z.string() }).nullable(),
});

/** `null` for an App, whose token belongs to no user. */
async function ownUserId(github: GithubClient): Promise<number | null> {
  try {
    return (await github.call("GET /user", {}, idSchema)).id;
  } catch (error) {
    if (error instanceof ForgeError && error.status === 403 && !error.retryable) return null;
    throw error;
  }
}

/** The marker can be copied once it is posted, but a copy comes later and has another author. */
async function findOwn({ github, target, report }: ReportSync, sentAt: number): Promise<number | null> {
  const since = new Date(sentAt - CLOCK_SKEW_MS).toISOString().replace(/\.\d+/, "");
  const comments = github.list(`GET ${COMMENTS}`, { issue_number: target.issue, since }, commentSchema, MAX_PAGES);
  let own: number | null | undefined;
  for await (const { id, body, user } of comments) {
    if (!body?.startsWith(marker(report.comment.nonce))) continue;
    if (own === undefined) own = await ownUserId(github);
    if (own === null ? user?.type === "Bot" : user?.id === own) return id;
  }
  return null;
}

function extrasOf({ report: { pull, failures } }: ReportSync): Extras {
  const refusals = [
    failures.pull_request?.refused && `The pull request was not opened. ${failures.pull_request.message}`,
    failures.status?.refused && `The commit status was not set. ${failures.status.message}`,
  ];
  return { pull: pull.found, refusals: refusals.filter((each) => typeof each === "string") };
}

/** The longer a swarm has run, the less often its progress is worth a write. */
function progressDueAt({ swarm, pace }: ReportSync, shownAt: number): number {
  const { least, most } = PROGRESS_GAP_MS;
  const gapMs = Math.min(most, Math.max(least, (shownAt - Date.parse(swarm.created_at)) / 10));
  return Math.max(Math.ceil(shownAt + gapMs), openAt(pace, "progress"));
}

async function edit(sync: ReportSync, comment_id: number, body: string): Promise<boolean> {
  try {
    await write(sync, "PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", { comment_id, body }, idSchema);
    return true;
  } catch (error) {
    if (error instanceof ForgeError && error.status === 404) return false;
    throw error;
  }
}

export async function publishComment(sync: ReportSync): Promise<number | null> {
  const { swarm, target, report } = sync;
  const { comment } = report;
  // Whoever deleted the comment did not want the progress. The outcome is still posted.
  if (target.issue === null || (comment.deleted && swarm.status === "running")) return null;
  const extras = extrasOf(sync);
  const body = `${marker(comment.nonce)}\n${commentText(swarm, extras)}`;
  const text = await sha256Hex(body);
  const holds = heldSubtasks(swarm).map(({ id, round }) => [id, round]);
  const news = await sha256Hex(JSON.stringify([report.phase, extras, holds]));
  if (comment.shown?.text === text) return null;
  const dueAt = comment.shown && comment.shown.news === news ? progressDueAt(sync, comment.shown.at) : 0;
  if (dueAt > Date.now()) return dueAt;

  comment.shown = null;
  if (comment.id === null && comment.sentAt !== null) comment.id = await findOwn(sync, comment.sentAt);
  if (comment.id === null) {
    comment.sentAt ??= Date.now();
    comment.id = (await write(sync, `POST ${COMMENTS}`, { issue_number: target.issue, body }, idSchema)).id;
  } else {
    const stillExists = await edit(sync, comment.id, body);
    if (!stillExists) {
      if (comment.deleted) throw new ForgeError("GitHub lists the comment, but answers 404 to an edit of it");
      comment.id = null;
      comment.deleted = true;
      return publishComment(sync);
    }
  }
  comment.deleted = false;
  comment.shown = { text, news, at: Date.now() };
  return null;
}
