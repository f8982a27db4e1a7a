// What a planner's answer may do with outputs: which of its braces are references, and how far its lists may grow.
import { formatCount } from "../limits.ts";
import { escapePlaceholders, mapTexts } from "./placeholders.ts";
import type { Checked } from "./plan.ts";

/** A subtask of an answer, before it is checked as a plan's. */
interface Drafted {
  id?: unknown;
  outputs?: unknown;
  for_each?: string | null | undefined;
  max_items?: number | null | undefined;
}

/**
 * A planner may quote the goal or the code, whatever braces they hold. So `{{ item }}` is a reference only under a
 * `for_each`, and an output only in a plan that has outputs or a subtask of that id.
 */
export function withQuotesEscaped<Each extends Drafted>(subtasks: readonly Each[]): Each[] {
  const hasOutputs = subtasks.some(({ outputs }) => outputs);
  const ids = new Set(subtasks.map(({ id }) => String(id)));
  return subtasks.map((subtask) => {
    const isMeant = (path: string): boolean => {
      if (path === "item") return Boolean(subtask.for_each);
      return path.startsWith("outputs.") && (hasOutputs || ids.has(path.split(".")[1] ?? ""));
    };
    return mapTexts(subtask, (text) => escapePlaceholders(text, (path) => !isMeant(path)));
  });
}

/** Each `for_each` counts as the most items that it may make. Those without a `max_items` share what is left. */
export function withItemsLimited<Each extends Drafted>(subtasks: readonly Each[], most: number): Checked<Each[]> {
  const isOpen = ({ for_each, max_items }: Drafted): boolean => Boolean(for_each) && !max_items;
  const count = subtasks.reduce((sum, { for_each, max_items }) => sum + (for_each ? (max_items ?? 1) : 1), 0);
  if (count === 0 || count > most) {
    const counting = subtasks.some(({ for_each }) => for_each) ? ", with each for_each counted as its max_items" : "";
    const detail = `It has ${formatCount(count)} subtasks${counting}, and needs from 1 to max_subtasks, which is ${most}`;
    return { ok: false, detail };
  }
  const share = 1 + Math.floor((most - count) / Math.max(1, subtasks.filter(isOpen).length));
  return { ok: true, value: subtasks.map((subtask) => (isOpen(subtask) ? { ...subtask, max_items: share } : subtask)) };
}
