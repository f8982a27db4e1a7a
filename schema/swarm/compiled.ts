// A subtask's texts as literal parts and references. They are told apart once, at submit, and a literal part is never
// searched again, so no text from outside can become a reference.
import { z } from "zod";
import { LIMITS } from "../limits.ts";

export const DEFAULT_MAX_ITEMS = 100;

/** The keys of a subtask whose whole value is one output. */
export const REFERENCE_KEYS = ["for_each", "when", "unless"] as const;

const outputReferenceSchema = z
  .strictObject({
    subtask: z.string().max(128),
    output: z.string().max(64),
    copies: z
      .int()
      .min(0)
      .max(LIMITS.subtasks)
      .optional()
      .describe("Set if the subtask's `for_each` was known at submit: how many subtasks took its place."),
  })
  .meta({ id: "OutputReference" });
export type OutputReference = z.infer<typeof outputReferenceSchema>;

const itemReferenceSchema = z.strictObject({ item: z.literal(true) });
export type Reference = OutputReference | z.infer<typeof itemReferenceSchema>;

const compiledTextSchema = z
  .array(z.union([z.string(), outputReferenceSchema, itemReferenceSchema]))
  .meta({ id: "CompiledText" });
export type CompiledText = z.infer<typeof compiledTextSchema>;

/** A text that is left out is final as it stands. `review` is the review's instruction. */
export const compiledSchema = z
  .strictObject({
    name: compiledTextSchema.optional(),
    instruction: compiledTextSchema.optional(),
    review: compiledTextSchema.optional(),
    env: z.record(z.string(), compiledTextSchema).optional(),
    for_each: outputReferenceSchema.optional(),
    when: outputReferenceSchema.optional(),
    unless: outputReferenceSchema.optional(),
  })
  .meta({ id: "Compiled" });
export type Compiled = z.infer<typeof compiledSchema>;

export const isReference = (part: CompiledText[number]): part is Reference => typeof part !== "string";

export function isOutputReference(part: CompiledText[number] | undefined): part is OutputReference {
  return typeof part === "object" && "output" in part;
}

export function pathOf(reference: Reference): string {
  return isOutputReference(reference) ? `outputs.${reference.subtask}.${reference.output}` : "item";
}

/** The text as people are shown it. */
export function spell(text: CompiledText): string {
  return text.map((part) => (isReference(part) ? `{{ ${pathOf(part)} }}` : part)).join("");
}

/** The outputs that a subtask's texts read. Those of `for_each`, `when` and `unless` are not among them. */
export function outputsInTexts(compiled: Compiled | null | undefined): OutputReference[] {
  const { name = [], instruction = [], review = [], env = {} } = compiled ?? {};
  return [name, instruction, review, ...Object.values(env)].flat().filter(isOutputReference);
}

/** The id of the subtask for the item at `index`. */
export function itemId(group: string, index: number): string {
  return `${group}-${index + 1}`;
}

/** The subtasks of the swarm whose outputs a reference reads. */
export function sourcesOf({ subtask, copies }: OutputReference): string[] {
  return copies === undefined ? [subtask] : Array.from({ length: copies }, (_, index) => itemId(subtask, index));
}
