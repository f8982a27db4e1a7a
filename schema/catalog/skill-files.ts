// The files that lie beside a skill's SKILL.md: their limits, and the paths that are safe to write on any disk.
import { z } from "zod";
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { byteLength } from "../text.ts";
import { hasInvisibles } from "./text.ts";

export const SKILL_LIMITS = {
  /** All of a skill's files together. */
  bytes: 16 * LIMITS.fileBytes,
  files: 1000,
  pathBytes: 240,
  /** A file is stored as texts in base64, each of this much of it. That fills a text exactly. */
  partBytes: (LIMITS.fileBytes / 4) * 3,
  /** The files that one request may list, over all its folders. */
  filesPerRequest: 2000,
} as const;

const TOO_MANY_FILES = `A skill holds at most ${formatCount(SKILL_LIMITS.files)} files`;
const TOO_MANY_BYTES = `A skill's files are limited to ${formatBytes(SKILL_LIMITS.bytes)} in all`;

export const hashSchema = z.string().regex(/^[\da-f]{64}$/, "Expected a SHA-256 in hex");

const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;
/** With the short name that Windows gives it. */
const GIT_FOLDER = /^(?:\.git|git~\d+)$/i;

/** As a disk that ignores letter case and Unicode form compares names. */
function folded(path: string): string {
  return path.normalize().toLowerCase().toUpperCase().toLowerCase().normalize();
}

/** Why `path` cannot be the name of a file within a skill's folder. */
export function findPathFault(path: string): string | null {
  if (byteLength(path) > SKILL_LIMITS.pathBytes) return `is longer than ${SKILL_LIMITS.pathBytes} bytes`;
  if (/[\p{Cc}\p{Cs}\p{Cf}]/u.test(path) || hasInvisibles(path)) return "holds a control or invisible character";
  if (/[\\:*?"<>|]/.test(path)) return 'holds one of \\ : * ? " < > |, which not every disk takes';
  const names = path.split("/");
  if (names.some((name) => ["", ".", ".."].includes(name))) return "is not a plain path within the folder";
  if (names.some((name) => /[. ]$/.test(name))) return "has a name that ends in a dot or a space, which Windows drops";
  if (names.some((name) => WINDOWS_DEVICE.test(name))) return "has the name of a device on Windows";
  if (names.some((name) => GIT_FOLDER.test(name))) return "has the name of git's own folder";
  return folded(path).split("/")[0] === "skill.md" ? "would replace the skill's SKILL.md" : null;
}

/** Two paths that some disks take for one, or a file whose name a folder has too. */
function findClash(paths: readonly string[]): string | null {
  const spellings = new Map<string, string>();
  for (const path of paths) {
    const folders = [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1));
    for (const spelling of [...folders, path]) {
      const key = folded(spelling).replace(/\/$/, "");
      const earlier = spellings.get(key);
      const isSameFolder = earlier === spelling && spelling.endsWith("/");
      if (earlier !== undefined && !isSameFolder) return `${earlier} and ${spelling} are one name on some disks`;
      spellings.set(key, spelling);
    }
  }
  return null;
}

/** Why these cannot be the files of one skill. */
export function findFolderFault(files: readonly { path: string; size: number }[]): string | null {
  if (files.length > SKILL_LIMITS.files) return TOO_MANY_FILES;
  if (files.reduce((sum, { size }) => sum + size, 0) > SKILL_LIMITS.bytes) return TOO_MANY_BYTES;
  for (const { path } of files) {
    const fault = findPathFault(path);
    if (fault) return `The path ${JSON.stringify(path.slice(0, SKILL_LIMITS.pathBytes))} ${fault}`;
  }
  return findClash(files.map(({ path }) => path));
}

function refuseFolderFault(files: readonly { path: string; size: number }[], context: z.RefinementCtx): void {
  const message = findFolderFault(files);
  if (message) context.addIssue({ code: "custom", message });
}

const supportingFileSchema = z.object({
  path: z.string().describe("Within the skill's folder, with forward slashes."),
  size: z.int().nonnegative(),
  executable: z.boolean(),
  sha256: hashSchema,
});
export type SupportingFile = z.infer<typeof supportingFileSchema>;

/** Whoever parses a list with one of these may write its paths below a folder. */
export const supportingFilesSchema = z.array(supportingFileSchema).superRefine(refuseFolderFault);
export const linkedFilesSchema = z
  .array(supportingFileSchema.extend({ url: z.string() }))
  .superRefine(refuseFolderFault)
  .describe("The other files of the skill's folder.");
export type LinkedFile = z.infer<typeof linkedFilesSchema>[number];

const uploadedFilesSchema = z
  .array(supportingFileSchema.extend({ parts: z.array(hashSchema).describe("The texts that hold it, in base64.") }))
  .min(1)
  .superRefine(refuseFolderFault);
export type UploadedFile = z.infer<typeof uploadedFilesSchema>[number];

export const folderUploadSchema = z.object({
  folders: z
    .array(uploadedFilesSchema)
    .min(1)
    .refine(
      (folders) => folders.flat().length <= SKILL_LIMITS.filesPerRequest,
      `One request lists at most ${formatCount(SKILL_LIMITS.filesPerRequest)} files`,
    ),
});

/** A folder's id is the SHA-256 of this. */
export function folderIdentity(files: readonly UploadedFile[]): string {
  const rows = files.map(({ path, size, executable, sha256, parts }) => [path, size, executable, sha256, parts]);
  return JSON.stringify(rows);
}

/** Where a folder's list is stored among the texts. It is no hash, so no text that a deployer uploads can stand there. */
export function folderKey(id: string): string {
  return `folder/${id}`;
}

/** All that a layer's metadata holds of a skill's files. */
export const folderSchema = z.object({
  id: hashSchema.describe("What `POST /v1/skill-folders` answered for the list of its files."),
  files: z.int().positive(),
  bytes: z.int().nonnegative(),
  archive: hashSchema.describe("The SHA-256 of the skill's archive."),
});
export type Folder = z.infer<typeof folderSchema>;
