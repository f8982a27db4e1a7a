import { foldersIn, runsRoot } from "../local/folders.ts";
import { readRecord } from "../local/record.ts";

/** The swarms of all kept local runs, since one that was started elsewhere may have its refs in this repository. */
export async function keptLocalSwarms(): Promise<Set<string>> {
  const repositories = await foldersIn(runsRoot());
  const runs = (await Promise.all(repositories.map((each) => foldersIn(each)))).flat();
  return new Set(runs.flatMap((dir) => readRecord(dir)?.swarm?.id ?? []));
}
