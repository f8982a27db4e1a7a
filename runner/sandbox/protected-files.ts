// Finds the files in the system's folders that not everyone may read. The runner's user may be their owner, as root
// often is, and then needs no capability to read them.
import { existsSync } from "node:fs";
import { execa } from "execa";
import { isWithin, realPathOf } from "../paths.ts";
import { SYSTEM_FOLDERS } from "./tools.ts";

const SETTINGS_FOLDERS = ["/etc", "/usr/local/etc"];
const SETTINGS_SEARCH_LASTS_MS = 5000;
/** A search of /usr takes seconds, so the attempts of this long a time share one. */
const SYSTEM_SEARCH_LASTS_MS = 600_000;
/** The kernel's own files, and a store in which everyone may read everything. */
const NOT_SEARCHED = ["/sys", "/nix/store"];

/** Lets everyone read a file, or list and enter a folder. */
const IS_OPEN = ["(", "-perm", "-005", "-o", "!", "-type", "d", "-perm", "-004", ")"];

/** A protected folder stands for all that is in it. Nothing in `skipped` is looked at. */
export async function findProtectedFiles(
  folders: readonly string[],
  skipped: readonly string[] = [],
): Promise<string[]> {
  const real = [...new Set(folders.filter(existsSync).map(realPathOf))];
  const tops = real.filter((folder) => !real.some((other) => other !== folder && isWithin(folder, other)));
  const skips = skipped.flatMap((folder) => ["-path", folder.replace(/[\\*?[]/g, "\\$&"), "-prune", "-o"]);
  const args = [...tops, ...skips, ...IS_OPEN, "-o", "-prune", "-print0"];
  const search = await execa("find", args, { reject: false, stdin: "ignore" });
  // It exits with 1 if a file has just gone.
  if (search.exitCode !== 0 && search.exitCode !== 1) {
    throw new Error(`The system's folders could not be searched for files to hide: ${search.shortMessage}`);
  }
  return search.stdout.split("\0").filter(Boolean);
}

/** By what was searched. A runner runs for weeks, so each is repeated once it is old. */
const searches = new Map<string, { until: number; files: Promise<string[]> }>();

function searchRecently(folders: readonly string[], skipped: readonly string[], lastsMs: number): Promise<string[]> {
  const skippedHere = skipped.filter((file) => folders.some((folder) => isWithin(file, realPathOf(folder))));
  const key = JSON.stringify([folders, skippedHere]);
  const latest = searches.get(key);
  if (latest && Date.now() < latest.until) return latest.files;
  const files = findProtectedFiles(folders, skippedHere);
  searches.set(key, { until: Date.now() + lastsMs, files });
  files.catch(() => searches.delete(key));
  return files;
}

/** `hidden` are left out, since an attempt's own folders lie in one of them. */
export async function protectedFiles(hidden: readonly string[]): Promise<string[]> {
  const skipped = hidden.map(realPathOf);
  const system = SYSTEM_FOLDERS.filter((folder) => !NOT_SEARCHED.some((other) => isWithin(folder, other)));
  const found = await Promise.all([
    searchRecently(SETTINGS_FOLDERS, skipped, SETTINGS_SEARCH_LASTS_MS),
    searchRecently(system, [...skipped, ...SETTINGS_FOLDERS], SYSTEM_SEARCH_LASTS_MS),
  ]);
  return found.flat();
}
