// What `check` shows of a template whose graph depends on what its subtasks find.
import type { FileSource } from "../../formats/folder/file-source.ts";
import { readAgain } from "../../formats/folder/read-folder.ts";
import type { Definition } from "../../schema/catalog/catalog.ts";
import { DEFAULT_MAX_ITEMS } from "../../schema/swarm/compiled.ts";
import { placeholdersIn, textsWithBraces } from "../../schema/swarm/placeholders.ts";
import type { ParsedSubTaskInput } from "../../schema/swarm/subtask.ts";
import { templateSchema } from "../../schema/templates/template.ts";
import { listSome, oneLine } from "../../schema/text.ts";
import { indent, table } from "../columns.ts";
import { describeUnknowns } from "../unknowns.ts";

/** Nothing for a template whose graph is known before it starts. */
export function describeTemplateGraphs(source: FileSource, definitions: readonly Definition[]): string[] {
  return definitions.flatMap((definition) => {
    if (definition.kind !== "template") return [];
    const { subtasks, literal } = templateSchema.parse(JSON.parse(readAgain(source, definition).body));
    const unknowns = subtasks.map((subtask) => unknownsOf(subtask, Boolean(literal)));
    if (!unknowns.some(Boolean)) return [];
    const rows = subtasks.map(({ id, dependencies }, position) => [
      id ?? `subtasks[${position}]`,
      dependencies?.length ? `after ${listSome(dependencies, 3)}` : "",
      unknowns[position] ?? "",
    ]);
    return [`${oneLine(definition.path)} follows what it finds:\n${indent(table(rows).join("\n"))}`];
  });
}

function unknownsOf(subtask: ParsedSubTaskInput, literal: boolean): string {
  const { name, instruction, env, review, for_each, max_items, when, unless } = subtask;
  const texts = literal ? [] : textsWithBraces({ name, instruction, env, review }).map(({ text }) => text);
  const isFound = typeof for_each === "string" && outputsIn(for_each).length > 0;
  return describeUnknowns({
    for_each: isFound ? for_each : null,
    max_items: max_items ?? DEFAULT_MAX_ITEMS,
    when,
    unless,
    reads: [...new Set(texts.flatMap(outputsIn))],
  });
}

function outputsIn(text: string): string[] {
  return placeholdersIn(text).filter((path) => path.startsWith("outputs."));
}
