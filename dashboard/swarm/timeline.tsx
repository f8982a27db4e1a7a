import type { VNode } from "preact";
import { formatCost, formatDuration } from "../../schema/format.ts";
import { shownStatus, statusLabel } from "../../schema/swarm/wording.ts";
import { px } from "../format.ts";
import { Empty } from "../parts/states.tsx";
import type { ViewProps } from "./graph.tsx";
import { useRoving } from "./roving.ts";
import { useViewport } from "./viewport.ts";

const ROW_HEIGHT = 28;
const TICKS = [0, 0.5, 1];

const percent = (share: number): string => `${100 * Math.min(1, Math.max(0, share))}%`;

export function Timeline({ swarm, selected, linkTo }: ViewProps): VNode {
  const { critical_path, wall_time_ms } = swarm.stats;
  const origin = Date.parse(swarm.created_at);
  const whole = Math.max(1, wall_time_ms);
  const rows = swarm.subtasks
    .flatMap((subtask) => {
      const { started_at, completed_at } = subtask;
      const end = completed_at ? Date.parse(completed_at) - origin : wall_time_ms;
      return started_at ? { subtask, start: Date.parse(started_at) - origin, end } : [];
    })
    .sort((a, b) => a.start - b.start);
  const places = new Map(rows.map(({ subtask }, index) => [subtask.id, { x: 0, y: index * ROW_HEIGHT }]));
  const [box, view] = useViewport();
  const { current, onKeyDown } = useRoving(box, places, selected);
  const critical = new Set(critical_path);

  return (
    <section class="card scroller timeline" ref={box} aria-label="Timeline. Arrow keys move between subtasks">
      {rows.length === 0 ? (
        <Empty title="No subtask has started" />
      ) : (
        <div class="row axis">
          <span />
          <span class="ticks">
            {TICKS.map((share) => (
              <span key={share}>{formatDuration(share * whole)}</span>
            ))}
          </span>
        </div>
      )}
      <div class="canvas" style={{ height: px(rows.length * ROW_HEIGHT) }}>
        {rows.flatMap(({ subtask, start, end }, index) => {
          const { id, name, cost_usd } = subtask;
          const status = shownStatus(subtask);
          const y = index * ROW_HEIGHT;
          if (id !== current && (y < view.top || y > view.bottom)) return [];
          const cost = cost_usd === null ? "" : ` · ${formatCost(cost_usd)}`;
          return (
            <a
              key={id}
              href={linkTo(id)}
              class={`row ${status} ${critical.has(id) ? "critical" : ""}`}
              style={{ top: px(y), height: px(ROW_HEIGHT) }}
              title={`${name}: ${statusLabel(status)}${critical.has(id) ? ", on the critical path" : ""}`}
              aria-current={id === selected}
              tabIndex={id === current ? 0 : -1}
              onKeyDown={onKeyDown}
            >
              <span class="cut">{name}</span>
              <span class="track">
                <span style={{ left: percent(start / whole), width: percent((end - start) / whole) }} />
              </span>
              <small>
                {formatDuration(end - start)}
                {cost}
              </small>
            </a>
          );
        })}
      </div>
    </section>
  );
}
