// Reads the files that go with a SKILL.md, one at a time, and keeps only their hashes.

import type { SkillDefinition } from "../../schema/catalog/catalog.ts";
import { SKILL_FILE } from "../../schema/catalog/paths.ts";
import {
  type Folder,
  findFolderFault,
  folderIdentity,
  SKILL_LIMITS,
  type UploadedFile,
} from "../../schema/catalog/skill-files.ts";
import { messageOf } from "../../schema/text.ts";
import { FileFault } from "../agent-file/fields.ts";
import { discoverySkillFile, ZipFrame } from "../skill-archive.ts";
import { type Codecs, type FileSource, joinPath, parentOf } from "./file-source.ts";
import { AN_LFS_POINTER, isLfsPointer } from "./lfs-pointer.ts";

const encoder = new TextEncoder();

export function hashOf(codecs: Codecs, content: string | Uint8Array): string {
  const hash = codecs.sha256();
  hash.update(typeof content === "string" ? encoder.encode(content) : content);
  return hash.digest("hex");
}

/** `files` are paths in `source`. Throws a `FileFault` if they cannot go with the skill. */
export function readSkillFolder(
  source: FileSource,
  skill: SkillDefinition,
  body: string,
  files: readonly string[],
): { folder: Folder; files: UploadedFile[] } {
  const { codecs } = source;
  const prefix = skill.path.slice(0, -SKILL_FILE.length);
  const listed = files.map((file) => ({ path: file.slice(prefix.length), ...orFault(file, () => source.stat(file)) }));
  const fault = findFolderFault(listed);
  if (fault) throw new FileFault(fault);

  const zip = new ZipFrame();
  const archive = codecs.sha256();
  const addToArchive = (name: string, executable: boolean, bytes: Uint8Array): void => {
    archive.update(zip.header({ path: name, size: bytes.length, executable, crc32: codecs.crc32(bytes) }));
    archive.update(bytes);
  };
  addToArchive(SKILL_FILE, false, encoder.encode(discoverySkillFile(skill, body)));
  const hashed = listed.map((file) => {
    const bytes = readFileOfSkill(source, skill, file.path);
    addToArchive(file.path, file.executable, bytes);
    const parts = partsOf(codecs, bytes).map((part) => hashOf(codecs, part));
    return { ...file, size: bytes.length, sha256: hashOf(codecs, bytes), parts };
  });
  archive.update(zip.end());
  const folder = {
    id: hashOf(codecs, folderIdentity(hashed)),
    files: hashed.length,
    bytes: hashed.reduce((sum, { size }) => sum + size, 0),
    archive: archive.digest("hex"),
  };
  return { folder, files: hashed };
}

export function readFileOfSkill(source: FileSource, skill: SkillDefinition, file: string): Uint8Array {
  const bytes = orFault(file, () => source.read(joinPath(parentOf(skill.path), file)));
  if (isLfsPointer(bytes)) throw new FileFault(`${file} ${AN_LFS_POINTER}`);
  return bytes;
}

/** The texts that a file is stored as. */
export function partsOf(codecs: Codecs, bytes: Uint8Array): string[] {
  const { partBytes } = SKILL_LIMITS;
  return Array.from({ length: Math.ceil(bytes.length / partBytes) }, (_, index) =>
    codecs.base64(bytes.subarray(index * partBytes, (index + 1) * partBytes)),
  );
}

function orFault<Value>(file: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new FileFault(`${file} cannot be read: ${messageOf(error)}`);
  }
}
