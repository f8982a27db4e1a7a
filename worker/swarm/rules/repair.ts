// A conflict or a failed `verify` as a subtask of its own. What failed waits for that, and is then tried again.
import { createSubTask, isWaiting } from "../../../schema/swarm/lifecycle.ts";
import type { SubTaskInput } from "../../../schema/swarm/subtask.ts";
import { cutText } from "../../../schema/text.ts";
import { budgetSpent } from "./budget.ts";
import { startingPoints } from "./heads.ts";
import type { NewTask } from "./new-tasks.ts";
import { addDependencies, addTasks } from "./operations/add.ts";
import { startAfresh } from "./operations/invalidate.ts";
import type { Failed } from "./outcome.ts";
import type { SwarmConfig } from "./records.ts";
import type { SwarmState, Task } from "./state.ts";
import { isRepair, isSkipped, isUnfinished } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

type Role = "resolver" | "repairer";

const ERROR_BYTES = 8192;
const OUTPUT_CHARACTERS = 32 * 1024;

const RESOLVE =
  "The work of several subtasks could not be merged. The working directory holds the merge, with its conflicts. " +
  "The metadata has the conflict and each side's instruction, and the results say what each did. Settle every " +
  "conflict so that all sides' intents are kept, and remove every conflict marker. Do not simply take one side, " +
  "and change nothing else. If the intents cannot all be kept, end with `cannot` and say why.";

const REPAIR =
  "The swarm's merged work, which the working directory holds, fails its check. The metadata has the command and " +
  "its output. Find the cause and fix it. Do not weaken, skip or delete the check or its tests, and do not undo " +
  "the work that was asked for. If it cannot pass without that, end with `cannot` and say why.";

const REPAIR_SETUP =
  "The set-up rewrites tracked files of the swarm's merged work, which the working directory holds. The metadata " +
  "has the command and names the files. Bring them up to date, so that the set-up leaves them as they are. Leave " +
  "nothing else that it writes, and above all no credential. If that cannot be done, end with `cannot` and say why.";

type Repair = { type: "existing"; repair: Task } | { type: "new"; repair: NewTask };
export type Remedy = Repair | { type: "none_left"; why: string };

/** What to do about a failure, or `null` if it is not of a kind that this swarm repairs. */
export function findRemedy(tx: Transition, task: Task, failed: Failed): Remedy | null {
  const { config, progress, tasks } = tx.swarm;
  const role = roleFor(task, failed);
  const agent = role && config.added[role];
  if (!role || !agent) return null;
  const spent = budgetSpent(progress);
  if (spent) return { type: "none_left", why: `${spent}, so this is not repaired` };

  const heads = startingPoints(tx.swarm, task);
  const repairs = tasks.filter(isRepair);
  // Two resolutions of one conflict would conflict with each other.
  const existing = repairs.find((repair) => wouldSettle(repair, task, heads));
  if (existing) return { type: "existing", repair: existing };
  const { max_repairs, agents } = config.added;
  if (repairs.length >= max_repairs) {
    return { type: "none_left", why: `The limit of ${max_repairs} repairs is reached (max_repairs)` };
  }
  const fields: SubTaskInput = {
    ...describeJob(role, failed, config),
    id: freeId(tx.swarm, role),
    agent,
    max_steps: agents.get(agent)?.max_steps,
    priority: task.node.priority,
    needs_worktree: true,
  };
  const repair: NewTask = {
    kind: "subtask",
    role,
    agent,
    subtask: createSubTask(fields, new Date(tx.now)),
    dependencies: heads.map(({ node }) => node.position),
    conflict: failed.failure?.fault === "conflict" ? failed.failure.sides : undefined,
  };
  return { type: "new", repair };
}

export function waitForRepair(tx: Transition, task: Task, remedy: Repair): void {
  const repairs = remedy.type === "new" ? addTasks(tx, [remedy.repair]) : [remedy.repair];
  for (const waiter of [task, ...withSameMerge(tx.swarm, task)]) {
    startAfresh(tx, waiter, "It waits for a repair");
    // The merge needs no edge: it waits for every subtask anyway.
    if (waiter.node.kind === "subtask") addDependencies(tx, waiter, repairs);
  }
}

/** The subtasks that have yet to merge just what `task` could not. Each would take an attempt to meet that conflict. */
function withSameMerge(swarm: SwarmState, task: Task): Task[] {
  if (task.node.kind !== "subtask" || task.state.work !== null) return [];
  const merged = new Set(task.state.dependencies);
  const mergesTheSame = ({ state: { dependencies } }: Task): boolean =>
    dependencies.length === merged.size && dependencies.every((position) => merged.has(position));
  const isUnstarted = ({ state }: Task): boolean => isWaiting(state.status) && state.work === null;
  return [...swarm.subtasks.values()].filter((other) => isUnstarted(other) && !isRepair(other) && mergesTheSame(other));
}

function roleFor({ node }: Task, { failure }: Failed): Role | null {
  const failedItsCheck = failure?.fault === "verify" || failure?.fault === "setup_rewrote";
  if (node.kind === "integrate" && failedItsCheck) return "repairer";
  const merges = node.kind === "integrate" || (node.kind === "subtask" && node.role !== "resolver");
  return merges && failure?.fault === "conflict" ? "resolver" : null;
}

function wouldSettle(repair: Task, task: Task, heads: readonly Task[]): boolean {
  const isUsable = repair.node.role === "resolver" && !isUnfinished(repair) && !isSkipped(repair);
  if (!isUsable || repair.state.withdrawn || task.node.kind !== "subtask") return false;
  if (task.state.dependencies.includes(repair.node.position)) return false;
  const merged = new Set(heads.map(({ node }) => node.position));
  return !merged.has(repair.node.position) && repair.state.dependencies.every((position) => merged.has(position));
}

function describeJob(role: Role, failed: Failed, { setup, verify }: SwarmConfig): SubTaskInput {
  const error = cutText(failed.reason, ERROR_BYTES);
  // A set-up would trip over markers in the files that it reads.
  if (role === "resolver") return { instruction: RESOLVE, setup: "", context: { metadata: { conflict: error } } };
  if (failed.failure?.fault === "setup_rewrote") {
    // What a subtask's own set-up writes is never committed, so the repairer has to run it itself.
    return { instruction: REPAIR_SETUP, setup: "", context: { metadata: { setup, verify, error } } };
  }
  const output = failed.output?.slice(-OUTPUT_CHARACTERS).toWellFormed() ?? "";
  return { instruction: REPAIR, context: { metadata: { verify, error, output } } };
}

/** A withdrawn repair's id is not used again, so that a log names each once. */
function freeId({ tasks }: SwarmState, role: Role): string {
  const stem = role === "resolver" ? "resolve" : "repair";
  const taken = new Set(tasks.map(({ node }) => node.id));
  let number = 1;
  while (taken.has(`${stem}-${number}`)) number += 1;
  return `${stem}-${number}`;
}
