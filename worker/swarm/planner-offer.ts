// What a goal's planner is offered: the agents that some executor can take, and a check that a person wrote.

import { repoKey } from "../../schema/git.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../schema/swarm/lifecycle.ts";
import type { Plan } from "../../schema/swarm/plan.ts";
import type { PlannerOffer } from "../../schema/swarm/planner.ts";
import type { SwarmCatalog } from "../catalog/spawn.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import type { ExecutorAbility } from "../exchange.ts";
import { canBeChecked, canEdit, canRead, canReview } from "./rules/executor-fit.ts";
import type { AgentFacts } from "./rules/records.ts";

const PLANNER_INDEX_TOKENS = 4000;
const DEFAULT_MAX_SUBTASKS = 20;

export function maxSubtasksOf(plan: Plan): number {
  return plan.max_subtasks ?? DEFAULT_MAX_SUBTASKS;
}

/** The executors for agents that the plan's pool has now for its repository. */
export async function findExecutors(env: Env, { pool, repo }: Plan): Promise<ExecutorAbility[]> {
  return objectNamed(env.POOLS, pool ?? "default").abilities({
    kind: "subtask",
    agent: true,
    shell: false,
    repo: repo ? repoKey(repo.url) : null,
    ...(repo && { repo_url: repo.url }),
    labels: [],
    edge: false,
    limits: [],
    confined: true,
  });
}

/** `verify`, unless it needs a special runner or more time than a subtask has. */
function checkOf({ verify, verify_labels, verify_timeout_seconds }: Plan): string | null {
  const needsMore = Boolean(verify_labels?.length) || (verify_timeout_seconds ?? 0) > DEFAULT_TIMEOUT_SECONDS;
  return needsMore ? null : (verify ?? null);
}

export function makeOffer(
  plan: Plan,
  catalog: SwarmCatalog,
  executors: readonly ExecutorAbility[],
  factsOf: (name: string) => AgentFacts | undefined,
): PlannerOffer & { names: string[] } {
  const fits = (test: typeof canEdit, name: string): boolean => {
    const facts = factsOf(name);
    return facts !== undefined && test(executors, facts);
  };
  const isOffered = (name: string): boolean => executors.length === 0 || fits(canEdit, name) || fits(canRead, name);
  const { text, names } = catalog.shortlist(plan.goal ?? "", PLANNER_INDEX_TOKENS, isOffered);
  return {
    names,
    index: text,
    maxSubtasks: maxSubtasksOf(plan),
    onlyReading: names.filter((name) => !fits(canEdit, name)),
    onlyEditing: names.filter((name) => !fits(canRead, name)),
    mayReview: names.some((name) => fits(canReview, name)),
    notReviewing: names.filter((name) => !fits(canReview, name)),
    check: names.some((name) => fits(canBeChecked, name)) ? checkOf(plan) : null,
  };
}
