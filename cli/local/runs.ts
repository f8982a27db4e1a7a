// Lists and finds the local runs of a repository, from their records alone.
import type { SwarmSummary } from "../../schema/swarm/swarm.ts";
import { messageOf } from "../../schema/text.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { foldersIn, repositoryFolder } from "./folders.ts";
import { hasOwner } from "./lock.ts";
import { readRecord } from "./record.ts";

export interface LocalRun {
  dir: string;
  /** As its owner last saw it, which is about a second ago at most while it has one. */
  swarm: SwarmSummary;
  /** Whether a command works on it now. Without one, a `running` swarm stands still until it is resumed. */
  isLive: boolean;
}

/** Newest first. A run that cannot be read is named in a warning, and hides no other. */
export async function listRuns(cwd: string = process.cwd(), warn: (line: string) => void = say): Promise<LocalRun[]> {
  const runs: LocalRun[] = [];
  for (const dir of await foldersIn(await repositoryFolder(cwd))) {
    try {
      const swarm = readRecord(dir)?.swarm;
      if (swarm) runs.push({ dir, swarm, isLive: hasOwner(dir) });
    } catch (error) {
      warn(`warning: ${messageOf(error)}`);
    }
  }
  return runs.sort((a, b) => b.swarm.created_at.localeCompare(a.swarm.created_at));
}

/** By the swarm's id, or the start of it. */
export async function findRun(id: string, cwd: string = process.cwd()): Promise<LocalRun> {
  const start = id.trim().toLowerCase();
  const matches = (await listRuns(cwd)).filter(({ swarm }) => start !== "" && swarm.id.startsWith(start));
  const [run, ...others] = matches;
  if (!run) {
    throw new UserError(
      `There is no local run "${id}" here. \`swarmdex status\` lists this repository's, and SWARMDEX_URL names a server`,
    );
  }
  if (others.length === 0) return run;
  throw new UserError(`"${id}" is the start of several runs: ${matches.map(({ swarm }) => swarm.id).join(", ")}`);
}
