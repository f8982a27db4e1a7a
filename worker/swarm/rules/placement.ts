// Which read-only subtasks the Worker runs itself. It has no git, so it can read one commit but cannot merge two.
import type { PlannedSubTask } from "../../../schema/swarm/plan.ts";
import type { Need } from "../../exchange.ts";
import { headsBehind, startingPoints } from "./heads.ts";
import { type Agents, effectiveSetup, needIndexer } from "./new-tasks.ts";
import type { Reviewer, TaskState } from "./records.ts";
import type { Task } from "./state.ts";
import type { Transition } from "./transition.ts";

const MERGE = Symbol("merge");

/** Moves to the edge each subtask that it can run, and that has at most a single line of editing subtasks behind it. */
export function placeAtEdge(planned: readonly PlannedSubTask[], agents: Agents, hasRepo: boolean): void {
  // For each subtask, what its dependents start from: one subtask's commit, a merge of several, or the base.
  const ends = new Map<PlannedSubTask | undefined, PlannedSubTask | typeof MERGE | undefined>();
  for (const each of planned.toSorted((a, b) => a.subtask.stage - b.subtask.stage)) {
    const { subtask, agent, dependencies } = each;
    const behind = new Set(dependencies.flatMap((position) => ends.get(planned[position]) ?? []));
    const [only] = behind;
    const start = behind.size > 1 ? MERGE : only;
    const mayCommit = hasRepo && subtask.placement === "worktree";
    const ownEnd = subtask.for_each === null ? each : MERGE;
    ends.set(each, mayCommit && start !== MERGE ? ownEnd : start);

    const needsMachine = subtask.check !== null || subtask.labels.length > 0 || Object.keys(subtask.env).length > 0;
    const fits = agent !== null && agents.get(agent)?.fits_edge && !needsMachine;
    if (subtask.placement === "shared" && fits && start !== MERGE) subtask.placement = "edge";
  }
}

type Place = Pick<TaskState, "need" | "placement">;

/** The index of the task's need with these changes. */
function changedNeed(tx: Transition, { state }: Task, changes: Partial<Need>): number {
  const { config } = tx.swarm;
  const known = config.needs.length;
  const index = needIndexer(config)({ ...(config.needs[state.need] as Need), ...changes });
  if (index === known) tx.configChanged = true;
  return index;
}

/** Where a task that is about to become pending runs. Its edges may have changed since it was planned. */
export function placeNow(tx: Transition, task: Task): Place {
  const { need, placement } = task.state;
  if (placement !== "edge" || headsBehind(task).length <= 1) return { need, placement };
  return { need: changedNeed(tx, task, { edge: false }), placement: "shared" };
}

export function placeInWorktree(tx: Transition, task: Task, limits: string[]): Place {
  const placement = "worktree";
  const spec = tx.specOf(task);
  const shell = effectiveSetup({ ...spec, placement }, tx.swarm.config.setup) !== null;
  return { need: changedNeed(tx, task, { edge: false, shell, limits }), placement };
}

/** The work's labels hold for its review too: they may say which machines are to see this code. */
export function needOfReview(tx: Transition, task: Task, { fits_edge, limits, model }: Reviewer): number {
  const hasLabels = Boolean(tx.swarm.config.needs[task.state.need]?.labels.length);
  const edge = fits_edge && !hasLabels && startingPoints(tx.swarm, task).length <= 1;
  return changedNeed(tx, task, { agent: true, shell: false, edge, limits, model });
}
