// Opens the pull request for a swarm's branch, unless the branch has one.
import { isForgeName } from "../../../schema/forges.ts";
import { DEFAULT_BRANCH } from "../../../schema/swarm/source.ts";
import type { PullRequestSummary } from "../forge.ts";
import { marker } from "../markers.ts";
import type { ReportSync } from "./report.ts";
import { pullRequestText } from "./texts.ts";
import { write } from "./write.ts";

/** An event names a branch. The `repo.ref` of any other start may turn out to be a tag or a commit. */
async function findBase({ swarm, api }: ReportSync, base: string): Promise<string> {
  if (isForgeName(swarm.source?.trigger)) return base;
  const isBranch = base !== DEFAULT_BRANCH && (await api.headOf(base)) !== null;
  return isBranch ? base : api.defaultBranch();
}

export async function publishPullRequest(sync: ReportSync): Promise<null> {
  const { swarm, target, api, report } = sync;
  if (!target.pull_request || swarm.status !== "completed" || !swarm.branch || report.pull.found) return null;
  const mark = marker(report.pull.nonce);
  const isOwn = ({ body }: PullRequestSummary): boolean => body.startsWith(mark);
  const head = swarm.branch;
  // Closed ones too: one whose answer was lost may have been merged since.
  const known = await api.findPullRequests(head);
  let pull = known.find((each) => each.isOpen) ?? known.find(isOwn);
  if (!pull) {
    const { closes } = target.pull_request;
    const base = await findBase(sync, target.pull_request.base);
    const { title, body } = pullRequestText(swarm, closes);
    pull = await write(sync, () => api.openPullRequest({ title, body: `${mark}\n${body}`, head, base }));
  }
  report.pull.found = { number: pull.number, url: pull.url, opened: isOwn(pull) };
  return null;
}
