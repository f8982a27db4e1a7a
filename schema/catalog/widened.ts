// Which tools an agent gains from one definition to the next. In doubt, a tool counts as gained.
import { isToolAllowed, scopeBinds, type ToolLimits } from "../tool-rules/matcher.ts";
import { banNames, FILE_TOOLS, grantNames, takesPath } from "../tool-rules/rule.ts";
import { toolOf } from "./agent.ts";

/** The new entries of its list of tools, `*` if that list is gone, and the bans that were lifted. */
export function toolsGained(before: ToolLimits, after: ToolLimits): string[] {
  if (after.disallowed_tools.includes("*")) return [];
  const had = before.disallowed_tools.includes("*") ? [] : grantsOf(before);
  const granted = grantsOf(after).filter((entry) => !isCovered(entry, had, grantNames) && mayUse(after, entry));
  const lifted = before.disallowed_tools.filter(
    (ban) => ban !== "*" && !isKept(ban, after.disallowed_tools) && wouldBind(ban, after),
  );
  return [...new Set([...granted, ...lifted])];
}

function grantsOf({ allowed_tools }: ToolLimits): string[] {
  return allowed_tools.length > 0 ? allowed_tools : ["*"];
}

/** By the same entry, or by one for the whole tool. */
function isCovered(entry: string, list: readonly string[], names: (name: string, tool: string) => boolean): boolean {
  return list.some((other) => other === entry || (other === toolOf(other) && names(other, toolOf(entry))));
}

function bansPath(ban: string): boolean {
  return ban !== toolOf(ban) && takesPath(toolOf(ban));
}

/** `Read` does not stand in for `Read(.env)`, which binds Grep too. */
function isKept(ban: string, bans: readonly string[]): boolean {
  return bansPath(ban) ? bans.includes(ban) : isCovered(ban, bans, banNames);
}

function mayUse(agent: ToolLimits, entry: string): boolean {
  return entry === "*" || isToolAllowed(agent, toolOf(entry));
}

/** A ban on a tool that the agent lacks anyway took nothing from it. A banned path binds other file tools too. */
function wouldBind(ban: string, agent: ToolLimits): boolean {
  const tool = toolOf(ban);
  const bound = bansPath(ban) ? FILE_TOOLS.filter((each) => scopeBinds(tool, each)) : [tool];
  const listed = agent.allowed_tools.map(toolOf).filter((entry) => banNames(tool, entry));
  return [...bound, ...listed].some((each) => isToolAllowed(agent, each));
}
