import { Command } from "commander";
import { clientFromEnv } from "../client.ts";
import { countStatuses, listMessages } from "../file-statuses.ts";
import type { PullOptions, PullReport } from "../pull/pull.ts";
import { print, printJson, say } from "../terminal.ts";

export const pullCommand: Command = new Command("pull")
  .description("write the catalog's agents and their skills into .claude/ here, for Claude Code")
  .argument("[names...]", "the agents; without any, all but the built-in ones")
  .option("--project <name>", "the project layer to read")
  .option("--user <name>", "the user layer to read")
  .option("--prune", "remove the files that it wrote for agents and skills that are gone")
  .option("--allow-commands", "keep hooks, mcpServers, permissionMode and a skill's allowed-tools")
  .option("--json", "print the report as JSON")
  .action(async (names: string[], options: PullOptions & { json?: boolean }) => {
    const { pull } = await import("../pull/pull.ts");
    const report = await pull(clientFromEnv(), names, options);
    if (options.json) printJson(report);
    for (const line of describeReport(report)) (options.json ? say : print)(line);
    if (report.files.some(({ status }) => status === "refused")) process.exitCode = 1;
  });

function describeReport({ version, files }: PullReport): string[] {
  const statuses = ["written", "unchanged", "removed", "kept", "refused"];
  const counts = countStatuses(files, statuses) || "it has no agents but the built-in ones";
  return [...listMessages(files, statuses), `Pulled catalog ${version}: ${counts}.`];
}
