import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { withoutContextSuffix } from "../../../schema/model-options.ts";
import { costOf, type Prices, priceOf, pricesSchema } from "../../../schema/prices.ts";
import { describeIssues } from "../../../schema/problem.ts";
import { mayAskToWrite, outcomeJsonSchema } from "../../../schema/runner/agent-outcome.ts";
import { isClaudeModel, limitsNeeded } from "../../../schema/runner/executors.ts";
import { CODEX_GUIDES, describeMissingGuides } from "../../../schema/runner/guides.ts";
import { systemPrompt, taskPrompt } from "../../../schema/runner/prompt.ts";
import type { TierModels } from "../definition.ts";
import { isUsedUp, stoppedAtBudget } from "../endings.ts";
import type { Execution, Executor, ExecutorResult } from "../executor.ts";
import { readGuides } from "../guides.ts";
import { logLine } from "../lines.ts";
import type { Failure } from "../pauses.ts";
import { absoluteIfPath, checkProgram, checkStartsIn, runProgram } from "../program.ts";
import { pauseWithoutLogin, refuseInSandbox } from "../relay/login.ts";
import { attemptConfig } from "./config.ts";
import { connect } from "./connection.ts";
import { Conversation, type Launch } from "./conversation.ts";
import { codex, PRICES_FLAG } from "./definition.ts";
import { INHERITED_VARIABLES, isReserved } from "./environment.ts";
import { explainFailure } from "./failure.ts";
import { createHome } from "./home.ts";
import { findLogin, secretsIn } from "./login.ts";
import { placeholderSweeper } from "./placeholders.ts";
import { Rollout } from "./rollout.ts";
import { checkSandbox } from "./sandbox.ts";
import { readUserSettings, type UserSettings } from "./settings.ts";

interface CodexOptions {
  program?: string | undefined;
  models?: TierModels | undefined;
  /** Entries that override the table of prices. */
  prices?: string | undefined;
}

/** With `--strict-config`, a version that does not know one of the limiting keys stops, and does not skip it. */
const EXEC_FLAGS = ["--json", "--strict-config", "--ignore-rules", "--skip-git-repo-check"];
const HELP_CHECK = { helpArguments: ["exec", "--help"], requiredFlags: [...EXEC_FLAGS, "--output-schema"] };

export function createCodexExecutor({ program = codex.name, models, prices = "" }: CodexOptions = {}): Executor {
  const command = absoluteIfPath(program);
  const overrides = pricesSchema.safeParse(prices);
  if (!overrides.success) throw new Error(`Cannot use the prices "${prices}": ${describeIssues(overrides.error)}`);
  let settings: UserSettings | undefined;
  const user = (): UserSettings => {
    if (!settings) throw new Error("The codex executor was used before its check");
    return settings;
  };
  return {
    name: codex.name,
    variables: INHERITED_VARIABLES,
    modelFor: ({ tier, model }) =>
      models?.get(tier ?? "") ?? (isClaudeModel(model) ? user().defaultModel : withoutContextSuffix(model)),
    async check(env, trial) {
      await checkProgram(codex, HELP_CHECK, command, env);
      settings = await readUserSettings(command, env);
      const login = findLogin(command, settings, env);
      if ("held" in login) refuseInSandbox(login, trial?.place);
      await checkStartsIn(codex, trial, command, env);
      await checkSandbox(command, env, trial);
    },
    secrets: (env) => secretsIn(user(), env),
    run: (execution) => runCodex(command, user(), overrides.data, execution).catch(pauseWithoutLogin(codex.title)),
  };
}

async function runCodex(
  program: string,
  user: UserSettings,
  prices: Prices,
  execution: Execution,
): Promise<ExecutorResult> {
  const { assignment, place, directory, scratchDir, skillsRoot, readOnly, signal, log } = execution;
  const { agent, subtask } = assignment;
  if (!agent) return { success: false, error: "The codex executor needs a subtask with an agent" };
  const reserved = Object.keys(subtask.env).find((name) => isReserved(name, user.loginVariables));
  if (reserved) return { success: false, error: `An agent's \`env\` cannot set ${reserved}: it controls Codex itself` };
  if (isUsedUp(assignment, null, null)) return stoppedAtBudget("");

  // Read here and not by Codex, which would follow a link out of the checkout. It gets no agent with a ban on a path.
  const guides = await readGuides(execution, CODEX_GUIDES);
  const hasRepository = assignment.workspace !== null;
  const instructions = systemPrompt({ agent, ...guides, readOnly, hasRepository, skillsRoot });
  const web = !limitsNeeded(agent, readOnly).includes("no-web");
  const home = path.join(scratchDir, "codex-home");
  const temporary = path.join(scratchDir, "tmp");
  const note = (text: string): void => log(logLine(text.replaceAll(`${directory}/`, "")));
  for (const line of describeMissingGuides(guides)) note(line);
  if (!priceOf(agent.model, prices))
    note(`${agent.model} is charged at the dearest price. Give its own with ${PRICES_FLAG}`);
  const schemaFile = path.join(home, "outcome.schema.json");
  const sandbox = readOnly ? "read-only" : "workspace-write";
  const flags = [...EXEC_FLAGS, `--sandbox=${sandbox}`, `--model=${agent.model}`, `--output-schema=${schemaFile}`];
  const rollout = new Rollout(home, note);
  const cost = (): number | null => rollout.spent.usage && costOf(agent.model, rollout.spent.usage, prices);
  const connection = await connect(program, user, execution);
  const launch: Launch = (args, options) =>
    runProgram(codex, place, {
      program,
      args: ["exec", ...flags, ...args, "-"],
      cwd: directory,
      env: { ...connection.env, CODEX_HOME: home, TMPDIR: temporary },
      access: { nests: true, readable: user.catalogFile ? [user.catalogFile] : [] },
      onStderr: log,
      ...options,
    });
  const explain = (message: string): Failure =>
    explainFailure(message, { model: agent.model, kind: rollout.errorKind, setback: connection.setback?.() ?? null });

  const sweepPlaceholders = placeholderSweeper(directory);
  try {
    await mkdir(temporary, { recursive: true });
    const config = attemptConfig(user, { instructions, web, connection: connection.config, effort: agent.effort });
    await createHome(home, connection.files, config);
    await writeFile(schemaFile, JSON.stringify(outcomeJsonSchema(subtask, mayAskToWrite(assignment))));
    const conversation = new Conversation({ assignment, launch, rollout, cost, explain, signal, note });
    const ending = await conversation.run(taskPrompt(assignment));
    return {
      ...ending,
      ...rollout.spent,
      cost_usd: cost(),
      ...(readOnly && rollout.wasRefusedWrite && { tried_to_write: true }),
    };
  } finally {
    await connection.close();
    await sweepPlaceholders();
    await rm(home, { recursive: true, force: true, maxRetries: 3 });
  }
}
