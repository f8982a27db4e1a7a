// Finds the forge and the repository that a request for a source means, and checks that the branch can be read.
import type { z } from "zod";
import type { SourceBinding, sourceRequestSchema } from "../../schema/catalog/layer-source.ts";
import { FORGE_TITLES, type ForgeName, repositoryNameSchema } from "../../schema/forges.ts";
import { repoKey } from "../../schema/git.ts";
import { describeRepository } from "../../schema/repository-match.ts";
import type { Env } from "../env.ts";
import { ForgeError } from "../forge/error.ts";
import type { Forge } from "../forge/forge.ts";
import { FORGES } from "../forge/registry.ts";
import { HttpProblem } from "../http/problem.ts";

type SourceWanted = Omit<z.output<typeof sourceRequestSchema>, "replace">;

const refuse = (code: string, detail: string): HttpProblem => new HttpProblem(422, code, detail);
const titlesOf = (forges: readonly Forge[]): string => forges.map(({ name }) => FORGE_TITLES[name]).join(" or ");

/** It throws before anything is stored, so a mistyped source does not replace one that works. */
export async function resolveSource(env: Env, wanted: SourceWanted): Promise<SourceBinding> {
  const { forge, repository } = locate(env, wanted.repository, usableForges(env, wanted.forge));
  const api = forge.open(env, { repository, installation: null });
  const explain = (error: unknown): Promise<never> => Promise.reject(asProblem(error, repository));
  const branch = wanted.branch ?? (await api.defaultBranch().catch(explain));
  const head = await api.headOf(branch).catch(explain);
  if (head === null) {
    const title = FORGE_TITLES[forge.name];
    const causes = `Push it, or check the names and that the server's credentials for ${title} reach the repository`;
    throw refuse("source_unreadable", `${title} shows no branch "${branch}" in ${repository}. ${causes}`);
  }
  return { forge: forge.name, repository, branch, path: wanted.path };
}

function usableForges(env: Env, named: ForgeName | undefined): Forge[] {
  const meant = FORGES.filter(({ name }) => named === undefined || name === named);
  const usable = meant.filter((forge) => forge.hasCredentials(env));
  if (usable.length > 0) return usable;
  const credentials = meant.map(({ credentialsWanted }) => credentialsWanted).join(", or ");
  throw refuse("forge_not_configured", `The server cannot read the repository. Give it ${credentials}`);
}

function locate(env: Env, given: string, forges: readonly Forge[]): { forge: Forge; repository: string } {
  if (repositoryNameSchema.safeParse(given).success) {
    const [forge, another] = forges;
    if (forge && !another) return { forge, repository: given.replace(/\.git$/, "") };
    throw refuse("ambiguous_forge", `${given} could be on ${titlesOf(forges)}. Name the forge, or give the URL`);
  }
  if (repoKey(given) === null) throw refuse("invalid_request", "repository: Expected owner/name, or a git URL");
  for (const forge of forges) {
    const repository = forge.repositoryAt(env, given);
    if (repository) return { forge, repository };
  }
  // The URL itself may hold a password.
  const elsewhere = `${describeRepository(given.replace(/[?#].*/, ""))} is no repository on the server's ${titlesOf(forges)}`;
  throw refuse("unknown_forge", `${elsewhere}. If it is there under another address, give it as owner/name`);
}

function asProblem(error: unknown, repository: string): unknown {
  if (!(error instanceof ForgeError)) return error;
  const detail = `${repository} could not be read. ${error.message}`;
  return error.retryable ? new HttpProblem(503, "forge_unavailable", detail) : refuse("source_unreadable", detail);
}
