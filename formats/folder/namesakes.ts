// Which of several files with one name defines it. A guess could hand the name to an old copy that has more tools.
import { nameFromPath, SKILL_FILE } from "../../schema/catalog/paths.ts";
import { baseName, parentOf } from "./file-source.ts";

/**
 * The file that is plainly the original: it is named after what it defines, and every other lies in its folder or
 * below. So `reviewer.md` is the original of `archive/reviewer.md` and of `reviewer-old.md`.
 */
export function findOriginal(name: string, files: readonly string[]): string | undefined {
  const named = files.filter((file) => nameFromPath(file) === name);
  const [top, next] = named.toSorted((a, b) => folderOf(a).length - folderOf(b).length);
  if (top === undefined) return undefined;
  const folder = folderOf(top);
  if (next !== undefined && folderOf(next) === folder) return undefined;
  return files.every((file) => folderOf(file).startsWith(folder)) ? top : undefined;
}

/** With a slash at each end. A skill is a folder, so it lies in the one above that. */
function folderOf(file: string): string {
  const folder = parentOf(baseName(file) === SKILL_FILE ? parentOf(file) : file);
  return folder === "" ? "/" : `/${folder}/`;
}
