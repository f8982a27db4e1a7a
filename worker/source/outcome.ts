// Puts what became of a job into its forms: the layer's record, a commit's status and a pull request's comment.
import type { DeployReport } from "../../formats/folder/deploy.ts";
import type { FileReport } from "../../formats/folder/read-folder.ts";
import { codeBlock, describeDeployInMarkdown, hasFailed, headlineOf } from "../../formats/folder/report.ts";
import type { Remark } from "../../schema/catalog/changes.ts";
import { SOURCE_REPORT_ENTRIES, type SourceDeploy } from "../../schema/catalog/layer-source.ts";
import { cutText, oneLine } from "../../schema/text.ts";
import type { Status } from "../forge/forge.ts";
import type { Connection } from "./state.ts";

const MESSAGE_BYTES = 1024;
/** GitHub takes 140 characters. */
const DESCRIPTION_BYTES = 140;
/** A comment has two blocks, whose fences may be as long as their texts. GitHub takes 65,536 characters. */
const COMMENT_BLOCK_BYTES = 24 * 1024;
const COMMENT_CHARACTERS = 65_000;

export function recordOfReport({ commit, outcome, files, changes, withheld }: DeployReport): SourceDeploy {
  const remarksOf = (...statuses: FileReport["status"][]): Remark[] =>
    files.flatMap(({ path, status, message }) =>
      message && statuses.includes(status) ? [{ path, message: cutText(message, MESSAGE_BYTES) }] : [],
    );
  const refused = remarksOf("refused");
  const warnings = remarksOf("loaded", "repaired");
  const beyond = [changes, refused, warnings].map(({ length }) => Math.max(0, length - SOURCE_REPORT_ENTRIES));
  return {
    commit,
    outcome: outcome === "published" ? "deployed" : outcome,
    error: null,
    loaded: files.filter(({ status }) => status === "loaded" || status === "repaired").length,
    changes: changes.slice(0, SOURCE_REPORT_ENTRIES),
    refused: refused.slice(0, SOURCE_REPORT_ENTRIES),
    warnings: warnings.slice(0, SOURCE_REPORT_ENTRIES),
    withheld,
    omitted: beyond.reduce((sum, count) => sum + count),
    finished_at: new Date().toISOString(),
  };
}

export function recordOfFailure(commit: string | null, reason: string): SourceDeploy {
  const nothing = { loaded: 0, changes: [], refused: [], warnings: [], withheld: [], omitted: 0 };
  const error = cutText(reason, MESSAGE_BYTES);
  return { commit, outcome: "failed", error, ...nothing, finished_at: new Date().toISOString() };
}

/** Red whenever the command would exit with an error. */
export function statusOfReport(connection: Connection, report: DeployReport): Status {
  const refused = report.files.find(({ status }) => status === "refused");
  const cause = refused ? `${refused.path}: ${refused.message}` : "";
  const reason = report.withheld.find(({ code }) => code !== "refused")?.message ?? cause;
  return statusOf(connection, hasFailed(report) ? "failure" : "success", `${headlineOf(report)} ${reason}`);
}

export function statusOfFailure(connection: Connection, reason: string): Status {
  return statusOf(connection, "error", `Nothing was deployed. ${reason}`);
}

function statusOf({ layer, page }: Connection, state: string, text: string): Status {
  // GitHub refuses a description with a character of four bytes.
  const description = oneLine(cutText(text.replace(/[\u{10000}-\u{10ffff}]/gu, "\uFFFD"), DESCRIPTION_BYTES));
  return { context: `swarmdex/deploy/${layer}`, state, description, ...(page && { target_url: page }) };
}

export function commentOfReport(report: DeployReport): string {
  const whole = describeDeployInMarkdown(report, COMMENT_BLOCK_BYTES);
  const text = whole.length <= COMMENT_CHARACTERS ? whole : describeDeployInMarkdown(report, COMMENT_BLOCK_BYTES / 3);
  const isKeptBack = report.outcome === "published" && report.changes.length === 0;
  const note = isKeptBack ? " A fork is shown no diff while the layer differs from the branch." : "";
  return `${text}\n\nA dry run of ${report.commit}. Nothing is deployed before the merge.${note}`;
}

/** The reason may quote the pull request's files. */
export function commentOfFailure(reason: string): string {
  return `### The dry run of the deploy failed\n\n${codeBlock("text", [reason], MESSAGE_BYTES)}`;
}
