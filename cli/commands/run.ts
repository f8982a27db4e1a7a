import { Command, InvalidArgumentError, Option } from "commander";
import type { Client } from "../../client/client.ts";
import { AGENT_EXECUTOR_NAMES, DEFAULT_AGENT_EXECUTOR } from "../../runner/executors/registry.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import { clientFromEnv, usesServer } from "../client.ts";
import { executorOptions, flagsOfExecutor, readExecutorFlags } from "../executor-flags.ts";
import { parseCapacity, parseDollars, parseNumber, parseText } from "../flag-values.ts";
import { watchInterrupts } from "../interrupt.ts";
import { type ProvisionFlags, provisionOptions } from "../provision-flags.ts";
import { planForAgent } from "../run/delegate.ts";
import { refuseSettings, type SettingFlags, withSettings } from "../run/settings.ts";
import { leavesRepoOut, type NamedStart, previewPlan, runPlan } from "../run/submit.ts";
import { type SandboxFlags, sandboxOptions } from "../sandbox-flags.ts";
import { UserError } from "../user-error.ts";

interface Flags extends SettingFlags, SandboxFlags, ProvisionFlags {
  agent?: string;
  json: boolean;
  dryRun: boolean;
  detach: boolean;
  prompt?: string;
  capacity: number;
  executor: string;
  input?: Record<string, string | string[]>;
  repo?: string;
  ref?: string;
  project?: string;
}

const EXECUTOR_OPTIONS = executorOptions();
const RUNNER_OPTIONS = [...sandboxOptions(), ...provisionOptions(), ...EXECUTOR_OPTIONS];

/** A name that is given twice makes a list. */
function addInput(text: string, earlier: Flags["input"] = {}): Flags["input"] {
  const [, name, value = ""] = /^([A-Za-z][\w-]*)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Expected NAME=VALUE.");
  return { ...earlier, [name]: Object.hasOwn(earlier, name) ? [earlier[name] ?? [], value].flat() : value };
}

function refuseMixedFlags(target: string | undefined, flags: Flags): void {
  if (flags.agent !== undefined) {
    if (flags.goal !== undefined) throw new UserError("Give --agent or --goal, not both");
    if (flags.input) throw new UserError("--input is for a template, and has no use with --agent");
  } else if ((target === undefined) === (flags.goal === undefined)) {
    throw new UserError(
      target
        ? `Give ${target} or --goal, not both. A goal of several words needs quotes`
        : "Give a swarm file, a template's name or --goal",
    );
  }
  if (flags.prompt !== undefined && !flags.dryRun) {
    throw new UserError(
      "--prompt ID prints a subtask's prompt, and needs --dry-run. To give a task in words, use --goal",
    );
  }
  if (target === undefined && flags.input) throw new UserError("--input is for a template, and has no use with --goal");
}

/** On a server, each runner's owner decides these. Whoever gave one here would count on what it cannot do. */
function refuseRunnerFlags(command: Command): void {
  const given = RUNNER_OPTIONS.find((option) => command.getOptionValueSource(option.attributeName()) === "cli");
  if (!given) return;
  throw new UserError(`${given.long} is for a local run, and SWARMDEX_URL is set. Give it to \`swarmdex runner\``);
}

function refuseDetach({ planOnly }: Flags): void {
  if (!usesServer()) {
    throw new UserError(
      "--detach needs a server to go on with the swarm, and SWARMDEX_URL is not set. " +
        "A local run works only while its command does. `swarmdex serve` starts a server",
    );
  }
  if (planOnly) throw new UserError("--plan-only waits for the plan, which --detach does not. Use --approve-plan");
}

