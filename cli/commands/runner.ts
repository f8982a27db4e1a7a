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

const EXECUTORS_HELP = `any of ${AGENT_EXECUTOR_NAMES.join(", ")} and command, which runs shell text`;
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
function names(text: string): string[] {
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
  .description("work on the server's subtasks on this machine, in git worktrees")
  .addOption(
    new Option("--name <name>", "unique in its pool; registering it again replaces the earlier runner").default(
      hostname(),
      "this machine's name",
    ),
  )
  .option(
    "--dir <dir>",
    "folder for clones and worktrees (default: ~/.local/state/swarmdex/runners/NAME@POOL)",
    parseText,
  )
  .option("--listen <port>", "take webhooks on this port (0: any) in place of dialling out", parsePort)
  .option("--host <address>", "address to listen on", "127.0.0.1")
  .option("--url <url>", "where the server reaches that port, such as a tunnel's address")
  .option("--repo <url>", "a repository to serve; repeatable", addText)
  .option("--executors <names>", EXECUTORS_HELP, names, [DEFAULT_AGENT_EXECUTOR])
  .option("--capacity <count>", "attempts at once", parseCapacity, 4)
  .option("--label <label>", "a label that subtasks can ask for; repeatable", addText)
  .option("--pool <pool>", "the pool to join", "default")
  .option("--model <[executor:]tier=id>", "this runner's model for primary, small or reasoning; repeatable", addText)
  .action(work);
for (const option of [...provisionOptions(), ...sandboxOptions(), ...EXECUTOR_OPTIONS]) runnerCommand.addOption(option);
