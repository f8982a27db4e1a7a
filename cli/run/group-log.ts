// What the plain log says of groups. A short list is told item by item, and a long one in counts.
import { plural } from "../../schema/format.ts";
import type { SwarmEvent } from "../../schema/swarm/events.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { SubTaskOverview } from "../../schema/swarm/swarm.ts";
import { itemCountsLabel, type ShownStatus, shownStatus } from "../../schema/swarm/wording.ts";
import { listSome } from "../../schema/text.ts";
import { itemName } from "./groups.ts";

const LONGEST_TOLD_LIST = 20;
/** Of a long list: how many failures and other setbacks get a line, and how often the counts do. */
const MOST_SETBACKS = 20;
const COUNT_LINES = 10;

interface Item {
  group: Group;
  name: string;
  status: ShownStatus;
  hasEnded: boolean;
}

interface Group {
  id: string;
  items: Map<string, Item>;
  ended: number;
  setbacks: number;
  isWithdrawn: boolean;
}

type SubtaskEvent = Extract<SwarmEvent, { type: "subtask" }>;

export class GroupLog {
  readonly #groups = new Map<string, Group>();
  readonly #items = new Map<string, Item>();

  constructor(subtasks: readonly SubTaskOverview[]) {
    this.#register(subtasks, shownStatus);
    for (const { id, status } of subtasks) this.#setEnded(this.#items.get(id), hasEnded(status));
  }

  /** A line for each group that has got its items. They begin as `blocked`, since their events are still to come. */
  add(subtasks: readonly SubTaskOverview[]): string[] {
    return [...this.#register(subtasks, () => "blocked")].map((group) => {
      group.isWithdrawn = false;
      group.setbacks = 0;
      const names = [...group.items.values()].map(({ name }) => name);
      return `${group.id} has ${plural(names.length, "item")}: ${listSome(names)}`;
    });
  }

  isItem(id: string): boolean {
    return this.#items.has(id);
  }

  /** "each-2 (web)" for an item, and the id for any other subtask. */
  label(id: string): string {
    const name = this.#items.get(id)?.name;
    return name ? `${id} (${name})` : id;
  }

  /** The lines for an event whose own line would be `line`. */
  tell(event: SubtaskEvent, line: string | null): string[] {
    const own = line === null ? [] : [line];
    const group = this.#groups.get(event.id);
    if (group && event.status === "completed") return [`${group.id} completed, with ${countsOf(group)}`];
    const item = this.#items.get(event.id);
    if (!item) return own;
    const justEnded = !item.hasEnded && hasEnded(event.status);
    item.status = shownStatus(event);
    this.#setEnded(item, hasEnded(event.status));
    return item.group.items.size <= LONGEST_TOLD_LIST ? own : tellOfLongList(item, own, justEnded);
  }

  /** One line for all of a group's items. They are known by their ids, since they may be gone before the log began. */
  withdraw(id: string): string[] {
    const group = this.#groups.get(id.replace(/-\d+$/, ""));
    if (!group || group.id === id) return [`${id} withdrawn`];
    this.#setEnded(this.#items.get(id), false);
    this.#items.delete(id);
    group.items.delete(id);
    if (group.isWithdrawn) return [];
    group.isWithdrawn = true;
    return [`${group.id}: its items are withdrawn`];
  }

  /** Returns the groups that have grown. */
  #register(subtasks: readonly SubTaskOverview[], statusOf: (subtask: SubTaskOverview) => ShownStatus): Set<Group> {
    for (const { id, for_each } of subtasks) {
      if (for_each) this.#groups.set(id, { id, items: new Map(), ended: 0, setbacks: 0, isWithdrawn: false });
    }
    const grown = new Set<Group>();
    for (const subtask of subtasks) {
      const group = this.#groups.get(subtask.group ?? "");
      if (!group) continue;
      const item = { group, name: itemName(subtask), status: statusOf(subtask), hasEnded: false };
      group.items.set(subtask.id, item);
      this.#items.set(subtask.id, item);
      grown.add(group);
    }
    return grown;
  }

  #setEnded(item: Item | undefined, isEnded: boolean): void {
    if (!item || item.hasEnded === isEnded) return;
    item.hasEnded = isEnded;
    item.group.ended += isEnded ? 1 : -1;
  }
}

function tellOfLongList({ group, status }: Item, own: string[], justEnded: boolean): string[] {
  const lines: string[] = [];
  if (own.length > 0 && status !== "running" && status !== "completed") {
    group.setbacks += 1;
    if (group.setbacks <= MOST_SETBACKS) lines.push(...own);
    if (group.setbacks === MOST_SETBACKS + 1) lines.push(`${group.id}: from here on its items are only counted`);
  }
  const step = Math.ceil(group.items.size / COUNT_LINES);
  const isCountDue = group.ended === group.items.size ? hasSetback(group) : group.ended % step === 0;
  if (justEnded && isCountDue) lines.push(`${group.id} has ${countsOf(group)}`);
  return lines;
}

/** Without one, the group's own end gives the last counts. */
function hasSetback({ items }: Group): boolean {
  return [...items.values()].some(({ status }) => status !== "completed" && status !== "skipped");
}

function countsOf({ items }: Group): string {
  return itemCountsLabel([...items.values()].map(({ status }) => status));
}
