// One box of the graph: a subtask, a group or one of its items.
import type { VNode } from "preact";
import { plural } from "../../schema/format.ts";
import type { SubTaskOverview } from "../../schema/swarm/swarm.ts";
import { awaitsAnswer, awaitsApproval, conditionLabel, roundLabel, statusLabel } from "../../schema/swarm/wording.ts";
import { count, px } from "../format.ts";
import { countStatuses, isUndecided, statusWithItems } from "./groups.ts";
import { NODE } from "./layout.ts";

interface NodeProps {
  subtask: SubTaskOverview;
  /** Set on a group, also while it has none. */
  items: SubTaskOverview[] | undefined;
  /** Set on an item. */
  groupName: string | undefined;
  place: { x: number; y: number };
  href: string;
  isSelected: boolean;
  /** Tab stops at it. */
  isCurrent: boolean;
  isOpen: boolean;
  onToggle(): void;
  onKeyDown(event: KeyboardEvent): void;
}

interface Captions {
  state: string;
  detail?: string;
  /** It may never run, or stand for any number of subtasks. */
  isUnknown?: boolean;
}

/** A box has room for `survey.found`, and not for `{{ outputs.survey.found }}`. */
function shortReferences(text: string): string {
  return text.replace(/\{\{\s*outputs\.(\S+?)\s*\}\}/g, "$1");
}

/** An item stands below its group, so "migrate: api" can leave its room to "api". */
function shortName({ name }: SubTaskOverview, groupName: string | undefined): string {
  const prefix = `${groupName}: `;
  return groupName !== undefined && name.startsWith(prefix) ? name.slice(prefix.length) : name;
}

function captionsOf(subtask: SubTaskOverview, items: SubTaskOverview[] = []): Captions {
  const status = statusWithItems(subtask, items);
  const state = statusLabel(status).replace("_", " ");
  const condition = shortReferences(conditionLabel(subtask));
  const list = subtask.for_each === null ? undefined : `each of ${shortReferences(subtask.for_each)}`;
  if (awaitsApproval(subtask)) return { state: "needs approval", detail: list };
  if (awaitsAnswer(subtask)) return { state: "needs an answer" };
  if (status === "ruled_out") return { state, detail: `runs ${condition}` };
  if (status === "skipped" || status === "rejected") return { state };
  if (items.length > 0) {
    const counts = countStatuses(items).map(([each, number]) => `${count(number)} ${each.replace("_", " ")}`);
    return { state: `${state} · ${plural(items.length, "item")}`, detail: counts.join(", ") };
  }
  if (isUndecided(subtask)) return { state: "not decided yet", detail: `runs ${condition}`, isUnknown: true };
  if (list && status === "blocked") return { state: "list not known yet", detail: list, isUnknown: true };
  if (list) return { state: status === "completed" ? "completed · no items" : state, detail: list };
  const agent = subtask.assigned_agent ?? subtask.agent ?? "command";
  return { state: [state, roundLabel(subtask), agent].filter(Boolean).join(" · ") };
}

export function GraphNode(props: NodeProps): VNode {
  const { subtask, items, groupName, place, href, isSelected, isCurrent, isOpen, onToggle, onKeyDown } = props;
  const { state, detail, isUnknown } = captionsOf(subtask, items);
  const tone = subtask.waiting_for ? "needs_a_person" : statusWithItems(subtask, items);
  const classes = ["node", tone, items && "group", groupName !== undefined && "item", isUnknown && "unknown"];
  const tabIndex = isCurrent ? 0 : -1;
  return (
    <div class="place" style={{ left: px(place.x), top: px(place.y), width: px(NODE.width), height: px(NODE.height) }}>
      <a
        href={href}
        class={classes.filter(Boolean).join(" ")}
        title={`${subtask.name}: ${[state, detail].filter(Boolean).join(", ")}`}
        aria-current={isSelected}
        tabIndex={tabIndex}
        onKeyDown={onKeyDown}
      >
        <strong>{shortName(subtask, groupName)}</strong>
        <small class="state">{state}</small>
        {detail && <small class="detail">{detail}</small>}
      </a>
      {items && items.length > 0 && (
        <button
          type="button"
          class="toggle"
          aria-label={`Items of ${subtask.name}`}
          aria-expanded={isOpen}
          tabIndex={tabIndex}
          onClick={onToggle}
          onKeyDown={onKeyDown}
        >
          {isOpen ? "−" : "+"}
        </button>
      )}
    </div>
  );
}
