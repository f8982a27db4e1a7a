// Finds out whether a folder's file system is too full to work on, and says so in a sentence.
import type { StatsFs } from "node:fs";
import { rm, statfs, writeFile } from "node:fs/promises";
import path from "node:path";

const MIB = 2 ** 20;
/** What is left for the attempts under way to be saved in. A small file system keeps its share instead. */
const KEPT_FREE = { bytes: 256 * MIB, inodes: 5000, share: 0.05 };
/** More than a file system stores in the inode itself. */
const PROBE_BYTES = 16_384;
const REFUSED_WRITE = new Set(["ENOSPC", "EDQUOT", "EROFS"]);
/** What git passes on from its host, after `remote:`, is about the host's disk. */
const NO_ROOM = /^(?!.*remote:).*(?:no space left on device|disk quota exceeded)/im;

type Counts = Pick<StatsFs, "bsize" | "blocks" | "bavail" | "files" | "ffree">;

/** A file system that sets no limit, as btrfs on inodes, counts none in all, and so never lacks any. */
export function describeShortage(folder: string, { bsize, blocks, bavail, files, ffree }: Counts): string | null {
  const neededBytes = Math.min(KEPT_FREE.bytes, blocks * bsize * KEPT_FREE.share);
  const neededInodes = Math.min(KEPT_FREE.inodes, Math.floor(files * KEPT_FREE.share));
  if (bavail * bsize < neededBytes) {
    return `its disk is full: ${folder} has less than ${Math.ceil(neededBytes / MIB)} MiB free`;
  }
  return ffree < neededInodes ? `its disk is full: ${folder} has fewer than ${neededInodes} inodes free` : null;
}

/** A folder that cannot be measured is not taken for full. */
export function measureShortage(folder: string): Promise<string | null> {
  return statfs(folder).then(
    (counts) => describeShortage(folder, counts),
    () => null,
  );
}

/** Only a write shows a user's quota, or a disk that has turned read-only. */
export async function tryWriting(folder: string): Promise<string | null> {
  const file = path.join(folder, "probe");
  try {
    await writeFile(file, Buffer.alloc(PROBE_BYTES));
    return null;
  } catch (error) {
    const { code = "" } = error as NodeJS.ErrnoException;
    return REFUSED_WRITE.has(code) ? `its disk takes no writes: ${code} in ${folder}` : null;
  } finally {
    await rm(file, { force: true }).catch(() => {});
  }
}

/** A program that met a full disk often deletes what it was writing, so its message is all the evidence there is. */
export function speaksOfFullDisk(message: string): boolean {
  return NO_ROOM.test(message);
}
