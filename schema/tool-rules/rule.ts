// One entry of a list of tools, in Claude Code's syntax: `Bash`, `Bash(git log:*)`, `Read(docs/**)`, `mcp__wiki__*`.

import { pathSpellings } from "../glob.ts";
import { resembles } from "../near-miss.ts";
import { hostLabels } from "./domains.ts";
import { fitsWildcard } from "./wildcard.ts";

export const READING_TOOLS = ["Read", "Glob", "Grep"];
export const EDITING_TOOLS = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
export const FILE_TOOLS = [...READING_TOOLS, ...EDITING_TOOLS];
/** The built-in tools that an executor may offer. */
export const OFFERED_TOOLS = [...FILE_TOOLS, "Bash", "WebFetch", "WebSearch"];

export interface Rule {
  tool: string;
  /** What stands in the parentheses. Empty if the rule is about the whole tool. */
  scope: string;
}

export interface Ban extends Rule {
  /** The entry as it was written, if it could not be applied exactly and so bars the whole tool. */
  widenedFrom?: string;
}

const WHOLE_TOOL = /^(?:\*|\*\*|\.\/\*\*)$/;
/** Claude Code skips a rule that names a tool's main parameter, as `Bash(command:rm *)` does. */
const MAIN_PARAMETER = /^(?:command|file_path|path|notebook_path|url)\s*:(?!\*$)/;
const IN_QUOTES = /^(["'`]).*\1$/s;
const ONE_DOMAIN = /^domain:[\p{L}\p{M}\p{N}*._:[\]-]+$/u;

/** `null` if the entry is neither `Tool` nor `Tool(scope)`. */
export function parseRule(entry: string): Rule | null {
  const [, name, written] = /^([^()]+)(?:\((.*)\))?$/s.exec(entry.trim()) ?? [];
  if (name === undefined || written?.trim() === "") return null;
  const scope = written?.trim() ?? "";
  return { tool: name.trim(), scope: WHOLE_TOOL.test(scope) ? "" : scope };
}

export function ruleText({ tool, scope }: Rule): string {
  return scope ? `${tool}(${scope})` : tool;
}

export function takesPath(tool: string): boolean {
  return FILE_TOOLS.includes(tool);
}

/** An exception such as `Read(!sample.env)`. It is never applied, since it could undo a ban from another source. */
export function isException({ tool, scope }: Rule): boolean {
  return takesPath(tool) && scope.startsWith("!");
}

/** What a ban comes to. It is not lost to letter case, a slip in the name or a scope that cannot be applied: it then bars more. */
export function parseBan(entry: string): Ban[] {
  const [name = ""] = entry.trim().split(/[\s()]/, 1);
  const parsed = parseRule(entry);
  const rule = parsed?.tool === name ? parsed : null;
  if (rule?.scope === "") {
    const tool = toolMeant(name);
    // `Read(**)` bans every path, and a path is banned for the whole family.
    const barred = entry.trimEnd().endsWith("**)") ? familyOf(tool) : [tool];
    return barred.map((member) => ({ tool: member, scope: "" }));
  }
  const tools = name.includes("*") ? OFFERED_TOOLS.filter((tool) => banNames(name, tool)) : [];
  return (tools.length > 0 ? tools : [toolMeant(name)]).flatMap((tool): Ban[] => {
    if (rule && isException({ tool, scope: rule.scope })) return [];
    const scopes = rule && applicableScopes(tool, rule.scope);
    if (scopes) return scopes.map((scope) => ({ tool, scope }));
    return familyOf(tool).map((member) => ({ tool: member, scope: "", widenedFrom: entry }));
  });
}

function familyOf(tool: string): string[] {
  return [READING_TOOLS, EDITING_TOOLS].find((family) => family.includes(tool)) ?? [tool];
}

/** Nothing checks a settings file before it is used, and a ban on `Bsah` there can only mean one thing. */
function toolMeant(name: string): string {
  if (name.includes("*")) return name;
  return OFFERED_TOOLS.find((tool) => resembles(name.toLowerCase(), tool.toLowerCase())) ?? name;
}

function applicableScopes(tool: string, scope: string): string[] | null {
  if (!OFFERED_TOOLS.includes(tool)) return tool.startsWith("mcp__") ? null : [scope];
  if (MAIN_PARAMETER.test(scope) || IN_QUOTES.test(scope) || tool === "WebSearch") return null;
  if (tool === "WebFetch") return ONE_DOMAIN.test(scope) && hostLabels(scope) ? [scope] : null;
  if (takesPath(tool)) return isMistypedPath(scope) ? null : pathSpellings(scope);
  return isMistypedCommand(scope) ? null : [scope];
}

/** A list such as `.env, .env.local`, or a backslash between folders. As one pattern, neither fits what was meant. */
function isMistypedPath(scope: string): boolean {
  const unescaped = scope.replace(/\\[[\](){}?!#, ]/g, "");
  // Outside braces, a comma is in each spelling.
  const isList = pathSpellings(unescaped)?.every((spelling) => spelling.includes(",")) ?? false;
  return isList || unescaped.includes("\\");
}

/** A list such as `rm:*, git push:*`, or a space beside the colon of a closing `:*`. */
function isMistypedCommand(scope: string): boolean {
  const unquoted = scope.replace(/'[^']*'|"[^"]*"/g, "_");
  return /\* ?,|^[\w.-]+,|, \w/.test(unquoted) || /(?:\s:|:\s+)\*$/.test(unquoted);
}

/** `mcp__wiki` stands for every tool of that server. */
function isServerOf(name: string, tool: string): boolean {
  return /^mcp__(?:(?!__).)+$/.test(name) && tool.startsWith(`${name}__`);
}

export function banNames(name: string, tool: string): boolean {
  const pattern = name.toLowerCase();
  const lowered = tool.toLowerCase();
  return fitsWildcard(pattern, lowered) || isServerOf(pattern, lowered);
}

/** Among the allowed, a wildcard stands alone or in the name of an MCP tool. */
export function grantNames(name: string, tool: string): boolean {
  if (name === "*" || name === tool) return true;
  return name.startsWith("mcp__") && (fitsWildcard(name, tool) || isServerOf(name, tool));
}
