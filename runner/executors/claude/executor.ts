import { mkdir, realpath, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { withContextOf } from "../../../schema/model-options.ts";
import { costOf } from "../../../schema/prices.ts";
import { mayAskToWrite, outcomeJsonSchema } from "../../../schema/runner/agent-outcome.ts";
import { reportedUsageSchema } from "../../../schema/runner/figures.ts";
import { CLAUDE_GUIDES, describeMissingGuides } from "../../../schema/runner/guides.ts";
import { systemPrompt, taskPrompt } from "../../../schema/runner/prompt.ts";
import { variablesWhere } from "../../environment.ts";
import type { TierModels } from "../definition.ts";
import { isUsedUp, stoppedAtBudget } from "../endings.ts";
import type { Execution, Executor, ExecutorResult } from "../executor.ts";
import { readablePaths, readGuides } from "../guides.ts";
import { absoluteIfPath, checkProgram, checkStartsIn, runProgram } from "../program.ts";
import { pauseWithoutLogin, refuseInSandbox } from "../relay/login.ts";
import { anchorBan, anchorRule } from "./anchors.ts";
import { claudeArguments, REQUIRED_FLAGS } from "./arguments.ts";
import { type Connection, connect } from "./connection.ts";
import { claude } from "./definition.ts";
import { FIXED_VARIABLES, inheritedVariables, isReserved } from "./environment.ts";
import { findLogin, secretsIn } from "./login.ts";
import { type McpConfig, readMcpConfig } from "./mcp.ts";
import { providerVariables } from "./providers.ts";
import { readUserSettings } from "./settings.ts";
import { grantTools } from "./tools.ts";
import { Transcript } from "./transcript.ts";

interface ClaudeOptions {
  program?: string | undefined;
  /** The path of a JSON file with `mcpServers`. */
  mcpConfig?: string | undefined;
  models?: TierModels | undefined;
}

const HELP_CHECK = { helpArguments: ["--help"], requiredFlags: REQUIRED_FLAGS };

export function createClaudeExecutor({ program = claude.name, mcpConfig, models }: ClaudeOptions = {}): Executor {
  const command = absoluteIfPath(program);
  const mcp = mcpConfig === undefined ? undefined : readMcpConfig(mcpConfig);
  return {
    name: claude.name,
    get variables() {
      const env = variablesWhere(() => true);
      const needed = providerVariables({ ...env, ...readUserSettings(env).login.env });
      return inheritedVariables([...needed, ...(mcp?.variables ?? [])]);
    },
    modelFor: ({ tier, model }) => withContextOf(model, models?.get(tier ?? "") ?? model),
    async check(env, trial) {
      await checkProgram(claude, HELP_CHECK, command, env);
      const user = readUserSettings(env);
      const login = findLogin(command, user, { ...env, ...user.login.env });
      if (login && "held" in login) refuseInSandbox(login, trial?.place);
      await checkStartsIn(claude, trial, command, env);
    },
    secrets: (env) => [...secretsIn(readUserSettings(env), env), ...(mcp?.secrets ?? [])],
    run: (execution) => runClaude(command, mcp, execution).catch(pauseWithoutLogin(claude.title)),
  };
}

async function runClaude(program: string, mcp: McpConfig | undefined, execution: Execution): Promise<ExecutorResult> {
  const { assignment, place, directory, scratchDir, skillsRoot, env, readOnly, signal, log } = execution;
  const { agent, subtask } = assignment;
  if (!agent) return { success: false, error: "The claude executor needs a subtask with an agent" };
  const reserved = Object.keys(subtask.env).find(isReserved);
  if (reserved) {
    return { success: false, error: `An agent's \`env\` cannot set ${reserved}: it controls Claude Code itself` };
  }
  if (isUsedUp(assignment, null, null)) return stoppedAtBudget("");

  const transcript = new Transcript(log, directory, { maxSteps: subtask.max_steps, maxTokens: assignment.max_tokens });
  const user = readUserSettings(env);
  const checkout = await realpath(directory);
  const userBans = user.bans.flatMap((ban) => anchorBan(ban, user.folder));
  const limits = {
    allowed_tools: agent.allowed_tools.map((entry) => anchorRule(entry, checkout)),
    disallowed_tools: [...agent.disallowed_tools.flatMap((ban) => anchorBan(ban, checkout)), ...userBans],
  };
  const grant = grantTools(limits, readOnly, mcp?.servers ?? []);
  const mayRead = readablePaths(limits.disallowed_tools, checkout, env.HOME);
  // `--restricted` keeps Claude Code from reading them itself.
  const guides = await readGuides(execution, CLAUDE_GUIDES, mayRead);
  for (const entry of grant.withheld) transcript.note(`Withheld: ${entry}`);
  for (const line of describeMissingGuides(guides)) transcript.note(line);
  const promptParts = { agent, ...guides, readOnly, hasRepository: assignment.workspace !== null, skillsRoot };
  const folder = path.join(scratchDir, "claude-config");
  const systemPromptFile = path.join(folder, "system-prompt.md");
  const settingsFile = path.join(folder, "attempt-settings.json");
  const launch = {
    model: agent.model,
    effort: agent.effort,
    maxSteps: subtask.max_steps,
    maxCostUsd: assignment.max_cost_usd,
    outcomeSchema: outcomeJsonSchema(subtask, mayAskToWrite(assignment)),
    grant,
    systemPromptFile,
    settingsFile,
    skillsRoot,
  };

  let connection: Connection | undefined;
  // This fails if set-up left anything under that name, such as a link.
  await mkdir(folder, { mode: 0o700 });
  try {
    connection = await connect(program, user, folder, execution);
    const settings = { ...connection.settings, permissions: { allow: grant.allow, deny: grant.deny } };
    await writeFile(systemPromptFile, systemPrompt(promptParts));
    await writeFile(settingsFile, JSON.stringify(settings), { mode: 0o600 });
    const withoutResult = await runProgram(claude, place, {
      program,
      args: claudeArguments({ ...launch, mcpConfigFile: mcp?.file }),
      cwd: directory,
      env: { ...connection.env, ...FIXED_VARIABLES },
      access: mcp && grant.usesMcp ? mcp.access(connection.env) : {},
      stdin: taskPrompt(assignment),
      signal: AbortSignal.any([signal, transcript.outOfTokens]),
      onStdout: (text) => transcript.push(text),
      onStderr: log,
    });
    const outcome = transcript.finish(withoutResult, { model: agent.model, setback: connection.setback?.() ?? null });
    // A program that had to be killed names no cost.
    if (outcome.usage) outcome.cost_usd ??= costOf(agent.model, reportedUsageSchema.parse(outcome.usage));
    if (readOnly && transcript.calledEditingTool) outcome.tried_to_write = true;
    return signal.aborted && !outcome.success ? { ...outcome, error: "Claude Code was stopped" } : outcome;
  } finally {
    await connection?.close();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
