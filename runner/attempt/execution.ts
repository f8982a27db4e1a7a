// Joins an attempt's workspace to the place where its processes run, and holds them to their time limits.
import { existsSync } from "node:fs";
import { mkdtemp, writeFile } from "node:fs/promises";
import path from "node:path";
import { COMMAND_EXECUTOR, SETUP_TIMEOUT_SECONDS } from "../../schema/runner/protocol.ts";
import { copyFiles } from "../copied-files.ts";
import { removeFolder } from "../directory.ts";
import { childEnvironment } from "../environment.ts";
import { type Execution, type Executor, outputsFileIn } from "../executors/executor.ts";
import { withTimeLimit } from "../failure.ts";
import type { Worktree } from "../git/worktree.ts";
import type { AttemptFolders } from "../process/place.ts";
import { runShell } from "../process/shell.ts";
import { type Attempt, type AttemptOutcome, failed } from "./attempt.ts";

export function requireCommandExecutor({ resources }: Attempt, field: string): Executor {
  const executor = resources.executors.find(({ name }) => name === COMMAND_EXECUTOR);
  if (!executor) throw new Error(`This runner refuses \`${field}\`: "${COMMAND_EXECUTOR}" is not among its executors`);
  return executor;
}

/** The files that an attempt works on. */
type AttemptWorkspace = { kind: "worktree" | "shared"; worktree: Worktree } | { kind: "empty"; directory: string };

function foldersOf(workspace: AttemptWorkspace, scratchDir: string): AttemptFolders {
  if (workspace.kind === "empty") return { scratchDir, writable: [workspace.directory], readable: [] };
  const { directory, gitDir, privateRoot, borrowedFolders } = workspace.worktree;
  const borrowed = borrowedFolders.filter((folder) => existsSync(folder));
  if (workspace.kind === "shared") return { scratchDir, writable: [], readable: [directory, gitDir, ...borrowed] };
  return { scratchDir, writable: [directory, gitDir], readable: borrowed, privateRoot };
}

function isReadOnly({ assignment }: Attempt, workspace: AttemptWorkspace): boolean {
  if (workspace.kind === "empty") return assignment.subtask.placement !== "worktree";
  return workspace.kind === "shared";
}

/** Makes the attempt's own folder and opens its place. Both go when the attempt does. */
export async function prepareExecution(attempt: Attempt, workspace: AttemptWorkspace): Promise<Execution> {
  const { assignment, resources, skillsRoot, signal, log } = attempt;
  const scratchDir = await mkdtemp(path.join(resources.scratchRoot, `${assignment.attempt_id}-`));
  attempt.onCleanUp(() => removeFolder(scratchDir));
  const worktree = workspace.kind === "empty" ? undefined : workspace.worktree;
  const directory = workspace.kind === "empty" ? workspace.directory : workspace.worktree.directory;
  const contextFile = path.join(scratchDir, "context.json");
  await writeFile(contextFile, JSON.stringify(assignment.subtask.context));

  const folders = foldersOf(workspace, scratchDir);
  if (skillsRoot) folders.readable = [...folders.readable, skillsRoot];
  const place = await resources.openPlace(folders, { confined: assignment.confined, log });
  attempt.onCleanUp(() => place.close());
  const env = {
    ...childEnvironment(resources.passEnv),
    // The runner's directory may lie inside somebody's checkout, which git must not find from here.
    GIT_CEILING_DIRECTORIES: path.dirname(resources.scratchRoot),
    ...assignment.subtask.env,
    SWARMDEX_ATTEMPT: String(assignment.attempt),
    SWARMDEX_ROUND: String(assignment.round),
    SWARMDEX_CONTEXT: contextFile,
    SWARMDEX_OUTPUTS: outputsFileIn(scratchDir),
    ...(assignment.workspace?.base && { SWARMDEX_BASE: assignment.workspace.base }),
  };
  const readOnly = isReadOnly(attempt, workspace);
  const addSecret = (value: string): void => resources.secrets.add(value);
  return { assignment, place, directory, worktree, scratchDir, skillsRoot, env, readOnly, addSecret, signal, log };
}

export async function copyFilesIn({ resources }: Attempt, directory: string): Promise<void> {
  // A file may have been given a new key since the runner started.
  for (const { source } of resources.copyFiles) await resources.secrets.addFile(source);
  return copyFiles(resources.copyFiles, directory);
}

export function runSetup(attempt: Attempt, setup: string, execution: Execution): Promise<void> {
  requireCommandExecutor(attempt, "setup");
  return withTimeLimit("Setup", SETUP_TIMEOUT_SECONDS, attempt.signal, async (signal) => {
    const { failure } = await runShell("setup", setup, { ...execution, signal });
    signal.throwIfAborted();
    if (failure) throw new Error(`Setup failed: it ${failure}`);
  });
}

/** Never throws, so that what was left can be saved. An interruption replaces the outcome and keeps the spend. */
export function runInTime(
  { assignment, signal: cancelled }: Attempt,
  subject: string,
  action: (signal: AbortSignal) => Promise<AttemptOutcome>,
): Promise<AttemptOutcome> {
  return withTimeLimit(subject, assignment.timeout_seconds, cancelled, async (signal) => {
    const result = await action(signal).catch(failed);
    if (!signal.aborted) return result;
    const unowned = { pause_seconds: null, pause_model: null, lacks_model: false, outage: null };
    return { ...result, ...unowned, question: null, stopped: null, ...failed(signal.reason) };
  });
}
