import { Command, Option } from "commander";
import { describeDeploy, describeDeployInMarkdown, hasFailed } from "../../formats/folder/report.ts";
import type { DeployOptions } from "../catalog/deploy-directory.ts";
import { layerOption } from "../catalog/layer.ts";
import { clientFromEnv } from "../client.ts";
import { print, printJson, say } from "../terminal.ts";

export const deployCommand: Command = new Command("deploy")
  .description("replace one layer of the catalog with a folder of agents and skills")
  .argument("<dir>", "the folder to deploy")
  .addOption(layerOption())
  .option("--strict", "publish nothing if a file is refused")
  .option("--allow-empty", "let a folder without agents or skills empty the layer")
  .option("--replace", "allow removing most of the layer, or bringing back a version that was rolled back")
  .option("--dry-run", "show what would change, with a diff, and publish nothing; needs only the read scope")
  .addOption(new Option("--markdown", "print the report as Markdown, for a pull request's summary").conflicts("json"))
  .option("--json", "print the report as JSON")
  .action(async (dir: string, options: DeployOptions & { json?: boolean; markdown?: boolean }) => {
    const { deployDirectory } = await import("../catalog/deploy-directory.ts");
    const report = await deployDirectory(clientFromEnv(), dir, options);
    if (options.json) printJson(report);
    if (options.markdown) print(describeDeployInMarkdown(report));
    else for (const line of describeDeploy(report)) (options.json ? say : print)(line);
    if (hasFailed(report)) process.exitCode = 1;
  });
