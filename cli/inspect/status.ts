// What `swarmdex status` prints: the list of swarms, one swarm, or one subtask.

import { formatCost, formatDuration } from "../../schema/format.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { SubTaskResult } from "../../schema/swarm/subtask.ts";
import type { SubTaskDetail, SwarmOverview } from "../../schema/swarm/swarm.ts";
import {
  awaitsAnswer,
  changedFileLines,
  hasRoundsToShow,
  outputLines,
  resultText,
  roundLabel,
  SIDE_WORK_HEADING,
  shownStatus,
  sideWorkLines,
  subtaskCommandFor,
  verdictLabel,
} from "../../schema/swarm/wording.ts";
import { listSome, oneLine } from "../../schema/text.ts";
import { indent, table, timeCell } from "../columns.ts";
import type { Reached, SwarmList } from "../reach/swarms.ts";
import { waitingLines } from "../run/progress.ts";
import { describeOpenQuestion, waitsOnlyForPerson } from "../run/questions.ts";
import { describeConfinement, describeNextSteps, describeOutcome, describeUnfinishedWork } from "../run/report.ts";
import { describeRound } from "./rounds.ts";

const CELL_LENGTH = 80;
const STEP_CELLS = { stage: "git", assigned_agent: null, agent: null, verdict: null };

const cell = (text: string | null): string => oneLine(text ?? "").slice(0, CELL_LENGTH);
const cost = (usd: number | null | undefined): string => (typeof usd === "number" ? formatCost(usd) : "-");
const took = (result: Pick<SubTaskResult, "execution_time_ms"> | null): string =>
  typeof result?.execution_time_ms === "number" ? formatDuration(result.execution_time_ms) : "-";

export function describeSwarms({ swarms, stopped = [] }: SwarmList): string {
  const rows = swarms.map(({ id, status, needs_person, counts, created_at, stats, name }) => {
    const total = Object.values(counts).reduce((sum, count) => sum + count);
    const state = stopped.includes(id) ? "stopped" : status;
    const standing = needs_person ? `${state}, needs a person` : state;
    return [id, standing, `${counts.completed}/${total}`, timeCell(created_at), cost(stats.cost_usd), cell(name)];
  });
  return table([["ID", "STATUS", "DONE", "STARTED", "COST", "NAME"], ...rows]).join("\n");
}

/** The texts are fetched only for a swarm that has ended, whose summary shows them. */
export async function describeSwarm({ client, id, isAttended }: Reached): Promise<string> {
  const overview = await client.overview(id);
  const tasks = [taskTable(overview), ...describeConfinement(overview.confined)];
  if (overview.status === "running") {
    const name = oneLine(overview.name);
    const isStopped = !isAttended() && !waitsOnlyForPerson(overview);
    const standing = isStopped
      ? `${name} is stopped: no command is at work on it. To go on: swarmdex resume ${id}`
      : [`${name} is running`, ...waitingLines(overview)].join("\n");
    const questions = overview.subtasks.filter(awaitsAnswer).map((each) => describeOpenQuestion(id, each));
    return [...tasks, standing, ...questions, ...describeUnfinishedWork(overview), ...describeNextSteps(overview)].join(
      "\n\n",
    );
  }
  const outcome = await describeOutcome(client, await client.swarm(id));
  return [...tasks, outcome, ...describeNextSteps(overview)].join("\n\n");
}

function taskTable({ subtasks, steps }: SwarmOverview): string {
  const tasks = [
    ...subtasks.toSorted((a, b) => a.stage - b.stage),
    ...steps.map((step) => ({ ...step, ...STEP_CELLS, id: step.kind, cost_usd: step.result?.cost_usd })),
  ];
  const rows = tasks.map((task) => [
    String(task.stage),
    task.id,
    [shownStatus(task), roundLabel(task)].filter(Boolean).join(", "),
    cell(task.assigned_agent ?? task.agent) || "-",
    String(task.attempts),
    took(task.result),
    cost(task.cost_usd),
    cell(task.reason ?? (task.verdict && verdictLabel(task.verdict))),
  ]);
  return table([["STAGE", "SUBTASK", "STATUS", "AGENT", "ATTEMPTS", "TIME", "COST", ""], ...rows]).join("\n");
}

export function describeSubtask(swarmId: string, subtask: SubTaskDetail): string {
  const { id, round, reason, dependencies, result, run, attempt_history, cost_usd } = subtask;
  const rounds = hasRoundsToShow(subtask.rounds) ? subtask.rounds : [];
  const attempts = attempt_history.map((each) => [
    String(each.attempt),
    rounds.length > 0 ? `round ${each.round} ${each.phase}` : "",
    each.outcome,
    cell(each.runner),
    took(each.result),
    cost(each.result?.cost_usd),
    each.result?.ref ?? "",
    cell(each.reason),
  ]);
  const sections = {
    [run === null ? "Instruction" : "Command"]: run ?? subtask.instruction,
    Check: subtask.check,
    "Depends on": listSome(dependencies, 20),
    Attempts: table(attempts).join("\n"),
    "Changed files": changedFileLines(result).join("\n"),
    [SIDE_WORK_HEADING]: sideWorkLines(result).join("\n"),
    Outputs: outputLines(result).join("\n"),
    Result: rounds.length > 0 ? null : resultText(result),
    Error: result?.error,
    Cost: cost_usd === null ? null : formatCost(cost_usd),
  };
  const inRound = round > 1 ? ` in round ${round}` : "";
  const inReview = subtask.phase === "review" && !hasEnded(subtask.status) ? ", in review" : "";
  const why = reason ? `: ${oneLine(reason).slice(0, 300)}` : "";
  return [
    `${id} ${shownStatus(subtask)}${inRound}${inReview}${why}`,
    ...Object.entries(sections).flatMap(([title, text]) => (text?.trim() ? [`${title}:\n${indent(text)}`] : [])),
    ...rounds.map((each) => describeRound(swarmId, id, each)),
    ...(awaitsAnswer(subtask) ? [`To answer: ${subtaskCommandFor("answer", swarmId, id)}`] : []),
  ].join("\n\n");
}
