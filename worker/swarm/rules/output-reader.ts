// The outputs that references name. They are stored apart from the graph, and read only when one is followed.
import { formatBytes, LIMITS } from "../../../schema/limits.ts";
import { type OutputReference, pathOf, sourcesOf } from "../../../schema/swarm/compiled.ts";
import type { OutputValues } from "../../../schema/swarm/outputs.ts";
import type { ReadOutputs } from "../../../schema/swarm/references.ts";
import { isGroup, itemsOf, throughGroups } from "./groups.ts";
import type { Output } from "./records.ts";
import type { SwarmState, Task } from "./state.ts";
import { acceptedWork, attemptOf } from "./task-facts.ts";

function outputBytes(task: Task): number {
  return attemptOf(task, acceptedWork(task)?.ticket)?.report?.bytes.details ?? 0;
}

/** Many subtasks mostly read the same few outputs, so the reader keeps a bounded amount of what it has read. */
export function outputReader(swarm: SwarmState, load: (ticket: number) => Output | undefined): ReadOutputs {
  const kept = new Map<number, OutputValues | null>();
  let keptBytes = 0;

  function outputsOf(task: Task): OutputValues | null {
    const ticket = acceptedWork(task)?.ticket;
    if (ticket === undefined) return null;
    const known = kept.get(ticket);
    if (known !== undefined) return known;
    if (keptBytes > LIMITS.swarmBytes) {
      kept.clear();
      keptBytes = 0;
    }
    const outputs = load(ticket)?.details?.outputs ?? null;
    kept.set(ticket, outputs);
    keptBytes += outputBytes(task);
    return outputs;
  }

  return (id) => {
    const task = swarm.subtasks.get(id);
    if (!task) return null;
    return isGroup(task) ? itemsOf(task).map(outputsOf) : outputsOf(task);
  };
}

/** The subtasks that gave a reference its value. */
export function makersOf(swarm: SwarmState, reference: OutputReference): Task[] {
  return throughGroups(sourcesOf(reference).flatMap((id) => swarm.subtasks.get(id) ?? []));
}

/** The outputs of all the items of a list are read together, and could be more than fits in memory. */
export function whyUnreadable(swarm: SwarmState, references: readonly OutputReference[]): string | null {
  const tooLarge = references.find((reference) => {
    const bytes = makersOf(swarm, reference).reduce((sum, task) => sum + outputBytes(task), 0);
    return bytes > LIMITS.swarmBytes;
  });
  if (!tooLarge) return null;
  return `The outputs behind ${pathOf(tooLarge)} are over the limit of ${formatBytes(LIMITS.swarmBytes)} in all`;
}
