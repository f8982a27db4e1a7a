// The runner's folder on disk, and the lock that keeps a second runner out of it.
import { existsSync } from "node:fs";
import { chmod, mkdir, open, readdir, realpath, rm } from "node:fs/promises";
import path from "node:path";
import { tryLock } from "fs-native-extensions";
import { messageOf } from "../schema/text.ts";

/** A later layout gets a folder of its own, and must still push what it finds in this one. */
const LAYOUT = "v1";

/** All that a runner keeps directly in its folder. */
export const RUNNER_ENTRIES = { folders: [LAYOUT], files: ["lock"], marks: ["lock"] };

export interface RunnerDirectory {
  /** Holds the folders below. */
  root: string;
  /** A folder per repository. */
  repos: string;
  /** A folder per running attempt, with nothing in it that must be kept. */
  scratch: string;
  /** A folder per set-up that is kept for reuse, with nothing in it that must be kept. */
  setups: string;
  /** A folder per agent that works without a repository. It stays if the agent wrote there. */
  kept: string;
  /** A file per result that the server has not acknowledged. */
  results: string;
  /** A file per attempt whose work has ended, and whose push or check has not. */
  finished: string;
  release(): Promise<void>;
}

/** Tools such as Go and Bazel leave folders read-only, which only root can empty as they are. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  await remove().catch(async (error: NodeJS.ErrnoException) => {
    if (error.code !== "EACCES") throw error;
    await makeWritable(folder);
    await remove();
  });
}

/** Folders only, since a file may be a hard link into a package cache. The failed removal may still be taking some. */
async function makeWritable(folder: string): Promise<void> {
  const entries = await chmod(folder, 0o700)
    .then(() => readdir(folder, { withFileTypes: true }))
    .catch(() => []);
  for (const entry of entries) if (entry.isDirectory()) await makeWritable(path.join(folder, entry.name));
}

/** Tools look in parent folders for packages and settings, so `verify` could pass on what the checkout has. */
export function checkoutAround(folder: string): string | null {
  if (existsSync(path.join(folder, ".git"))) return folder;
  return path.dirname(folder) === folder ? null : checkoutAround(path.dirname(folder));
}

/** Two runners in one directory would take each other's attempts for leftovers. The kernel frees a dead one's lock. */
export async function claimDirectory(dir: string): Promise<RunnerDirectory> {
  const lock = await mkdir(path.join(dir, LAYOUT), { recursive: true, mode: 0o700 })
    .then(() => open(path.join(dir, "lock"), "a"))
    .catch((error: unknown) => {
      throw new Error(`Cannot work in ${dir}: ${messageOf(error)}`);
    });
  if (!tryLock(lock.fd)) {
    await lock.close();
    throw new Error(`Another runner is using ${dir}`);
  }
  return { ...foldersIn(await realpath(path.join(dir, LAYOUT))), release: () => lock.close() };
}

function foldersIn(root: string): Omit<RunnerDirectory, "release"> {
  return {
    root,
    repos: path.join(root, "repos"),
    scratch: path.join(root, "scratch"),
    setups: path.join(root, "setups"),
    kept: path.join(root, "kept"),
    results: path.join(root, "results"),
    finished: path.join(root, "finished"),
  };
}

/** For a directory that no runner is using. */
export function foldersOf(dir: string): Omit<RunnerDirectory, "release"> {
  return foldersIn(path.join(dir, LAYOUT));
}
