import { FORGE_NAMES, type ForgeName, repositoryNameSchema } from "../../schema/forges.ts";
import { shownRepoUrlSchema } from "../../schema/git.ts";
import { messageOf } from "../../schema/text.ts";
import { remoteUrls, repositoryUrl, withoutCredentials } from "../own-repository.ts";
import { UserError } from "../user-error.ts";
import { type Finding, failed, skipped } from "./finding.ts";
import { checkAgentPrograms, checkGit, type ProgramOptions } from "./programs.ts";
import { checkPush } from "./push.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkServer } from "./server.ts";

export interface DoctorOptions extends ProgramOptions, Partial<Record<ForgeName, string>> {
  repo?: string;
}

export async function diagnose(options: DoctorOptions): Promise<Finding[]> {
  for (const forge of FORGE_NAMES) {
    if (!repositoryNameSchema.optional().safeParse(options[forge]).success) {
      throw new UserError(`--${forge} takes OWNER/NAME, not "${options[forge]}"`);
    }
  }
  const git = await checkGit();
  const remotes = await remoteUrls();
  const repo = options.repo ? (remotes.get(options.repo) ?? options.repo) : remotes.get("origin");
  const url = shownRepoUrlSchema.safeParse(withoutCredentials(repo ?? "")).data;
  const rest = await Promise.all([
    git.status === "ok" ? checkRepository(repo) : skipped("push", "It takes a working git"),
    checkAgentPrograms(options),
    checkSandbox(),
    checkServer({ ...options, url }),
  ]);
  return [git, ...rest.flat()];
}

async function checkRepository(repo: string | undefined): Promise<Finding> {
  if (repo === undefined) return skipped("push", "There is no remote called origin here. --repo names a repository");
  return repositoryUrl(repo).then(checkPush, (error: unknown) =>
    failed("push", messageOf(error), "Name the repository with --repo"),
  );
}
