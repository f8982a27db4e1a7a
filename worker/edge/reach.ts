// What an agent's limits, and its repository's bans, come to at the edge.
import { allowedUses, type ToolLimits, withBans } from "../../schema/tool-rules/matcher.ts";
import { BAN_SOURCES, repositoryBans, unreadableSettings } from "../../schema/tool-rules/settings.ts";
import type { Snapshot } from "../forge/snapshot.ts";

export const TOOL_NAMES = ["Read", "Glob", "Grep"] as const;
export type ToolName = (typeof TOOL_NAMES)[number];
export type PathTest = (path: string) => boolean;

/** The paths that a tool may touch, or `null` if the agent does not get the tool. */
export function reachOf(limits: ToolLimits, tool: ToolName): PathTest | null {
  const isAllowed = allowedUses(limits, tool);
  // A repository may have a folder named `~`.
  return isAllowed && ((path) => isAllowed(`./${path}`));
}

/** `base` is the swarm's base commit, so that no subtask can lift a ban for those after it. */
export async function withRepositoryBans(limits: ToolLimits, base: Snapshot): Promise<ToolLimits> {
  const texts = new Map<string, string>();
  for (const [path, content] of await base.read(BAN_SOURCES)) {
    if (content.text !== null) texts.set(path, content.text);
    else if (content.why !== "missing") throw unreadableSettings(path, `it is a ${content.why} file`);
  }
  return withBans(limits, repositoryBans(texts));
}