async function run(argument: string | undefined, flags: Flags, command: Command): Promise<void> {
  refuseMixedFlags(argument, flags);
  if (flags.detach) refuseDetach(flags);
  const { agent, project } = flags;
  const target = agent === undefined ? argument : undefined;
  if (usesServer()) refuseRunnerFlags(command);
  const { findTemplateFile, isTemplateName, planOfFile, repoFrom } = await import("../run/target.ts");
  const { noteUncommittedIn, repoAtOrigin } = await import("../run/implied-repo.ts");
  const start = { inputs: flags.input, repo: repoFrom(flags) };
  const onServer = async (client: Client, plan: Plan | NamedStart, repoIsImplied: boolean): Promise<void> => {
    const options = { ...flags, repoIsImplied, interrupted: watchInterrupts() };
    const preview = await previewPlan(client, plan, options);
    if (!flags.dryRun) await runPlan(client, plan, preview, options);
  };
  const isName = target !== undefined && isTemplateName(target);
  if (isName && usesServer()) {
    refuseSettings(target, flags);
    const client = clientFromEnv();
    const repoIsImplied = !start.repo && (await leavesRepoOut(client, target, project));
    await noteUncommittedIn(start.repo);
    const repo = repoIsImplied ? await repoAtOrigin() : start.repo;
    return onServer(client, { template: target, project, body: { ...start, repo } }, repoIsImplied);
  }
  const file = isName ? await findTemplateFile(target) : (target ?? (agent ? "--agent" : "--goal"));
  const fromFlags = agent === undefined ? { subtasks: [] } : await planForAgent(agent, argument);
  const written = target === undefined ? { ...fromFlags, repo: start.repo } : await planOfFile(file, start);
  const plan = withSettings({ ...written, ...(project && { project }) }, flags);
  await noteUncommittedIn(plan.repo);
  if (!usesServer()) {
    const { runLocally } = await import("../run/local.ts");
    const executorFlags = flagsOfExecutor(flags.executor, readExecutorFlags(command, EXECUTOR_OPTIONS));
    return runLocally(plan, file, { ...flags, executorFlags, interrupted: watchInterrupts() });
  }
  const { checkGraph } = await import("../run/plan-file.ts");
  const client = clientFromEnv();
  const repoIsImplied = plan.repo === undefined;
  const placed = repoIsImplied ? { ...plan, repo: await repoAtOrigin() } : plan;
  checkGraph(placed, file);
  await onServer(client, placed, repoIsImplied);
}

export const runCommand: Command = new Command("run")
  .summary("run a swarm, a template, a goal or one agent")
  .description(
    "run a swarm and show its progress. It runs on the server at SWARMDEX_URL, or without one on this machine. The exit code is 0 if it completes, 75 if it is left waiting for a person or the daily cap, and 1 otherwise",
  )
  .argument(
    "[file|name|text]",
    "a swarm or a template in YAML or JSON, a template's name, or the task for --agent",
    parseText,
  )
  .option(
    "--agent <name>",
    "give this agent one task, and print its result; the task is the argument, or stdin if that is - or left out",
    parseText,
  )
  .option(
    "--goal <text>",
    "describe the work in words instead of a file, and have a planner split it into subtasks",
    parseText,
  )
  .option("--input <name=value>", "set an input of the template; write a list as a,b or as JSON; repeatable", addInput)
  .option(
    "--repo <url>",
    "the repository to work in (default: the one that the swarm names, or else this checkout's)",
    parseText,
  )
  .option("--ref <ref>", "the branch, tag or commit of --repo to start from", parseText)
  .option("--project <name>", "the project layer that has the template and the agents", parseText)
  .option("--setup <command>", "a command to run in each new worktree and before --verify, such as npm ci", parseText)
  .option("--verify <command>", "a command that must pass on the merged work before its branch is published", parseText)
  .option("--budget <usd>", "start no more agents once this many dollars are spent", parseDollars)
  .option(
    "--on-conflict <fail|resolve>",
    "on a merge conflict, fail or have an agent resolve it (default: fail)",
    parseText,
  )
  .option(
    "--on-verify-failure <fail|repair>",
    "when --verify fails, fail or have an agent repair the work (default: fail)",
    parseText,
  )
  .option(
    "--max-repairs <n>",
    "how often a conflict or a failed --verify may go to an agent, in all (default: 3)",
    parseNumber,
  )
  .option("--max-subtasks <n>", "the most subtasks that the planner may make (default: 20)", parseNumber)
  .option("--approve-plan", "run the planner's plan only after `swarmdex approve SWARM plan`")
  .option("--plan-only", "print the planner's plan as a swarm file, and run none of it")
  .option("--detach", "submit the swarm to the server, print its id, and exit", false)
  .option("--json", "print the swarm as JSON on stdout", false)
  .option("--dry-run", "show each subtask's stage, agent, model and where it would run, and run nothing", false)
  .option("--prompt <id>", "with --dry-run: print what that subtask's agent is told", parseText)
  .option("--capacity <n>", "for a local run: how many subtasks run at once", parseCapacity, 4)
  .addOption(
    new Option("--executor <name>", "for a local run: the program that runs agents")
      .choices(AGENT_EXECUTOR_NAMES)
      .default(DEFAULT_AGENT_EXECUTOR),
  )
  .action(run);
for (const option of RUNNER_OPTIONS) {
  option.description = `for a local run: ${option.description}`;
  runCommand.addOption(option);
}
