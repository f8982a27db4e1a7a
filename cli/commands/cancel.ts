import { Command } from "commander";
import { oneLine } from "../../schema/text.ts";
import { withSwarm } from "../reach/find.ts";
import { print, printJson } from "../terminal.ts";

export const cancelCommand: Command = new Command("cancel")
  .description("stop a swarm, keeping its work so far")
  .argument("<swarm>", "the swarm's id")
  .option("--json", "print the swarm as JSON")
  .action(async (given: string, { json }: { json?: boolean }) => {
    const swarm = await withSwarm(given, "change", ({ client, id }) => client.cancel(id));
    if (json) printJson(swarm);
    else print(`${oneLine(swarm.name)} is ${swarm.status}. To take it up again: swarmdex retry ${swarm.id}`);
  });
