// How the terminal shows a found list: one group that stands for its items.
import { itemId } from "../../schema/swarm/compiled.ts";
import type { SubTaskOverview } from "../../schema/swarm/swarm.ts";
import { oneLine, withVisibleControls } from "../../schema/text.ts";
import { printable } from "../terminal.ts";

/** The items that an open group shows, in this order. The others are only counted. */
const STATES_SHOWN = ["asking", "failed", "timed_out", "running", "pending", "blocked"];
export const MOST_ITEMS_SHOWN = 10;
const NAME_LENGTH = 60;

export function itemsToShow<Item>(items: readonly Item[], stateOf: (item: Item) => string): Item[] {
  const byInterest = STATES_SHOWN.flatMap((state) => items.filter((item) => stateOf(item) === state));
  return byInterest.slice(0, MOST_ITEMS_SHOWN);
}

/** An item's name on one line, without the group's id that it starts with by default. */
export function itemName({ name, group }: Pick<SubTaskOverview, "name" | "group">): string {
  const prefix = `${group}: `;
  const text = oneLine(printable(name.startsWith(prefix) ? name.slice(prefix.length) : name));
  return text.length > NAME_LENGTH ? `${text.slice(0, NAME_LENGTH - 1)}…` : text;
}

/** A line for each item, in quotes and with its line breaks and control characters spelt out, so that all of it is seen. */
export function listLines(group: string, items: readonly string[]): string[] {
  return items.map((item, index) => `${itemId(group, index)}  ${withVisibleControls(JSON.stringify(item))}`);
}
