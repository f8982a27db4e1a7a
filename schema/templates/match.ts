// `match` in a filter: paths into a payload, and the values that they must have.
import { isLosslessNumber } from "lossless-json";
import { z } from "zod";
import { shorthands } from "../shorthand.ts";
import { cutText, oneLine } from "../text.ts";
import { valueAt } from "./text.ts";

const MOST_PATHS = 100;
const SHOWN_BYTES = 100;
const PATH = /^[\w$@:/-]+(?:\.[\w$@:/-]+)*$/;

/** One value or a list of them, read as a list. */
export function oneOrMore<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .preprocess((given) => (Array.isArray(given) ? given : [given]), z.array(item).min(1).max(100))
    .register(shorthands, { also: "one item" });
}

const valueSchema = z.union([z.string().max(256), z.number(), z.boolean(), z.null()], {
  error: "Expected a text, a number, true, false or null. Write a path with dots, such as workflow_run.conclusion",
});

export const matchSchema = z
  .record(
    z.string().max(256).regex(PATH, "Expected names and positions joined by dots, such as commits.0.author.name"),
    oneOrMore(valueSchema),
    {
      error: "Expected paths and their values, such as { workflow_run.conclusion: failure }",
    },
  )
  .refine((match) => Object.keys(match).length <= MOST_PATHS, `Expected at most ${MOST_PATHS} paths`)
  .describe("Paths into the payload, and the value or values that each may have.");
export type Match = z.output<typeof matchSchema>;

/** Values are compared as text, so that 7 is "7". What is missing reads as null, and a group of fields as nothing. */
function asText(value: unknown): string | undefined {
  if (value === undefined || value === null) return "null";
  return typeof value !== "object" || isLosslessNumber(value) ? String(value) : undefined;
}

function describeFound(found: unknown): string {
  if (found === undefined) return "missing";
  const text = asText(found) ?? (Array.isArray(found) ? "a list of other values" : "a group of fields");
  return oneLine(cutText(text, SHOWN_BYTES)) || "empty";
}

/** `null` if each path of `match` has one of its values. Where the payload has a list, one item is enough. */
export function whyNotMatched(match: Match | undefined, payload: object): string | null {
  for (const [path, values] of Object.entries(match ?? {})) {
    const wanted = values.map(asText);
    const found = valueAt(payload, path);
    const isMet = [found].flat().some((item) => wanted.includes(asText(item)));
    if (!isMet) return `${path} is ${describeFound(found)}, not ${wanted.join(" or ")}`;
  }
  return null;
}
