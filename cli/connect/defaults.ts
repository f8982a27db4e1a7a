// What `swarmdex connect` takes from the checkout that it stands in, where the command line is silent.
import { existsSync } from "node:fs";
import path from "node:path";
import type { SourceRequest } from "../../schema/catalog/layer-source.ts";
import { findDefinitionFolders } from "../catalog/definition-folders.ts";
import { findCheckout, originUrl } from "../own-repository.ts";
import { UserError } from "../user-error.ts";

type Given = Pick<SourceRequest, "branch" | "path"> & { repository?: string };

/** A repository that is named may be any, so the checkout then decides nothing, and the server's defaults hold. */
export async function fillFromCheckout(given: Given): Promise<SourceRequest> {
  if (given.repository !== undefined) return { ...given, repository: given.repository };
  const checkout = await findCheckout();
  const repository = checkout && (await originUrl(checkout.root));
  if (!checkout || !repository) {
    const lack = checkout ? `${checkout.root} has no \`origin\`` : "This folder is in no git checkout";
    throw new UserError(`${lack}. Name the repository with --repo OWNER/NAME`);
  }
  return { repository, branch: given.branch, path: folderIn(checkout.root, given.path) };
}

/** From the top of the repository. A folder that is typed starts at the working directory, as it does for `deploy`. */
function folderIn(root: string, given: string | undefined): string | undefined {
  if (given === undefined) return findDefinitionFolders(root)[0];
  const folder = path.relative(root, path.resolve(given));
  if (folder.split(path.sep)[0] === "..") throw new UserError(`${given} is outside the repository at ${root}`);
  // The branch may have a folder that this checkout lacks, but below the top a missing one is a slip.
  if (!existsSync(given) && process.cwd() !== root) {
    throw new UserError(`There is no ${folder} in ${root}. The folder starts at the working directory`);
  }
  return folder.split(path.sep).join("/");
}
