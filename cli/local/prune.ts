// Keeps a person's local runs within an age and a size, over all repositories.
import { lstat, readdir, rm, stat } from "node:fs/promises";
import path from "node:path";
import { removeFolder } from "../../runner/directory.ts";
import { oneLine } from "../../schema/text.ts";
import { DAY_MS, HOUR_MS } from "../../schema/time.ts";
import { entriesOf, foldersIn, runsRoot } from "./folders.ts";
import { lockRun } from "./lock.ts";
import { type RunRecord, readRecord } from "./record.ts";

const KEPT_DAYS = 30;
const KEPT_BYTES = 1024 ** 3;

interface Kept {
  dir: string;
  record: RunRecord | null;
  changedAt: number;
}

export async function sizeOf(folder: string): Promise<number> {
  let bytes = 0;
  // A reader's copy may go while it is counted.
  for (const entry of await readdir(folder).catch(() => [])) {
    const stats = await lstat(path.join(folder, entry)).catch(() => null);
    bytes += stats?.isDirectory() ? await sizeOf(path.join(folder, entry)) : (stats?.size ?? 0);
  }
  return bytes;
}

/** Removes the runs that are too old, and the oldest of those that do not fit. Returns a note on each that must stay. */
export async function pruneRuns(): Promise<string[]> {
  const notes: string[] = [];
  let bytes = 0;
  for (const run of await newestFirst()) {
    const age = Date.now() - run.changedAt;
    bytes += run.record?.bytes ?? 0;
    // A folder with no swarm is what a kill left, unless it is being made right now.
    const isDue = run.record?.swarm ? age > KEPT_DAYS * DAY_MS || bytes > KEPT_BYTES : age > HOUR_MS;
    if (!isDue) continue;
    // Another command may be removing it too, and whatever stays is tried again by the next run.
    const note = await removeUnlessNeeded(run).catch(() => null);
    if (note) notes.push(note);
    bytes -= run.record?.bytes ?? 0;
  }
  return notes;
}

async function newestFirst(): Promise<Kept[]> {
  const runs: Kept[] = [];
  for (const repository of await foldersIn(runsRoot())) {
    for (const dir of await foldersIn(repository)) {
      try {
        const record = readRecord(dir);
        runs.push({ dir, record, changedAt: record?.changed_at ?? (await stat(dir)).mtimeMs });
      } catch {
        // What this version cannot read, it does not remove.
      }
    }
  }
  return runs.sort((a, b) => b.changedAt - a.changedAt);
}

async function removeUnlessNeeded({ dir, record }: Kept): Promise<string | null> {
  const release = lockRun(dir, "own");
  if (!release) return null;
  try {
    if (readRecord(dir)?.opened_at !== record?.opened_at) return null;
    const swarm = record?.swarm;
    if (swarm?.status === "running") {
      const state = swarm.needs_person ? "still waits for you" : "was never finished";
      const place = swarm.repo ? ` in ${oneLine(swarm.repo.url)}` : "";
      return `An old run${place} ${state}, and is kept until it ends: swarmdex resume ${swarm.id}, or cancel it`;
    }
    const { holdsUnpushedWork } = await import("../../runner/index.ts");
    const { runner, record: recordFile } = entriesOf(dir);
    if (await holdsUnpushedWork(runner)) return `An old run holds work that is not in git, and is kept: ${dir}`;
    // Without its record, a folder that is half removed is no run any more.
    await rm(recordFile, { force: true });
    await removeFolder(dir);
    return null;
  } finally {
    release();
  }
}
