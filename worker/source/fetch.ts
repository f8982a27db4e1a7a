// Fetches the files of which there is no copy yet, as many as one step may.
import { inBatches } from "../../formats/folder/upload.ts";
import { ForgeError } from "../forge/error.ts";
import { isBlobWithId } from "../forge/git-objects.ts";
import { filesToRead } from "./commit-folder.ts";
import type { Step } from "./state.ts";
import { folderOf, type Work } from "./work.ts";

/** The free plan allows a call 50. */
const REQUESTS_PER_STEP = 30;

export async function fetchFiles(work: Work, commit: string, leftOut: readonly string[]): Promise<Step> {
  const { job, forge, repository, copies } = work;
  const copied = copies.ids(job.layer);
  const missing = filesToRead(folderOf(work, commit)).filter(({ id }) => !copied.has(id));
  const { bytes, files } = forge.batchLimits;
  const singly = new Set([...leftOut, ...missing.filter(({ size }) => size > bytes).map(({ id }) => id)]);
  const isSpent = (): boolean => repository.requests >= REQUESTS_PER_STEP;

  const batched = missing.filter(({ id }) => !singly.has(id));
  for (const batch of inBatches(batched, ({ size }) => size, bytes, files)) {
    if (isSpent()) return { name: "fetch", singly: [...singly] };
    const blobs = await repository.readBlobs(commit, batch);
    for (const file of batch) {
      const blob = blobs.get(file.id);
      if (blob && (await isBlobWithId(blob, file.id))) copies.save(job.layer, file.id, blob);
      else singly.add(file.id);
    }
  }
  for (const file of missing.filter(({ id }) => singly.has(id))) {
    if (isSpent()) return { name: "fetch", singly: [...singly] };
    const blob = await repository.readBlob(file.id);
    if (!(await isBlobWithId(blob, file.id))) {
      throw new ForgeError(`The forge's copy of ${file.path} is not what was committed`, true);
    }
    copies.save(job.layer, file.id, blob);
  }
  return { name: "deploy" };
}
