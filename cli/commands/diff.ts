import { Command } from "commander";
import { withVisibleControls } from "../../schema/text.ts";
import { parseCount } from "../flag-values.ts";
import { withSwarm } from "../reach/find.ts";
import { printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

export const diffCommand: Command = new Command("diff")
  .description("print what a swarm, or one of its subtasks, changed")
  .argument("<swarm>", "the swarm's id")
  .argument("[subtask]", "a subtask's id (default: the swarm's merge, even one that failed `verify`)")
  .option("--round <number>", "show the subtask's work as it was after this round", parseCount)
  .option("--json", "print it as JSON", false)
  .action(async (swarm: string, subtask: string | undefined, { round, json }: { round?: number; json: boolean }) => {
    if (round !== undefined && subtask === undefined) throw new UserError("--round needs a subtask");
    const diff = await withSwarm(swarm, "read", ({ client, id }) => client.diff(id, subtask, { round }));
    if (json) return printJson({ diff });
    if (diff === "") say("Nothing changed.");
    // A pipe gets it as it is. A terminal must show all that the files hold, and act on none of it.
    process.stdout.write(process.stdout.isTTY ? withVisibleControls(diff) : diff);
  });
