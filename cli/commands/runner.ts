import { existsSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import { Command, Option } from "commander";
import { AGENT_EXECUTOR_NAMES, DEFAULT_AGENT_EXECUTOR } from "../../runner/executors/registry.ts";
import { clientFromEnv } from "../client.ts";
import { executorOptions, programOptions, readExecutorFlags } from "../executor-flags.ts";
import { addNames, addText, parseCapacity, parsePort, parseText } from "../flag-values.ts";
import { type ProvisionFlags, provisionOptions } from "../provision-flags.ts";
import { type SandboxFlags, sandboxOptions, sandboxSettings } from "../sandbox-flags.ts";
import { stateHome } from "../state-home.ts";
import { say } from "../terminal.ts";

const EXECUTORS_HELP = `what it can run, separated by commas: ${AGENT_EXECUTOR_NAMES.join(" or ")} for agents, and command for the shell commands in run, setup, check and verify`;
const EXECUTOR_OPTIONS = [...programOptions("run"), ...executorOptions()];

interface Flags extends SandboxFlags, ProvisionFlags {
  name: string;
  dir?: string;
  listen?: number;
  host: string;
  url?: string;
  repo?: string[];
  executors: string[];
  capacity: number;
  label?: string[];
  pool: string;
  model?: string[];
}

/** Unlike `addNames`, it replaces the default and what an earlier flag gave. */
function parseNames(text: string): string[] {
  return [...new Set(addNames(text))];
}

async function work(flags: Flags, command: Command): Promise<void> {
  const { startRunner } = await import("../../runner/index.ts");
  const { url: serverUrl, token } = clientFromEnv();
  const runner = await startRunner({
    serverUrl,
    token,
    name: flags.name,
    dir: flags.dir ?? stateHome("runners", `${flags.name}@${flags.pool}`),
    listenPort: flags.listen,
    listenHost: flags.host,
    publicUrl: flags.url,
    repos: (flags.repo ?? []).map((url) => (existsSync(url) ? path.resolve(url) : url)),
    executors: flags.executors,
    capacity: flags.capacity,
    labels: flags.label,
    pool: flags.pool,
    executorFlags: readExecutorFlags(command, EXECUTOR_OPTIONS),
    models: flags.model,
    passEnv: flags.passEnv,
    copyFiles: flags.copy,
    ...sandboxSettings(flags),
    log: say,
  });
  process.on("SIGTERM", () => {
    say("Taking no new work, and stopping when the running attempts end. SIGINT interrupts them");
    void runner.drain();
  });
  process.on("SIGINT", () => {
    say("Interrupting the running attempts, and pushing what they left");
    void runner.stop();
  });
  process.on("SIGHUP", () => void runner.stop());
  // After a hang-up there is no terminal to write to, and the work must still be pushed.
  process.stderr.on("error", () => {});
  await runner.closed;
}

export const runnerCommand: Command = new Command("runner")
  .description("take subtasks from the server, and run them in git worktrees here")
  .addOption(
    new Option("--name <name>", "the runner's name; it replaces any runner of that name in its pool").default(
      hostname(),
      "this machine's name",
    ),
  )
  .option(
    "--dir <dir>",
    "folder for clones and worktrees (default: ~/.local/state/swarmdex/runners/NAME@POOL)",
    parseText,
  )
  .option(
    "--listen <port>",
    "receive work as webhooks on this port, instead of connecting to the server; 0 takes a free port",
    parsePort,
  )
  .option("--host <address>", "with --listen: the address to listen on", "127.0.0.1")
  .option("--url <url>", "with --listen: the URL at which the server reaches this runner, such as a tunnel's")
  .option("--repo <url>", "a repository that this runner may work on and push to; repeatable", addText)
  .addOption(
    new Option("--executors <names>", EXECUTORS_HELP)
      .argParser(parseNames)
      .default([DEFAULT_AGENT_EXECUTOR], DEFAULT_AGENT_EXECUTOR),
  )
  .option("--capacity <count>", "how many subtasks it runs at once", parseCapacity, 4)
  .option("--label <label>", "a label that subtasks can ask for; repeatable", addText)
  .option("--pool <pool>", "the pool, or named group of runners, to join", "default")
  .option(
    "--model <[executor:]tier=id>",
    "the model to use for the tier primary, small or reasoning; repeatable",
    addText,
  )
  .action(work);
for (const option of [...provisionOptions(), ...sandboxOptions(), ...EXECUTOR_OPTIONS]) runnerCommand.addOption(option);
