// Fills a template's subtasks for one start, and compiles them in the same pass.
import { formatBytes, LIMITS } from "../limits.ts";
import {
  type CompiledTexts,
  type Reading,
  readCopy,
  referenceAt,
  reviewInstructionOf,
  withTexts,
} from "../swarm/compile.ts";
import type { CompiledText } from "../swarm/compiled.ts";
import { type Draft, ENV_BYTES, fillDrafts, NAME_BYTES, tidyName } from "../swarm/fill.ts";
import { type Copy, countCopies, makeCopies } from "../swarm/for-each.ts";
import { readEscapes, replacePlaceholders, splitText, WELL_FORMED_PATH } from "../swarm/placeholders.ts";
import type { Checked } from "../swarm/plan.ts";
import type { ParsedSubTaskInput } from "../swarm/subtask.ts";
import { needsWorktree } from "../swarm/worktree-rule.ts";
import { jsonBytes } from "../text.ts";
import type { InputValue } from "./inputs.ts";
import { listInputOf } from "./rules.ts";
import { filledPathsIn, ownText, type Values, valuesOf } from "./text.ts";

export interface Readers {
  exact: Values;
  prompt: Values;
}

interface ReadCopy extends Copy {
  /** The item, if its list is written out in the template. Such an item may go anywhere. */
  ownItem: string | null;
  /** With that item in place, and the escapes read. */
  read: ParsedSubTaskInput;
}

/** The subtasks, with the list in place wherever a `for_each` names an input. */
export function withListInputs(
  subtasks: readonly ParsedSubTaskInput[],
  inputs: Record<string, unknown>,
): ParsedSubTaskInput[] {
  return subtasks.map((subtask) => {
    const list = inputs[listInputOf(subtask) ?? ""];
    return { ...subtask, for_each: Array.isArray(list) ? list : readEscapes(subtask.for_each ?? null) };
  });
}

export function fillSubtasks(
  subtasks: readonly ParsedSubTaskInput[],
  inputs: Record<string, InputValue>,
  readers: Readers,
): Checked<ParsedSubTaskInput[]> {
  const listed = withListInputs(subtasks, inputs);
  // A template that 0.1.0 stored declares no outputs, and may hold what looks like one as text.
  const readsOutputs = subtasks.some(({ outputs }) => outputs);
  const reading = { literal: false, readsOutputs, copies: countCopies(listed) };
  const made = makeCopies(listed);
  if (!made.ok) return made;
  // Every list is empty. A plan that still names them makes no subtask, where a plan without any would be refused.
  if (made.value.length === 0) return { ok: true, value: listed };
  const copies: ReadCopy[] = [];
  let room = LIMITS.swarmBytes;
  for (const copy of made.value) {
    const ownItem = Array.isArray(subtasks[copy.origin]?.for_each) ? copy.item : null;
    const read = readCopy({ ...copy, item: ownItem }, reading);
    if (!read.ok) return read;
    copies.push({ ...copy, ownItem, read: read.value });
    room -= jsonBytes(read.value);
  }
  const holes = [fillsInstruction, fillsReview, fillsEnv].flatMap((fills) => copies.filter(fills)).length;
  const share = Math.floor(room / Math.max(1, holes));
  const value: ParsedSubTaskInput[] = [];
  for (const copy of copies) {
    if (copy.subtask.compiled) {
      value.push(copy.subtask);
      continue;
    }
    const filled = fillSubtask(copy, readers, reading, share);
    const cut = findCutValue(copy, filled, readers);
    if (cut) return { ok: false, detail: cut };
    value.push(filled);
  }
  return { ok: true, value };
}

/** A command would work on part of an input or an item as if it were the whole, and whoever gave it can give less. */
function findCutValue(copy: ReadCopy, filled: ParsedSubTaskInput, readers: Readers): string | null {
  if (!fillsEnv(copy)) return null;
  const { subtask, origin, item } = copy;
  const ofItem = valuesOf({ item }, false);
  for (const [name, written] of Object.entries(subtask.env ?? {})) {
    const given = filledPathsIn(written).filter((path) => !path.startsWith("event"));
    const cut = given.find(
      (path) => !filled.env?.[name]?.includes((path === "item" ? ofItem : readers.exact)(path).text),
    );
    if (!cut) continue;
    const limits = `at most ${formatBytes(ENV_BYTES)}, and no more than its even share of a swarm's ${formatBytes(LIMITS.swarmBytes)}`;
    return `subtasks[${origin}].env.${name}: ${cut} does not fit. A subtask's env holds ${limits}`;
  }
  return null;
}

function takesOutsideText(text: string, ownItem: string | null): boolean {
  return filledPathsIn(text).some((path) => path !== "item" || ownItem === null);
}

function fillsInstruction({ subtask, ownItem }: ReadCopy): boolean {
  return takesOutsideText(subtask.instruction ?? "", ownItem);
}

function fillsReview({ subtask, ownItem }: ReadCopy): boolean {
  return takesOutsideText(reviewInstructionOf(subtask), ownItem);
}

function fillsEnv({ subtask, ownItem }: ReadCopy): boolean {
  return Object.values(subtask.env ?? {}).some((text) => takesOutsideText(text, ownItem));
}

/** Fills each text from what its author wrote, in one pass, so that no value is searched for another. */
function fillSubtask(copy: ReadCopy, readers: Readers, reading: Reading, share: number): ParsedSubTaskInput {
  const { subtask, item } = copy;
  const fill = (texts: string[], forPrompt: boolean, maxBytes: number, maxValueBytes = share): CompiledText[] => {
    const ofItem = valuesOf({ item }, forPrompt);
    const ofStart = forPrompt ? readers.prompt : readers.exact;
    const resolve = (path: string): Draft[number] | null => {
      const reference = referenceAt(path, subtask, reading);
      if (reference || !WELL_FORMED_PATH.test(path)) return reference;
      return path === "item" ? ofItem(path) : ofStart(path);
    };
    return fillDrafts(
      texts.map((text) => splitText(text, resolve)),
      maxBytes,
      maxValueBytes,
    );
  };
  const read = { ...copy.read };
  const texts: CompiledTexts = { name: fill([subtask.name ?? ""], false, NAME_BYTES, NAME_BYTES)[0] };
  if (subtask.env && fillsEnv(copy)) {
    const values = fill(Object.values(subtask.env), false, ENV_BYTES);
    texts.env = Object.fromEntries(Object.keys(subtask.env).map((name, index) => [name, values[index] ?? []]));
  }
  if (subtask.instruction && fillsInstruction(copy)) {
    texts.instruction = fill([subtask.instruction], true, LIMITS.instructionBytes)[0];
    const blankReference = (path: string): string | null => referenceAt(path, subtask, reading) && " ";
    const instruction = ownText(replacePlaceholders(subtask.instruction, blankReference, true), copy.ownItem);
    read.default_worktree ??= needsWorktree({ specialty: read.specialty ?? null, instruction });
  }
  if (fillsReview(copy)) texts.review = fill([reviewInstructionOf(subtask)], true, LIMITS.shellBytes)[0];
  const filled = withTexts(read, texts);
  return { ...filled, name: tidyName(filled.name ?? "") };
}
