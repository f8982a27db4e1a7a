// A planner's answer as a group of subtasks behind it.
import { formatCount, LIMITS } from "../../../schema/limits.ts";
import type { Checked, PlannedSubTask } from "../../../schema/swarm/plan.ts";
import { readPlannerAnswer } from "../../../schema/swarm/planner.ts";
import { cutText } from "../../../schema/text.ts";
import { canBeChecked, canEdit, canReadOnRunner, canReview } from "./executor-fit.ts";
import type { NewTask } from "./new-tasks.ts";
import { placeAtEdge } from "./placement.ts";
import type { AddedTasksConfig } from "./records.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";

const QUOTED_ANSWER_BYTES = 32 * 1024;
const QUOTED_ERRORS_BYTES = 4096;

export function readPlan({ swarm, now }: Transition, answer: string): Checked<PlannedSubTask[]> {
  const { max_subtasks, agents, unusable, check = null } = swarm.config.added;
  const choices = { maxSubtasks: max_subtasks, check };
  const plan = readPlannerAnswer(answer, choices, (name) => agents.get(name), new Date(now));
  if (!plan.ok) return plan;
  const refuse = (detail: string): Checked<never> => ({ ok: false, detail });
  if (swarm.tasks.length + plan.value.length > LIMITS.subtasks) {
    return refuse(`With its earlier plans, the swarm would have over ${formatCount(LIMITS.subtasks)} subtasks`);
  }
  placeAtEdge(plan.value, agents, swarm.header.repo !== null);
  for (const planned of plan.value) {
    const { id, agent, specialty } = planned.subtask;
    if (swarm.subtasks.has(id)) return refuse(`The id "${id}" is taken`);
    if (agent === null && specialty !== null && unusable.includes(specialty)) {
      return refuse(`Subtask "${id}" is for "${specialty}", whose file was refused`);
    }
    const obstacle = findObstacle(swarm.config.added, planned);
    if (obstacle) return refuse(`Subtask "${id}" cannot run: ${obstacle}`);
  }
  return plan;
}

/** Why no executor would take a subtask as it is placed, or its check or review. */
function findObstacle({ agents, executors = [] }: AddedTasksConfig, { subtask, agent }: PlannedSubTask): string | null {
  const author = agents.get(agent ?? "");
  if (!author) return null;
  const { placement, check, review } = subtask;
  if (check !== null && placement !== "worktree") return "`check` is for a subtask with needs_worktree: true";
  if (placement === "worktree" && !canEdit(executors, author)) return `no runner takes "${agent}" in a worktree`;
  if (placement === "shared" && !canReadOnRunner(executors, author)) return `no runner takes "${agent}" read-only`;
  if (check !== null && !canBeChecked(executors, author)) return `no runner that takes "${agent}" runs a \`check\``;
  const reviewer = review && agents.get(review.agent);
  if (review && !(reviewer && canReview(executors, reviewer))) return `no runner takes "${review.agent}" as a reviewer`;
  return null;
}

export function feedbackOnPlan(answer: string, errors: string): string {
  return [
    "## Your earlier answer",
    cutText(answer, QUOTED_ANSWER_BYTES),
    "## Why it was refused",
    cutText(errors, QUOTED_ERRORS_BYTES),
    "Answer with the corrected JSON.",
  ].join("\n\n");
}

export function tasksOfPlan({ swarm }: Transition, planner: Task, planned: readonly PlannedSubTask[]): NewTask[] {
  const group = planner.node.position;
  const firstPosition = swarm.tasks.length;
  return planned.map(({ subtask, agent, dependencies }) => ({
    kind: "subtask",
    agent,
    group,
    subtask: { ...subtask, group: planner.node.id, stage: planner.state.stage + 1 + subtask.stage },
    dependencies: dependencies.length === 0 ? [group] : dependencies.map((position) => firstPosition + position),
  }));
}
