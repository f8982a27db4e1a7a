// Sets a swarm's commit status, on the commit that it started from and on the one that it made.
import { z } from "zod";
import type { Swarm } from "../../../schema/swarm/swarm.ts";
import { canTurnGreen } from "./commit-status.ts";
import type { ReportSync } from "./report.ts";
import { statusText } from "./texts.ts";
import { write } from "./write.ts";

const SET_STATUS = "POST /repos/{owner}/{repo}/statuses/{sha}";
const MAX_PAGES = 10;
const statusSchema = z.object({ context: z.string(), state: z.string(), description: z.string().nullable() });

const asText = ({ state, description }: Omit<z.infer<typeof statusSchema>, "context">): string =>
  `${state} ${description}`;

/** GitHub lists the newest first. */
async function readShown({ github, statusName }: ReportSync, ref: string): Promise<string | null> {
  const route = "GET /repos/{owner}/{repo}/commits/{ref}/statuses";
  for await (const status of github.list(route, { ref }, statusSchema, MAX_PAGES)) {
    if (status.context === statusName) return asText(status);
  }
  return null;
}

/** A status that is there already stays: it is this one, whose answer was lost, or that of a swarm started on it. */
async function publishOnHead(sync: ReportSync): Promise<void> {
  const { swarm, target, statusName, report } = sync;
  const sha = swarm.status === "completed" && canTurnGreen(swarm) ? swarm.commit : null;
  if (!target.pull_request?.status || !swarm.branch || !sha || sha === target.sha || report.pull.headHasStatus) return;
  const shown = await readShown(sync, sha);
  if (shown === null) {
    await write(sync, SET_STATUS, { sha, context: statusName, ...statusText(swarm, false) }, statusSchema);
  }
  report.pull.headHasStatus = true;
}

/** A swarm that can never turn its status green begins one only to show that it went wrong. */
function deservesStatus(swarm: Swarm): boolean {
  return canTurnGreen(swarm) || swarm.status === "failed";
}

async function publishOnSource(sync: ReportSync, sha: string): Promise<void> {
  const { swarm, statusName, report } = sync;
  if (report.status.unanswered) report.status = { shown: await readShown(sync, sha), unanswered: false };
  if (report.status.shown === null && !deservesStatus(swarm)) return;
  const status = { context: statusName, ...statusText(swarm, report.failures.comment?.refused ?? false) };
  if (report.status.shown === asText(status)) return;
  report.status.unanswered = true;
  await write(sync, SET_STATUS, { sha, ...status }, statusSchema);
  report.status = { shown: asText(status), unanswered: false };
}

/** The head comes first: it is the one that a pull request shows. */
export async function publishStatus(sync: ReportSync): Promise<null> {
  await publishOnHead(sync);
  if (sync.target.sha !== null && sync.ownsStatus) await publishOnSource(sync, sync.target.sha);
  return null;
}
