import { Command } from "commander";
import { oneLine } from "../../schema/text.ts";
import { clientFromEnv } from "../client.ts";
import { table, timeCell } from "../columns.ts";
import { print, printJson, say } from "../terminal.ts";

async function list({ pool, json }: { pool?: string; json?: boolean }): Promise<void> {
  const runners = await clientFromEnv().runners({ pool });
  if (json) return printJson({ runners });
  if (runners.length === 0) return say("No runner is registered. `swarmdex runner` starts one");
  const rows = runners.map(({ id, active, capacity, executors, unsandboxed, labels, last_seen_at, state, reason }) => [
    id,
    `${active}/${capacity}`,
    executors.join(",") + (unsandboxed ? " (unsandboxed)" : ""),
    labels.join(",") || "-",
    timeCell(last_seen_at),
    reason ? `${state}: ${reason}` : state,
  ]);
  const heading = ["ID", "BUSY", "EXECUTORS", "LABELS", "LAST SEEN", "STATE"];
  print(table([heading, ...rows.map((row) => row.map(oneLine))]).join("\n"));
}

async function remove(id: string, _: unknown, command: Command): Promise<void> {
  await clientFromEnv().removeRunner(id);
  if (command.optsWithGlobals().json) printJson({ removed: id });
  else print(`Removed ${id}. Its attempts go to other runners`);
}

export const runnersCommand: Command = new Command("runners")
  .description("list the server's runners, or remove one")
  .option("--pool <pool>", "list only the runners of this pool")
  .option("--json", "print JSON")
  .action(list);

runnersCommand
  .command("remove")
  .description("remove a runner. Its credentials stop working, and its subtasks go to other runners")
  .argument("<id>", "the runner's id, POOL.NAME, from `swarmdex runners`")
  .option("--json", "print JSON")
  .action(remove);
