// Other programs limit an agent by keys besides `tools`. Left inert, they would give a read-only agent every tool,
// so each becomes bans, or refuses the file.
import { z } from "zod";
import { type ToolLimits, toolOf } from "../../schema/catalog/agent.ts";
import { saysReadOnly } from "../../schema/catalog/read-only.ts";
import { BUILT_IN_TOOLS, describeVoidBan, inOurCase, namesKnownTool } from "../../schema/catalog/tools.ts";
import { listSome } from "../../schema/text.ts";
import { EDITING_TOOLS } from "../../schema/tool-rules/rule.ts";
import { type Field, faultAt, lettersOf, permissionKeyOf } from "./fields.ts";
import { guardedTools } from "./guards.ts";
import { fromCopilot } from "./tool-names.ts";

/** Whether a tool, or `*`, is allowed without any condition. */
type Rule = readonly [tool: string, isAllowed: boolean];

/** The modes that are not read-only. Any other value may be a slip for the one that is. */
const OTHER_MODES = {
  permissionMode: [
    "default",
    "manual",
    "acceptEdits",
    "auto",
    "dontAsk",
    "delegate",
    "ignore",
    "inherit",
    "bypassPermissions",
  ],
  sandbox_mode: ["workspace-write", "danger-full-access"],
};
/** OpenCode's permissions for what no agent here can do. */
const WITHOUT_EQUIVALENT = /^(?:doom_loop|external_directory|question|codesearch|plan_enter|plan_exit)$/;
const OPENCODE_TOOLS = new Map([
  ["edit", EDITING_TOOLS],
  ["patch", EDITING_TOOLS],
  ["list", ["Glob"]],
]);
const BANS_SHOWN = 20;

const effectSchema = z.union([z.enum(["allow", "ask", "deny"]).transform((effect) => effect === "allow"), z.boolean()]);
const patternsSchema = z.record(z.string(), effectSchema).transform((each) => Object.values(each).every(Boolean));
const namesSchema = z.array(z.string()).default([]);
const workflowScopeSchema = z.string().refine((scope) => !toolsNamed(scope).some(namesKnownTool));
/** OpenCode's forms, that of Claude Code's settings, and a GitHub workflow's, which is about its token. */
const rulesSchema = z.union([
  effectSchema.transform((isAllowed): Rule[] => [["*", isAllowed]]),
  z.record(z.string(), z.union([effectSchema, patternsSchema])).transform((map): Rule[] => Object.entries(map)),
  z
    .array(z.object({ action: z.string(), resource: z.string().default("*"), effect: effectSchema }))
    .transform((list) =>
      list.flatMap(({ action, resource, effect }): Rule[] => (effect && resource !== "*" ? [] : [[action, effect]])),
    ),
  z
    .strictObject({ allow: namesSchema, ask: namesSchema, deny: namesSchema })
    .transform(({ ask, deny }) => [...ask, ...deny].map((name): Rule => [name, false])),
  z.record(workflowScopeSchema, z.enum(["read", "write", "none"])).transform((): Rule[] => []),
]);

/** `limits`, with the bans that `fields` come to. Each field that takes a tool away adds a line to `repairs`. */
export function applyPermissions(limits: ToolLimits, fields: readonly Field[], repairs: string[]): ToolLimits {
  const { allowed_tools } = limits;
  const banned = new Set(limits.disallowed_tools);
  const granted = allowed_tools.length > 0 ? allowed_tools.map(toolOf) : null;
  for (const field of fields) {
    const bans = [...new Set(bansOf(field, granted))].filter(
      (ban) => !banned.has("*") && !banned.has(ban) && mayTakeAway(ban, granted),
    );
    if (bans.length === 0) continue;
    const tools = bans.includes("*") ? "every tool" : listSome(bans, BANS_SHOWN);
    repairs.push(
      permissionKeyOf(field.key) === "hooks"
        ? `Line ${field.line}: withheld ${tools}, since swarmdex does not run the guard in \`${field.key}\``
        : `Line ${field.line}: read \`${field.key}\` as a ban on ${tools}`,
    );
    for (const ban of bans) banned.add(ban);
  }
  return { allowed_tools, disallowed_tools: [...banned] };
}

/** Whether a ban bears on an agent that has these tools. `null` is all of them. */
function mayTakeAway(ban: string, granted: readonly string[] | null): boolean {
  // A ban on a path covers other tools too: `Read(.env)` also holds for Grep.
  if (!granted || ban === "*" || ban.includes("(")) return true;
  if (ban.startsWith("mcp__")) return granted.some((tool) => tool.startsWith("mcp__"));
  const sameTool = [
    ["Edit", "MultiEdit"],
    ["Task", "Agent"],
  ].find((names) => names.includes(ban)) ?? [ban];
  return granted.some((tool) => sameTool.includes(tool));
}

function bansOf(field: Field, granted: string[] | null): readonly string[] {
  const key = permissionKeyOf(field.key);
  if (!key) return [];
  if (field.value === null) {
    if (field.comment && /#\S/.test(field.comment))
      throw faultAt(field, "is blank, since # starts a comment: remove the #");
    return [];
  }
  // A shell can write too, so it stays only where `tools` asks for it.
  if (saysReadOnly({ [field.key]: field.value })) return granted ? EDITING_TOOLS : [...EDITING_TOOLS, "Bash"];
  if (key === "hooks") return guardedTools(field);
  if (key === "permission") return deniedTools(field, granted);
  if (key === "readonly") return [];
  const modes = OTHER_MODES[key];
  if (modes.map(lettersOf).includes(lettersOf(field.text ?? ""))) return [];
  throw faultAt(field, `must be one of ${key === "permissionMode" ? "plan" : "read-only"}, ${modes.join(", ")}`);
}

function deniedTools(field: Field, granted: string[] | null): string[] {
  const rules = rulesSchema.safeParse(field.value).data;
  if (!rules) throw faultAt(field, "cannot be read as a limit: write `tools` or `disallowedTools`");
  const toolsThat = (isAllowed: boolean): string[] =>
    rules.filter((rule) => rule[1] === isAllowed).flatMap(([name]) => toolsNamed(name));
  const allowed = toolsThat(true);
  const denied = toolsThat(false);
  const named = denied.filter((ban) => ban !== "*");
  const unknown = named.find((ban) => !namesKnownTool(ban));
  if (unknown !== undefined) throw faultAt(field, `cannot be read: ${describeVoidBan(unknown)}`);
  if (!denied.includes("*")) return named;
  const others = (granted ?? [...BUILT_IN_TOOLS, "mcp__*"]).filter((tool) => !allowed.includes(tool));
  return [...named, ...others];
}

function toolsNamed(name: string): readonly string[] {
  if (WITHOUT_EQUIVALENT.test(name)) return [];
  if (name.includes("(") || name.startsWith("mcp__")) return [inOurCase(name)];
  // OpenCode starts the name of an MCP tool with its server's.
  const server = /^([\w-]+)_\*$/.exec(name)?.[1];
  if (server) return [`mcp__${server}`];
  return OPENCODE_TOOLS.get(name.toLowerCase()) ?? fromCopilot(name);
}
