import { mkdir, readdir, rename, rm } from "node:fs/promises";
import path from "node:path";

async function filesIn(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)));
}

/** Moves the files of `draft` into `folder`, so that a program which starts meanwhile finds each file, and whole. */
export async function updateFolder(folder, draft) {
  await mkdir(folder, { recursive: true });
  const [before, after] = [new Set(await filesIn(folder)), await filesIn(draft)];
  // New files first, since those that are replaced import them.
  for (const file of after.toSorted((a, b) => before.has(a) - before.has(b))) {
    await mkdir(path.dirname(path.join(folder, file)), { recursive: true });
    await rename(path.join(draft, file), path.join(folder, file));
    before.delete(file);
  }
  for (const stale of before) await rm(path.join(folder, stale), { force: true });
}
