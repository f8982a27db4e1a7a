// Where a folder's files come from: a disk for the command, a commit on a forge for the Worker.

export interface FolderEntry {
  name: string;
  type: "file" | "folder" | "link" | "other";
}

/** Each platform brings its own, since portable ones are many times slower on a skill's large files. */
export interface Codecs {
  sha256(): { update(bytes: Uint8Array): unknown; digest(encoding: "hex"): string };
  crc32(bytes: Uint8Array): number;
  base64(bytes: Uint8Array): string;
}

/** Paths are from the folder, with forward slashes. The folder itself is "". What cannot be read throws. */
export interface FileSource {
  /** What messages call the folder. */
  label: string;
  /** The folder's own name, such as `.claude`. */
  name: string;
  codecs: Codecs;
  list(folder: string): FolderEntry[];
  stat(file: string): { size: number; executable: boolean };
  read(file: string): Uint8Array;
  /** Those of `files` that git ignores. They lie in the folder of the SKILL.md at `skill`. */
  ignored(skill: string, files: readonly string[]): Set<string>;
}

/** A fault of the folder as a whole, in words for its author. Nothing is deployed. */
export class FolderError extends Error {}

export function joinPath(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

/** "" for what lies at the top. */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
