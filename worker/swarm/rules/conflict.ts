// Who is behind a merge conflict. A runner knows only the last commit of each side, which is seldom the one at fault.
import { attemptRef } from "../../../schema/git.ts";
import { LIMITS } from "../../../schema/limits.ts";
import type { ConflictReport } from "../../../schema/runner/protocol.ts";
import { listSome } from "../../../schema/text.ts";
import { attemptId } from "../../exchange.ts";
import { withAncestors } from "./graph.ts";
import { startingPoints } from "./heads.ts";
import type { ConflictSides } from "./records.ts";
import type { Task } from "./state.ts";
import { acceptedCommit } from "./task-facts.ts";
import type { Transition } from "./transition.ts";

/** If more are at fault, the conflict comes back once these are dealt with, and names the next. */
const MOST_BLAMED = 20;

interface Explanation {
  sides: ConflictSides;
  /** `null` if the runner's own words say as much. */
  description: string | null;
}

export function explainConflict(tx: Transition, task: Task, report: ConflictReport | null): Explanation {
  const heads = startingPoints(tx.swarm, task);
  if (!report) return { sides: heads.slice(-MOST_BLAMED).map(({ node }) => [node.position]), description: null };

  const workBehind = (commits: string[]): Set<Task> =>
    withAncestors(heads.filter((head) => commits.includes(acceptedCommit(head) ?? "")));
  const ours = workBehind(report.ours);
  const theirs = workBehind(report.theirs);
  const files = new Set(report.files);
  const sides = [blame(tx, ours, theirs, files), blame(tx, theirs, ours, files)];
  const [first, second] = sides.map((side) => describeSide(tx, side));
  return {
    sides: sides.map((side) => side.map(({ node }) => node.position)),
    description: `Merge conflict in ${listSome(report.files) || "a renamed folder"} between ${first} and ${second}`,
  };
}

/** The subtasks of one side alone that changed any of `files`. */
function blame(tx: Transition, side: Set<Task>, otherSide: Set<Task>, files: ReadonlySet<string>): Task[] {
  const committers = [...side].filter((task) => !otherSide.has(task) && acceptedCommit(task));
  const certain: Task[] = [];
  const possible: Task[] = [];
  for (const task of committers) {
    const changed = tx.texts.changedFiles(task.state.work?.commit?.ticket ?? 0);
    if (changed?.some((file) => files.has(file))) certain.push(task);
    else if (changed === null || changed.length >= LIMITS.changedFiles) possible.push(task);
  }
  // A renamed folder, or a file that clashes with a folder, conflicts at a path that no list has.
  const blamed = [certain, possible, committers].find((tasks) => tasks.length > 0) ?? [];
  return blamed.sort((a, b) => a.node.position - b.node.position).slice(-MOST_BLAMED);
}

function describeSide({ swarm: { header } }: Transition, side: readonly Task[]): string {
  const [only, ...others] = side;
  if (!only) return "the base commit";
  if (others.length > 0) return listSome(side.map(({ node }) => node.id));
  const ref = attemptRef(header.id, attemptId(header.id, only.state.work?.commit?.ticket ?? 0));
  return `${only.node.id} (${ref})`;
}
