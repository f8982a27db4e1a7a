import type { Checked } from "./plan.ts";

interface GraphNode {
  id: string;
  dependencies: readonly string[];
}

/** Both lists run parallel to the nodes; `dependencies` holds positions in place of ids. */
export interface StagedGraph {
  stages: number[];
  dependencies: number[][];
}

/** Kahn's algorithm: linear in the graph, and no recursion for a long chain to overflow. */
export function assignStages(nodes: readonly GraphNode[]): Checked<StagedGraph> {
  const vertices = new Map<string, Vertex>();
  for (const { id } of nodes) {
    if (vertices.has(id)) return { ok: false, detail: `The id "${id}" is used by more than one subtask` };
    vertices.set(id, { id, position: vertices.size, stage: 0, waitsFor: 0, dependencies: [], dependents: [] });
  }
  const all = [...vertices.values()];
  for (const vertex of all) {
    for (const id of nodes[vertex.position]?.dependencies ?? []) {
      const dependency = vertices.get(id);
      if (!dependency) return { ok: false, detail: `Subtask "${vertex.id}" depends on the unknown subtask "${id}"` };
      vertex.dependencies.push(dependency);
      vertex.waitsFor += 1;
      dependency.dependents.push(vertex);
    }
  }
  const placed = all.filter((vertex) => vertex.waitsFor === 0);
  for (const vertex of placed) {
    for (const dependent of vertex.dependents) {
      dependent.stage = Math.max(dependent.stage, vertex.stage + 1);
      dependent.waitsFor -= 1;
      if (dependent.waitsFor === 0) placed.push(dependent);
    }
  }
  if (placed.length < all.length) return { ok: false, detail: `The dependencies form a cycle: ${describeCycle(all)}` };
  const stages = all.map((vertex) => vertex.stage);
  const dependencies = all.map((vertex) => vertex.dependencies.map((each) => each.position));
  return { ok: true, value: { stages, dependencies } };
}

interface Vertex {
  id: string;
  position: number;
  stage: number;
  waitsFor: number;
  dependencies: Vertex[];
  dependents: Vertex[];
}

/** Every vertex left waiting has a waiting dependency, so following those must come round. */
function describeCycle(vertices: readonly Vertex[]): string {
  const waiting = (vertex: Vertex): boolean => vertex.waitsFor > 0;
  const path = new Set<Vertex>();
  let current = vertices.find(waiting);
  while (current && !path.has(current)) {
    path.add(current);
    current = current.dependencies.find(waiting);
  }
  const walked = [...path];
  const ids = walked.slice(current ? walked.indexOf(current) : 0).map((vertex) => vertex.id);
  return [...(ids.length > 10 ? [...ids.slice(0, 10), `(${ids.length - 10} more)`] : ids), ids[0]].join(" -> ");
}
