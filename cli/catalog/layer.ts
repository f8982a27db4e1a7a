import { Option } from "commander";
import type { Layers } from "../../client/client.ts";
import { layerSchema, selectionOf } from "../../schema/catalog/catalog.ts";
import { describeIssues } from "../../schema/problem.ts";
import { UserError } from "../user-error.ts";

export function parseLayer(given: string): string {
  const parsed = layerSchema.safeParse(given);
  if (!parsed.success) throw new UserError(`"${given}" is not a layer. ${describeIssues(parsed.error)}`);
  return parsed.data;
}

export function layerOption(): Option {
  return new Option("--layer <layer>", "the layer of the catalog: managed, user[:NAME] or project[:NAME]").default(
    "project",
  );
}

/** The query of a reader who selects `layer`. */
export function layersToRead(layer: string): Layers {
  const { user, project } = selectionOf(layer);
  return { user: user ?? undefined, project: project ?? undefined };
}
