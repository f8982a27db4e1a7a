// Writes a plan whose texts are final, such as a filled template, so that it means the same when it is submitted.
import { type Compiled, type CompiledText, isOutputReference, isReference, REFERENCE_KEYS, spell } from "./compiled.ts";
import { countPlaceholderSyntax, textsWithBraces } from "./placeholders.ts";

interface FinalPlan {
  subtasks: readonly { name?: string | null; compiled?: Compiled | null }[];
}

/** `literal` and `compiled` make a file hard to read and to edit, so it has them only where it would be misread. */
export function asLiteral<Final extends FinalPlan>(plan: Final): Final & { literal?: boolean | null } {
  const plain = { ...plan, subtasks: plan.subtasks.map(({ compiled, ...subtask }) => subtask) };
  if (readsTheSame(plain, plan)) return plain;
  const subtasks = plan.subtasks.map(({ compiled, ...subtask }) =>
    textsOf(compiled).length > 0 ? { ...subtask, compiled } : subtask,
  );
  return { ...plan, subtasks, literal: true };
}

function textsOf(compiled: Compiled | null | undefined): CompiledText[] {
  const { name, instruction, review, env = {} } = compiled ?? {};
  const ofKeys = REFERENCE_KEYS.map((key) => compiled?.[key] && [compiled[key]]);
  return [name, instruction, review, ...Object.values(env), ...ofKeys].filter((text) => text !== undefined);
}

/** Whether each reference would be found again, and nothing else would be taken for one or for an escape. */
function readsTheSame(plain: object, plan: FinalPlan): boolean {
  const texts = plan.subtasks.flatMap(({ compiled }) => textsOf(compiled));
  const references = texts.flat().filter(isReference);
  const found = textsWithBraces(plain).reduce((sum, { text }) => sum + countPlaceholderSyntax(text), 0);
  const hasLiteral = "literal" in plan && plan.literal === true;
  if (references.length > 0 && hasLiteral) return false;
  const hasCutName = plan.subtasks.some(({ name, compiled }) => compiled?.name && spell(compiled.name) !== name);
  return !hasCutName && found === references.length && texts.every(isSpelledSafely);
}

function isSpelledSafely(text: CompiledText): boolean {
  return text.every((part, index) => {
    // After a dollar sign, the next reference would be a workflow's `${{ }}`.
    if (!isReference(part))
      return countPlaceholderSyntax(part) === 0 && !(part.endsWith("$") && index < text.length - 1);
    // The subtask that had the list is gone, and its copies stand in its place.
    return !isOutputReference(part) || part.copies === undefined;
  });
}
