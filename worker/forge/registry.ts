// Lists the forges. This is the only module that imports from a forge's folder.
import type { ForgeName } from "../../schema/forges.ts";
import type { Env } from "../env.ts";
import type { Forge } from "./forge.ts";
import { gitea } from "./gitea/index.ts";
import { github } from "./github/index.ts";

const BY_NAME: Record<ForgeName, Forge> = { github, gitea };

export const FORGES: readonly Forge[] = Object.values(BY_NAME);

export function forgeNamed(name: ForgeName): Forge {
  return BY_NAME[name];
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
