import { Command, Option } from "commander";
import { AGENT_EXECUTOR_NAMES } from "../../runner/executors/registry.ts";
import { FORGE_NAMES, FORGE_TITLES } from "../../schema/forges.ts";
import { oneLine } from "../../schema/text.ts";
import { table } from "../columns.ts";
import type { DoctorOptions } from "../doctor/diagnose.ts";
import { programOptions, readExecutorFlags } from "../executor-flags.ts";
import { print, printJson } from "../terminal.ts";

const PROGRAM_OPTIONS = programOptions("check");

export const doctorCommand: Command = new Command("doctor")
  .summary("check this machine and the server")
  .description(
    "check git, push access, agent programs, the sandbox, the server, the token, runners and forges; changes nothing",
  )
  .option("--repo <url>", "the repository to try a push to: a URL, a path or a remote's name (default: origin)")
  .addOption(new Option("--executor <name>", "the agent program that must work").choices(AGENT_EXECUTOR_NAMES))
  .option("--json", "print the checks as JSON")
  .action(async (options: DoctorOptions & { json?: boolean }, command: Command) => {
    const { diagnose } = await import("../doctor/diagnose.ts");
    const checks = await diagnose({ ...options, executorFlags: readExecutorFlags(command, PROGRAM_OPTIONS) });
    const ok = checks.every(({ status }) => status !== "failed");
    if (!ok) process.exitCode = 1;
    if (options.json) return printJson({ ok, checks });
    const rows = checks.flatMap(({ status, check, detail, fix }) => [
      [status, check, oneLine(detail)],
      ...(fix ? [["", "", `Fix: ${fix}`]] : []),
    ]);
    print(table(rows).join("\n"));
  });
for (const forge of FORGE_NAMES) {
  const help = `the repository to try the Worker's credentials for ${FORGE_TITLES[forge]} on (default: --repo, if it is there)`;
  doctorCommand.option(`--${forge} <owner/name>`, help);
}
for (const option of PROGRAM_OPTIONS) doctorCommand.addOption(option);
