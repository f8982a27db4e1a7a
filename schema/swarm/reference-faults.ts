// Checks a plan's references against its graph, so that each has a value by the time that it is read.
import { LIMITS } from "../limits.ts";
import { nearestName } from "../near-miss.ts";
import { cutText, listSome } from "../text.ts";
import { findUnmetNeed } from "./ancestry.ts";
import { reviewInstructionOf } from "./compile.ts";
import {
  type CompiledText,
  isOutputReference,
  isReference,
  itemId,
  type OutputReference,
  pathOf,
  REFERENCE_KEYS,
  sourcesOf,
  spell,
} from "./compiled.ts";
import { NAME_BYTES, tidyName } from "./fill.ts";
import type { Copy } from "./for-each.ts";
import { escapeHint, onlyPathIn, type PlaceholderFault, type TextPath } from "./placeholders.ts";
import { MOST_PLACEHOLDERS, whyNoReference } from "./places.ts";
import { assignStages } from "./stages.ts";
import { ID_LENGTH, type ParsedSubTaskInput } from "./subtask.ts";

const EDITED =
  "Differs from what `compiled` holds. Remove `compiled` from this subtask, and `literal`, to have it read again";

/** One place where an output is read. */
interface Use {
  reference: OutputReference;
  /** The position of the subtask that reads it, once the lists are written out. */
  reader: number;
  path: TextPath;
}

type ById = ReadonlyMap<string, ParsedSubTaskInput>;

/** `copies` are the compiled subtasks of `written`, whose places the fault names. */
export function findReferenceFault(
  written: readonly ParsedSubTaskInput[],
  copies: readonly Copy[],
): PlaceholderFault | null {
  if (!copies.some(({ subtask }) => subtask.compiled)) return null;
  const all = [...written, ...copies.map(({ subtask }) => subtask)];
  const byId = new Map(all.flatMap((subtask) => (subtask.id ? [[subtask.id, subtask] as const] : [])));
  const uses = copies.flatMap(usesIn);
  return (
    firstOf(copies, findCompiledFault) ??
    firstOf(copies, (copy) => findIdFault(copy, byId)) ??
    firstOf(uses, (use) => faultAt(use, judgeUse(use, byId))) ??
    findAncestryFault(copies, uses)
  );
}

function firstOf<Each>(all: readonly Each[], find: (each: Each) => PlaceholderFault | null): PlaceholderFault | null {
  for (const each of all) {
    const fault = find(each);
    if (fault) return fault;
  }
  return null;
}

function faultAt({ reference, path }: Use, cause: string | null): PlaceholderFault | null {
  return cause === null ? null : { path, message: `{{ ${pathOf(reference)} }} ${cause}` };
}

interface PlacedText {
  path: TextPath;
  parts: CompiledText;
  /** What stands at that place in the subtask. */
  shown: string;
}

function compiledTextsOf({ subtask, origin }: Copy): PlacedText[] {
  const { name, instruction, review, env = {} } = subtask.compiled ?? {};
  const at = (place: TextPath, parts: CompiledText | undefined, shown: string | null | undefined): PlacedText[] =>
    parts ? [{ path: ["subtasks", origin, ...place], parts, shown: shown ?? "" }] : [];
  return [
    ...at(["name"], name, name && nameAsCompiled(subtask, spell(name))),
    ...at(["instruction"], instruction, withoutFeedback(subtask)),
    ...at(["review", "instruction"], review, reviewInstructionOf(subtask)),
    ...Object.entries(env).flatMap(([key, parts]) => at(["env", key], parts, subtask.env?.[key])),
  ];
}

/** A name stands on one line, and may be cut. That is no edit. */
function nameAsCompiled({ name }: ParsedSubTaskInput, spelled: string): string | null | undefined {
  const forms = [spelled, cutText(spelled, NAME_BYTES)].map(tidyName);
  const isUnedited = forms.includes(tidyName(name ?? ""));
  return isUnedited ? spelled : name;
}

/** In an answer, the instruction ends with the feedback. */
function withoutFeedback({ instruction, context }: ParsedSubTaskInput): string | null | undefined {
  const ending = `\n\n${context?.feedback}`;
  return instruction?.endsWith(ending) ? instruction.slice(0, -ending.length) : instruction;
}

function usesIn(copy: Copy, reader: number): Use[] {
  const inTexts = compiledTextsOf(copy).flatMap(({ path, parts }) =>
    parts.filter(isOutputReference).map((reference) => ({ reference, reader, path })),
  );
  const inKeys = REFERENCE_KEYS.flatMap((key) => {
    const reference = copy.subtask.compiled?.[key];
    return reference ? [{ reference, reader, path: ["subtasks", copy.origin, key] }] : [];
  });
  return [...inKeys, ...inTexts];
}

