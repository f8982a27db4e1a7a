import { Command } from "commander";
import { countFiles, describeEmpty, describeRemarks } from "../../formats/folder/report.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

export const checkCommand: Command = new Command("check")
  .description("check a folder of agents, skills and templates, without a server")
  .argument("<dir>", "the folder to check")
  .option("--strict", "judge it as `deploy --strict` does, which publishes nothing if a file is refused")
  .option("--json", "print the report as JSON")
  .action(async (dir: string, options: { strict?: boolean; json?: boolean }) => {
    const { openDirectory } = await import("../catalog/read-directory.ts");
    const { readFolder } = await import("../../formats/folder/read-folder.ts");
    const source = openDirectory(dir);
    const { files, definitions, unread } = readFolder(source);
    const hasRefused = files.some(({ status }) => status === "refused");
    const deployable = definitions.length > 0 && !(options.strict && hasRefused);
    if (deployable) {
      // Throws where the folder as a whole passes a limit, as a deploy would.
      const { prepareRelease } = await import("../../formats/folder/release.ts");
      const { tokensIn } = await import("../catalog/tokenizer.ts");
      prepareRelease(source, unread, definitions, tokensIn);
    }
    if (options.json) printJson({ deployable, files });
    const { describeTemplateGraphs } = await import("../catalog/template-graphs.ts");
    const graphs = describeTemplateGraphs(source, definitions);
    const summary = `Checked ${dir}: ${countFiles(files)}.${deployable ? "" : " A deploy would publish nothing."}`;
    for (const line of [...graphs, ...describeRemarks(files), summary]) (options.json ? say : print)(line);
    if (hasRefused) process.exitCode = 1;
    else if (!deployable) throw new UserError(describeEmpty(dir, files));
  });
