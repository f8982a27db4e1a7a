import { childEnvironment } from "../environment.ts";
import { agentExecutorFor } from "../executors/choice.ts";
import type { Executor } from "../executors/executor.ts";
import { prepareExecution, runInTime, runSetup, shellExecutor } from "./execution.ts";
import { inSharedCheckout } from "./in-shared-checkout.ts";
import { inWorktree } from "./in-worktree.ts";
import { type Execute, fetchInputs, type Task, type TaskResult } from "./task.ts";

/** The agent's model is settled here, so that the commit names the one that ran. */
export async function runSubtask(task: Task): Promise<TaskResult> {
  const { assignment, workshop } = task;
  if (assignment.subtask.run !== null) return runWith(shellExecutor(task, "run"), task);
  const executor = agentExecutorFor(assignment, workshop.executors);
  if (!assignment.agent) return runWith(executor, task);
  const asked = assignment.agent.model;
  const model = executor.modelFor?.(assignment.agent) ?? asked;
  if (model !== asked) task.log(`This runner's ${executor.name} uses ${model} in place of ${asked}\n`);
  return runWith(executor, { ...task, assignment: { ...assignment, agent: { ...assignment.agent, model } } });
}

async function runWith(executor: Executor, task: Task): Promise<TaskResult> {
  const { subtask, workspace } = task.assignment;
  const programEnv = childEnvironment(task.workshop.passEnv, executor.variables);
  const execute: Execute = (execution) =>
    runInTime(task, "The subtask", (signal) =>
      executor.run({ ...execution, env: { ...programEnv, ...execution.env }, signal }),
    );

  if (!workspace) {
    const execution = await prepareExecution(task, null);
    if (subtask.setup) await runSetup(task, subtask.setup, execution);
    return execute(execution);
  }
  const { clone, plan } = await fetchInputs(task, `Merge the work that ${subtask.id} builds on`);
  return (workspace.mode === "worktree" ? inWorktree : inSharedCheckout)(task, clone, plan, execute);
}
