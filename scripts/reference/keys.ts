// The references of swarm keys and of settings, from the schemas that check them.
import { z } from "zod";
import { swarmFileJsonSchema } from "../../schema/json-schema.ts";
import { settingsSchema } from "../../schema/settings.ts";
import { TEMPLATE_KEYS } from "../../schema/templates/template.ts";
import { code, table } from "./markdown.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const HEADINGS = ["Key", "Type", "Meaning"];
const TYPE_NAMES: Record<string, string> = { string: "text", integer: "whole number", array: "list", object: "map" };
/** These have a table of their own, or the same keys as their neighbour. */
const NOT_OPENED = ["subtasks", "on.gitea"];

const fileSchema = swarmFileJsonSchema();

export function swarmKeyBlocks(): string[] {
  const topLevel = keysOf(fileSchema);
  const ofTemplates = topLevel.filter(([key]) => TEMPLATE_KEYS.includes(key) && key !== "report");
  const ofSwarms = topLevel.filter((entry) => !ofTemplates.includes(entry));
  const ofSubtasks = topLevel.flatMap(([key, schema]) => (key === "subtasks" ? keysOf(schema) : []));
  const tableOf = (keys: [string, JsonSchema][]): string =>
    table(
      HEADINGS,
      keys.flatMap(([key, schema]) => rowsOf(key, schema)),
    );
  return ["## Swarm", tableOf(ofSwarms), "## Subtask", tableOf(ofSubtasks), "## Template", tableOf(ofTemplates)];
}

export function settingBlocks(): string[] {
  // Those that `serve` sets for itself have no description.
  const settings = Object.entries(settingsSchema.shape).filter(([, schema]) => schema.description);
  const rows = settings.map(([name, schema]) => {
    const parsed = z.toJSONSchema(schema, { unrepresentable: "any" });
    const choices = parsed.enum ? ` One of ${typeOf(parsed)}.` : "";
    return [code(name), parsed.default === undefined ? "" : code(String(parsed.default)), schema.description + choices];
  });
  return [table(["Setting", "Default", "Meaning"], rows)];
}

/** The row of a key, and those of the keys within it. */
function rowsOf(path: string, schema: JsonSchema): string[][] {
  const description = formsOf(schema).find((form) => form.description)?.description;
  const meaning = schema.description ?? description;
  if (!meaning) throw new Error(`The key ${path} has no description in its schema`);
  const row = [code(path), typeOf(schema), meaning + defaultOf(schema)];
  const inner = NOT_OPENED.includes(path) ? [] : keysOf(schema);
  return [row, ...inner.flatMap(([key, child]) => rowsOf(`${path}.${key}`, child))];
}

function defaultOf(schema: JsonSchema): string {
  const isWorthSaying = schema.default !== undefined && typeof schema.default !== "object";
  return isWorthSaying ? ` By default ${code(String(schema.default))}.` : "";
}

/** The forms that a value may take, but for null. */
function formsOf(schema: JsonSchema): JsonSchema[] {
  const name = schema.$ref?.split("/").at(-1);
  const named = name
    ? z.looseObject({ definitions: z.record(z.string(), z.custom<JsonSchema>()) }).parse(fileSchema).definitions[name]
    : undefined;
  const parts = named ? [named] : (schema.anyOf ?? schema.allOf);
  if (parts) return parts.flatMap(formsOf);
  const types = [schema.type].flat().filter((type) => type !== "null");
  return types.map((type) => ({ ...schema, type }));
}

/** The keys that a person may write in a value, in its items, or under a name of their choice. */
function keysOf(schema: JsonSchema): [string, JsonSchema][] {
  const keys = formsOf(schema).flatMap((form): [string, JsonSchema][] => {
    if (isSchema(form.items)) return keysOf(form.items);
    if (isSchema(form.additionalProperties))
      return keysOf(form.additionalProperties).map(([key, child]) => [`NAME.${key}`, child]);
    return Object.entries(form.properties ?? {}).flatMap(([key, child]) =>
      isSchema(child) && !child.readOnly ? [[key, child]] : [],
    );
  });
  return [...new Map(keys)];
}

function isSchema(value: JsonSchema["items"]): value is JsonSchema {
  return typeof value === "object" && !Array.isArray(value);
}

function typeOf(schema: JsonSchema): string {
  const names = formsOf(schema).flatMap(
    (form) =>
      form.enum?.map((each) => code(String(each))) ??
      (form.const === undefined ? (TYPE_NAMES[String(form.type)] ?? String(form.type)) : code(String(form.const))),
  );
  // YAML reads some texts as numbers or booleans, which the schema therefore takes too.
  return [...new Set(names)].join(", ").replace("text, number, boolean", "text");
}
