// Fills the briefing of an agent's assignment, from a bounded number of rows however large the swarm is.
import { BRIEFING_LIMITS, type BriefedDependency, type Briefing } from "../../schema/runner/briefing.ts";
import { byteLength, cutText, fairShare } from "../../schema/text.ts";
import { filledInstruction, type SpecFiller } from "./filled-spec.ts";
import { isGroup, throughGroups } from "./rules/groups.ts";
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
export function brieferFor(texts: SwarmTexts, fill: SpecFiller): Briefer {
  const instructions = new Map<Task, string>();
  const changes = new Map<number, Changes>();

  function readInstruction(swarm: SwarmState, task: Task): string {
    const spec = texts.specsOf([task])(task);
    const hasItsValues = task.unmet === 0;
    const instruction = hasItsValues ? filledInstruction(swarm, spec, fill) : spec.instruction;
    // The items of a list differ in nothing else, and only the start of an instruction may be shown.
    const lead = typeof spec.item === "string" ? `For the item ${JSON.stringify(spec.item)}: ` : "";
    return cutText(lead + instruction, BRIEFING_LIMITS.instructionBytes);
  }

  function instructionOf(swarm: SwarmState, task: Task): Briefing["siblings"][number] {
    const instruction = instructions.get(task) ?? readInstruction(swarm, task);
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
      dependencies: throughGroups(task.dependencies),
      // The planner's instruction is swarmdex's own text, and says nothing of the work. A group's is in its items.
      isShown: (other) => !isSkipped(other) && other.node.role !== "planner" && !isGroup(other),
      instructionOf: (other) => instructionOf(swarm, other),
      changesOf,
    });
}
