// Lists the forges. This is the only module that imports from a forge's folder.
import type { ForgeName } from "../../schema/forges.ts";
import type { Env } from "../env.ts";
import { ForgeError } from "./error.ts";
import type { Forge } from "./forge.ts";
import { gitea } from "./gitea/index.ts";
import { github } from "./github/index.ts";

export const FORGES: readonly Forge[] = [github, gitea];

export function forgeNamed(name: ForgeName): Forge {
  const forge = FORGES.find((each) => each.name === name);
  if (!forge) throw new ForgeError(`This Worker has no forge named ${name}`);
  return forge;
}

export interface HostedRepository {
  forge: ForgeName;
  /** `owner/name` */
  repository: string;
}

/** The forge that this git URL is on, of those that the Worker has credentials for. */
export function findHosted(env: Env, gitUrl: string): HostedRepository | null {
  for (const forge of FORGES) {
    const repository = forge.hasCredentials(env) && forge.repositoryAt(env, gitUrl);
    if (repository) return { forge: forge.name, repository };
  }
  return null;
}
