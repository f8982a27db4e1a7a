// How agents' questions are shown, and when a swarm waits for nothing but a person.
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer, subtaskCommandFor } from "../../schema/swarm/wording.ts";
import { quote } from "../columns.ts";
import type { Progress } from "./progress.ts";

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
  return swarm.needs_person && !hasWorkLeft(swarm);
}

function hasWorkLeft({ subtasks, steps }: SwarmOverview): boolean {
  return [...subtasks, ...steps].some(({ status }) => status === "pending" || status === "running");
}
