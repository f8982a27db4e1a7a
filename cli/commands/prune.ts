import { Command, InvalidArgumentError } from "commander";
import type { PruneFlags } from "../prune/prune.ts";

const DEFAULT_DAYS = 30;

function parseDays(text: string): number {
  if (/^\d+(?:\.\d+)?d?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError("Expected a number of days.");
}

export const pruneCommand: Command = new Command("prune")
  .description("remove the attempt refs of old swarms from a repository, but for work that is in no branch")
  .argument("[swarm...]", "only these swarms, and also their work that is in no branch")
  .option("--repo <remote>", "a remote's name or URL, or . for the refs of local runs", "origin")
  .option(
    "--older-than <days>",
    `days since the swarm ended (${DEFAULT_DAYS}, or 0 with swarms as arguments)`,
    parseDays,
  )
  .option(
    "--unknown <swarm...>",
    "swarms that are over and that the server does not know, such as completed local runs",
  )
  .option("--dry-run", "show what would be removed, and remove nothing", false)
  .option("--json", "print the removed and kept refs as JSON", false)
  .action(async (chosen: string[], flags: Omit<PruneFlags, "olderThan"> & { olderThan?: number }) => {
    const { prune } = await import("../prune/prune.ts");
    await prune(chosen, { ...flags, olderThan: flags.olderThan ?? (chosen.length > 0 ? 0 : DEFAULT_DAYS) });
  });
