import { lstatSync, readdirSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { posix } from "node:path";
import { UserError } from "../user-error.ts";
import { ROOT } from "./paths.ts";

/** `null` if there is no such file. A link is refused wherever it is on the way, since it may lead out. */
export function readFile(file: string): string | null {
  const segments = file.split("/");
  for (let depth = 1; depth <= segments.length; depth++) {
    const step = segments.slice(0, depth).join("/");
    const stats = lstatSync(step, { throwIfNoEntry: false });
    if (!stats) return null;
    if (stats.isSymbolicLink()) throw new UserError(`${step} is a symbolic link, which pull does not follow`);
    const isLast = step === file;
    if (!(isLast ? stats.isFile() : stats.isDirectory())) {
      throw new UserError(`${step} is in the way: it is not a ${isLast ? "file" : "folder"}`);
    }
  }
  // git may check a committed file out with CRLF, which is no edit.
  return readFileSync(file, "utf8").replaceAll("\r\n", "\n");
}

export function removeFile(file: string): void {
  rmSync(file);
  const folder = posix.dirname(file);
  if (posix.dirname(folder) === `${ROOT}/skills` && readdirSync(folder).length === 0) rmdirSync(folder);
}

/** Entries with capitals, by their path in lower case: the same file on macOS and Windows, so no twin is made. */
export function capitalizedEntries(): Map<string, string> {
  const paths = [`${ROOT}/agents`, `${ROOT}/skills`]
    .filter((folder) => lstatSync(folder, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((folder) => readdirSync(folder).map((entry) => `${folder}/${entry}`));
  return new Map(paths.filter((path) => path !== path.toLowerCase()).map((path) => [path.toLowerCase(), path]));
}
