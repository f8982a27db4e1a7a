// What the commands that set a swarm going have in common: reach it, act, and show or follow what comes of it.
import type { Client } from "../../client/client.ts";
import type { Budget } from "../../schema/swarm/plan.ts";
import type { Swarm } from "../../schema/swarm/swarm.ts";
import { oneLine } from "../../schema/text.ts";
import { type BudgetFlags, changesBudget, newBudget } from "../budget-flags.ts";
import { watchInterrupts } from "../interrupt.ts";
import { withSwarm } from "../reach/find.ts";
import { print, printJson, say } from "../terminal.ts";
import { knownUntil } from "./follow.ts";
import { describeNextSteps } from "./report.ts";
import { followToEnd } from "./submit.ts";

export const FOLLOW_HELP =
  "show progress until the swarm ends, and exit 0 only if it completes (always on for a local run)";

export interface SteerFlags extends BudgetFlags {
  follow?: boolean;
  json: boolean;
}

type Action = (client: Client, id: string, budget: Budget | undefined) => Promise<Swarm>;

function standing({ name, status, id }: Swarm): string {
  return `${oneLine(name)} is ${status} (swarm ${id})`;
}

export function steer(given: string, flags: SteerFlags, act: Action, headline = standing): Promise<void> {
  const { json } = flags;
  return withSwarm(given, "change", async ({ client, id, isLocal, work }) => {
    // A local run moves only while a command stays with it.
    const follows = isLocal || flags.follow;
    // Only if it is needed, since a token may submit without being able to read.
    const before = follows || changesBudget(flags) ? await client.overview(id) : null;
    const swarm = await act(client, id, newBudget(before?.budget ?? null, flags));
    if (!follows) return json ? printJson(swarm) : print([headline(swarm), ...describeNextSteps(swarm)].join("\n\n"));
    say(headline(swarm));
    const interrupted = watchInterrupts();
    if (swarm.status === "running") await work();
    const agents = new Map(swarm.subtasks.map((each) => [each.id, each.assigned_agent ?? each.agent]));
    const since = before && knownUntil(before);
    await followToEnd(client, swarm, agents, { json, dryRun: false, interrupted, since, isLocal });
  });
}
