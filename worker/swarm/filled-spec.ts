// A task's texts with the outputs and the item that they name. They are filled for each attempt and never stored, so a
// subtask that is redone gets the values of that time.
import { outputsInTexts } from "../../schema/swarm/compiled.ts";
import type { Checked } from "../../schema/swarm/plan.ts";
import { fillTexts, type ReadOutputs } from "../../schema/swarm/references.ts";
import { outputReader, whyUnreadable } from "./rules/output-reader.ts";
import type { TaskSpec } from "./rules/records.ts";
import type { SwarmState } from "./rules/state.ts";
import type { SwarmTexts } from "./storage/store.ts";

/** The subtasks that the spec names must have ended. */
export type SpecFiller = (swarm: SwarmState, spec: TaskSpec) => Checked<TaskSpec>;

/** For one batch of assignments, which mostly read the same outputs. */
export function specFillerFor(texts: SwarmTexts): SpecFiller {
  let reader: { swarm: SwarmState; read: ReadOutputs } | undefined;
  return (swarm, spec) => {
    if (!spec.compiled) return { ok: true, value: spec };
    const unreadable = whyUnreadable(swarm, outputsInTexts(spec.compiled));
    if (unreadable) return { ok: false, detail: unreadable };
    if (reader?.swarm !== swarm) {
      const read = outputReader(swarm, (ticket) => texts.outputs([ticket], Number.POSITIVE_INFINITY).get(ticket));
      reader = { swarm, read };
    }
    const filled = fillTexts(spec, reader.read);
    const { name } = spec.compiled;
    // A runner tells by this that the name is not all its author's.
    return filled.ok && name ? { ok: true, value: { ...filled.value, compiled: { name } } } : filled;
  };
}

/** For an agent that is told of another subtask's work. As it was written, if it cannot be filled. */
export function filledInstruction(swarm: SwarmState, spec: TaskSpec, fill: SpecFiller): string {
  const filled = fill(swarm, spec);
  return filled.ok ? filled.value.instruction : spec.instruction;
}
