// The tools that a ban may name. A ban on any other name would limit nothing, so files and the API both refuse it.
import { type ToolLimits, toolOf } from "./agent.ts";

export const BUILT_IN_TOOLS: readonly string[] =
  "Read Write Edit MultiEdit NotebookEdit Bash Grep Glob WebFetch WebSearch Task Agent TodoWrite".split(" ");

/** Claude Code's other tools, present and past. Our runners offer none of them, but a pulled agent may have them. */
const SESSION_TOOLS = `Artifact ArtifactCheck ArtifactComments ArtifactData AskUserQuestion BashOutput CronCreate
  CronDelete CronList DesignSync EndConversation EnterPlanMode EnterWorktree ExitPlanMode ExitWorktree KillBash KillShell
  ListAgents ListMcpResourcesTool LS LSP MCPSearch Monitor NotebookRead PowerShell PushNotification ReadMcpResourceDirTool
  ReadMcpResourceTool RemoteTrigger REPL ReportFindings ScheduleWakeup SendFeedback SendMessage SendUserFile
  ShareOnboardingGuide Skill SlashCommand SubagentHandback TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate
  TeamCreate TeamDelete TodoRead ToolSearch WaitForMcpServers Workflow`.split(/\s+/);

export const KNOWN_TOOLS: readonly string[] = [...BUILT_IN_TOOLS, ...SESSION_TOOLS];

const KNOWN_BY_LOWER_CASE = new Map(KNOWN_TOOLS.map((name) => [name.toLowerCase(), name]));
/** A runner's servers are not known here, so only the form of these can be checked. */
const MCP_TOOL = /^mcp__(?!_)[\w*-]+$/;
const SCOPE = /^\(.*\S.*\)$/s;

/** `bash(ls:*)` is `Bash(ls:*)`. Any other name stays. */
export function inOurCase(entry: string): string {
  return entry.replace(/^\w+(?=\(|$)/, (name) => KNOWN_BY_LOWER_CASE.get(name.toLowerCase()) ?? name);
}

/** Whether `entry` is a known tool or an MCP tool, with or without a scope. Letter case counts. */
export function namesKnownTool(entry: string): boolean {
  const tool = toolOf(entry);
  const scope = entry.slice(tool.length);
  if (scope !== "" && !SCOPE.test(scope)) return false;
  return KNOWN_TOOLS.includes(tool) || MCP_TOOL.test(tool);
}

/** The first ban that names nothing. An executor's own tool is known if the agent is given it by name. */
export function findVoidBan({ allowed_tools, disallowed_tools }: ToolLimits): string | undefined {
  const given = new Set(allowed_tools.map(toolOf));
  return disallowed_tools.find((ban) => ban !== "*" && !namesKnownTool(ban) && !given.has(toolOf(ban)));
}

export function describeVoidBan(ban: string): string {
  const examples = "Bash, Write, Bash(rm:*) or mcp__SERVER__TOOL";
  return `${JSON.stringify(ban.slice(0, 80))} is no known tool, so a ban on it would limit nothing: write a name such as ${examples}`;
}
