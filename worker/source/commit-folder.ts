// A folder of a commit, for the readers that the Worker shares with the command.
import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import {
  baseName,
  type Codecs,
  type FileSource,
  type FolderEntry,
  FolderError,
  joinPath,
} from "../../formats/folder/file-source.ts";
import { walk } from "../../formats/folder/walk.ts";
import { SKILL_LIMITS } from "../../schema/catalog/skill-files.ts";
import { formatBytes, formatCount, LIMITS } from "../../schema/limits.ts";
import type { TreeEntry } from "../forge/forge.ts";
import { GIT_MODES } from "../forge/git-objects.ts";

/** One step reads the whole folder, and has 30 s of CPU for it. */
const READ_LIMITS = { files: 3000, bytes: 24 * LIMITS.fileBytes } as const;
export const USE_THE_COMMAND = "Connect a smaller folder, or deploy it with `swarmdex deploy`";

const TYPES: Record<string, FolderEntry["type"]> = { [GIT_MODES.link]: "link", [GIT_MODES.submodule]: "folder" };
const CODECS: Codecs = { sha256: () => createHash("sha256"), crc32, base64: (bytes) => bytes.toBase64() };

export interface CommitFolder {
  /** From the top of the repository. */
  path: string;
  /** What messages call it. */
  label: string;
  entries: readonly TreeEntry[];
  readBlob(id: string): Uint8Array;
}

export function isInFolder(folder: string, path: string): boolean {
  return folder === "" || path.startsWith(`${folder}/`);
}

export function openCommitFolder(folder: CommitFolder): FileSource {
  const files = filesOf(folder);
  const folders = foldersOf(files);
  const entryOf = (file: string): TreeEntry => files.get(file) as TreeEntry;
  return {
    label: folder.label,
    name: baseName(folder.path),
    codecs: CODECS,
    list(path) {
      if (files.get(path)?.mode === GIT_MODES.submodule) {
        throw new Error(
          "it is a submodule, whose files are not in this commit. Copy them in, or deploy from a checkout",
        );
      }
      return Array.from(folders.get(path) ?? [], ([name, type]) => ({ name, type }));
    },
    stat: (file) => ({ size: entryOf(file).size, executable: entryOf(file).mode === GIT_MODES.executable }),
    read: (file) => folder.readBlob(entryOf(file).id),
    ignored: () => new Set(),
  };
}

/** The files that the readers may open, each blob once. They refuse a larger file by its size alone. */
export function filesToRead(folder: CommitFolder): TreeEntry[] {
  const files = filesOf(folder);
  const wanted = [...walk(openCommitFolder(folder), "")].flatMap(({ file, skip, skill }) => {
    if (skip !== null && skill === null) return [];
    const entry = files.get(file) as TreeEntry;
    return entry.size <= (skill === null ? LIMITS.fileBytes : SKILL_LIMITS.bytes) ? [entry] : [];
  });
  if (wanted.length > READ_LIMITS.files || wanted.reduce((sum, { size }) => sum + size, 0) > READ_LIMITS.bytes) {
    const limits = `${formatCount(READ_LIMITS.files)} files and ${formatBytes(READ_LIMITS.bytes)}`;
    throw new FolderError(`A push deploys at most ${limits}, and ${folder.label} has more. ${USE_THE_COMMAND}`);
  }
  return [...new Map(wanted.map((entry) => [entry.id, entry])).values()];
}

/** By their path from the folder. */
function filesOf({ path, entries }: CommitFolder): Map<string, TreeEntry> {
  const start = path === "" ? 0 : path.length + 1;
  return new Map(entries.map((entry) => [entry.path.slice(start), entry]));
}

/** What each folder holds, by name. A forge lists only files. */
function foldersOf(files: ReadonlyMap<string, TreeEntry>): Map<string, Map<string, FolderEntry["type"]>> {
  const folders = new Map<string, Map<string, FolderEntry["type"]>>();
  for (const [file, { mode }] of files) {
    let folder = "";
    for (const name of file.split("/")) {
      const path = joinPath(folder, name);
      const names = folders.get(folder) ?? new Map<string, FolderEntry["type"]>();
      names.set(name, path === file ? (TYPES[mode] ?? "file") : "folder");
      folders.set(folder, names);
      folder = path;
    }
  }
  return folders;
}
