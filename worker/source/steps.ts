// Takes a job one step on. Each step stays within one call's limits, and is safe to repeat after a kill.
import type { DeployReport } from "../../formats/folder/deploy.ts";
import { hasFailed } from "../../formats/folder/report.ts";
import { showComment } from "./comment.ts";
import { deployCopies } from "./deploy.ts";
import { fetchFiles } from "./fetch.ts";
import { listBranch, listPullRequest } from "./list.ts";
import {
  commentOfFailure,
  commentOfReport,
  recordOfFailure,
  recordOfReport,
  statusOfFailure,
  statusOfReport,
} from "./outcome.ts";
import type { Step } from "./state.ts";
import { updateConnection, type Work } from "./work.ts";

/** Gives the next step, or `null` at the job's end. */
export async function takeStep(work: Work): Promise<Step | null> {
  const { job, repository } = work;
  const { step, pull } = job;
  if (step.name === "list") return pull === null ? listBranch(work) : listPullRequest(work, pull);
  if (step.name === "watch") return null;
  if (step.name === "comment") {
    await showComment(work, pull as number, step.text, step.onlyEdit);
    return null;
  }
  const commit = job.commit as string;
  if (step.name === "fetch") return fetchFiles(work, commit, step.singly);
  if (step.name === "deploy") {
    const report = await deployCopies(work, commit);
    return report ? afterReport(work, report) : step;
  }
  // A push that comes twice must not turn "Deployed" into "No change".
  const isSaid =
    step.isOldNews && (await repository.readStatus(commit, step.status.context))?.state === step.status.state;
  if (!isSaid) await repository.setStatus(commit, step.status);
  return null;
}

function afterReport(work: Work, report: DeployReport): Step {
  const { job, connection } = work;
  if (job.pull !== null) {
    // Where the folder is the whole repository, every pull request touches it.
    const onlyEdit = connection.path === "" && report.outcome === "unchanged" && !hasFailed(report);
    return { name: "comment", text: commentOfReport(report), onlyEdit };
  }
  const last = connection.last_deploy;
  const isOldNews = report.outcome === "unchanged" && last?.commit === report.commit && last.outcome === "deployed";
  if (!isOldNews) updateConnection(work, { last_deploy: recordOfReport(report) });
  return { name: "status", status: statusOfReport(connection, report), isOldNews };
}

/** What is left to do once a step has failed for good. */
export function afterFailure(work: Work, reason: string): Step | null {
  const { job, connection } = work;
  const last = connection.last_deploy;
  if (job.step.name === "comment") return null;
  if (job.step.name === "status") {
    const warning = { path: connection.path || ".", message: `The commit's status was not set. ${reason}` };
    const others = last?.warnings.filter(({ path }) => path !== warning.path) ?? [];
    if (last) updateConnection(work, { last_deploy: { ...last, warnings: [warning, ...others] } });
    return null;
  }
  if (job.pull !== null) return { name: "comment", text: commentOfFailure(reason), onlyEdit: job.commit === null };
  updateConnection(work, { last_deploy: recordOfFailure(job.commit, reason) });
  return job.commit === null ? null : { name: "status", status: statusOfFailure(connection, reason), isOldNews: false };
}
