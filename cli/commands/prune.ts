import { Command, InvalidArgumentError } from "commander";
import type { PruneFlags } from "../prune/prune.ts";

const DEFAULT_DAYS = 30;

function parseDays(text: string): number {
  if (/^\d+(?:\.\d+)?d?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError("Expected a number of days.");
}

export const pruneCommand: Command = new Command("prune")
  .summary("remove old swarms' refs from a repository")
  .description(
    "remove the refs that old swarms left under refs/swarmdex/ in a repository. Work that is in no branch is kept, unless you name its swarm",
  )
  .argument("[swarm...]", "prune only these swarms, including their work that is in no branch")
  .option(
    "--repo <remote>",
    "the repository to prune: a remote's name or URL, or . for the refs of local runs",
    "origin",
  )
  .option(
    "--older-than <days>",
    `prune swarms that ended at least this many days ago (default: ${DEFAULT_DAYS}, or 0 if you name swarms)`,
    parseDays,
  )
  .option(
    "--unknown <swarm...>",
    "also prune these swarms if the server does not know them, as with local runs; make sure that they have ended",
  )
  .option("--dry-run", "show what would be removed, and remove nothing", false)
  .option("--json", "print the removed and kept refs as JSON", false)
  .action(async (chosen: string[], flags: Omit<PruneFlags, "olderThan"> & { olderThan?: number }) => {
    const { prune } = await import("../prune/prune.ts");
    await prune(chosen, { ...flags, olderThan: flags.olderThan ?? (chosen.length > 0 ? 0 : DEFAULT_DAYS) });
  });
