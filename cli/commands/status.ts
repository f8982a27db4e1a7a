import { Command, Option } from "commander";
import { type SwarmStatus, swarmStatusSchema } from "../../schema/swarm/swarm.ts";
import { parseCount, parseText } from "../flag-values.ts";
import { describeSubtask, describeSwarm, describeSwarms } from "../inspect/status.ts";
import { findSwarms, withSwarm } from "../reach/find.ts";
import { print, printJson, say } from "../terminal.ts";
import { UserError } from "../user-error.ts";

interface Flags {
  status?: SwarmStatus;
  needsPerson?: boolean;
  search?: string;
  limit?: number;
  all?: boolean;
  json?: boolean;
}

const SWARMS_SHOWN = 20;

async function list({ status, needsPerson, search, limit = SWARMS_SHOWN, json }: Flags): Promise<void> {
  const all = await (await findSwarms()).list({ status, needs_person: needsPerson, q: search }, limit);
  if (json) return printJson(all);
  if (all.swarms.length === 0) {
    const wanted = [status && `is ${status}`, needsPerson && "needs a person", search && `matches "${search}"`];
    const conditions = wanted.filter(Boolean).join(" and ");
    return say(conditions ? `No swarm ${conditions}` : "No swarms yet. `swarmdex run` starts one");
  }
  print(describeSwarms(all));
  if (all.stopped?.[0]) say(`To go on with a stopped run: swarmdex resume ${all.stopped[0]}`);
  if (all.next_cursor) say("There are older swarms: raise --limit");
}

async function show(given: string | undefined, subtask: string | undefined, flags: Flags): Promise<void> {
  if (flags.all && given === undefined) throw new UserError("--all lists the items of one swarm: give its id");
  if (given === undefined) return list(flags);
  if (flags.status || flags.needsPerson || flags.search || flags.limit) {
    throw new UserError("--status, --needs-person, --search and --limit are for the list: leave the swarm out");
  }
  await withSwarm(given, "read", async (swarm) => {
    const { client, id } = swarm;
    if (subtask !== undefined) {
      const detail = await client.subtask(id, subtask);
      return flags.json ? printJson(detail) : print(describeSubtask(id, detail));
    }
    return flags.json ? printJson(await client.swarm(id)) : print(await describeSwarm(swarm, flags));
  });
}

export const statusCommand: Command = new Command("status")
  .description("list swarms, or show one swarm or one subtask")
  .argument("[swarm]", "the swarm's id")
  .argument("[subtask]", "the subtask's id")
  .addOption(new Option("--status <status>", "list only swarms with this status").choices(swarmStatusSchema.options))
  .option("--needs-person", "list only swarms that wait for an answer or an approval")
  .option("--search <text>", "list only swarms with this text in their name, id or repository", parseText)
  .option("--limit <count>", `how many to list, newest first (default: ${SWARMS_SHOWN})`, parseCount)
  .option("--all", "for one swarm: show every item of each for_each list, however long")
  .option("--json", "print JSON")
  .action(show);
