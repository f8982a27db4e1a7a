// How the CLI, the dashboard, the forge's comment and MCP put a swarm's fields into words, so that they all agree.
import { plural } from "../format.ts";
import { formatCount, LIMITS } from "../limits.ts";
import { hasEnded } from "./lifecycle.ts";
import type { NextStep } from "./retry.ts";
import type { CheckResult, Phase, Round, Verdict } from "./rounds.ts";
import type { SubTask, SubTaskResult, SubTaskStatus } from "./subtask.ts";
import type { SavedWork, SwarmOverview } from "./swarm.ts";

const NOTHING_CHANGED = "Nothing changed.";
export const SIDE_WORK_HEADING = "Not merged, as it was left in a stash or on another branch";

export const SAVED_WORK_HEADING = "Unfinished work, saved and not merged";

export type ShownStatus = SubTaskStatus | "skipped" | "ruled_out" | "rejected";

/** What a subtask, its light view and its events have in common. */
export interface Standing {
  status: SubTaskStatus;
  skipped?: boolean;
  skipped_by?: string | null;
}

/** The API says `cancelled` of a subtask that a person skipped or rejected, and of one that a condition ruled out. */
export function shownStatus({ status, skipped, skipped_by }: Standing): ShownStatus {
  if (skipped_by === "rejection") return "rejected";
  if (skipped_by === "condition") return "ruled_out";
  return skipped ? "skipped" : status;
}

/** No runner has a group, so in the API it is `blocked` until the last of its items has ended. */
export function groupStatus(own: ShownStatus, items: readonly unknown[]): ShownStatus {
  return own === "blocked" && items.length > 0 ? "running" : own;
}

export function statusLabel(status: ShownStatus): string {
  if (status === "ruled_out") return "ruled out";
  return status === "skipped" ? "skipped by a person" : status;
}

/** As it is written in the file: "when {{ outputs.survey.found }}". Empty if there is none. */
export function conditionLabel({ when, unless }: { when?: string | null; unless?: string | null }): string {
  return [when && `when ${when}`, unless && `unless ${unless}`].filter(Boolean).join(", ");
}

/** Stands for the items of a list that no subtask has found yet. */
export function unknownListLabel({ for_each, max_items }: { for_each: string; max_items?: number | null }): string {
  const limit = typeof max_items === "number" ? `, at most ${formatCount(max_items)}` : "";
  return `for each of ${for_each} (not known yet${limit})`;
}

/** What most needs a look comes first. */
export const STATUSES_BY_INTEREST: readonly ShownStatus[] = [
  "running",
  "failed",
  "timed_out",
  "rejected",
  "pending",
  "blocked",
  "cancelled",
  "skipped",
  "ruled_out",
  "completed",
];

/** "12 items: 2 running, 1 failed, 9 completed". */
export function itemCountsLabel(statuses: readonly ShownStatus[]): string {
  if (statuses.length === 0) return "no items";
  const counts = new Map<ShownStatus, number>();
  for (const status of statuses) counts.set(status, (counts.get(status) ?? 0) + 1);
  const parts = [...counts]
    .sort(([a], [b]) => STATUSES_BY_INTEREST.indexOf(a) - STATUSES_BY_INTEREST.indexOf(b))
    .map(([status, count]) => `${formatCount(count)} ${statusLabel(status)}`);
  return `${plural(statuses.length, "item")}: ${parts.join(", ")}`;
}

/** Null if the swarm was never meant to make a branch. If it found nothing to do, its own `reason` says so. */
export function whyNoBranch({ status, repo, branch, subtasks }: SwarmOverview): string | null {
  if (status !== "completed" || !repo || branch) return null;
  return subtasks.some((each) => each.placement === "worktree") ? "No file changed, so there is no branch." : null;
}

export function awaitsApproval({ waiting_for }: Pick<SubTask, "waiting_for">): boolean {
  return waiting_for?.kind === "approval";
}

export function awaitsAnswer({ waiting_for }: Pick<SubTask, "waiting_for">): boolean {
  return waiting_for?.kind === "answer";
}

/** "round 2", "review" or "round 2 review". The work of a first round goes without saying. */
export function roundLabel({
  status,
  round = 1,
  phase,
}: {
  status: SubTaskStatus;
  round?: number;
  phase?: Phase;
}): string {
  const words = [round > 1 && `round ${round}`, phase === "review" && !hasEnded(status) && "review"];
  return words.filter(Boolean).join(" ");
}

export function verdictLabel({ agent, approved }: Pick<Verdict, "agent" | "approved">): string {
  return `${approved ? "approved" : "refused"} by ${agent}`;
}

function checkLabel({ passed, exit_code }: CheckResult): string {
  if (passed) return "Check passed";
  return exit_code === null ? "Check failed" : `Check failed with exit code ${exit_code}`;
}

