import type { VNode } from "preact";
import type { ListedSkill } from "../../schema/catalog/catalog.ts";
import type { Query } from "../route.ts";
import { Status } from "./text.tsx";

export function layersOf({ user, project }: Query): { user?: string; project?: string } {
  return { user, project };
}

type Origin = Pick<ListedSkill, "source_type" | "path" | "shadows" | "locked">;

export function LayerOf({ source_type, shadows, locked }: Origin): VNode {
  return (
    <>
      {[source_type, ...shadows.map((each) => each.source_type)].join(" over ")} {locked && <Status value="locked" />}
    </>
  );
}

/** The facts of where an agent or a skill comes from. */
export function originOf({ source_type, path, shadows, locked }: Origin): Record<string, string | undefined> {
  return {
    Layer: `${source_type}: ${path}`,
    Hides: shadows.map((each) => `${each.source_type}: ${each.path}`).join(", "),
    Locked: locked ? "No other layer overrides it" : undefined,
  };
}
