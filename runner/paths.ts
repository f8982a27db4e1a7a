// Questions about absolute paths, and about the links that lead to them.
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import path from "node:path";

export interface Link {
  at: string;
  to: string;
}

/** A folder is within itself. */
export function isWithin(file: string, folder: string): boolean {
  return file === folder || file.startsWith(folder === "/" ? folder : `${folder}/`);
}

/** Where `file` really is, and each link on the way there. `null` if it is missing or out of this user's reach. */
export function followLinks(file: string): { real: string; links: Link[] } | null {
  if (!existsSync(file)) return null;
  const links: Link[] = [];
  const remaining = file.split("/");
  let real = "/";
  for (let name = remaining.shift(); name !== undefined; name = remaining.shift()) {
    const next = path.join(real, name);
    if (!lstatSync(next).isSymbolicLink()) {
      real = next;
      continue;
    }
    const to = readlinkSync(next);
    links.push({ at: next, to });
    remaining.unshift(...to.split("/"));
    if (path.isAbsolute(to)) real = "/";
  }
  return { real, links };
}

/** A path that does not exist stays as it is. */
export function realPathOf(file: string): string {
  return followLinks(file)?.real ?? file;
}
