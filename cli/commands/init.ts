import path from "node:path";
import { Command, Option } from "commander";
import { indent, table } from "../columns.ts";
import type { InitOptions, InitReport } from "../init/init.ts";
import { print, printJson, say } from "../terminal.ts";

const ABOUT_WORKFLOW = [
  "With `connect` you need no workflow, and can delete .github/workflows/swarmdex.yml.",
  "Without it, the workflow deploys each push on GitHub once the secrets SWARMDEX_URL and SWARMDEX_TOKEN are set:",
  indent("swarmdex token create ci --scopes read,deploy --layers project:default"),
  "With SWARMDEX_READ_TOKEN, of the read scope alone, each pull request's summary shows what it would change.",
].join("\n");

function describeChecks(template: InitReport["template"]): string[] {
  if (!template) return [];
  const { path: file, checks } = template;
  if (!checks)
    return [`No lockfile was found. Set setup, check and verify in ${file}, or no test will run on its branches.`];
  return [
    `From ${checks.lockfiles.join(" and ")}, ${file} sets up with "${checks.setup}" and checks and verifies with "${checks.verify}".`,
  ];
}

function describeInit(dir: string, { folder, adopted, branch, files, template }: InitReport): string {
  const next = table([
    ['swarmdex run fix --input task="..."', "try the template, in a repository with a commit"],
    [`swarmdex connect ${folder}`, `once they are pushed: have the server deploy each push to ${branch}`],
    [`swarmdex deploy ${folder}`, "or publish by hand to the server at SWARMDEX_URL"],
    ["swarmdex doctor", "see what is missing"],
  ]);
  return [
    ...table(files.map(({ status, path }) => [status, path])),
    "",
    ...describeChecks(template),
    `${adopted ? "Adopted" : "Made"} ${folder}/ in ${path.resolve(dir)}. Commit the new files. From there:`,
    indent(next.join("\n")),
  ].join("\n");
}

export const initCommand: Command = new Command("init")
  .summary("set up a repository with agents and a template")
  .description(
    "set up a repository with a `fix` template, a GitHub workflow and, unless it has its own, starter agents. No file is overwritten",
  )
  .argument("[dir]", "the repository's folder", ".")
  .option(
    "--branch <branch>",
    "the branch whose pushes deploy the agents (default: origin's default, the current one, or main)",
  )
  .option("--package <url>", "the git or tarball URL that the workflow installs swarmdex from (default: a packed copy)")
  .addOption(
    new Option("--no-workflow", "write no GitHub workflow, since `connect` will deploy each push").conflicts("package"),
  )
  .option("--json", "print the report as JSON")
  .action(async (dir: string, options: InitOptions & { json?: boolean }) => {
    const { init } = await import("../init/init.ts");
    const report = await init(dir, options);
    if (options.json) printJson(report);
    else print(describeInit(dir, report));
    if (options.workflow && !options.json) print(ABOUT_WORKFLOW);
    for (const warning of report.warnings) say(`warning: ${warning}`);
  });
