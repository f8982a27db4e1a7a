import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { SubTask } from "../../schema/swarm/subtask.ts";

export const NODE = { width: 196, height: 62 };
const GAP = { x: 44, y: 14 };
const MARGIN = 16;
/** dagre takes about 0.1 s for a graph of this size, and over a second for 1,000 subtasks. */
const MOST_ARRANGED = 400;
/** More lines than this show nothing but ink. Those of the chosen subtask are always drawn. */
export const MOST_LINES = 5000;

export type Shape = Pick<SubTask, "id" | "stage" | "dependencies">;

interface Line {
  from: string;
  to: string;
  /** Where it passes the stages between its ends. */
  via: Point[];
}

interface Layout {
  /** Top left corners. */
  places: Map<string, Point>;
  lines: Line[];
  width: number;
  height: number;
}

export const columnX = (stage: number): number => MARGIN + stage * (NODE.width + GAP.x);

/** A column for each stage. */
export function layOut(subtasks: readonly Shape[]): Layout {
  const stages = new Map(subtasks.map(({ id, stage }) => [id, stage]));
  const span = ({ from, to }: Line): number => (stages.get(to) ?? 0) - (stages.get(from) ?? 0);
  const lines = subtasks.flatMap(({ id, dependencies }) =>
    dependencies.map((from): Line => ({ from, to: id, via: [] })),
  );
  const size = lines.reduce((sum, line) => sum + span(line), subtasks.length);
  const places = (size <= MOST_ARRANGED && arrange(subtasks, lines, span)) || stack(subtasks);
  return withSize(places, lines);
}

function withSize(places: Layout["places"], lines: Line[]): Layout {
  const points = [...places.values(), ...lines.flatMap(({ via }) => via)];
  const width = points.reduce((most, { x }) => Math.max(most, x), 0) + NODE.width + MARGIN;
  return { places, lines, width, height: points.reduce((most, { y }) => Math.max(most, y), 0) + NODE.height + MARGIN };
}

/** Puts the items of each open group below it. What stood lower in that column moves down, and nothing else moves. */
export function unfold(folded: Layout, open: ReadonlyMap<string, readonly string[]>): Layout {
  const rowHeight = NODE.height + GAP.y;
  const openings = [...open].flatMap(([group, items]) => {
    const place = folded.places.get(group);
    return place ? { ...place, height: items.length * rowHeight } : [];
  });
  const moved = ({ x, y }: Point): Point => {
    const above = openings.filter((opening) => opening.x === x && opening.y < y);
    return { x, y: above.reduce((sum, { height }) => sum + height, y) };
  };
  const places: Layout["places"] = new Map();
  for (const [id, place] of folded.places) {
    const { x, y } = moved(place);
    places.set(id, { x, y });
    for (const [index, item] of (open.get(id) ?? []).entries()) places.set(item, { x, y: y + (index + 1) * rowHeight });
  }
  const lines = folded.lines.map((line) => ({ ...line, via: line.via.map(moved) }));
  return withSize(places, lines);
}

/** With few crossings, and lines that go around the boxes. `null` if dagre's ranks are not the stages. */
function arrange(subtasks: readonly Shape[], lines: Line[], span: (line: Line) => number): Layout["places"] | null {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({
    rankdir: "LR",
    ranksep: GAP.x,
    nodesep: GAP.y,
    edgesep: GAP.y,
    marginx: MARGIN,
    marginy: MARGIN / 2,
  });
  // dagre keeps nodes in a plain object, where an id such as "constructor" is taken.
  const key = (id: string): string => `:${id}`;
  // A resolver shares the stage of the subtask that waits for it.
  const forward = lines.filter((line) => span(line) > 0);
  for (const { id } of subtasks) graph.setNode(key(id), { ...NODE });
  // Reversed, dagre leaves siblings in the plan's order.
  for (const line of forward.toReversed()) graph.setEdge(key(line.from), key(line.to), { minlen: span(line) });
  layout(graph);

  const corner = ({ x = 0, y = 0 }: Partial<Point>): Point => ({ x: x - NODE.width / 2, y: y - NODE.height / 2 });
  const places = new Map(subtasks.map(({ id }) => [id, corner(graph.node(key(id)))]));
  if (subtasks.some(({ id, stage }) => places.get(id)?.x !== columnX(stage))) return null;
  for (const line of forward) {
    const points = graph.edge(key(line.from), key(line.to)).points ?? [];
    // Between its two ends, the points alternate between gaps and stages.
    line.via = points
      .slice(1, -1)
      .filter((_, index) => index % 2 === 1)
      .map(corner);
  }
  return places;
}

function stack(subtasks: readonly Shape[]): Layout["places"] {
  const filled: number[] = [];
  return new Map(
    subtasks.map(({ id, stage }) => {
      const row = filled[stage] ?? 0;
      filled[stage] = row + 1;
      return [id, { x: columnX(stage), y: MARGIN / 2 + row * (NODE.height + GAP.y) }];
    }),
  );
}

/** SVG path data. */
export function trace({ places }: Layout, lines: readonly Line[]): string {
  const traceOne = ({ from, to, via }: Line): string => {
    const [start, ...rest] = [places.get(from), ...via, places.get(to)].filter((point) => point !== undefined);
    if (!start) return "";
    let [x, y] = [start.x + NODE.width, start.y + NODE.height / 2];
    let path = `M${x} ${y}`;
    for (const [index, next] of rest.entries()) {
      const nextY = next.y + NODE.height / 2;
      path += `C${x + GAP.x / 2} ${y} ${next.x - GAP.x / 2} ${nextY} ${next.x} ${nextY}`;
      [x, y] = [next.x + NODE.width, nextY];
      if (index < rest.length - 1) path += `H${x}`;
    }
    return path;
  };
  return lines.map(traceOne).join("");
}
