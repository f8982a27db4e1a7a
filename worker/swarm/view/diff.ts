// The diff of a subtask or of a whole swarm, as its runner reported it.
import { type Answer, answer, refuse } from "../../../schema/result.ts";
import { unknownSubtask } from "../rules/commands.ts";
import type { AttemptRecord } from "../rules/records.ts";
import type { SwarmState, Task } from "../rules/state.ts";
import { attemptOf, currentAttempts } from "../rules/task-facts.ts";
import type { SwarmStore } from "../storage/store.ts";
import { keptCommit } from "./rounds.ts";
import { resultAttempt } from "./texts.ts";

/** From the base to the merge, also one that failed `verify`. */
export function renderSwarmDiff({ progress, steps }: SwarmState, store: SwarmStore): Answer<string> {
  const attempt = steps.integrate && resultAttempt(steps.integrate);
  if (attempt?.report?.commit || progress.status === "completed") return diffOf(attempt, store);
  return refuse(409, "not_merged", "The swarm's work is not merged. Each subtask has a diff of its own");
}

/** Its work so far, or else what its last attempt left. With `round`, its work as that round left it. */
export function renderSubtaskDiff(swarm: SwarmState, store: SwarmStore, id: string, round?: number): Answer<string> {
  const task = swarm.subtasks.get(id);
  if (!task) return unknownSubtask(404, id);
  if (round !== undefined) return diffOfRound(task, round, store);
  const attempt =
    attemptOf(task, task.state.work?.commit?.ticket) ?? task.state.history.findLast(({ phase }) => phase === "work");
  if (attempt?.report) return diffOf(attempt, store);
  return refuse(409, "no_result", `Subtask "${id}" is ${task.state.status}, and has reported no work`);
}

function diffOfRound(task: Task, round: number, store: SwarmStore): Answer<string> {
  const attempts = currentAttempts(task);
  if (!attempts.some((attempt) => attempt.round === round && attempt.report)) {
    return refuse(409, "no_result", `Subtask "${task.node.id}" has reported no work in round ${round}`);
  }
  const lastChange = attempts.findLast((attempt) => attempt.round <= round && keptCommit(attempt));
  return diffOf(lastChange, store);
}

function diffOf(attempt: AttemptRecord | undefined, store: SwarmStore): Answer<string> {
  if (!attempt?.report?.commit) return answer("");
  const diff = store.diff(attempt.ticket);
  if (diff !== null) return answer(diff);
  const { commit } = attempt.report;
  return refuse(
    404,
    "no_diff",
    `The runner reported no diff, as one of protocol 1 does. The work is the commit ${commit}`,
  );
}
