import { Command } from "commander";
import { withSwarm } from "../reach/find.ts";

export const planCommand: Command = new Command("plan")
  .description("print a swarm's plan as a swarm file, to read, edit or run again")
  .argument("<swarm>", "the swarm's id")
  .option("--json", "print it as JSON, not YAML", false)
  .action(async (given: string, { json }: { json: boolean }) => {
    const { fetchPlan, printPlan } = await import("../run/saved-plan.ts");
    printPlan(await withSwarm(given, "read", ({ client, id }) => fetchPlan(client, id)), json);
  });
