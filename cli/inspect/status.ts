// What `swarmdex status` prints: the list of swarms, one swarm, or one subtask.

import { formatCost } from "../../schema/format.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { SubTaskDetail } from "../../schema/swarm/swarm.ts";
import {
  awaitsAnswer,
  changedFileLines,
  conditionLabel,
  hasRoundsToShow,
  outputLines,
  resultText,
  SIDE_WORK_HEADING,
  shownStatus,
  sideWorkLines,
  subtaskCommandFor,
} from "../../schema/swarm/wording.ts";
import { listSome, oneLine, withVisibleControls } from "../../schema/text.ts";
import { indent, table, timeCell } from "../columns.ts";
import type { Reached, SwarmList } from "../reach/swarms.ts";
import { listLines } from "../run/groups.ts";
import { describeLeftOut } from "../run/left-out.ts";
import { describeConfinement } from "../run/preview.ts";
import { waitingLines } from "../run/progress.ts";
import { describeOpenQuestion, waitsOnlyForPerson } from "../run/questions.ts";
import { describeNextSteps, describeOutcome, describeUnfinishedWork } from "../run/report.ts";
import { describeUnknowns } from "../unknowns.ts";
import { describeRound } from "./rounds.ts";
import { cell, cost, taskTable, took } from "./task-table.ts";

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
export async function describeSwarm({ client, id, isAttended }: Reached, { all = false } = {}): Promise<string> {
  const overview = await client.overview(id);
  const tasks = [taskTable(overview, all), ...describeConfinement(overview.confined)];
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

function describeList({ id, for_each, max_items, items }: SubTaskDetail): string {
  if (items === null) return describeUnknowns({ for_each, max_items });
  return items.length > 0 ? listLines(id, items).join("\n") : `${for_each} is empty`;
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
    [run === null ? "Instruction" : "Command"]: withVisibleControls(run ?? subtask.instruction),
    Item: subtask.item === null ? null : withVisibleControls(JSON.stringify(subtask.item)),
    List: describeList(subtask),
    Runs: conditionLabel(subtask),
    Check: subtask.check && withVisibleControls(subtask.check),
    "Depends on": listSome(dependencies, 20),
    Attempts: table(attempts).join("\n"),
    "Changed files": changedFileLines(result).join("\n"),
    [SIDE_WORK_HEADING]: sideWorkLines(result).join("\n"),
    Outputs: withVisibleControls(outputLines(result).join("\n")),
    Result: rounds.length > 0 ? null : resultText(result),
    Error: result?.error,
    Cost: cost_usd === null ? null : formatCost(cost_usd),
  };
  const inRound = round > 1 ? ` in round ${round}` : "";
  const inReview = subtask.phase === "review" && !hasEnded(subtask.status) ? ", in review" : "";
  const why = reason ? `: ${oneLine(reason).slice(0, 300)}` : "";
  const status = shownStatus(subtask);
  return [
    subtask.skipped_by ? `${id} ${describeLeftOut(status, reason)}` : `${id} ${status}${inRound}${inReview}${why}`,
    ...Object.entries(sections).flatMap(([title, text]) => (text?.trim() ? [`${title}:\n${indent(text)}`] : [])),
    ...rounds.map((each) => describeRound(swarmId, id, each)),
    ...(awaitsAnswer(subtask) ? [`To answer: ${subtaskCommandFor("answer", swarmId, id)}`] : []),
  ].join("\n\n");
}
