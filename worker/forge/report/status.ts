// Sets a swarm's commit status, on the commit that it started from and on the one that it made.
import { FORGE_TITLES } from "../../../schema/forges.ts";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import type { Status } from "../forge.ts";
import { canTurnGreen } from "./commit-status.ts";
import type { ReportSync } from "./report.ts";
import { statusText } from "./texts.ts";
import { write } from "./write.ts";

const asText = ({ state, description }: Status): string => `${state} ${description}`;

async function readShown({ api, statusName }: ReportSync, sha: string): Promise<string | null> {
  const status = await api.readStatus(sha, statusName);
  return status && asText(status);
}

/** A status that is there already stays: it is this one, whose answer was lost, or that of a swarm started on it. */
async function publishOnHead(sync: ReportSync): Promise<void> {
  const { swarm, target, statusName, report, api } = sync;
  const sha = swarm.status === "completed" && canTurnGreen(swarm) ? swarm.commit : null;
  if (!target.pull_request?.status || !swarm.branch || !sha || sha === target.sha || report.pull.headHasStatus) return;
  const shown = await readShown(sync, sha);
  if (shown === null) {
    await write(sync, () => api.setStatus(sha, { context: statusName, ...statusText(swarm, null) }));
  }
  report.pull.headHasStatus = true;
}

/** A swarm that can never turn its status green begins one only to show that it went wrong. */
function deservesStatus(swarm: Swarm): boolean {
  return canTurnGreen(swarm) || swarm.status === "failed";
}

async function publishOnSource(sync: ReportSync, sha: string): Promise<void> {
  const { swarm, statusName, report, api } = sync;
  if (report.status.unanswered) report.status = { shown: await readShown(sync, sha), unanswered: false };
  if (report.status.shown === null && !deservesStatus(swarm)) return;
  const refusedBy = report.failures.comment?.refused ? FORGE_TITLES[sync.forge.name] : null;
  const status = { context: statusName, ...statusText(swarm, refusedBy) };
  if (report.status.shown === asText(status)) return;
  report.status.unanswered = true;
  await write(sync, () => api.setStatus(sha, status));
  report.status = { shown: asText(status), unanswered: false };
}

/** The head comes first: it is the one that a pull request shows. */
export async function publishStatus(sync: ReportSync): Promise<null> {
  await publishOnHead(sync);
  if (sync.target.sha !== null && sync.ownsStatus) await publishOnSource(sync, sync.target.sha);
  return null;
}