export function outcomeLabel({ outcome }: Pick<Round, "outcome">): string {
  return outcome.replaceAll("_", " ");
}

/** All that was said in a round, in the order in which it was said. A title can stand without a text. */
export function roundTexts({
  result,
  question,
  check,
  verdict,
  reason,
  reply,
}: Round): { title: string; text: string }[] {
  const isExplained = question !== null || check?.passed === false || verdict?.approved === false;
  return [
    result && result !== question && { title: "Result", text: result },
    question && { title: "Question", text: question },
    check && { title: checkLabel(check), text: check.output },
    verdict && { title: `Review ${verdictLabel(verdict)}`, text: verdict.feedback },
    reason && !isExplained && { title: "Why it was not accepted", text: reason },
    reply && { title: question ? "Answer" : "A person's feedback", text: reply },
  ].flatMap((each) => each || []);
}

/** A subtask that had one round, with nothing said to it, is told by its result alone. */
export function hasRoundsToShow(rounds: readonly Round[]): boolean {
  return (
    rounds.length > 1 || rounds.some(({ check, verdict, question, reply }) => check || verdict || question || reply)
  );
}

/** `answer` and `revise` come without their text, and ask for it: a placeholder could reach an agent. */
export function subtaskCommandFor(verb: string, swarmId: string, id: string): string {
  // Without `--`, an id that starts with a dash would be read as an option.
  return `swarmdex ${verb} ${swarmId} ${shellWord(id).replace(/^-/, "-- -")}`;
}

/** A result's text. One that is empty says so if it changed no file either. */
export function resultText(result: SubTaskResult | null): string {
  if (result?.result?.trim()) return result.result;
  return result?.success && result.changed_files?.length === 0 ? NOTHING_CHANGED : "";
}

/** A list at the limit may have been cut there, and says so first. */
export function changedFileLines(result: SubTaskResult | null): string[] {
  const files = result?.changed_files ?? [];
  if (files.length < LIMITS.changedFiles) return files;
  return [`[The list stops at ${files.length} files. There may be more: see the diff.]`, ...files];
}

export function outputLines(result: SubTaskResult | null): string[] {
  return Object.entries(result?.outputs ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
}

export function sideWorkLines(result: Pick<SubTaskResult, "side_work"> | null): string[] {
  return result?.side_work.map(({ name, ref }) => `${name} is saved as ${ref}`) ?? [];
}

export function savedWorkLabel({ attempt, rescued }: SavedWork): string {
  return `attempt ${attempt}, ${rescued ? "rescued by its runner" : "stopped"}`;
}

/** The command that takes a next step, ready for a POSIX shell. */
export function retryCommandFor(swarmId: string, { retry, revise }: NextStep): string {
  if (revise) {
    const command = subtaskCommandFor("revise", [swarmId, ...budgetFlags(revise.budget)].join(" "), revise.subtask);
    return `${command} ${shellWord(revise.text)}`;
  }
  const words = ["swarmdex", "retry", swarmId];
  if (retry.skip?.length) words.push("--skip", retry.skip.join(","));
  if (retry.skip_unfinished) words.push("--skip-unfinished");
  if (retry.redo?.length) words.push("--redo", retry.redo.join(","));
  for (const [id, others] of Object.entries(retry.after ?? {})) words.push("--after", `${id}=${others.join(",")}`);
  for (const [id, note] of Object.entries(retry.notes ?? {})) words.push("--note", `${id}=${note}`);
  return [...words, ...budgetFlags(retry.budget)].map(shellWord).join(" ");
}

function budgetFlags(budget: NextStep["retry"]["budget"]): string[] {
  const words: string[] = [];
  if (budget?.usd) words.push("--budget", String(budget.usd));
  if (budget?.tokens) words.push("--budget-tokens", String(budget.tokens));
  return words;
}

/** The command that lets a waiting subtask go on. An answer is to be written in place of TEXT. */
export function replyCommandFor(swarmId: string, subtask: Pick<SubTask, "id" | "waiting_for">): string {
  const id = subtask.id.startsWith("-") ? `-- ${subtask.id}` : subtask.id;
  return awaitsApproval(subtask) ? `swarmdex approve ${swarmId} ${id}` : `swarmdex answer ${swarmId} ${id} 'TEXT'`;
}

/** What stands above a step's command. The note is left out of the command, lest a placeholder reach an agent. */
export function describeNextStep({ action, description, subtasks }: NextStep): string {
  return action === "redo" ? `${description} (add --note '${subtasks[0]}=TEXT')` : description;
}

function shellWord(word: string): string {
  return /^[\w.,=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The `reason` of a swarm whose agents the daily cap holds back, and of each subtask that waits for one. */
export const AT_DAILY_CAP: string =
  "Today's spend has reached the daily cap (SWARMDEX_DAILY_SPEND_USD). " +
  "Agents start again at midnight UTC, or when the cap is raised";
