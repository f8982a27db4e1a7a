import type { Point } from "@dagrejs/dagre";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { SwarmOverview } from "../../schema/swarm/swarm.ts";
import { px } from "../format.ts";
import { foldItems, groupsByItem, itemsByGroup } from "./groups.ts";
import { columnX, layOut, MOST_LINES, trace, unfold } from "./layout.ts";
import { GraphNode } from "./node.tsx";
import { useRoving } from "./roving.ts";
import { useViewport } from "./viewport.ts";

export interface ViewProps {
  swarm: SwarmOverview;
  selected: string | undefined;
  linkTo(subtask: string): string;
}

/** Which groups are open. One opens by itself when an item of it is selected. */
function useOpenGroups(selectedGroup: string | null): [ReadonlySet<string>, (group: string) => void] {
  const [open, setOpen] = useState(new Set(selectedGroup === null ? [] : [selectedGroup]));
  useLayoutEffect(() => {
    if (selectedGroup !== null) setOpen((now) => new Set(now).add(selectedGroup));
  }, [selectedGroup]);
  function toggle(group: string): void {
    const next = new Set(open);
    if (open.has(group)) next.delete(group);
    else next.add(group);
    setOpen(next);
  }
  return [open, toggle];
}

export function SwarmGraph({ swarm, selected, linkTo }: ViewProps): VNode {
  const { subtasks, stages, stats } = swarm;
  const groups = useMemo(() => itemsByGroup(subtasks), [subtasks]);
  const groupOfItem = useMemo(() => groupsByItem(groups), [groups]);
  const shapes = useMemo(() => foldItems(subtasks, groups), [subtasks]);
  // Laying out is slow, so it is done again only when a subtask, a stage or a dependency changes.
  const folded = useMemo(() => layOut(shapes), [JSON.stringify(shapes)]);
  const [open, toggle] = useOpenGroups(groupOfItem.get(selected ?? "") ?? null);
  const openItems = [...open].map((group) => [group, groups.get(group)?.map(({ id }) => id) ?? []] as const);
  const layout = useMemo(() => unfold(folded, new Map(openItems)), [folded, JSON.stringify(openItems)]);
  const [box, view] = useViewport();
  const { current, choose, onKeyDown } = useRoving(box, layout.places, selected);
  const all = useMemo(() => trace(layout, layout.lines.length <= MOST_LINES ? layout.lines : []), [layout]);
  const path = stats.critical_path.map((id) => groupOfItem.get(id) ?? id);
  const nextOnPath = new Map(path.map((id, index) => [id, path[index + 1]]));
  const critical = layout.lines.filter(({ from, to }) => nextOnPath.get(from) === to);
  const own = layout.lines.filter(({ from, to }) => from === selected || to === selected);
  const names = new Map(subtasks.filter(({ id }) => groups.has(id)).map(({ id, name }) => [id, name]));
  const columns = Array.from({ length: stages }, (_, stage) => stage);
  const isAcross = (x: number): boolean => x >= view.left && x <= view.right;
  const isInView = ({ x, y }: Point): boolean => isAcross(x) && y >= view.top && y <= view.bottom;

  return (
    <section class="card scroller graph" ref={box} aria-label="Graph. Arrow keys move between subtasks">
      <div class="stages" style={{ width: px(layout.width) }}>
        {columns
          .filter((stage) => isAcross(columnX(stage)))
          .map((stage) => (
            <span key={stage} style={{ left: px(columnX(stage)) }}>
              Stage {stage}
            </span>
          ))}
      </div>
      <div class="canvas" style={{ width: px(layout.width), height: px(layout.height) }}>
        <svg width={layout.width} height={layout.height} aria-hidden="true">
          <path d={all} />
          <path d={trace(layout, critical)} class="critical" />
          <path d={trace(layout, own)} class="own" />
        </svg>
        {subtasks.flatMap((subtask) => {
          const { id } = subtask;
          const place = layout.places.get(id);
          if (!place || (id !== current && !isInView(place))) return [];
          return (
            <GraphNode
              key={id}
              subtask={subtask}
              items={groups.get(id)}
              groupName={names.get(groupOfItem.get(id) ?? "")}
              place={place}
              href={linkTo(id)}
              isSelected={id === selected}
              isCurrent={id === current}
              isOpen={open.has(id)}
              onToggle={() => {
                choose(id);
                toggle(id);
              }}
              onKeyDown={onKeyDown}
            />
          );
        })}
      </div>
    </section>
  );
}
