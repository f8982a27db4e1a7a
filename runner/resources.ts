import { mkdir } from "node:fs/promises";
import { messageOf } from "../schema/text.ts";
import type { RunnerResources } from "./attempt/attempt.ts";
import { placeCopiedFiles } from "./copied-files.ts";
import { type RunnerDirectory, removeFolder } from "./directory.ts";
import { DiskWatch } from "./disk/watch.ts";
import { childEnvironment, isMinimalVariable } from "./environment.ts";
import { checkExecutor } from "./executors/check.ts";
import { createExecutors } from "./executors/choice.ts";
import { checkGitVersion } from "./git/git.ts";
import { Repositories } from "./git/repositories.ts";
import { SharedCheckouts } from "./git/shared-checkouts.ts";
import { reviewKeptFolders } from "./kept-folders.ts";
import type { RunnerOptions } from "./options.ts";
import { choosePlaces } from "./places.ts";
import { endProcessesIn } from "./process/process-tree.ts";
import { probeSandbox } from "./sandbox/probe.ts";
import type { Secrets } from "./secrets.ts";
import { defaultSetupLimits, SetupCache } from "./setup/cache.ts";

function learnVariables(secrets: Secrets, env: Record<string, string>, passEnv: readonly string[]): void {
  for (const [name, value] of Object.entries(env)) {
    if (isMinimalVariable(name)) secrets.addUrl(value);
    else if (passEnv.includes(name)) secrets.add(value, name, name);
    else secrets.addIfCredential(value, name, name);
  }
}

/** Checks the machine, learns its secrets, and saves what an earlier runner left in the directory. */
export async function prepareResources(
  options: RunnerOptions,
  directory: RunnerDirectory,
  { secrets, skills }: Pick<RunnerResources, "secrets" | "skills">,
  stopping: AbortSignal,
): Promise<RunnerResources> {
  const { repos, passEnv = [], log } = options;
  // What can be deleted goes first, since it may be what fills the disk.
  await endProcessesIn(directory.scratch);
  await removeFolder(directory.scratch).catch((error: unknown) => log(`Clean-up failed: ${messageOf(error)}`));
  const setups = new SetupCache(directory.setups, defaultSetupLimits(options.capacity), log);
  await setups.open();

  const executors = await createExecutors(options);
  const copyFiles = await placeCopiedFiles(options.copyFiles ?? [], repos);
  for (const { source } of copyFiles) await secrets.addFile(source);
  const copiedSources = copyFiles.map(({ source }) => source);
  const openPlace = choosePlaces(options, copiedSources);
  for (const executor of executors) {
    const env = childEnvironment(passEnv, executor.variables);
    learnVariables(secrets, env, passEnv);
    await checkExecutor(executor, env, openPlace, directory.scratch);
    for (const value of executor.secrets?.(env) ?? []) secrets.add(value, "");
  }
  for (const url of repos) secrets.addUrl(url);
  if (repos.length > 0) await checkGitVersion();

  await endProcessesIn(directory.repos);
  await endProcessesIn(directory.kept);
  await reviewKeptFolders(directory.kept, log);
  await mkdir(directory.scratch, { recursive: true });
  const copiedPaths = copyFiles.map(({ target }) => target);
  const canConfine = async (): Promise<boolean> => !options.noSandbox && (await probeSandbox()) === null;
  const sandboxes = { openPlace, canConfine, scratchRoot: directory.scratch };
  const repositories = new Repositories(directory.repos, repos, copiedPaths, secrets, sandboxes, stopping, log);
  await repositories.recover();
  const sharedCheckouts = new SharedCheckouts(repositories.leftovers);
  return {
    disk: new DiskWatch(directory.root, log),
    executors,
    openPlace,
    repositories,
    sharedCheckouts,
    secrets,
    setups,
    skills,
    scratchRoot: directory.scratch,
    keptRoot: directory.kept,
    passEnv,
    copyFiles,
  };
}
