import { CONTROLS, cutText, fenceFor, oneLine } from "../../schema/text.ts";
import { listChanges, listPatches } from "./change-lines.ts";
import type { DeployReport } from "./deploy.ts";
import { countStatuses, listMessages } from "./file-statuses.ts";
import type { FileReport } from "./read-folder.ts";

const STATUSES = ["loaded", "repaired", "attached", "skipped", "refused"];

/** GitHub drops a step's summary of more than 1 MiB. */
const MARKDOWN_BLOCK_BYTES = 400 * 1024;

export function describeDeploy(report: DeployReport): string[] {
  const patches = listPatches(report.changes);
  const diff = patches.length > 0 ? [...patches.slice(1), ""] : [];
  return [...diff, ...listFindings(report), `${headlineOf(report)} The catalog is at ${report.version}.`];
}

/** For a pull request's summary. Names, messages and diffs are other people's text, so they stand only in code blocks. */
export function describeDeployInMarkdown(report: DeployReport, blockBytes: number = MARKDOWN_BLOCK_BYTES): string {
  const blocks = [
    codeBlock("text", listFindings(report), blockBytes),
    codeBlock("diff", listPatches(report.changes).slice(1), blockBytes),
  ];
  return [`### ${headlineOf(report).replaceAll("_", "\\_")}`, ...blocks.filter(Boolean)].join("\n\n");
}

export function hasFailed({ outcome, files }: DeployReport): boolean {
  return outcome === "withheld" || files.some(({ status }) => status === "refused");
}

export function headlineOf({ layer, outcome, dry_run, files }: DeployReport): string {
  const headline = {
    published: dry_run ? `A deploy would change ${layer}` : `Deployed ${layer}`,
    unchanged: `No change to ${layer}`,
    withheld: `Nothing ${dry_run ? "would be" : "was"} deployed to ${layer}`,
  }[outcome];
  return `${headline}: ${countFiles(files)}.`;
}

function listFindings({ files, changes, withheld }: DeployReport): string[] {
  const reasons = withheld.map(({ message }) => `withheld  ${oneLine(message)}`);
  return [...listChanges(changes), ...describeRemarks(files), ...reasons];
}

export function codeBlock(language: string, lines: readonly string[], maxBytes: number): string {
  if (lines.length === 0) return "";
  const whole = lines.join("\n").replace(CONTROLS, "\uFFFD");
  const text = cutText(whole, maxBytes);
  const fence = fenceFor(text);
  return `${fence}${language}\n${text}\n${fence}${text === whole ? "" : "\n\nThe rest is cut."}`;
}

export function describeRemarks(files: readonly FileReport[]): string[] {
  return listMessages(files, STATUSES);
}

export function countFiles(files: readonly FileReport[]): string {
  return countStatuses(files, STATUSES) || "no files";
}

export function describeEmpty(label: string, files: readonly FileReport[]): string {
  const nearest = files.find(({ path }) => /(?<!README)\.md$/i.test(path));
  return `${label} has no agents or skills${nearest ? ` (${nearest.path}: ${nearest.message})` : ""}`;
}
