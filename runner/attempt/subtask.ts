// Chooses a subtask's executor and workspace, and runs it there.
import { withBans } from "../../schema/tool-rules/matcher.ts";
import { childEnvironment } from "../environment.ts";
import { agentExecutorFor } from "../executors/choice.ts";
import type { Executor } from "../executors/executor.ts";
import { readRepositoryBans } from "../git/repository-bans.ts";
import { type Attempt, type AttemptOutcome, type Execute, fetchInputs } from "./attempt.ts";
import { requireCommandExecutor, runInTime } from "./execution.ts";
import { inSharedCheckout } from "./in-shared-checkout.ts";
import { inWorktree } from "./in-worktree.ts";
import { checkBeforeSubtask } from "./publish-check.ts";
import { layOutSkills } from "./skills.ts";
import { withoutRepository } from "./without-repository.ts";

/** The clone and the commits to start from, or `null` if the swarm has no repository. */
type Inputs = Awaited<ReturnType<typeof fetchInputs>> | null;

/** The agent's bans and model are settled here, so that the commit names the model that ran. */
export async function runSubtask(attempt: Attempt): Promise<AttemptOutcome> {
  const { assignment, resources } = attempt;
  const { subtask, workspace } = assignment;
  const shell = subtask.run === null ? null : requireCommandExecutor(attempt, "run");
  if (subtask.check !== null) requireCommandExecutor(attempt, "check");
  const inputs = workspace && (await fetchInputs(attempt, `Merge the work that ${subtask.id} builds on`));
  if (inputs) await checkBeforeSubtask(attempt, inputs.clone, inputs.plan.base);
  if (shell) return runWith(shell, attempt, inputs);

  // From the base commit, so that no subtask can lift a ban for those after it.
  const bans = inputs ? await readRepositoryBans(inputs.clone.git, inputs.plan.base) : [];
  const executor = agentExecutorFor(assignment, resources.executors, bans);
  if (!assignment.agent) return runWith(executor, attempt, inputs);
  const asked = assignment.agent.model;
  const model = executor.modelFor?.(assignment.agent) ?? asked;
  if (model !== asked) attempt.log(`This runner's ${executor.name} uses ${model} in place of ${asked}\n`);
  const agent = { ...withBans(assignment.agent, bans), model };
  const skillsRoot = await layOutSkills(attempt);
  const outcome = await runWith(executor, { ...attempt, assignment: { ...assignment, agent }, skillsRoot }, inputs);
  // The pool knows work by the model that it asked for, and not by this runner's own for that tier.
  return outcome.pause_model ? { ...outcome, pause_model: asked } : outcome;
}

async function runWith(executor: Executor, attempt: Attempt, inputs: Inputs): Promise<AttemptOutcome> {
  const { workspace, agent } = attempt.assignment;
  const programEnv = childEnvironment(attempt.resources.passEnv, executor.variables);
  const execute: Execute = async (execution) => {
    const outcome = await runInTime(attempt, "The subtask", (signal) =>
      executor.run({ ...execution, env: { ...programEnv, ...execution.env }, signal }),
    );
    return agent ? { ...outcome, model: agent.model } : outcome;
  };

  if (!workspace || !inputs) return withoutRepository(attempt, execute);
  const { clone } = inputs;
  // A later round and a review take the work as it was left, even if the swarm's base has moved since.
  const takesOwnWork = workspace.start !== null || attempt.assignment.phase === "review";
  const [ownWork = inputs.plan.base] = workspace.merge;
  const plan = takesOwnWork ? { ...inputs.plan, base: ownWork } : inputs.plan;
  if (workspace.mode === "worktree") return inWorktree(attempt, clone, plan, execute);
  return inSharedCheckout(attempt, clone, plan, execute);
}
