// Where a template may have which placeholder.
import {
  escapeHint,
  onlyPathIn,
  type PlaceholderFault,
  placeholdersIn,
  readOutputPath,
  type TextPath,
  textsWithBraces,
  WELL_FORMED_PATH,
} from "../swarm/placeholders.ts";
import { isSubtaskText, MOST_PLACEHOLDERS, whyCode } from "../swarm/places.ts";
import { isReferenceKey, isReferencePath, judgeNesting, judgeReference } from "../swarm/plan-placeholders.ts";
import type { ParsedSubTaskInput } from "../swarm/subtask.ts";
import { suggestInput, typeOf } from "./inputs.ts";
import type { Template } from "./template.ts";
import { filledPathsIn, hasUnfilledBraces } from "./text.ts";

const FILLED_SETTING = /^(?:name|description|goal|concurrency|publish\.branch)$/;
const UNFILLED_KEY =
  "Has braces that nothing fills, so every swarm would have the same key. " +
  "Write a placeholder such as {{ event.pull_request.number }} or {{ inputs.name }}, with no $ before it";

/** The input that `for_each: "{{ inputs.NAME }}"` names. */
export function listInputOf({ for_each }: ParsedSubTaskInput): string | undefined {
  return /^inputs\.([\w-]+)$/.exec(onlyPathIn(for_each) ?? "")?.[1];
}

/** Each placeholder that is misspelt, or stands where text from outside could change what runs. */
export function findPlaceholderFaults(template: Template): PlaceholderFault[] {
  if (hasUnfilledBraces(template.concurrency ?? "")) return [{ path: ["concurrency"], message: UNFILLED_KEY }];
  if (template.literal) {
    const hasInputs = Object.keys(template.inputs).length > 0;
    return hasInputs ? [{ path: ["literal"], message: "Leaves the `inputs` unused. Remove one of the two" }] : [];
  }
  const faults: PlaceholderFault[] = [];
  for (const [position, subtask] of template.subtasks.entries()) {
    if (typeof subtask.for_each !== "string" || readOutputPath(onlyPathIn(subtask.for_each))) continue;
    const message = judgeListInput(template, listInputOf(subtask));
    if (message) faults.push({ path: ["subtasks", position, "for_each"], message });
  }
  for (const { text, path } of textsWithBraces(template)) {
    const message = judgeText(template, text, path);
    if (message) faults.push({ path, message });
  }
  return faults;
}

function judgeListInput({ inputs }: Template, name: string | undefined): string | null {
  const isDeclared = name !== undefined && Object.hasOwn(inputs, name);
  if (name !== undefined && !isDeclared) return `{{ inputs.${name} }} ${notDeclared(name, inputs)}`;
  if (isDeclared && typeOf(inputs[name] ?? {}) === "list") return null;
  return 'Expected a list, or "{{ inputs.NAME }}" with an input of type list, or "{{ outputs.ID.NAME }}". An event cannot change the plan';
}

function notDeclared(name: string, inputs: Template["inputs"]): string {
  return `is not declared under \`inputs\`. ${suggestInput(name, inputs)}`;
}

function judgeText(template: Template, text: string, path: TextPath): string | null {
  const subtask = path[0] === "subtasks" ? template.subtasks[Number(path[1])] : undefined;
  if (isReferenceKey(path)) return null;
  if (subtask?.compiled) return judgeCompiledText(text);
  if (path[0] === "inputs" && path[2] === "description") return null;
  const placeholders = placeholdersIn(text);
  if (placeholders.length > MOST_PLACEHOLDERS) return `A text holds at most ${MOST_PLACEHOLDERS} placeholders`;
  for (const placeholder of placeholders) {
    const fault = judgePlaceholder(template, subtask, placeholder, path);
    if (fault) return `{{ ${placeholder} }} ${fault}. ${escapeHint(placeholder)}`;
  }
  return judgeNesting(text);
}

/** A subtask that was copied from a saved plan is not read again, so a start would fill nothing in it. */
function judgeCompiledText(text: string): string | null {
  const unfilled = filledPathsIn(text).find((path) => path !== "item");
  return unfilled ? `{{ ${unfilled} }} is not filled in a subtask that has \`compiled\`. Remove that key` : null;
}

function judgePlaceholder(
  { inputs }: Template,
  subtask: ParsedSubTaskInput | undefined,
  placeholder: string,
  path: TextPath,
): string | null {
  if (isReferencePath(placeholder, subtask)) return judgeReference(placeholder, path);
  if (!WELL_FORMED_PATH.test(placeholder)) return "is not like {{ event.a.0.b }}, {{ inputs.name }} or {{ item }}";
  if (placeholder === "item" && !subtask?.for_each) return "needs a `for_each` on its subtask";
  // A list that is written out is the template's own text.
  if (placeholder === "item" && Array.isArray(subtask?.for_each)) return null;
  const [root, name = ""] = placeholder.split(".");
  if (root === "inputs" && !Object.hasOwn(inputs, name)) return notDeclared(name, inputs);
  const isFilled = isSubtaskText(path) || FILLED_SETTING.test(path.join("."));
  const onlyIn =
    "is read only in `name`, `description`, `goal`, `instruction`, `concurrency`, `publish.branch` and `env` values";
  return whyCode(path) ?? (isFilled ? null : onlyIn);
}
