// Tells a repository on this machine from a distant one.
import { existsSync } from "node:fs";
import path from "node:path";
import { repoKey } from "../../schema/git.ts";

/** The folder that `url` names, or `null` if the repository is on another machine. */
export function localFolderOf(url: string): string | null {
  const key = repoKey(url);
  return key?.startsWith("/") ? key : null;
}

/** The folder that `url` names, if it is a checkout and not a bare or a distant repository. */
export function checkoutAt(url: string): string | null {
  const folder = localFolderOf(url);
  return folder && existsSync(path.join(folder, ".git")) ? folder : null;
}
