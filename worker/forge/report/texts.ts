// What swarmdex says on a forge. Every text of the swarm's passes through inert-text.ts; ids cannot hold markup.
import { formatCount } from "../../../schema/limits.ts";
import { NOT_VERIFIED, type Swarm } from "../../../schema/swarm/swarm.ts";
import { describeNextStep, retryCommandFor, whyNoBranch } from "../../../schema/swarm/wording.ts";
import { byteLength, paragraphs } from "../../../schema/text.ts";
import { commitStatus } from "./commit-status.ts";
import { approvals, questions, standing } from "./hold-texts.ts";
import { markdownLine, plainLine, quoted } from "./inert-text.ts";
import { groupTotals, lastWords, sections, skippedSubtasks, summaries } from "./result-texts.ts";
import { table, verdicts } from "./table-texts.ts";

/** GitHub takes 65,536 characters in a comment or a description. The rest is for the marker and results' headings. */
const TEXT_BYTES = 57_000;
const RESULTS_BYTES = 40_000;
const NEXT_STEPS_BYTES = 4000;
const TITLE_CHARACTERS = 256;
const STATUS_CHARACTERS = 140;

export interface Extras {
  pull: { number: number; url: string; opened: boolean } | null;
  /** What the forge has refused, as sentences. */
  refusals: string[];
}

/** A command is never cut. The steps that do not fit are left to `swarmdex status`. */
function nextSteps({ id, next_steps }: Swarm): string | false {
  const shown: string[] = [];
  for (const step of next_steps) {
    const codeBlock = retryCommandFor(id, step).replace(/^/gm, "    ");
    const text = paragraphs(`${markdownLine(describeNextStep(step), 300)}:`, codeBlock);
    if (byteLength(paragraphs(...shown, text)) <= NEXT_STEPS_BYTES) shown.push(text);
  }
  const rest = shown.length < next_steps.length && `\`swarmdex status ${id}\` has more.`;
  return next_steps.length > 0 && paragraphs("#### Next steps", ...shown, rest);
}

/** A swarm that made no branch answers through the subtasks that nothing depends on. */
function outcome(swarm: Swarm, { pull }: Extras, room: number): string | false {
  const { status, subtasks, branch } = swarm;
  const failed = subtasks.filter((each) => each.status === "failed" || each.status === "timed_out");
  if (status !== "completed") return sections(failed, (each) => each.result?.error ?? each.reason, room);
  if (branch) return !pull?.opened && summaries(subtasks, room);
  return summaries(lastWords(subtasks), room);
}

function delivery(swarm: Swarm, { pull }: Extras): string {
  const { branch, commit } = swarm;
  if (pull) return `${pull.opened ? "Opened" : "Updated"} [pull request ${pull.number}](${pull.url}) with ${commit}.`;
  if (branch === null) return markdownLine(whyNoBranch(swarm) ?? "", 600);
  return `The work is on the branch ${markdownLine(branch, 256)}, at ${commit}.`;
}

function verification({ branch, verified }: Swarm): string | false {
  return branch !== null && (verified ? "It passed verify." : `⚠️ ${NOT_VERIFIED}`);
}

function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

/** The time is left out until the end, so that its passing alone edits nothing. */
function footer({ id, status, counts, subtasks, stats, budget }: Swarm): string {
  const limit = budget?.usd ? ` of ${budget.usd.toFixed(2)}` : "";
  const facts = [
    `${counts.completed} of ${subtasks.length} subtasks done`,
    stats.cost_usd === null ? "no cost reported" : `cost ${stats.cost_usd.toFixed(2)}${limit} USD`,
    stats.tokens && `${formatCount(stats.tokens)} tokens`,
    status !== "running" && duration(stats.wall_time_ms),
    `swarmdex swarm \`${id}\``,
  ];
  return `<sub>${facts.filter(Boolean).join(" · ")}</sub>`;
}

export function commentText(swarm: Swarm, extras: Extras): string {
  const above = paragraphs(
    `### ${markdownLine(swarm.name, 256)}: ${standing(swarm)}`,
    delivery(swarm, extras),
    verification(swarm),
    swarm.reason && quoted(swarm.reason, 2000),
    approvals(swarm),
    questions(swarm),
    ...extras.refusals.map((refusal) => `⚠️ ${markdownLine(refusal, 600)}`),
    swarm.status === "completed" ? paragraphs(groupTotals(swarm), skippedSubtasks(swarm)) : table(swarm),
    verdicts(swarm),
  );
  const below = paragraphs(nextSteps(swarm), footer(swarm));
  const room = Math.min(RESULTS_BYTES, TEXT_BYTES - byteLength(above + below));
  return paragraphs(above, outcome(swarm, extras, room), below);
}

export function pullRequestText(swarm: Swarm, closes: number | null): { title: string; body: string } {
  return {
    title: plainLine(swarm.name, TITLE_CHARACTERS) || swarm.id,
    body: paragraphs(
      closes !== null && `Closes #${closes}.`,
      verification(swarm),
      groupTotals(swarm),
      skippedSubtasks(swarm),
      verdicts(swarm),
      summaries(swarm.subtasks, RESULTS_BYTES),
      footer(swarm),
    ),
  };
}

/** It holds no progress, since a commit takes 1,000 statuses of one name and none can be edited. */
export function statusText(swarm: Swarm, commentRefusedBy: string | null): { state: string; description: string } {
  const { state, why } = commitStatus(swarm);
  const reason = why ? `: ${why}` : "";
  const refusal = commentRefusedBy ? ` (${commentRefusedBy} refused its comment)` : "";
  const text = `Swarm ${swarm.id} ${standing(swarm)}${refusal}${reason}`;
  // GitHub refuses a description with a character of four bytes.
  const description = plainLine(text.replace(/[\u{10000}-\u{10ffff}]/gu, ""), STATUS_CHARACTERS);
  return { state, description };
}
