// Turns a subtask whose `for_each` is known at submit into one subtask for each item.
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { jsonBytes } from "../text.ts";
import { itemId } from "./compiled.ts";
import { placeholdersIn, textsWithBraces } from "./placeholders.ts";
import type { Checked } from "./plan.ts";
import type { ParsedSubTaskInput } from "./subtask.ts";

const past = (limit: string): string => `A swarm holds at most ${limit}, and \`for_each\` makes more`;
const TOO_MANY_DEPENDENCIES = past(`${formatCount(LIMITS.dependencies)} dependencies`);

export interface Copy {
  /** With an id of its own, and `{{ item }}` still unread. */
  subtask: ParsedSubTaskInput;
  /** The position of the subtask that it was made from. */
  origin: number;
  item: string | null;
}

/** `null` also where the list is an output, which only the run can tell. */
function knownItems({ for_each }: ParsedSubTaskInput): string[] | null {
  return Array.isArray(for_each) ? for_each : null;
}

/** By id, how many subtasks each known list makes. */
export function countCopies(subtasks: readonly ParsedSubTaskInput[]): Map<string, number> {
  return new Map(
    subtasks.flatMap(({ id, for_each }) => (id && Array.isArray(for_each) ? [[id, for_each.length]] : [])),
  );
}

/** Numbers the copies from 1, and lets whatever depends on the original depend on them all. */
export function makeCopies(given: readonly ParsedSubTaskInput[]): Checked<Copy[]> {
  if (!given.some(({ for_each }) => for_each)) {
    return { ok: true, value: given.map(({ for_each, ...subtask }, origin) => ({ subtask, origin, item: null })) };
  }
  const linked = bypassEmptyLists(given);
  if (!linked.ok) return linked;
  const subtasks = linked.value;
  const fault = findFault(subtasks);
  if (fault) return { ok: false, detail: fault };
  const idsOfCopies = new Map(
    [...countCopies(subtasks)].map(([id, length]) => [id, Array.from({ length }, (_, index) => itemId(id, index))]),
  );
  const groups = new Set<unknown>(
    subtasks.flatMap(({ id, for_each }) => (id && typeof for_each === "string" ? id : [])),
  );
  const value = subtasks.flatMap((written, origin): Copy[] => {
    // An answer that is submitted again lists the items that its groups found. They will find their own.
    if (groups.has(written.group)) return [];
    const { for_each, max_items, ...shared } = written;
    const dependencies = [...new Set(written.dependencies)].flatMap((id) => idsOfCopies.get(id) ?? id);
    if (!Array.isArray(for_each)) return [{ subtask: { ...written, dependencies }, origin, item: null }];
    const ids = idsOfCopies.get(written.id ?? "");
    const name = written.name ?? (written.id ? `${written.id}: {{ item }}` : "{{ item }}");
    return for_each.map((item, index) => ({
      subtask: { ...shared, id: ids?.[index], name, dependencies },
      origin,
      item,
    }));
  });
  return { ok: true, value };
}

/** A list without items makes no subtask, so what waits for it has to wait for what it waited for. */
function bypassEmptyLists(subtasks: readonly ParsedSubTaskInput[]): Checked<readonly ParsedSubTaskInput[]> {
  const isEmpty = ({ for_each }: ParsedSubTaskInput): boolean => for_each?.length === 0;
  const emptyById = new Map(subtasks.filter(isEmpty).map((subtask) => [subtask.id, subtask]));
  if (emptyById.size === 0) return { ok: true, value: subtasks };
  const value: ParsedSubTaskInput[] = [];
  let inheritedInAll = 0;
  for (const subtask of subtasks) {
    const dependencies = new Set(isEmpty(subtask) ? [] : subtask.dependencies);
    // The loop also visits what it adds, so it follows a chain of empty lists to its end.
    for (const id of dependencies) {
      const inherited = emptyById.get(id)?.dependencies ?? [];
      inheritedInAll += inherited.length;
      if (inheritedInAll > LIMITS.dependencies) return { ok: false, detail: TOO_MANY_DEPENDENCIES };
      for (const each of inherited) dependencies.add(each);
    }
    value.push({ ...subtask, dependencies: [...dependencies] });
  }
  return { ok: true, value };
}

function countItemPlaceholders(subtask: ParsedSubTaskInput): number {
  const paths = textsWithBraces(subtask).flatMap(({ text }) => placeholdersIn(text));
  return paths.filter((path) => path === "item").length;
}

/** Counts what the copies would come to, so that too many are refused before any is made. */
function findFault(subtasks: readonly ParsedSubTaskInput[]): string | null {
  const sizes = new Map<string, number>();
  for (const [position, subtask] of subtasks.entries()) {
    const { id, max_items } = subtask;
    const count = knownItems(subtask)?.length ?? 1;
    if (max_items && count > max_items) {
      return `subtasks[${position}].for_each: Has ${formatCount(count)} items, and max_items is ${formatCount(max_items)}`;
    }
    if (id && sizes.has(id)) return `The id "${id}" is used by more than one subtask`;
    if (id) sizes.set(id, count);
  }
  const total = { subtasks: 0, dependencies: 0, bytes: 0 };
  for (const written of subtasks) {
    const { for_each, ...subtask } = written;
    const items = knownItems(written);
    const count = items?.length ?? 1;
    const uses = items ? countItemPlaceholders(subtask) : 0;
    total.subtasks += count;
    total.bytes += count * jsonBytes(subtask) + uses * jsonBytes(items ?? []);
    for (const id of new Set(subtask.dependencies)) total.dependencies += count * (sizes.get(id) ?? 1);
  }
  if (total.subtasks > LIMITS.subtasks) return past(`${formatCount(LIMITS.subtasks)} subtasks`);
  if (total.dependencies > LIMITS.dependencies) return TOO_MANY_DEPENDENCIES;
  return total.bytes > LIMITS.swarmBytes ? past(formatBytes(LIMITS.swarmBytes)) : null;
}
