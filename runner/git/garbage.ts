import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import type { Clone } from "./clone.ts";
import { worktreesOf } from "./leftovers.ts";
import { readNote } from "./recovery-note.ts";

const KEPT = "refs/kept";
/** `--auto` does nothing until thousands of loose objects or dozens of packs have gathered. */
const COLLECT = "-c gc.auto=6700 -c gc.autoDetach=false gc --auto --quiet --cruft --prune=1.week.ago".split(" ");

/** Only fetches and collections write packs here, and they go through the queue. One may hang, so none is waited for. */
export async function removeFailedFetches({ queue, gitDir }: Clone): Promise<void> {
  if (queue.pending > 0) return;
  await queue.add(async () => {
    const packs = path.join(gitDir, "objects", "pack");
    const drafts = (await readdir(packs)).filter((name) => name.startsWith("tmp_"));
    await Promise.all(drafts.map((name) => rm(path.join(packs, name), { force: true })));
  });
}

/** Call it only while no attempt runs. One that starts meanwhile waits for its turn, and fetches what has gone. */
export function collectGarbage(clone: Clone, signal: AbortSignal): Promise<void> {
  return clone.queue.add(async () => {
    clone.completeCommits.clear();
    clone.remoteRefs.forget();
    const kept = (await worktreesOf(clone)).filter(({ noteFile }) => existsSync(noteFile));
    const needed = (await Promise.all(kept.map(readNote))).flatMap(({ start, after_setup, saved }) => [
      start,
      after_setup?.tree,
      saved?.commit,
      ...(saved?.side.map(({ commit }) => commit) ?? []),
    ]);
    const stale = await clone.git.run(["for-each-ref", "--format=delete %(refname)", KEPT, "refs/fetched/refs"]);
    if (stale) await clone.git.run(["update-ref", "--stdin"], { stdin: `${stale}\n` });
    const pins = [...new Set(needed)].flatMap((id) => (id ? [`update ${KEPT}/${id} ${id}\n`] : []));
    await clone.git.run(["update-ref", "--stdin"], { stdin: pins.join("") });
    await clone.git.run(COLLECT, { signal });
  });
}
