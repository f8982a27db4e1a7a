// A template's inputs. The API, MCP, the CLI and the dashboard's form all hand what they were given to
// `resolveInputs`, so one text means the same everywhere.
import { z } from "zod";
import { parseExactJson } from "../exact-json.ts";
import { formatCount, LIMITS } from "../limits.ts";
import { nearestName } from "../near-miss.ts";
import { describeIssues } from "../problem.ts";
import { shorthands } from "../shorthand.ts";
import type { Checked } from "../swarm/plan.ts";
import { itemsSchema } from "../swarm/subtask.ts";
import { listSome } from "../text.ts";

const scalarSchema = z.union([z.string(), z.number(), z.boolean()]);
const valueSchema = z.union(
  [...scalarSchema.options, z.array(scalarSchema)],
  "Expected text, a number, true, false or a list of those",
);
type GivenValue = z.infer<typeof valueSchema>;
export const givenInputsSchema = z.record(z.string(), valueSchema);

/** An input as a placeholder reads it. A number is the text that it was written as. */
export type InputValue = string | string[];

const typeSchema = z.enum(["string", "number", "boolean", "list"]);

export const inputSchema = z
  .strictObject({
    type: typeSchema.optional().describe("By default string, or list or boolean where `default` is one."),
    description: z.string().max(1024).optional().describe("What to give, for whoever starts the template."),
    default: valueSchema.optional().describe("Its value if none is given. An input without one is required."),
  })
  .meta({ id: "TemplateInput" });
export type Input = z.infer<typeof inputSchema>;

export const inputsSchema = z.record(
  z.string().regex(/^[A-Za-z][\w-]{0,63}$/, "Expected a name of up to 64 letters, digits, '_' or '-'"),
  z.preprocess((input) => input ?? {}, inputSchema).register(shorthands, { also: "null" }),
);

/** A default that looks like a number says nothing of the type: after 3.9 may come 3.10 or 3.13.1. */
export function typeOf(input: Input): z.infer<typeof typeSchema> {
  if (input.type) return input.type;
  if (Array.isArray(input.default)) return "list";
  return typeof input.default === "boolean" ? "boolean" : "string";
}

/** Every declared input, as its type: what was given, else its default. */
export function resolveInputs(
  declared: Record<string, Input>,
  given: Record<string, GivenValue>,
): Checked<Record<string, InputValue>> {
  const stray = Object.keys(given).find((name) => !Object.hasOwn(declared, name));
  if (stray !== undefined) {
    return refuse(`There is no input "${stray.slice(0, 80)}". ${suggestInput(stray, declared)}`);
  }
  const value: Record<string, InputValue> = {};
  for (const [name, input] of Object.entries(declared)) {
    const chosen = Object.hasOwn(given, name) ? given[name] : input.default;
    const meaning = input.description ? `: ${input.description}` : "";
    if (chosen === undefined) return refuse(`The input "${name}" is required${meaning}`);
    const read = readValue(input, chosen);
    if (!read.ok) return refuse(`inputs.${name}: ${read.detail}`);
    value[name] = read.value;
  }
  return { ok: true, value };
}

/** For a name that is no input. */
export function suggestInput(name: string, declared: Record<string, Input>): string {
  const names = Object.keys(declared);
  const nearest = nearestName(name, names);
  const known = `The template takes: ${listSome(names, 20) || "none"}`;
  return nearest ? `Did you mean "${nearest}"? ${known}` : known;
}

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const booleanSchema = z.stringbool();

export function isTrue(value: GivenValue | undefined): boolean {
  return booleanSchema.safeParse(String(value).trim()).data === true;
}

function readValue(input: Input, given: GivenValue): Checked<InputValue> {
  const type = typeOf(input);
  // An unset variable in CI gives a blank, which must not pass for a choice.
  const isBlank = typeof given === "string" && given.trim() === "";
  if (type === "list") {
    const isEmptyByDefault = input.default?.toString().trim() === "";
    if (isBlank && !isEmptyByDefault) return refuse("Is blank. For an empty list, write []");
    return readList(given);
  }
  if (Array.isArray(given)) return refuse("Expected one value, not a list. Give it once, or declare `type: list`");
  const text = String(given);
  if (type === "number") {
    return DECIMAL.test(text.trim()) ? accept(text.trim()) : refuse("Expected a number");
  }
  if (type === "boolean") {
    const parsed = booleanSchema.safeParse(text.trim());
    return parsed.success ? accept(String(parsed.data)) : refuse("Expected true or false");
  }
  if (isBlank && input.default === undefined) {
    return refuse('Is required, but blank. An input that may be empty needs `default: ""`');
  }
  return accept(text);
}

const AS_JSON = 'Write the list as JSON, such as ["a","b"]';

function readList(given: GivenValue): Checked<string[]> {
  const items = Array.isArray(given) ? accept(given) : splitList(String(given).trim());
  if (!items.ok) return items;
  if (items.value.length > LIMITS.subtasks) return refuse(`A list holds at most ${formatCount(LIMITS.subtasks)} items`);
  const parsed = itemsSchema.safeParse(items.value.map(String));
  if (!parsed.success) return refuse(describeIssues(parsed.error));
  const blank = parsed.data.findIndex((item) => item.trim() === "");
  return blank < 0 ? accept(parsed.data) : refuse(`Item ${blank + 1} is blank`);
}

/** A list that is typed as one text: JSON, or one item on each line, or one line with commas. */
function splitList(text: string): Checked<unknown[]> {
  // A path such as [id].tsx starts with a bracket, and is no JSON.
  const looksLikeJson = /^\[\s*["']/.test(text) || (text.startsWith("[") && text.endsWith("]"));
  if (looksLikeJson) return readJsonList(text);
  const lines = text.split(/[\r\n]/).flatMap((line) => line.trim() || []);
  if (lines.length === 1) return splitAtCommas(text);
  const mixesBoth = lines.some((line) => line.endsWith(","));
  return mixesBoth ? refuse(`Has both line breaks and commas between its items. ${AS_JSON}`) : accept(lines);
}

function splitAtCommas(line: string): Checked<string[]> {
  const items = line.split(",").flatMap((item) => item.trim() || []);
  const leavesOpen = (item: string): boolean => item.split(/[([{]/).length > item.split(/[)\]}]/).length;
  // The comma in *.{ts,tsx} is part of an item.
  return items.slice(0, -1).some(leavesOpen) ? refuse(`Has a comma inside brackets. ${AS_JSON}`) : accept(items);
}

function readJsonList(text: string): Checked<unknown[]> {
  let list: unknown;
  try {
    list = parseExactJson(text, () => true);
  } catch {
    return refuse(`Starts with [ but is not JSON. ${AS_JSON}`);
  }
  const isFlat = (item: unknown): boolean => typeof item !== "object";
  return Array.isArray(list) && list.every(isFlat) ? accept(list) : refuse(`Expected texts as its items. ${AS_JSON}`);
}

/** A value as a person would type it. `resolveInputs` reads it back the same. */
export function writeInput(value: GivenValue): string {
  if (!Array.isArray(value)) return String(value);
  const items = value.map(String);
  const lines = items.join("\n");
  const readBack = splitList(lines);
  const json = JSON.stringify(items);
  return readBack.ok && JSON.stringify(readBack.value) === json ? lines : json;
}

function accept<Value>(value: Value): Checked<Value> {
  return { ok: true, value };
}

function refuse(detail: string): { ok: false; detail: string } {
  return { ok: false, detail };
}
