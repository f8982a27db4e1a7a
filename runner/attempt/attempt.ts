// What every kind of attempt is given, and what it gives back.

import type { Assignment, AttemptResultInput, Service, Workspace } from "../../schema/runner/protocol.ts";
import { messageOf } from "../../schema/text.ts";
import type { CopiedFile } from "../copied-files.ts";
import type { DiskWatch } from "../disk/watch.ts";
import type { Execution, Executor } from "../executors/executor.ts";
import {
  BranchMovedError,
  CannotPublishError,
  ConflictError,
  GitHostError,
  TimeLimitError,
  TransientError,
} from "../failure.ts";
import type { Clone } from "../git/clone.ts";
import type { Sandboxes } from "../git/confinement.ts";
import type { MergePlan } from "../git/merge.ts";
import type { Repositories } from "../git/repositories.ts";
import type { SharedCheckouts } from "../git/shared-checkouts.ts";
import type { OpenPlace } from "../process/place.ts";
import type { Secrets } from "../secrets.ts";
import type { SetupCache } from "../setup/cache.ts";
import type { SkillCache } from "../skill-cache.ts";

/** What all the attempts of a runner have in common. */
export interface RunnerResources {
  disk: DiskWatch;
  executors: readonly Executor[];
  openPlace: OpenPlace;
  repositories: Repositories;
  sharedCheckouts: SharedCheckouts;
  secrets: Secrets;
  setups: SetupCache;
  skills: SkillCache;
  scratchRoot: string;
  keptRoot: string;
  passEnv: readonly string[];
  copyFiles: readonly CopiedFile[];
}

export interface Attempt {
  assignment: Assignment;
  resources: RunnerResources;
  /** Holds a folder for each of its agent's skills that has files. */
  skillsRoot?: string | undefined;
  signal: AbortSignal;
  log(text: string): void;
  /** Tells the server why the attempt waits for `service`, by default the git host, or with `null` that it no longer does. */
  setWaiting(reason: string | null, service?: Service): void;
  /** Stores the outcome of work that left the commit `tip`. After a restart, only its push and its check are made. */
  keepFinished(outcome: AttemptOutcome, tip: string): void;
  /** Clean-up, run last in, first out once the result is on its way. */
  onCleanUp(step: () => Promise<void>): void;
}

export type AttemptOutcome = Omit<AttemptResultInput, "attempt_id">;

/** Runs the subtask itself, once its directory is ready. */
export type Execute = (execution: Execution) => Promise<AttemptOutcome>;

export function failed(error: unknown): AttemptOutcome {
  const outcome = {
    success: false,
    error: messageOf(error),
    retryable: error instanceof TransientError,
    timed_out: error instanceof TimeLimitError,
  };
  if (error instanceof GitHostError) {
    return { ...outcome, fault: null, outage: { service: "git", retry_after_seconds: error.retryAfterSeconds } };
  }
  if (error instanceof ConflictError) return { ...outcome, fault: "conflict", conflict: error.conflict };
  if (error instanceof BranchMovedError) return { ...outcome, fault: "branch_moved" };
  if (error instanceof CannotPublishError) return { ...outcome, fault: "cannot_publish" };
  return { ...outcome, fault: null };
}

/** Where the runner's own git runs for this attempt, if the attempt is confined. */
export function sandboxesOf({ assignment, resources }: Attempt): Sandboxes | null {
  return assignment.confined ? resources : null;
}

export function workspaceOf({ assignment }: Attempt): Workspace {
  if (!assignment.workspace) throw new Error(`A ${assignment.kind} step needs a repository`);
  return assignment.workspace;
}

/** The clone, holding every commit that the attempt starts from. */
export async function fetchInputs(attempt: Attempt, mergeSubject: string): Promise<{ clone: Clone; plan: MergePlan }> {
  const workspace = workspaceOf(attempt);
  const { url, base, merge, sources } = workspace;
  if (!base) throw new Error("The assignment has no base commit");
  const clone = await attempt.resources.repositories.open(url);
  await clone.fetchCommits(base, workspace, attempt.signal);
  await clone.lfs.acceptBase(base);
  return { clone, plan: { base, commits: merge, sources, subject: mergeSubject } };
}
