import { Command } from "commander";
import { countStatuses, listMessages } from "../../formats/folder/file-statuses.ts";
import { AGENT_EXECUTOR_NAMES } from "../../runner/executors/registry.ts";
import { clientFromEnv } from "../client.ts";
import type { PullOptions, PullReport } from "../pull/pull.ts";
import { print, printJson, say } from "../terminal.ts";

export const pullCommand: Command = new Command("pull")
  .description("write the catalog's agents and skills into this folder, for an agent program")
  .argument("[names...]", "agents and skills; without any, all but the built-in ones")
  .option("--project <name>", "the project layer to read; remembered")
  .option("--user <name>", "the user layer to read; remembered")
  .option("--target <name>", `whose folders and format to write: ${AGENT_EXECUTOR_NAMES.join(" or ")}; remembered`)
  .option("--check", "write nothing, and exit 1 if a pull would change a file")
  .option("--prune", "remove the files that it wrote for agents and skills that are gone")
  .option("--allow-commands", "keep hooks, mcpServers, permissionMode and a skill's allowed-tools")
  .option("--json", "print the report as JSON")
  .action(async (names: string[], options: PullOptions & { json?: boolean }) => {
    const { pull } = await import("../pull/pull.ts");
    const { failed, ...report } = await pull(clientFromEnv(), names, options);
    if (options.json) printJson(report);
    for (const line of describeReport(report, options)) (options.json ? say : print)(line);
    if (failed) process.exitCode = 1;
  });

function describeReport({ version, files }: Omit<PullReport, "failed">, { check }: PullOptions): string[] {
  const statuses = ["written", "unchanged", "removed", "kept", "refused"];
  const counts = countStatuses(files, statuses) || "it has nothing but the built-in agents";
  if (check) {
    const named = files.map((file) =>
      file.status === "written" ? { ...file, message: "Missing, or not as in the catalog" } : file,
    );
    return [
      ...listMessages(named, statuses),
      `Nothing was changed. A pull of catalog ${version} would give: ${counts}.`,
    ];
  }
  return [...listMessages(files, statuses), `Pulled catalog ${version}: ${counts}.`];
}
