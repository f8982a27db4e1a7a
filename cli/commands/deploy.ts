import { Command } from "commander";
import type { DeployOptions } from "../catalog/deploy-directory.ts";
import { layerOption } from "../catalog/layer.ts";
import { describeDeploy } from "../catalog/report.ts";
import { clientFromEnv } from "../client.ts";
import { print, printJson, say } from "../terminal.ts";

export const deployCommand: Command = new Command("deploy")
  .description("replace one layer of the catalog with a folder of agents and skills")
  .argument("<dir>", "the folder")
  .addOption(layerOption())
  .option("--strict", "publish nothing if a file is refused")
  .option("--allow-empty", "let a folder without agents or skills empty the layer")
  .option("--json", "print the report as JSON")
  .action(async (dir: string, options: DeployOptions & { json?: boolean }) => {
    const { deployDirectory } = await import("../catalog/deploy-directory.ts");
    const report = await deployDirectory(clientFromEnv(), dir, options);
    if (options.json) printJson(report);
    for (const line of describeDeploy(report)) (options.json ? say : print)(line);
    if (report.files.some(({ status }) => status === "refused")) process.exitCode = 1;
  });
