// Reads and writes in folders that an attempt could write, where any name may be a link to elsewhere or a pipe.
import { constants } from "node:fs";
import { type FileHandle, open, readlink, rm, writeFile } from "node:fs/promises";
import { isWithin } from "./paths.ts";

const NOT_THERE = ["ENOENT", "ENOTDIR", "ELOOP", "ENXIO"];

export function liesIn(folders: readonly string[], file: string): boolean {
  return folders.some((folder) => isWithin(file, folder));
}

/**
 * Gives `null` unless `file` is a plain file and, if `within` is given, really lies in one of those folders.
 * The open file is judged and not its name, which a process could point elsewhere in between. `within` needs Linux.
 */
export async function openPlainFile(file: string, within?: readonly string[]): Promise<FileHandle | null> {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;
  const handle = await open(file, flags).catch((error: NodeJS.ErrnoException) => {
    if (NOT_THERE.includes(error.code ?? "")) return null;
    throw error;
  });
  if (!handle) return null;
  const isInside = !within || liesIn(within, await readlink(`/proc/self/fd/${handle.fd}`));
  if (isInside && (await handle.stat()).isFile()) return handle;
  await handle.close();
  return null;
}

/** Takes the place of whatever has that name. Only for a file at the top of an attempt's folder. */
export async function writeNewFile(file: string, text: string, mode = 0o666): Promise<void> {
  await rm(file, { force: true, recursive: true });
  await writeFile(file, text, { flag: "wx", mode });
}
