import { foldersIn, runsRoot } from "../local/folders.ts";
import { readRecord } from "../local/record.ts";

/**
 * The ids of the kept local runs that can be taken up again, which a completed one cannot. Those of every repository
 * count, since a run that was started elsewhere may have its refs in this one.
 */
export async function unfinishedLocalSwarms(): Promise<Set<string>> {
  const repositories = await foldersIn(runsRoot());
  const runs = (await Promise.all(repositories.map((each) => foldersIn(each)))).flat();
  const swarms = runs.flatMap((dir) => readRecord(dir)?.swarm ?? []);
  return new Set(swarms.filter(({ status }) => status !== "completed").map(({ id }) => id));
}
