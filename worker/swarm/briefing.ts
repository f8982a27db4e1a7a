// Fills the briefing of an agent's assignment, from a bounded number of rows however large the swarm is.
import { BRIEFING_LIMITS, type BriefedDependency, type Briefing } from "../../schema/runner/briefing.ts";
import { byteLength, cutText, fairShare } from "../../schema/text.ts";
import type { SwarmState, Task } from "./rules/state.ts";
import { acceptedWork, isSkipped } from "./rules/task-facts.ts";
import type { SwarmTexts } from "./storage/store.ts";

/** A subtask's surroundings, and the way to read one of its neighbours. */
interface Surroundings<Neighbour> {
  self: Neighbour;
  verify: string | null;
  /** Every subtask of its stage, with itself. */
  stage: readonly Neighbour[];
  dependencies: readonly Neighbour[];
  /** Whether it is of any interest. */
  isShown?(neighbour: Neighbour): boolean;
  instructionOf(neighbour: Neighbour): Briefing["siblings"][number];
  changesOf(neighbour: Neighbour): Changes;
}

type Changes = Pick<BriefedDependency, "changed_files" | "diff">;

/** For a running swarm, and for the preview of a plan. */
export function composeBriefing<Neighbour>(around: Surroundings<Neighbour>): Briefing {
  const { self, verify, stage, isShown = () => true } = around;
  const firstOfStage = stage.slice(0, BRIEFING_LIMITS.siblings + 1);
  const firstSiblings = firstOfStage.filter((other) => other !== self).slice(0, BRIEFING_LIMITS.siblings);
  const firstDependencies = around.dependencies.slice(0, BRIEFING_LIMITS.dependencies);

  const siblings = firstSiblings.filter(isShown).map((sibling) => {
    const { id, instruction } = around.instructionOf(sibling);
    return { id, instruction: cutText(instruction, BRIEFING_LIMITS.siblingBytes) };
  });
  const whole = firstDependencies
    .filter(isShown)
    .map((dependency) => ({ ...around.instructionOf(dependency), ...around.changesOf(dependency) }));
  const diffSizes = whole.map(({ diff }) => byteLength(diff ?? ""));
  const diffShare = fairShare(diffSizes, BRIEFING_LIMITS.diffsBytes);
  const dependencies = whole.map(({ id, instruction, changed_files, diff }) => ({
    id,
    instruction: cutText(instruction, BRIEFING_LIMITS.instructionBytes),
    changed_files: changed_files && cutText(changed_files, BRIEFING_LIMITS.filesBytes),
    diff: diff && cutText(diff, diffShare),
  }));
  return {
    verify,
    siblings,
    more_siblings: Math.max(0, stage.length - 1 - firstSiblings.length),
    dependencies,
    more_dependencies: around.dependencies.length - firstDependencies.length,
  };
}

export type Briefer = (swarm: SwarmState, task: Task) => Briefing;

/** For one batch of assignments, which mostly have the same neighbours: each text is read once, and kept short. */
export function brieferFor(texts: SwarmTexts): Briefer {
  const instructions = new Map<Task, string>();
  const changes = new Map<number, Changes>();

  function instructionOf(task: Task): Briefing["siblings"][number] {
    const instruction =
      instructions.get(task) ?? cutText(texts.specsOf([task])(task).instruction, BRIEFING_LIMITS.instructionBytes);
    instructions.set(task, instruction);
    return { id: task.node.id, instruction };
  }

  function changesOf(task: Task): Changes {
    const ticket = acceptedWork(task)?.commit?.ticket;
    if (ticket === undefined) return { changed_files: null, diff: null };
    const known = changes.get(ticket);
    if (known) return known;
    const files = texts.changedFiles(ticket)?.join("\n") ?? "";
    const read = {
      changed_files: cutText(files, BRIEFING_LIMITS.filesBytes) || null,
      diff: cutText(texts.diff(ticket) ?? "", BRIEFING_LIMITS.diffsBytes) || null,
    };
    changes.set(ticket, read);
    return read;
  }

  return (swarm, task) =>
    composeBriefing({
      self: task,
      verify: swarm.config.verify,
      stage: swarm.stages[task.state.stage]?.tasks ?? [],
      dependencies: task.dependencies,
      // The planner's instruction is swarmdex's own text, and says nothing of the work.
      isShown: (other) => !isSkipped(other) && other.node.role !== "planner",
      instructionOf,
      changesOf,
    });
}
