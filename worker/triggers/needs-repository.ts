// Refuses a start that could only spend money: the template's agents work on a repository, and it was given none.
import { FORGE_NAMES, FORGE_TITLES } from "../../schema/forges.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import type { FoundTemplate } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { HttpProblem } from "../http/problem.ts";
import { prepare } from "../swarm/prepare.ts";

type StartedBy = "name" | "event";

export async function requireRepository(env: Env, found: FoundTemplate, plan: Plan, by: StartedBy): Promise<void> {
  const missing = await describeMissingRepository(env, found, plan, by);
  if (missing) throw new HttpProblem(422, "invalid_plan", missing);
}

/** A template that says `repo: null` is taken at its word. */
export async function describeMissingRepository(
  env: Env,
  found: FoundTemplate,
  plan: Plan,
  by: StartedBy,
): Promise<string | null> {
  if (plan.repo || found.template.repo === null) return null;
  const need = await findNeed(env, found, plan, by);
  const remedy = "Give `repo` when you start it, or write `repo: null` in the template if it needs none";
  return need && `The template "${found.name}" needs a repository: ${need}. ${remedy}`;
}

/** A worktree by default is no sign of a need, since an agent that only answers a question gets one too. */
async function findNeed(env: Env, { template }: FoundTemplate, plan: Plan, by: StartedBy): Promise<string | null> {
  const agentSubtasks = plan.subtasks.filter(({ run }) => !run);
  if (agentSubtasks.length === 0 && !plan.goal) return null;
  if (agentSubtasks.some((each) => each.needs_worktree)) return "it asks for a worktree for an agent";
  const { planned } = await prepare(env, plan, new Date());
  const editor = planned.find((each) => each.placedByAgent);
  if (editor) return `the agent "${editor.agent}" asks for a worktree`;
  // Some events, such as an organization's, rightly have no repository.
  const forge = by === "name" && FORGE_NAMES.find((name) => template.on[name]);
  return forge ? `its agents are written to work on that of a ${FORGE_TITLES[forge]} event` : null;
}
