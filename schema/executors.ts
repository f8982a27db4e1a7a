import { isToolAllowed, type ToolLimits, toolOf } from "./agent.ts";
import type { AssignedAgent } from "./protocol.ts";

export const CODEX_EXECUTOR = "codex";

/** Each kind of limit, with what it asks of an executor. The names travel in registrations, so they never change. */
const LIMIT_KINDS = {
  "claude-model": "run the Claude model that the agent names",
  "no-edit": "withhold Edit or Write",
  "no-read": "withhold Read, Glob or Grep",
  "no-shell": "withhold Bash",
  "no-web": "withhold WebFetch or WebSearch",
  "other-tools": "withhold MCP tools and subagents",
  "read-only": "keep a subtask from writing",
  scoped: "hold a tool to certain commands or paths",
};
export type LimitKind = keyof typeof LIMIT_KINDS;

export const ALL_LIMITS = Object.keys(LIMIT_KINDS) as readonly LimitKind[];
/** Codex reads and edits through its shell, so it cannot give up one of the three and keep the others. */
export const CODEX_LIMITS: readonly LimitKind[] = ["no-web", "other-tools", "read-only"];

/** Leaving out a `variants` tool limits nothing while the `main` ones do the same job. Banning it does. */
const FAMILIES: { kind: LimitKind; main: string[]; variants: string[] }[] = [
  { kind: "no-edit", main: ["Edit", "Write"], variants: ["MultiEdit", "NotebookEdit"] },
  { kind: "no-read", main: ["Read"], variants: ["Glob", "Grep"] },
  { kind: "no-shell", main: ["Bash"], variants: [] },
  { kind: "no-web", main: ["WebFetch", "WebSearch"], variants: [] },
];
const FAMILY_TOOLS = FAMILIES.flatMap(({ main, variants }) => [...main, ...variants]).map((tool) => tool.toLowerCase());

/** Also as Bedrock, Vertex AI and gateways spell them, and Claude Code's aliases. */
export function isClaudeModel(id: string): boolean {
  return /\bclaude\b|^(?:opus|sonnet|haiku)/i.test(id);
}

type LimitedAgent = ToolLimits & Partial<Pick<AssignedAgent, "model" | "tier">>;

/** The kinds of limit, sorted, that an executor must enforce to run this agent without dropping any. */
export function limitsNeeded(agent: LimitedAgent, readOnly: boolean): string[] {
  const [allowed, disallowed] = [agent.allowed_tools.map(simplify), agent.disallowed_tools.map(simplify)];
  const limits = { allowed_tools: allowed, disallowed_tools: disallowed };
  const banned = disallowed.map((entry) => entry.toLowerCase());
  const listed = allowed.length > 0 && !allowed.includes("*");
  const kinds = FAMILIES.filter(
    ({ main, variants }) =>
      main.some((tool) => !isToolAllowed(limits, tool)) ||
      [...main, ...variants].some((tool) => banned.includes(tool.toLowerCase())),
  ).map(({ kind }) => kind);
  if (listed || banned.some((entry) => !FAMILY_TOOLS.includes(toolOf(entry)))) kinds.push("other-tools");
  if (agent.tier === null && isClaudeModel(agent.model ?? "")) kinds.push("claude-model");
  if (readOnly) kinds.push("read-only");
  const narrowed = listed && allowed.some((entry) => !allowed.includes(toolOf(entry)));
  if (narrowed || disallowed.some((entry) => entry.includes("("))) kinds.push("scoped");
  return kinds.filter((kind) => !(readOnly && kind === "no-edit")).sort();
}

function simplify(entry: string): string {
  return entry.trim().replace(/\((?:\*|\*\*|\.\/\*\*)\)$/, "");
}

/** For each executor of a runner, the kinds of limit that it enforces. */
export type DeclaredLimits = Readonly<Record<string, readonly string[]>>;

/** An executor that declares nothing is trusted with every limit, unless it is known not to have them. */
export function enforces(
  executor: string,
  declared: DeclaredLimits | null | undefined,
  needed: readonly string[],
): boolean {
  const own = declared && Object.hasOwn(declared, executor) ? declared[executor] : undefined;
  const enforced: readonly string[] | undefined = own ?? (executor === CODEX_EXECUTOR ? CODEX_LIMITS : undefined);
  return !enforced || needed.every((kind) => enforced.includes(kind));
}

export function describeLimits(kinds: readonly string[]): string {
  const meanings = new Map(Object.entries(LIMIT_KINDS));
  return kinds.map((kind) => (meanings.has(kind) ? `${kind} (${meanings.get(kind)})` : kind)).join(", ");
}

export function outOfSteps(maxSteps: number): string {
  return `The agent reached its limit of ${maxSteps} steps (max_steps) before it finished`;
}
