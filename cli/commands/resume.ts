import { Command } from "commander";
import { steer } from "../run/steer.ts";

export const resumeCommand: Command = new Command("resume")
  .summary("go on with a local run that was stopped, or follow a swarm again")
  .description("go on with a local run that was stopped, or follow a swarm again, as `run` does")
  .argument("<swarm>", "the swarm's id")
  .option("--json", "print the swarm as JSON", false)
  .action((given: string, { json }: { json: boolean }) =>
    steer(given, { json, follow: true }, (client, id) => client.swarm(id)),
  );
