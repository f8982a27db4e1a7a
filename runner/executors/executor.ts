// What an executor is given, and what it gives back.

import path from "node:path";
import type { AssignedAgent, Assignment, AttemptResultInput } from "../../schema/runner/protocol.ts";
import type { Worktree } from "../git/worktree.ts";
import type { ProcessContext } from "../process/place.ts";

export interface Execution extends ProcessContext {
  assignment: Assignment;
  readOnly: boolean;
  /** Missing if the swarm has no repository. */
  worktree?: Worktree | undefined;
  /** Holds a folder for each of the agent's skills that has files. Missing if none has. */
  skillsRoot?: string | undefined;
  /** Has a value masked that was not known at start-up, such as a renewed token. */
  addSecret?(value: string): void;
}

/** The file that `$SWARMDEX_OUTPUTS` names. */
export function outputsFileIn(scratchDir: string): string {
  return path.join(scratchDir, "outputs.json");
}

export type ExecutorResult = Pick<
  AttemptResultInput,
  | "success"
  | "result"
  | "error"
  | "steps"
  | "tool_calls"
  | "usage"
  | "cost_usd"
  | "retryable"
  | "pause_seconds"
  | "pause_model"
  | "lacks_model"
  | "outage"
  | "outputs"
  | "outputs_error"
  | "question"
  | "stopped"
  | "tried_to_write"
>;

/** A place such as attempts get, with an empty folder. */
export type TrialPlace = Pick<ProcessContext, "place" | "directory" | "scratchDir">;

export interface Executor {
  readonly name: string;
  /** Names of the runner's own variables that this program needs, such as its login. Other children do not get them. */
  readonly variables?: RegExp;
  /** The model to run this agent on, if that can differ from the server's choice. */
  modelFor?(agent: AssignedAgent): string;
  /** Runs once at start-up, and throws an error that says what to install or fix. `trial` is where agents will run. */
  check(env: Record<string, string>, trial?: TrialPlace): Promise<void>;
  /** The values that it takes from the user's settings and login, which must be masked. Asked after `check`. */
  secrets?(env: Record<string, string>): string[];
  run(execution: Execution): Promise<ExecutorResult>;
}
