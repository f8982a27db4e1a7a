import { Command } from "commander";
import { countStatuses, listMessages } from "../../formats/folder/file-statuses.ts";
import { AGENT_EXECUTOR_NAMES } from "../../runner/executors/registry.ts";
import { clientFromEnv } from "../client.ts";
import type { PullOptions, PullReport } from "../pull/pull.ts";
import { print, printJson, say } from "../terminal.ts";

export const pullCommand: Command = new Command("pull")
  .description("write the catalog's agents and skills into this folder, for an agent program")
  .argument("[names...]", "the agents and skills to write (default: all but the built-in ones)")
  .option("--project <name>", "the project layer to read; later pulls remember it")
  .option("--user <name>", "the user layer to read; later pulls remember it")
  .option(
    "--target <name>",
    `the agent program to write for: ${AGENT_EXECUTOR_NAMES.join(" or ")}; later pulls remember it`,
  )
  .option("--check", "write nothing, and exit 1 if a pull would change a file")
  .option("--prune", "remove the files of earlier pulls whose agent or skill has left the catalog")
  .option(
    "--allow-commands",
    "keep the keys that can run commands on this machine: hooks, mcpServers, permissionMode and a skill's allowed-tools",
  )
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
