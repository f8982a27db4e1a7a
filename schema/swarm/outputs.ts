// The named values that a subtask declares, and the one check of what it then gives.
import { z } from "zod";
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { nearestName } from "../near-miss.ts";
import { shorthands } from "../shorthand.ts";
import { jsonBytes } from "../text.ts";
import { UNSENDABLE } from "./fill.ts";
import type { Checked } from "./plan.ts";

const outputTypeSchema = z.enum(["string", "number", "boolean", "list"]);

const outputSchema = z
  .strictObject({
    type: outputTypeSchema.default("string").describe("A `list` holds texts."),
    description: z.string().max(1024).optional().describe("What to give. The agent is told this."),
  })
  .meta({ id: "DeclaredOutput" });

/** An agent program gets them in one argument, and Linux caps that at 128 KiB. */
const DECLARED_BYTES = 112 * 1024;

export const declaredOutputsSchema = z
  .record(
    z.string().regex(/^[A-Za-z][\w-]{0,63}$/, "Expected a name of up to 64 letters, digits, '_' or '-'"),
    z.preprocess((output) => output ?? {}, outputSchema).register(shorthands, { also: "null" }),
  )
  .refine((outputs) => Object.keys(outputs).length <= LIMITS.outputs, `At most ${LIMITS.outputs} outputs`)
  .refine(
    (outputs) => jsonBytes(outputs) <= DECLARED_BYTES,
    `The descriptions are longer than the limit of ${formatBytes(DECLARED_BYTES)} in all`,
  );
export type DeclaredOutputs = z.output<typeof declaredOutputsSchema>;

export const outputValuesSchema = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]),
);
export type OutputValues = z.infer<typeof outputValuesSchema>;

const listItemSchema = z.union([z.string(), z.number().transform(String)]);

const VALUE_TYPES = {
  string: { schema: z.string(), expected: "text" },
  number: { schema: z.number(), expected: "a number" },
  boolean: { schema: z.boolean(), expected: "true or false" },
  list: {
    schema: z.array(listItemSchema).max(LIMITS.subtasks),
    expected: `a list of at most ${formatCount(LIMITS.subtasks)} texts`,
  },
} as const;

const givenSchema = z.record(z.string(), z.unknown());

/** A value may go on to a variable, where it must arrive as it was given. */
function whyAltered(given: unknown): string | null {
  const values = [given].flat();
  if (values.some((each) => String(each).search(UNSENDABLE) >= 0)) {
    return "must not hold a NUL character or half a surrogate pair";
  }
  if (values.some((each) => typeof each === "number" && Math.abs(each) > Number.MAX_SAFE_INTEGER)) {
    return "holds a number too large to keep all its digits. Give it as text, in an output of type string or list";
  }
  return null;
}

/** The declared outputs, or every fault among them, worded as feedback for whoever gave them. */
export function readOutputs(declared: DeclaredOutputs, given: unknown): Checked<OutputValues> {
  const parsed = givenSchema.safeParse(given ?? {});
  if (!parsed.success) return { ok: false, detail: "The outputs must be one JSON object" };
  const undeclared = Object.keys(parsed.data).filter((name) => !Object.hasOwn(declared, name));
  const value: OutputValues = {};
  const faults: string[] = [];
  for (const [name, { type }] of Object.entries(declared)) {
    const { schema, expected } = VALUE_TYPES[type];
    if (!Object.hasOwn(parsed.data, name)) {
      const misspelt = nearestName(name, undeclared);
      const hint = misspelt === null ? "" : `, though there is a ${JSON.stringify(misspelt.slice(0, 80))}`;
      faults.push(`The output "${name}" (${expected}) is missing${hint}`);
      continue;
    }
    const read = schema.safeParse(parsed.data[name]);
    const fault = read.success ? whyAltered(parsed.data[name]) : `must be ${expected}`;
    if (fault) faults.push(`The output "${name}" ${fault}`);
    if (read.success) value[name] = read.data;
  }
  if (jsonBytes(value) > LIMITS.outputsBytes) {
    faults.push(`The outputs are larger than the limit of ${formatBytes(LIMITS.outputsBytes)}`);
  }
  return faults.length === 0 ? { ok: true, value } : { ok: false, detail: faults.join(". ") };
}
