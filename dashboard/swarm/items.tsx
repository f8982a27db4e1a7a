// A group's list: as a person approves it, and then as the subtasks that were made of it.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../../schema/format.ts";
import { itemId } from "../../schema/swarm/compiled.ts";
import type { SubTaskOverview } from "../../schema/swarm/swarm.ts";
import { type ShownStatus, shownStatus, statusLabel } from "../../schema/swarm/wording.ts";
import { withVisibleControls } from "../../schema/text.ts";
import { count } from "../format.ts";
import { usePortion } from "../parts/more.tsx";
import { SubtaskStatus } from "../parts/text.tsx";
import { countStatuses } from "./groups.ts";

const FIRST_ITEMS = 50;

/** Nothing is cut or dropped: a person sees all that each subtask will get. */
export function FoundList({ list }: { list: readonly string[] }): VNode {
  const { shown, more } = usePortion(list.length, FIRST_ITEMS, "items");
  return (
    <section class="found" tabIndex={-1}>
      <h3>{list.length === 0 ? "The list is empty" : `The list has ${plural(list.length, "item")}`}</h3>
      <ol>
        {list.slice(0, shown).map((item, index) => (
          <li key={index}>{withVisibleControls(item)}</li>
        ))}
      </ol>
      {more}
    </section>
  );
}

interface ItemsProps {
  group: string;
  items: readonly SubTaskOverview[];
  /** The group's list, which the swarm's overview does not carry. */
  list: readonly string[];
  linkTo(subtask: string): string;
}

export function Items({ group, items, list, linkTo }: ItemsProps): VNode {
  const [chosen, choose] = useState<ShownStatus>();
  const counts = countStatuses(items);
  // The last item of the chosen status may have moved on, and taken its button along.
  const filter = counts.some(([status]) => status === chosen) ? chosen : undefined;
  const matching = filter ? items.filter((item) => shownStatus(item) === filter) : items;
  const { shown, more } = usePortion(matching.length, FIRST_ITEMS, "items");
  const texts = new Map(list.map((text, index) => [itemId(group, index), text]));
  return (
    <section class="items" tabIndex={-1}>
      <h3>Items</h3>
      <div class="actions">
        <button type="button" aria-pressed={!filter} onClick={() => choose(undefined)}>
          All {count(items.length)}
        </button>
        {counts.map(([status, number]) => (
          <button key={status} type="button" aria-pressed={status === filter} onClick={() => choose(status)}>
            {count(number)} {statusLabel(status).replace("_", " ")}
          </button>
        ))}
      </div>
      <ul>
        {matching.slice(0, shown).map((item) => (
          <li key={item.id}>
            <a href={linkTo(item.id)}>{item.id}</a>
            <span class="cut">{texts.get(item.id) ?? item.name}</span>
            <SubtaskStatus value={shownStatus(item)} />
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}
