// The server reads a layer that was never deployed as an empty one, so a mistyped name gives no error. This finds it.
import { nearestName } from "../near-miss.ts";
import { DEFAULT_LAYER_NAME } from "./catalog.ts";
import type { ListedLayer } from "./versions.ts";

type NamedType = "user" | "project";
type Deployed = readonly Pick<ListedLayer, "layer">[];

export interface UnknownLayer {
  type: NamedType;
  /** Says so, with the name that may have been meant. It ends without a full stop. */
  message: string;
}

/** The names of the deployed layers of one type. */
export function layerNames(deployed: Deployed, type: NamedType): string[] {
  const layers = deployed.map(({ layer }) => layer.split(":"));
  return layers.flatMap(([itsType, name]) => (itsType === type && name ? [name] : []));
}

/** Those of the chosen layers that were never deployed. `readDeployed` is called only if one is named. */
export async function findUnknownLayers(
  chosen: { user?: string; project?: string },
  readDeployed: () => Promise<Deployed>,
): Promise<UnknownLayer[]> {
  const named = (["user", "project"] as const)
    .map((type) => ({ type, name: chosen[type] || DEFAULT_LAYER_NAME }))
    .filter(({ name }) => name !== DEFAULT_LAYER_NAME);
  if (named.length === 0) return [];
  const deployed = await readDeployed();
  return named.flatMap(({ type, name }) => {
    const known = layerNames(deployed, type);
    if (known.includes(name)) return [];
    const near = nearestName(name, known);
    const hint = near ? ` (did you mean "${near}"?)` : "";
    return { type, message: `Nothing was ever deployed to ${type} "${name}"${hint}` };
  });
}
