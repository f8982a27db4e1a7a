// Finds the commit that a swarm's `ref` names, through a forge's API.
import { FORGE_TITLES } from "../../schema/forges.ts";
import { commitSchema, describeAmbiguousRef } from "../../schema/git.ts";
import type { Env } from "../env.ts";
import { ForgeError } from "./error.ts";
import type { ForgeRepository } from "./forge.ts";
import { forgeNamed, type HostedRepository } from "./registry.ts";

/** Refuses a short name that is both a branch and a tag, at different commits. */
async function findCommit(api: ForgeRepository, ref: string): Promise<string | null> {
  const isExact = ref === "HEAD" || ref.startsWith("refs/") || commitSchema.safeParse(ref).success;
  if (isExact) return api.commitOf(ref);
  const branch = await api.headOf(ref);
  const tag = await api.commitOf(`refs/tags/${ref}`);
  if (branch && tag && branch !== tag) throw new ForgeError(describeAmbiguousRef(ref));
  return branch ?? tag ?? api.commitOf(ref);
}

export async function resolveRef(env: Env, { forge, repository }: HostedRepository, ref: string): Promise<string> {
  const commit = await findCommit(forgeNamed(forge).open(env, { repository, installation: null }), ref);
  if (commit !== null) return commit;
  throw new ForgeError(
    `${FORGE_TITLES[forge]} has no "${ref}" in ${repository}, or swarmdex's credentials cannot see that repository`,
  );
}
