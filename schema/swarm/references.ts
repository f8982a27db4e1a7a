// What a subtask's references come to, once the subtasks that they name have ended.
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { byteLength, cutText } from "../text.ts";
import {
  type Compiled,
  type CompiledText,
  DEFAULT_MAX_ITEMS,
  isOutputReference,
  isReference,
  itemId,
  type OutputReference,
  pathOf,
  type Reference,
  sourcesOf,
  spell,
} from "./compiled.ts";
import { type Draft, ENV_BYTES, fillDrafts, NAME_BYTES, tidyName, toValue, type Value } from "./fill.ts";
import type { OutputValues } from "./outputs.ts";
import type { Checked } from "./plan.ts";
import type { SubTask } from "./subtask.ts";

/** A subtask's outputs, or `null` if it was skipped. For a group, those of each of its items. */
export type ReadOutputs = (id: string) => OutputValues | null | (OutputValues | null)[];

type Scalar = string | number | boolean;
export type ReferredValue = Scalar | Scalar[];

/** That of a skipped subtask is empty. That of a `for_each` lists its items', with their lists joined into one. */
function valueOfOutput(reference: OutputReference, read: ReadOutputs): ReferredValue {
  const found = reference.copies === undefined ? read(reference.subtask) : sourcesOf(reference).flatMap(read);
  if (!Array.isArray(found)) return found?.[reference.output] ?? "";
  return found.flatMap((outputs): ReferredValue => outputs?.[reference.output] ?? []);
}

function meansYes(value: ReferredValue): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

/** Why `when` or `unless` rules the subtask out, if one does. */
export function whyRuledOut(compiled: Pick<Compiled, "when" | "unless"> | null, read: ReadOutputs): string | null {
  const { when, unless } = compiled ?? {};
  if (when && !meansYes(valueOfOutput(when, read))) return `Ruled out: it runs when ${pathOf(when)}, which says no`;
  if (unless && meansYes(valueOfOutput(unless, read))) {
    return `Ruled out: it runs unless ${pathOf(unless)}, which says yes`;
  }
  return null;
}

/** The list of a group. */
export function findItems(list: OutputReference, maxItems: number | null, read: ReadOutputs): Checked<string[]> {
  const value = valueOfOutput(list, read);
  const items = Array.isArray(value) ? value.map(String) : [];
  const most = maxItems ?? DEFAULT_MAX_ITEMS;
  if (items.length > most) {
    const detail = `${pathOf(list)} has ${formatCount(items.length)} items, and max_items is ${formatCount(most)}`;
    return { ok: false, detail };
  }
  // An unset variable or a last newline gives one, and "packages/$ITEM" would then mean every package.
  const blank = items.findIndex((item) => !item.trim());
  if (blank >= 0) return { ok: false, detail: `Item ${formatCount(blank + 1)} of ${pathOf(list)} is blank` };
  return { ok: true, value: items };
}

type GroupFields = "id" | "name" | "compiled" | "approval" | "group" | "item";
type Group = Pick<SubTask, GroupFields | "for_each" | "max_items" | "when" | "unless">;

/** The subtask for one item of a group. The group has passed the conditions and the approval for all its items. */
export function subtaskForItem<Spec extends Group>(group: Spec, item: string, index: number): Spec {
  const { for_each, when, unless, ...texts } = group.compiled ?? {};
  const name = group.name === group.id ? [`${group.id}: `, { item: true } as const] : texts.name;
  return {
    ...group,
    id: itemId(group.id, index),
    name: name ? spell(name) : group.name,
    compiled: { ...texts, ...(name && { name }) },
    group: group.id,
    item,
    for_each: null,
    max_items: null,
    when: null,
    unless: null,
    approval: false,
  };
}

type Drafter = (text: CompiledText) => Draft;

/** Enough of a value to overfill `maxBytes`. Thousands of names may each show the start of one long list. */
function startOf(value: ReferredValue, maxBytes: number): ReferredValue {
  return typeof value === "string" || Array.isArray(value) ? value.slice(0, maxBytes + 1) : value;
}

/** Reads each reference once, however often it stands in the texts. A group has no item, so that reference stays. */
function drafter(item: string | null, read: ReadOutputs, forPrompt: boolean, maxBytes: number): Drafter {
  const known = new Map<string, Value>();
  const readValue = (reference: Reference): Value => {
    const found = isOutputReference(reference) ? startOf(valueOfOutput(reference, read), maxBytes) : item;
    return toValue(found, { forPrompt, isOutside: true });
  };
  return (text) =>
    text.map((part) => {
      if (!isReference(part) || (!isOutputReference(part) && item === null)) return part;
      const value = known.get(pathOf(part)) ?? readValue(part);
      known.set(pathOf(part), value);
      return value;
    });
}

function fillText(text: CompiledText, draft: Drafter, maxBytes: number): string {
  return spell(fillDrafts([draft(text)], maxBytes).flat());
}

export function fillName(subtask: Pick<SubTask, "id" | "name" | "compiled" | "item">, read: ReadOutputs): string {
  if (!subtask.compiled?.name) return subtask.name;
  const name = fillText(subtask.compiled.name, drafter(subtask.item, read, false, NAME_BYTES), NAME_BYTES);
  return tidyName(cutText(name, NAME_BYTES)) ?? subtask.id;
}

type Texts = Pick<SubTask, "id" | "name" | "instruction" | "review" | "env" | "compiled" | "item">;

/** The subtask as an attempt gets it. A value is cut to fit a prompt, but a variable is whole or refused. */
export function fillTexts<Spec extends Texts>(subtask: Spec, read: ReadOutputs): Checked<Spec> {
  const { compiled, item, review } = subtask;
  if (!compiled) return { ok: true, value: subtask };
  const env = fillEnv(subtask, read);
  if (!env.ok) return env;
  const forPrompt = drafter(item, read, true, LIMITS.instructionBytes);
  const filled = { ...subtask, name: fillName(subtask, read), env: env.value, compiled: null };
  if (compiled.instruction) filled.instruction = fillText(compiled.instruction, forPrompt, LIMITS.instructionBytes);
  if (review && compiled.review) {
    filled.review = { ...review, instruction: fillText(compiled.review, forPrompt, LIMITS.shellBytes) };
  }
  return { ok: true, value: filled };
}

/** A command would work on part of a value as if it were the whole. */
function fillEnv({ env, compiled, item }: Texts, read: ReadOutputs): Checked<SubTask["env"]> {
  const draft = drafter(item, read, false, ENV_BYTES);
  const value = { ...env };
  let room = ENV_BYTES;
  for (const [name, text] of Object.entries(compiled?.env ?? {})) {
    if (!text.some(isReference)) continue;
    const filled = fillText(text, draft, Number.MAX_SAFE_INTEGER);
    room -= byteLength(filled);
    if (room < 0) {
      const paths = text.filter(isReference).map(pathOf).join(", ");
      return {
        ok: false,
        detail: `env.${name}: ${paths} does not fit. A subtask's env holds at most ${formatBytes(ENV_BYTES)}`,
      };
    }
    value[name] = filled;
  }
  return { ok: true, value };
}