/** A `compiled` that was submitted must say what the texts beside it say, and obey the same rules. */
function findCompiledFault(copy: Copy): PlaceholderFault | null {
  const { subtask, origin } = copy;
  for (const key of REFERENCE_KEYS) {
    const reference = subtask.compiled?.[key];
    if (onlyPathIn(subtask[key]) !== (reference ? pathOf(reference) : null)) {
      return { path: ["subtasks", origin, key], message: EDITED };
    }
  }
  for (const { path, parts, shown } of compiledTextsOf(copy)) {
    const references = parts.filter(isReference);
    if (spell(parts) !== shown) return { path, message: EDITED };
    if (references.length > MOST_PLACEHOLDERS)
      return { path, message: `A text holds at most ${MOST_PLACEHOLDERS} placeholders` };
    for (const reference of references) {
      const lacksList = !isOutputReference(reference) && !subtask.for_each;
      const cause = lacksList ? "needs a `for_each` on its subtask" : whyNoReference(path);
      if (cause) return { path, message: `{{ ${pathOf(reference)} }} ${cause}` };
    }
  }
  return null;
}

/** The ids `ID-1`, `ID-2`, ... must be free and short enough, however long the list turns out. */
function findIdFault({ subtask, origin }: Copy, byId: ById): PlaceholderFault | null {
  const { id, for_each } = subtask;
  if (!id) return null;
  const path = ["subtasks", origin, "id"];
  if (for_each && itemId(id, LIMITS.subtasks).length > ID_LENGTH) {
    return { path, message: `Is too long to have its items' numbers added. An id has up to ${ID_LENGTH} characters` };
  }
  const [, group = ""] = /^(.+)-[1-9]\d*$/.exec(id) ?? [];
  if (typeof byId.get(group)?.for_each !== "string") return null;
  return { path, message: `"${id}" is kept for an item of "${group}", which has a \`for_each\`. Choose another id` };
}

function suggest(typed: string, names: readonly string[]): string {
  const nearest = nearestName(typed, names);
  return nearest ? ` (did you mean "${nearest}"?)` : "";
}

function judgeUse({ reference, path }: Use, byId: ById): string | null {
  const { subtask: id, output, copies } = reference;
  const source = byId.get(copies ? itemId(id, 0) : id);
  // In a plan that was compiled before, an empty list has left no subtask to ask.
  if (!source && copies === 0) return null;
  const key = path[2];
  if (!source) {
    const asText = REFERENCE_KEYS.some((each) => each === key) ? "" : `. ${escapeHint(pathOf(reference))}`;
    return `names the unknown subtask "${id}"${suggest(id, [...byId.keys()])}${asText}`;
  }
  const declared = source.outputs ?? {};
  const names = Object.keys(declared);
  if (!names.includes(output)) {
    const hint = suggest(output, names) || (names.length > 0 ? `. It declares ${listSome(names)}` : "");
    return `is not declared under the \`outputs\` of "${id}"${hint}`;
  }
  const type = declared[output]?.type;
  const isOfItems = copies !== undefined || Boolean(source.for_each);
  if (key === "for_each" && type !== "list" && !isOfItems) {
    return `is a ${type}, and \`for_each\` takes a list. Declare it with \`type: list\``;
  }
  if ((key === "when" || key === "unless") && isOfItems && type !== "list") {
    return `is a list with a value for each item of "${id}", so it would say yes even if all are false, 0 or empty. Let each item give a list, empty for no`;
  }
  return null;
}

function findAncestryFault(copies: readonly Copy[], uses: readonly Use[]): PlaceholderFault | null {
  if (uses.length === 0) return null;
  const nodes = copies.map(({ subtask }, position) => ({
    id: subtask.id ?? `#${position}`,
    dependencies: subtask.dependencies ?? [],
  }));
  const graph = assignStages(nodes);
  // A cycle or an unknown dependency is the plan's own fault, and is named as such.
  if (!graph.ok) return null;
  const positions = new Map(nodes.map(({ id }, position) => [id, position]));
  const needs = new Map<string, { sources: number[]; readers: number[]; uses: Use[] }>();
  for (const use of uses) {
    const { subtask, copies } = use.reference;
    const need = needs.get(subtask) ?? {
      sources: sourcesOf(use.reference).map((id) => positions.get(id) ?? -1),
      readers: [],
      uses: [],
    };
    const isMiscounted = need.uses[0] ? need.uses[0].reference.copies !== copies : need.sources.includes(-1);
    if (isMiscounted) return { path: use.path, message: EDITED };
    need.readers.push(use.reader);
    need.uses.push(use);
    needs.set(subtask, need);
  }
  const unmet = findUnmetNeed(graph.value, [...needs.values()]);
  const use = unmet?.need.uses.find(({ reader }) => reader === unmet.reader);
  if (!use) return null;
  const { subtask } = use.reference;
  const isOwn = unmet?.need.sources.includes(use.reader);
  return faultAt(
    use,
    isOwn
      ? "is this subtask's own output, which is not known until it has run"
      : `is of a subtask that this one does not depend on. Add "${subtask}" to its \`dependencies\``,
  );
}
