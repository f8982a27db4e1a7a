// A folder on this machine's disk, for the readers that the command shares with the Worker.
import { createHash } from "node:crypto";
import { closeSync, constants, type Dirent, lstatSync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { crc32 } from "node:zlib";
import type { Codecs, FileSource, FolderEntry } from "../../formats/folder/file-source.ts";
import { type FolderReading, readFolder } from "../../formats/folder/read-folder.ts";
import { UserError } from "../user-error.ts";
import { findIgnored } from "./ignored-files.ts";

interface DiskOptions {
  /** The folder was taken out of a commit, so git ignores none of its files. */
  isCommitted?: boolean;
  /** What messages call it, if not `dir`. */
  label?: string;
}

const CODECS: Codecs = {
  sha256: () => createHash("sha256"),
  crc32,
  base64: (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64"),
};

export function openDirectory(dir: string, { isCommitted = false, label = dir }: DiskOptions = {}): FileSource {
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats) throw new UserError(`There is no folder ${dir}`);
  if (!stats.isDirectory()) throw new UserError(`${dir} is a file: give the folder that holds the agents`);
  return {
    label,
    name: path.basename(path.resolve(dir)),
    codecs: CODECS,
    list: (folder) => readdirSync(path.join(dir, folder), { withFileTypes: true }).map(toEntry),
    stat(file) {
      const { size, mode } = lstatSync(path.join(dir, file));
      return { size, executable: (mode & 0o100) !== 0 };
    },
    read: (file) => readWithoutLink(path.join(dir, file)),
    ignored: (skill, files) => (isCommitted ? new Set() : findIgnored(dir, skill, files)),
  };
}

export function readDirectory(dir: string, options: DiskOptions = {}): FolderReading {
  return readFolder(openDirectory(dir, options));
}

function toEntry(entry: Dirent): FolderEntry {
  const { name } = entry;
  if (entry.isSymbolicLink()) return { name, type: "link" };
  if (entry.isDirectory()) return { name, type: "folder" };
  return { name, type: entry.isFile() ? "file" : "other" };
}

/** A link may have taken the file's place since its folder was listed. */
function readWithoutLink(location: string): Buffer {
  const descriptor = openSync(location, constants.O_RDONLY | constants.O_NOFOLLOW);
  try {
    return readFileSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
