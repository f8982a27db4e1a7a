// The settings of a local run's runner, in a form that means the same later and in any folder.
import { placeCopiedFiles } from "../../runner/copied-files.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import type { Preview } from "../../schema/swarm/swarm.ts";
import type { RunnerSettings } from "../local/record.ts";
import type { ProvisionFlags } from "../provision-flags.ts";
import { type SandboxFlags, sandboxSettings } from "../sandbox-flags.ts";
import { agreesToNoSandbox } from "./unconfined.ts";

export interface LocalRunnerFlags extends SandboxFlags, ProvisionFlags {
  capacity: number;
  executor: string;
  executorFlags: Record<string, string>;
}

export async function runnerSettingsFor(
  plan: Plan,
  preview: Preview,
  flags: LocalRunnerFlags,
  interrupted: AbortSignal,
): Promise<RunnerSettings> {
  const repos = plan.repo ? [plan.repo.url] : [];
  const executors = executorsFor(plan, preview, flags.executor);
  const { noSandbox, allowHosts = [], allowRead = [] } = sandboxSettings(flags);
  const needsSandbox = preview.confined && executors.length > 0;
  const copied = await placeCopiedFiles(flags.copy ?? [], repos);
  const passEnv = flags.passEnv ?? [];
  const usesEdge = preview.subtasks.some(({ placement }) => placement === "edge");
  return {
    repos,
    executors: executors.length > 0 ? executors : ["command"],
    capacity: flags.capacity,
    noSandbox: noSandbox || (needsSandbox && (await agreesToNoSandbox(interrupted))),
    allowHosts: [...allowHosts],
    allowRead: [...allowRead],
    passEnv,
    requiredEnv: [...passEnv, ...(usesEdge ? ["SWARMDEX_MODEL_API_KEY"] : [])].filter((name) => process.env[name]),
    copyFiles: copied.map(({ source, target }) => `${source}=${target}`),
    executorFlags: flags.executorFlags,
  };
}

/** None if the edge runs every subtask, which leaves the runner only the git steps. */
function executorsFor(plan: Plan, preview: Preview, forAgents: string): string[] {
  const { setup, verify, subtasks } = plan;
  const hasAuthors = preview.subtasks.some((each) => each.agent !== null && each.placement !== "edge");
  const hasReviewers = subtasks.some((each) => each.review);
  const agents = mayGrow(plan) || hasAuthors || hasReviewers;
  const shell = setup || verify || subtasks.some((each) => each.run || each.setup || each.check);
  return [...(agents ? [forAgents] : []), ...(shell ? ["command"] : [])];
}

/** Whether agents may get subtasks that the plan does not list. */
function mayGrow({ goal, on_conflict, on_verify_failure }: Plan): boolean {
  return Boolean(goal) || on_conflict === "resolve" || on_verify_failure === "repair";
}
