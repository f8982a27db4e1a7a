// Finds the commit that a swarm's `ref` names, through GitHub's API.
import { z } from "zod";
import { commitSchema, describeAmbiguousRef } from "../../../schema/git.ts";
import type { Env } from "../../env.ts";
import { ForgeError } from "../error.ts";
import { GithubClient } from "./client.ts";

const NO_SUCH_COMMIT = [404, 422];

/** Refuses a short name that is both a branch and a tag, at different commits. */
export async function resolveRef(env: Env, repository: string, ref: string): Promise<string> {
  const github = new GithubClient(env, { repository, installation: null });
  const commitOf = async (name: string): Promise<string> => {
    const route = "GET /repos/{owner}/{repo}/commits/{ref}";
    return (await github.call(route, { ref: name, per_page: 1 }, z.object({ sha: commitSchema }))).sha;
  };
  const commitIfAny = (name: string): Promise<string | null> =>
    commitOf(name).catch((error: unknown) => {
      if (error instanceof ForgeError && NO_SUCH_COMMIT.includes(error.status ?? 0)) return null;
      throw error;
    });

  const isExact = ref === "HEAD" || ref.startsWith("refs/") || commitSchema.safeParse(ref).success;
  if (isExact) return commitOf(ref);
  const branch = await commitIfAny(`heads/${ref}`);
  const tag = await commitIfAny(`tags/${ref}`);
  if (branch && tag && branch !== tag) throw new ForgeError(describeAmbiguousRef(ref));
  return branch ?? tag ?? commitOf(ref);
}
