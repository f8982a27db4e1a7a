// Where a swarm may have which placeholder. A template may have those of its event and its inputs besides.
import { resembles } from "../near-miss.ts";
import { compileSubtasks } from "./compile.ts";
import { REFERENCE_KEYS } from "./compiled.ts";
import {
  escapeHint,
  onlyPathIn,
  type PlaceholderFault,
  placeholdersIn,
  readOutputPath,
  type TextPath,
  textsWithBraces,
} from "./placeholders.ts";
import { whyNoReference } from "./places.ts";
import type { Plan } from "./plan.ts";
import { findReferenceFault } from "./reference-faults.ts";
import { ONE_OUTPUT, type ParsedSubTaskInput } from "./subtask.ts";

/** Items, data for a program, and what an answer that is submitted again brings along. */
const DATA = /^subtasks\.\d+\.(?:for_each\.|context\.(?:metadata|dependency_results)\.|result|reason)/;

const ONE_LIST = 'Expected a list, or one output: "{{ outputs.ID.NAME }}"';

/** Whether the place is a `for_each`, `when` or `unless`, whose whole value is one placeholder. */
export function isReferenceKey(path: TextPath): boolean {
  return path[0] === "subtasks" && path.length === 3 && REFERENCE_KEYS.some((key) => key === path[2]);
}

/** The first placeholder that nothing can fill. It would otherwise reach a model or a command as it is. */
export function findUnfilledPlaceholder(plan: Plan): PlaceholderFault | null {
  const keyFault = findKeyFault(plan.subtasks);
  if (keyFault) return keyFault;
  for (const { text, path } of textsWithBraces(plan)) {
    const subtask = path[0] === "subtasks" ? plan.subtasks[Number(path[1])] : undefined;
    if (subtask?.compiled || isReferenceKey(path) || DATA.test(path.join("."))) continue;
    const nesting = !plan.literal && Array.isArray(subtask?.for_each) && judgeNesting(text);
    if (nesting) return { path, message: nesting };
    for (const placeholder of placeholdersIn(text)) {
      // Even in final texts, the item of a `for_each` is filled.
      const isRead = !plan.literal || (placeholder === "item" && isReferencePath(placeholder, subtask));
      const cause = isRead && whyUnfilled(placeholder, subtask, path);
      if (cause) return { path, message: `{{ ${placeholder} }} ${cause}. ${escapeHint(placeholder)}` };
    }
  }
  return null;
}

/** Checks the keys that take one output. A template's list inputs must be in place. */
export function findKeyFault(subtasks: readonly ParsedSubTaskInput[]): PlaceholderFault | null {
  for (const [position, subtask] of subtasks.entries()) {
    const fault = (key: string, message: string): PlaceholderFault => ({ path: ["subtasks", position, key], message });
    for (const key of REFERENCE_KEYS) {
      if (typeof subtask[key] !== "string" || readOutputPath(onlyPathIn(subtask[key]))) continue;
      return fault(key, key === "for_each" ? ONE_LIST : `${ONE_OUTPUT}. It takes no comparison and no other text`);
    }
    if (subtask.max_items && !subtask.for_each) return fault("max_items", "Needs a `for_each` on its subtask");
    if (subtask.compiled && Array.isArray(subtask.for_each)) {
      return fault("compiled", "Leaves the items of `for_each` unused. Remove one of the two");
    }
  }
  return null;
}

/** Whether only the run can tell the placeholder's value. */
export function isReferencePath(placeholder: string, subtask: ParsedSubTaskInput | undefined): boolean {
  if (placeholder === "item") return readOutputPath(onlyPathIn(subtask?.for_each)) !== null;
  const [root = ""] = placeholder.split(".");
  return resembles(root, "outputs");
}

/** In `{{ outputs.build-{{ item }}.version }}` only the item would be filled, and the rest would stay text. */
export function judgeNesting(text: string): string | null {
  const isNested = /(?<!\$)\{\{ ?outputs\.[\w.-]{0,128}\{\{/.test(text);
  return isNested ? "The id and the name in {{ outputs.ID.NAME }} take no placeholder. Write them out" : null;
}

export function judgeReference(placeholder: string, path: TextPath): string | null {
  const isWellFormed = placeholder === "item" || readOutputPath(placeholder);
  return isWellFormed ? whyNoReference(path) : "is not like {{ outputs.ID.NAME }}";
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function whyUnfilled(placeholder: string, subtask: ParsedSubTaskInput | undefined, path: TextPath): string | null {
  if (isReferencePath(placeholder, subtask)) return judgeReference(placeholder, path);
  const hasItems = Boolean(subtask?.for_each);
  if (placeholder === "item") {
    // A variable is how a command is handed a JSON document, which is data.
    const isInDocument = path[2] === "env" && isJson(subtask?.env?.[String(path[3])] ?? "");
    return hasItems || isInDocument ? null : "needs a `for_each` on its subtask";
  }
  // Without a list, `{{ item.price }}` belongs to some other template language, as a bare `{{ input }}` does.
  if (placeholder.startsWith("item")) return hasItems ? "is not filled: an item is one text, written {{ item }}" : null;
  if (/^event(?:\.|$)/.test(placeholder)) return "is filled only in a template, which has `on` or `inputs`";
  return /^\w+[.[]/.test(placeholder) ? "is filled only in a template that declares it under `inputs`" : null;
}

/** The first reference that names no output of a dependency. Other faults of the subtasks are left to `planSubtasks`. */
export function findWrongReference({ subtasks, literal }: Pick<Plan, "subtasks" | "literal">): PlaceholderFault | null {
  const copies = compileSubtasks(subtasks, literal ?? false);
  return copies.ok ? findReferenceFault(subtasks, copies.value) : null;
}
