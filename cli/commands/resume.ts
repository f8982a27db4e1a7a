import { Command } from "commander";
import { steer } from "../run/steer.ts";

export const resumeCommand: Command = new Command("resume")
  .summary("continue a stopped local run, or follow a swarm again")
  .description(
    "continue a local run that was stopped, or follow a swarm on the server again. Its output and exit code are those of `run`",
  )
  .argument("<swarm>", "the swarm's id")
  .option("--json", "print the swarm as JSON", false)
  .action((given: string, { json }: { json: boolean }) =>
    steer(given, { json, follow: true }, (client, id) => client.swarm(id)),
  );
