// What an agent's tool limits come to at the edge. Where an entry is unclear it gets less, never more.
import picomatch from "picomatch/posix";
import { type ToolLimits, toolOf } from "../../schema/agent.ts";

export const TOOL_NAMES = ["Read", "Glob", "Grep"] as const;
export type ToolName = (typeof TOOL_NAMES)[number];
export type PathTest = (path: string) => boolean;

export const GLOB_OPTIONS = { dot: true, nonegate: true, noextglob: true };

interface Entry {
  tool: string;
  /** Empty for the whole tool, `null` if it cannot be read. */
  scope: string | null;
}

function parseEntry(text: string): Entry {
  const name = toolOf(text);
  const scope = name === text ? "" : /^\((.+)\)$/s.exec(text.slice(name.length))?.[1]?.trim() || null;
  return { tool: name.trim(), scope: /^(?:\*|\*\*|\.\/\*\*)$/.test(scope ?? "") ? "" : scope };
}

/** The paths that a tool may touch, or `null` if the agent does not get the tool. */
export function reachOf(limits: ToolLimits, tool: ToolName): PathTest | null {
  const bans = limits.disallowed_tools.map(parseEntry);
  const names = (entry: Entry, name: string): boolean => ["*", name.toLowerCase()].includes(entry.tool.toLowerCase());
  if (bans.some((ban) => names(ban, tool) && !ban.scope)) return null;
  // A path that is banned for one tool is hidden from all, or Grep would show what Read may not.
  const pathBans = bans.filter((ban) => TOOL_NAMES.some((name) => names(ban, name)));
  if (pathBans.some((ban) => ban.scope === null)) return null;
  const hidden = pathBans.flatMap(({ scope }) => (scope ? anywhere(scope) : []));
  const grants = limits.allowed_tools.length === 0 ? ["*"] : limits.allowed_tools;
  const shown = grants
    .map(parseEntry)
    .flatMap((entry) => ([tool, "*"].includes(entry.tool) && entry.scope !== null ? [entry.scope] : []));
  if (shown.length === 0) return null;
  const isShown = shown.includes("") ? () => true : picomatch(shown.flatMap(fromRoot), GLOB_OPTIONS);
  const isHidden = picomatch(hidden, { ...GLOB_OPTIONS, noextglob: false, nocase: true });
  return (path) => isShown(path) && !isHidden(path);
}

function fromRoot(scope: string): string[] {
  const glob = scope.replace(/^\.?\//, "").replace(/\/$/, "");
  return glob ? [glob, `${glob}/**`] : [];
}

function anywhere(scope: string): string[] {
  const glob = scope.replace(/^(?:[.~]?\/)+|\/+$/g, "") || "*";
  return [`**/${glob}`, `**/${glob}/**`];
}
