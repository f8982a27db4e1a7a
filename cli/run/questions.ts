// How agents' questions are shown, and when a swarm waits for nothing but a person or the daily cap.
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { AT_DAILY_CAP, awaitsAnswer, subtaskCommandFor } from "../../schema/swarm/wording.ts";
import { quote } from "../columns.ts";
import type { Progress } from "./progress.ts";

type Task = SwarmOverview["subtasks" | "steps"][number];

/** Is called with each fresh read of a running swarm that is followed. True if it asked, which outdates the read. */
export type QuestionHandler = (swarm: SwarmOverview) => boolean | Promise<boolean>;

export function describeQuestion({ id, waiting_for }: Pick<SubTaskOverview, "id" | "waiting_for">): string {
  return `${id} asks:\n${quote(waiting_for?.question ?? "")}`;
}

export function describeOpenQuestion(swarmId: string, subtask: Pick<SubTaskOverview, "id" | "waiting_for">): string {
  return `${describeQuestion(subtask)}\nTo answer: ${subtaskCommandFor("answer", swarmId, subtask.id)}`;
}

/** Shows each question once, with the command that answers it. */
export function announceQuestions(progress: Progress): QuestionHandler {
  let shown = new Set<string>();
  const keyOf = ({ id, attempts, round }: SubTaskOverview): string => `${id} ${round} ${attempts}`;
  return ({ id, subtasks }) => {
    const asking = subtasks.filter(awaitsAnswer);
    for (const subtask of asking) {
      if (!shown.has(keyOf(subtask))) progress.note(describeOpenQuestion(id, subtask));
    }
    shown = new Set(asking.map(keyOf));
    return false;
  };
}

/** Whether nothing more happens in a running swarm until a person approves or answers. */
export function waitsOnlyForPerson(swarm: SwarmOverview): boolean {
  return swarm.needs_person && workLeft(swarm).length === 0;
}

/** Whether the daily cap holds back all that could run now. Commands and git steps go on under it. */
export function waitsOnlyForDailyCap(swarm: SwarmOverview): boolean {
  const left = workLeft(swarm);
  // An agent's subtask that is to be tried again has the cause of that as its reason.
  const isHeld = (task: Task): boolean =>
    task.reason === AT_DAILY_CAP || (task.status === "pending" && "agent" in task && task.agent !== null);
  return swarm.reason === AT_DAILY_CAP && left.length > 0 && left.every(isHeld);
}

function workLeft({ subtasks, steps }: SwarmOverview): Task[] {
  // A group does no work of its own.
  const workers = subtasks.filter((each) => !each.for_each);
  return [...workers, ...steps].filter(({ status }) => status === "pending" || status === "running");
}
