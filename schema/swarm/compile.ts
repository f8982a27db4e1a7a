// Reads what an author wrote in a subtask: puts in its item, takes a mark off each escape, and finds the references.
import { describeIssues } from "../problem.ts";
import { cutText, oneLine } from "../text.ts";
import {
  type Compiled,
  type CompiledText,
  isReference,
  type OutputReference,
  REFERENCE_KEYS,
  type Reference,
  spell,
} from "./compiled.ts";
import { joinLiterals, NAME_BYTES, tidyName } from "./fill.ts";
import { type Copy, countCopies, makeCopies } from "./for-each.ts";
import {
  hasPlaceholderSyntax,
  mapTexts,
  onlyPathIn,
  readOutputPath,
  replacePlaceholders,
  splitText,
  textsWithBraces,
} from "./placeholders.ts";
import type { Checked } from "./plan.ts";
import { type ParsedSubTaskInput, subtaskInputSchema } from "./subtask.ts";

/** How the subtasks of one plan are read. */
export interface Reading {
  /** Escapes stay as they are written. */
  literal: boolean;
  /** Whether `{{ outputs.ID.NAME }}` in a text is a reference. */
  readsOutputs: boolean;
  /** By id, how many subtasks each list that is known already makes. */
  copies: ReadonlyMap<string, number>;
}

/** A plan's subtasks, compiled, with one for each item of a list that is written out. */
export function compileSubtasks(subtasks: readonly ParsedSubTaskInput[], literal: boolean): Checked<Copy[]> {
  const copies = makeCopies(subtasks);
  if (!copies.ok) return copies;
  const reading = { literal, readsOutputs: !literal, copies: countCopies(subtasks) };
  const value: Copy[] = [];
  for (const copy of copies.value) {
    const read = readCopy(copy, reading);
    if (!read.ok) return read;
    value.push({ ...copy, subtask: read.value });
  }
  return { ok: true, value };
}

/** Puts the item, as it is, in every text of the copy. The placeholders of an event and of inputs stay. */
export function readCopy({ subtask, origin, item }: Copy, reading: Reading): Checked<ParsedSubTaskInput> {
  if (subtask.compiled) return { ok: true, value: withNameUnfilled(subtask) };
  if (item === null && textsWithBraces(subtask).length === 0) return { ok: true, value: subtask };
  const itemOnly = (path: string): string | null => (path === "item" ? item : null);
  const compile = (text: string | null | undefined): CompiledText | undefined => {
    if (!text) return undefined;
    const resolve = (path: string): string | Reference | null => itemOnly(path) ?? referenceAt(path, subtask, reading);
    return joinLiterals(splitText(text, resolve, reading.literal));
  };
  const read = mapTexts(subtask, (text) => replacePlaceholders(text, itemOnly, reading.literal));
  const value = withTexts(
    { ...read, compiled: compileKeys(subtask, reading) },
    {
      name: compile(subtask.name),
      instruction: compile(subtask.instruction),
      review: compile(reviewInstructionOf(subtask)),
      env: Object.fromEntries(Object.entries(subtask.env ?? {}).map(([name, text]) => [name, compile(text) ?? []])),
    },
  );
  if (item === null) return { ok: true, value };
  const parsed = subtaskInputSchema.safeParse({ ...value, name: oneLine(cutText(value.name ?? "", NAME_BYTES)) });
  if (parsed.success) return { ok: true, value: parsed.data };
  const shown = JSON.stringify(item.slice(0, 80));
  return { ok: false, detail: `subtasks[${origin}], with the item ${shown}: ${describeIssues(parsed.error)}` };
}

/** An answer, which has a `status`, shows a name with the values of its own run. */
function withNameUnfilled(subtask: ParsedSubTaskInput): ParsedSubTaskInput {
  const name = subtask.compiled?.name;
  return name && subtask.status !== undefined
    ? { ...subtask, name: tidyName(cutText(spell(name), NAME_BYTES)) }
    : subtask;
}

/** What a placeholder in a text of `subtask` refers to, if only the run can tell its value. */
export function referenceAt(path: string, subtask: ParsedSubTaskInput, reading: Reading): Reference | null {
  if (path === "item") return typeof subtask.for_each === "string" ? { item: true } : null;
  return reading.readsOutputs ? outputAt(path, reading) : null;
}

function outputAt(path: string | null, reading: Reading): OutputReference | null {
  const output = readOutputPath(path);
  const copies = output ? reading.copies.get(output.subtask) : undefined;
  return output && copies !== undefined ? { ...output, copies } : output;
}

function compileKeys(subtask: ParsedSubTaskInput, reading: Reading): Compiled {
  const compiled: Compiled = {};
  for (const key of REFERENCE_KEYS) {
    const reference = outputAt(onlyPathIn(subtask[key]), reading);
    if (reference) compiled[key] = reference;
  }
  return compiled;
}

export function reviewInstructionOf({ review }: Pick<ParsedSubTaskInput, "review">): string {
  return typeof review === "string" ? "" : (review?.instruction ?? "");
}

export type CompiledTexts = Pick<Compiled, "name" | "instruction" | "review" | "env">;

/** The subtask with these texts in place of its own. Those that have a reference are kept in `compiled` too. */
export function withTexts(subtask: ParsedSubTaskInput, texts: CompiledTexts): ParsedSubTaskInput {
  const { compiled: before, ...changed } = subtask;
  const compiled = { ...before };
  const { name, instruction, review, env = {} } = texts;
  if (name) changed.name = spell(name);
  if (instruction) changed.instruction = spell(instruction);
  if (review && changed.review && typeof changed.review === "object") {
    changed.review = { ...changed.review, instruction: spell(review) };
  }
  for (const key of ["name", "instruction", "review"] as const) {
    if (texts[key]?.some(isReference)) compiled[key] = texts[key];
  }
  const variables = Object.entries(env);
  const open = variables.filter(([, text]) => text.some(isReference));
  if (variables.length > 0) changed.env = Object.fromEntries(variables.map(([key, text]) => [key, spell(text)]));
  if (open.length > 0) compiled.env = Object.fromEntries(open);
  // Even an empty `compiled` says that the texts were read, should they be submitted again.
  const needsMark =
    Object.keys(compiled).length > 0 || textsWithBraces(changed).some(({ text }) => hasPlaceholderSyntax(text));
  return needsMark ? { ...changed, compiled } : changed;
}
