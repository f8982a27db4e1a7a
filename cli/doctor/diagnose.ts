import { repositoryNameSchema } from "../../schema/diagnosis.ts";
import { repoKey } from "../../schema/git.ts";
import { messageOf } from "../../schema/text.ts";
import { remoteUrls, repositoryUrl } from "../own-repository.ts";
import { UserError } from "../user-error.ts";
import { type Finding, failed, skipped } from "./finding.ts";
import { checkAgentPrograms, checkGit, type ProgramOptions } from "./programs.ts";
import { checkPush } from "./push.ts";
import { checkSandbox } from "./sandbox.ts";
import { checkServer } from "./server.ts";

export interface DoctorOptions extends ProgramOptions {
  repo?: string;
  github?: string;
}

export async function diagnose(options: DoctorOptions): Promise<Finding[]> {
  if (options.github !== undefined && !repositoryNameSchema.safeParse(options.github).success) {
    throw new UserError(`--github takes OWNER/NAME, not "${options.github}"`);
  }
  const git = await checkGit();
  const remotes = await remoteUrls();
  const repo = options.repo ? (remotes.get(options.repo) ?? options.repo) : remotes.get("origin");
  const onGithub = /^github\.com\/([^/]+\/[^/]+)$/.exec(repoKey(repo ?? "") ?? "")?.[1];
  const rest = await Promise.all([
    git.status === "ok" ? checkRepository(repo) : skipped("push", "It takes a working git"),
    checkAgentPrograms(options),
    checkSandbox(),
    checkServer(options.github ?? onGithub),
  ]);
  return [git, ...rest.flat()];
}

async function checkRepository(repo: string | undefined): Promise<Finding> {
  if (repo === undefined) return skipped("push", "There is no remote called origin here. --repo names a repository");
  return repositoryUrl(repo).then(checkPush, (error: unknown) =>
    failed("push", messageOf(error), "Name the repository with --repo"),
  );
}
