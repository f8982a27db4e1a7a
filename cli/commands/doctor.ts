import { Command, Option } from "commander";
import { AGENT_EXECUTOR_NAMES } from "../../runner/executors/registry.ts";
import { FORGE_NAMES, FORGE_TITLES } from "../../schema/forges.ts";
import { clientFromEnv } from "../client.ts";
import type { DoctorOptions } from "../doctor/diagnose.ts";
import { type Finding, noneFailed } from "../doctor/finding.ts";
import { printFindings } from "../doctor/print-findings.ts";
import { programOptions, readExecutorFlags } from "../executor-flags.ts";
import { watchInterrupts } from "../interrupt.ts";
import { printJson } from "../terminal.ts";

const PROGRAM_OPTIONS = programOptions("check");

async function check(options: DoctorOptions, command: Command): Promise<Finding[]> {
  const { diagnose } = await import("../doctor/diagnose.ts");
  return diagnose({ ...options, executorFlags: readExecutorFlags(command, PROGRAM_OPTIONS) });
}

async function smoke(): Promise<Finding[]> {
  const { smokeTest } = await import("../doctor/smoke/smoke.ts");
  return smokeTest(clientFromEnv(), watchInterrupts());
}

export const doctorCommand: Command = new Command("doctor")
  .summary("check this machine and the server")
  .description(
    "check git, push access, agent programs, the sandbox, the server, the token, runners and forges, and say how to fix what fails. Without --smoke it changes nothing",
  )
  .option("--repo <url>", "the repository to try a push to: a URL, a path or a remote's name (default: origin)")
  .addOption(
    new Option("--executor <name>", "check only this agent program, and fail if it does not work").choices(
      AGENT_EXECUTOR_NAMES,
    ),
  )
  .option("--json", "print the checks as JSON")
  .action(async (options: DoctorOptions & { json?: boolean; smoke?: boolean }, command: Command) => {
    const checks = await (options.smoke ? smoke() : check(options, command));
    const ok = noneFailed(checks);
    if (!ok) process.exitCode = 1;
    if (options.json) printJson({ ok, checks });
    else printFindings(checks);
  });
for (const forge of FORGE_NAMES) {
  const help = `test the server's ${FORGE_TITLES[forge]} credentials on this repository (default: --repo, if it is on ${FORGE_TITLES[forge]})`;
  doctorCommand.option(`--${forge} <owner/name>`, help);
}
for (const option of PROGRAM_OPTIONS) doctorCommand.addOption(option);

const flagsOfOtherChecks = doctorCommand.options
  .map((option) => option.attributeName())
  .filter((name) => name !== "json");
const SMOKE_HELP =
  "instead of the checks, test the server by deploying an agent and running a swarm of commands, then clean up";
doctorCommand.addOption(new Option("--smoke", SMOKE_HELP).conflicts(flagsOfOtherChecks));
