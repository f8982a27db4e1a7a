// What a retry would do, or why it is refused. Nothing is changed here.

import { formatBytes, formatCount, LIMITS } from "../../../schema/limits.ts";
import { type Answer, answer, type Refusal, refuse } from "../../../schema/result.ts";
import { isWaiting } from "../../../schema/swarm/lifecycle.ts";
import type { RetryRequest } from "../../../schema/swarm/retry.ts";
import { assignStages } from "../../../schema/swarm/stages.ts";
import { sentBytes } from "../../../schema/text.ts";
import { budgetSpent } from "./budget.ts";
import { ALREADY_PUBLISHING, unknownSubtask } from "./commands.ts";
import { hasItems, isGroup, writtenDependencies } from "./groups.ts";
import { type Fallout, falloutOf } from "./operations/invalidate.ts";
import type { SwarmState, Task } from "./state.ts";
import { isSkipped, isUnfinished, recordedBytes } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

export interface RetryChanges {
  skipped: Set<Task>;
  /** The unfinished tasks, and those that were named to be redone. */
  restarted: Task[];
  /** Those of `restarted` that were named. */
  redone: Set<Task>;
  /** `null` if no subtask was named, so that all that completed stays. */
  fallout: Fallout | null;
}

export function checkRetry(swarm: SwarmState, request: RetryRequest): Answer<RetryChanges> {
  const { status, commit } = swarm.progress;
  const redoIds = [...request.redo, ...Object.keys(request.notes), ...Object.keys(request.after)];
  const allIds = [...request.skip, ...redoIds, ...Object.values(request.after).flat()];
  const unfinished = swarm.tasks.filter((task) => isUnfinished(task) && !task.state.withdrawn);
  if (status === "completed" || (status === "running" && unfinished.length === 0 && allIds.length === 0)) {
    return refuse(409, "nothing_to_retry", `The swarm is ${status}, and nothing in it has failed`);
  }
  const unknown = allIds.find((id) => !swarm.subtasks.has(id));
  if (unknown !== undefined) return unknownSubtask(422, unknown);
  if (allIds.length > 0 && commit !== null) return ALREADY_PUBLISHING;
  const refusal = checkNotes(swarm, request.notes) ?? checkEdges(swarm, request);
  if (refusal) return refusal;

  const toSkip = new Set(subtasksNamed(swarm, request.skip));
  if (request.skip_unfinished) {
    const namedToRedo = new Set(redoIds);
    for (const task of unfinished) {
      // Skipping a group would drop those of its items that have completed.
      if (task.node.kind === "subtask" && !hasItems(task) && !namedToRedo.has(task.node.id)) toSkip.add(task);
    }
  }
  const redone = subtasksNamed(swarm, redoIds).filter((task) => !toSkip.has(task));
  const skipped = new Set([...toSkip].filter((task) => task.state.skipped_by !== "person"));
  const named = [...[...skipped].filter((task) => !isSkipped(task)), ...redone];
  const fallout = named.length > 0 ? falloutOf(swarm, named) : null;
  const restarted = [...new Set([...unfinished, ...redone])].filter((task) => !skipped.has(task));

  const changes = { skipped, restarted, redone: new Set(redone), fallout };
  const lacksBudget = checkBudget(swarm, request.budget);
  return lacksBudget && runsSubtasks(swarm, changes) ? lacksBudget : answer(changes);
}

/** `budget` is the one that a request would put in place of the swarm's. */
export function checkBudget({ progress }: SwarmState, budget: RetryRequest["budget"]): Refusal | null {
  const spent = budgetSpent({ ...progress, budget: budget ?? progress.budget });
  return spent ? refuse(409, "budget_spent", `${spent}: give a larger \`budget\``) : null;
}

export function subtasksNamed(swarm: SwarmState, ids: readonly string[]): Task[] {
  return ids.flatMap((id) => swarm.subtasks.get(id) ?? []);
}

function runsSubtasks(swarm: SwarmState, { skipped, restarted, fallout }: RetryChanges): boolean {
  const waiting = [...swarm.subtasks.values()].filter(({ state }) => isWaiting(state.status));
  const onlyWaits = (task: Task): boolean => hasItems(task) && !fallout?.unlisted.has(task);
  const wouldRun = (task: Task): boolean =>
    task.node.kind === "subtask" && !skipped.has(task) && !fallout?.withdrawn.has(task) && !onlyWaits(task);
  return [...waiting, ...restarted, ...(fallout?.outdated ?? [])].some(wouldRun);
}

/** Notes add up, and are held in memory with the rest of a task's state. */
export function checkNotes(swarm: SwarmState, notes: RetryRequest["notes"]): Refusal | null {
  if (Object.keys(notes).length === 0) return null;
  const group = subtasksNamed(swarm, Object.keys(notes)).find(isGroup);
  if (group) {
    const detail = `Subtask "${group.node.id}" does no work of its own. Name one of its items, or what made its list`;
    return refuse(422, "is_group", detail);
  }
  const added = new Map(Object.entries(notes));
  const tooLong = (whose: string, limit: number): Refusal =>
    refuse(422, "notes_too_long", `The notes of ${whose} would be over the limit of ${formatBytes(limit)}`);
  let total = 0;
  for (const { node, state } of swarm.subtasks.values()) {
    const bytes = sentBytes(state.notes.join("") + (added.get(node.id) ?? ""));
    if (bytes > LIMITS.subtaskNotesBytes) return tooLong(`subtask "${node.id}"`, LIMITS.subtaskNotesBytes);
    total += bytes;
  }
  return total > LIMITS.swarmNotesBytes ? tooLong("the swarm", LIMITS.swarmNotesBytes) : null;
}

function checkEdges(swarm: SwarmState, { after, skip }: RetryRequest): Refusal | null {
  if (Object.keys(after).length === 0) return null;
  const added = new Map(Object.entries(after));
  // What has completed behind a skipped subtask would seem to hold the work of its new dependencies.
  const both = skip.find((id) => added.has(id));
  if (both !== undefined) {
    return refuse(422, "invalid_plan", `Subtask "${both}" cannot be both skipped and redone after others`);
  }
  const graph = [...swarm.subtasks.values()].map(({ node, dependencies }) => {
    const ids = dependencies.map((dependency) => dependency.node.id);
    return { id: node.id, dependencies: [...new Set([...ids, ...(added.get(node.id) ?? [])])] };
  });
  const edges = graph.reduce((sum, { dependencies }) => sum + dependencies.length, 0);
  if (edges > LIMITS.dependencies) {
    return refuse(422, "invalid_plan", `A swarm holds at most ${formatCount(LIMITS.dependencies)} dependencies`);
  }
  const staged = assignStages(graph);
  return staged.ok ? null : refuse(422, "invalid_plan", staged.detail);
}

/** Further dependencies make a subtask larger. One that outgrew its row would keep D1 from ever taking the swarm. */
export function checkSizes(tx: Transition, after: RetryRequest["after"]): Refusal | null {
  for (const [id, ids] of Object.entries(after)) {
    const task = tx.swarm.subtasks.get(id);
    if (!task) continue;
    const dependencies = new Set([...writtenDependencies(task), ...subtasksNamed(tx.swarm, ids)]);
    if (recordedBytes(tx.specOf(task), [...dependencies]) > LIMITS.subtaskBytes) {
      const limit = formatBytes(LIMITS.subtaskBytes);
      return refuse(
        422,
        "invalid_plan",
        `With these dependencies, subtask "${id}" is larger than the limit of ${limit}`,
      );
    }
  }
  return null;
}
