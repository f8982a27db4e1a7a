// Posts a swarm's one comment on its forge, and keeps it up to date.
import { FORGE_TITLES } from "../../../schema/forges.ts";
import { sha256Hex } from "../../../schema/hash.ts";
import { ForgeError } from "../error.ts";
import { findOwnComment, marker } from "../markers.ts";
import { heldSubtasks } from "./hold-texts.ts";
import { openAt } from "./pace.ts";
import type { ReportSync } from "./report.ts";
import { commentText, type Extras } from "./texts.ts";
import { write } from "./write.ts";

const PROGRESS_GAP_MS = { least: 5000, most: 120_000 };

function extrasOf({ report: { pull, failures } }: ReportSync): Extras {
  const refusals = [
    failures.pull_request?.refused && `The pull request was not opened. ${failures.pull_request.message}`,
    failures.status?.refused && `The commit status was not set. ${failures.status.message}`,
  ];
  return { pull: pull.found, refusals: refusals.filter((each) => typeof each === "string") };
}

/** The longer a swarm has run, the less often its progress is worth a write. */
function progressDueAt({ swarm, pace, forge }: ReportSync, shownAt: number): number {
  const { least, most } = PROGRESS_GAP_MS;
  const gapMs = Math.min(most, Math.max(least, (shownAt - Date.parse(swarm.created_at)) / 10));
  return Math.max(Math.ceil(shownAt + gapMs), openAt(pace, forge.writeLimits, "progress"));
}

export async function publishComment(sync: ReportSync): Promise<number | null> {
  const { swarm, report, forge, api } = sync;
  const { issue } = sync.target;
  const { comment } = report;
  // Whoever deleted the comment did not want the progress. The outcome is still posted.
  if (issue === null || (comment.deleted && swarm.status === "running")) return null;
  const extras = extrasOf(sync);
  const body = `${marker(comment.nonce)}\n${commentText(swarm, extras)}`;
  const text = await sha256Hex(body);
  const holds = heldSubtasks(swarm).map(({ id, round }) => [id, round]);
  const news = await sha256Hex(JSON.stringify([report.phase, extras, holds]));
  if (comment.shown?.text === text) return null;
  const dueAt = comment.shown && comment.shown.news === news ? progressDueAt(sync, comment.shown.at) : 0;
  if (dueAt > Date.now()) return dueAt;

  comment.shown = null;
  if (comment.id === null && comment.sentAt !== null) {
    comment.id = await findOwnComment(api, issue, comment.nonce, comment.sentAt);
  }
  const { id } = comment;
  if (id === null) {
    comment.sentAt ??= Date.now();
    comment.id = await write(sync, () => api.postComment(issue, body));
  } else {
    const stillExists = await write(sync, () => api.editComment(id, body));
    if (!stillExists) {
      if (comment.deleted)
        throw new ForgeError(`${FORGE_TITLES[forge.name]} lists the comment, but answers 404 to an edit of it`);
      comment.id = null;
      comment.deleted = true;
      return publishComment(sync);
    }
  }
  comment.deleted = false;
  comment.shown = { text, news, at: Date.now() };
  return null;
}
