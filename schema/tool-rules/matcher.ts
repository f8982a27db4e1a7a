// Holds one use of a tool against an agent's two lists. A ban always wins, and what is unclear is not allowed.
import { bansCommand, grantsCommand } from "./commands.ts";
import { fitsDomain, hostLabels } from "./domains.ts";
import { bannedPaths, grantedPaths, parsePath } from "./paths.ts";
import { banNames, EDITING_TOOLS, grantNames, parseBan, parseRule, READING_TOOLS, takesPath } from "./rule.ts";
import { fitsWildcard } from "./wildcard.ts";

export interface ToolLimits {
  allowed_tools: string[];
  disallowed_tools: string[];
}

export function withBans<Agent extends ToolLimits>(agent: Agent, bans: readonly string[]): Agent {
  return { ...agent, disallowed_tools: [...agent.disallowed_tools, ...bans] };
}

/** Takes what the tool is used on: a command, a path or a URL. */
export type UseTest = (subject: string) => boolean;

/** `null` if the agent does not get the tool at all. */
export function allowedUses(limits: ToolLimits, tool: string): UseTest | null {
  const bans = limits.disallowed_tools.flatMap(parseBan);
  if (bans.some((ban) => ban.scope === "" && banNames(ban.tool, tool))) return null;
  const entries = limits.allowed_tools.length > 0 ? limits.allowed_tools : ["*"];
  const grants = entries.flatMap((entry) => parseRule(entry) ?? []).filter((rule) => grantNames(rule.tool, tool));
  if (grants.length === 0) return null;

  const bannedScopes = bans.filter((ban) => ban.scope !== "" && scopeBinds(ban.tool, tool)).map((ban) => ban.scope);
  const grantedScopes = grants.map((rule) => rule.scope);
  const isBanned = banTest(tool, bannedScopes);
  const isGranted = grantedScopes.includes("") ? () => true : grantTest(tool, grantedScopes);
  return (subject) => isGranted(subject) && !isBanned(subject);
}

/** Takes a tool, such as `Bash`, or one use of it, such as `Bash(git log)`. A tool is allowed if some use of it is. */
export function isToolAllowed(agent: ToolLimits, tool: string): boolean {
  const use = parseRule(tool);
  const isAllowed = use && allowedUses(agent, use.tool);
  if (!use || !isAllowed) return false;
  return use.scope === "" || isAllowed(use.scope);
}

/** A path that is banned for reading is hidden from every file tool, or Grep would show what Read may not. */
export function scopeBinds(bannedTool: string, tool: string): boolean {
  if (READING_TOOLS.includes(bannedTool)) return takesPath(tool);
  if (EDITING_TOOLS.includes(bannedTool)) return EDITING_TOOLS.includes(tool);
  return banNames(bannedTool, tool);
}

function banTest(tool: string, scopes: readonly string[]): UseTest {
  if (scopes.length === 0) return () => false;
  if (tool === "Bash") return (line) => bansCommand(scopes, line);
  if (takesPath(tool)) {
    const tests = scopes.map(bannedPaths);
    return (text) => {
      // A caller may mean `/etc/passwd` as the system does, and not from the checkout as a rule does.
      const readings = (text.startsWith("/") ? [text, `/${text}`] : [text]).map(parsePath);
      return readings.some((path) => tests.some((test) => test(path)));
    };
  }
  if (tool !== "WebFetch") return (subject) => scopes.some((scope) => fitsWildcard(scope, subject));
  return (url) => {
    const host = hostLabels(url);
    return host === null || scopes.some((scope) => fitsDomain(scope, host));
  };
}

function grantTest(tool: string, scopes: readonly string[]): UseTest {
  if (tool === "Bash") return (line) => grantsCommand(scopes, line);
  if (takesPath(tool)) {
    const tests = scopes.map(grantedPaths);
    return (text) => scopes.includes(text) || tests.some((test) => test(parsePath(text)));
  }
  if (tool !== "WebFetch") return (subject) => scopes.some((scope) => fitsWildcard(scope, subject));
  return (url) => {
    const host = hostLabels(url);
    return host !== null && scopes.some((scope) => fitsDomain(scope, host));
  };
}
