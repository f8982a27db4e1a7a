// A plan against the catalog and this deployment: its agents pinned, and each subtask placed.
import { canWrite } from "../../schema/catalog/agent.ts";
import { limitsNeeded } from "../../schema/runner/executors.ts";
import { outputsInTexts, pathOf } from "../../schema/swarm/compiled.ts";
import { isConfined } from "../../schema/swarm/confinement.ts";
import {
  DEFAULT_AGENT,
  type Plan,
  type PlannedSubTask,
  planSubtasks,
  withEscapesRead,
} from "../../schema/swarm/plan.ts";
import { PLANNER_ID, plannerInstruction } from "../../schema/swarm/planner.ts";
import type { Preview } from "../../schema/swarm/swarm.ts";
import { decideWorktree } from "../../schema/swarm/worktree-rule.ts";
import { listSome } from "../../schema/text.ts";
import { openCatalog, type PinnedAgent, type SwarmCatalog } from "../catalog/spawn.ts";
import { agentFitsEdge, edgeServes } from "../edge/capabilities.ts";
import type { Env } from "../env.ts";
import type { ExecutorAbility } from "../exchange.ts";
import { HttpProblem } from "../http/problem.ts";
import { requireNotifiable } from "./listeners.ts";
import { findExecutors, makeOffer, maxSubtasksOf } from "./planner-offer.ts";
import { previewPrompt } from "./prompt-preview.ts";
import type { CheckedPlan } from "./rules/create.ts";
import { placeAtEdge } from "./rules/placement.ts";
import type { AgentFacts } from "./rules/records.ts";

const DEFAULT_MAX_REPAIRS = 3;

/** Its `plan` has its escapes read. */
export interface Prepared extends CheckedPlan {
  catalog_version: string;
  pinned: Map<string, PinnedAgent>;
}

export async function prepare(env: Env, written: Plan, now: Date): Promise<Prepared> {
  if (written.notify) requireNotifiable(env, written.notify);
  const catalog = await openCatalog(env, { user: written.user ?? null, project: written.project ?? null });
  const executors = written.goal ? await findExecutors(env, written) : [];
  // Only the headers of the agents in use are read. What they add can change a placement, or the planner's choice.
  let prepared = pinAndPlace(env, catalog, executors, written, now);
  while (await catalog.learnLimits([...prepared.pinned.keys()]))
    prepared = pinAndPlace(env, catalog, executors, written, now);
  return prepared;
}

function pinAndPlace(
  env: Env,
  catalog: SwarmCatalog,
  executors: ExecutorAbility[],
  written: Plan,
  now: Date,
): Prepared {
  const plan = withEscapesRead(written);
  const atEdge = edgeServes(env, plan.repo?.url ?? null);
  const pinned = new Map<string, PinnedAgent>();
  const agents = new Map<string, AgentFacts>();
  const pin = (name: string): PinnedAgent | undefined => {
    const agent = pinned.get(name) ?? catalog.pin(name);
    if (!agent || pinned.has(name)) return agent;
    pinned.set(name, agent);
    agents.set(name, factsOf(agent, atEdge));
    return agent;
  };
  const preferring = (name: string, fallback: string): string => (pin(name) ?? pin(fallback))?.name ?? fallback;
  const check = (given: Plan): PlannedSubTask[] => {
    const planned = planSubtasks(given, (name) => pin(name) && agents.get(name), now);
    if (!planned.ok) throw new HttpProblem(422, "invalid_plan", planned.detail);
    return planned.value;
  };

  let planned = check(written);
  let plannerCheck: string | null = null;
  if (plan.goal) {
    const offer = makeOffer(plan, catalog, executors, (name) => {
      const agent = catalog.pin(name);
      return agent && factsOf(agent, atEdge);
    });
    plannerCheck = offer.check;
    // All that the planner may choose is pinned now, since the swarm keeps to this version of the catalog.
    for (const name of [...offer.names, DEFAULT_AGENT]) pin(name);
    const instruction = plannerInstruction(plan.goal, offer);
    const planner = { id: PLANNER_ID, instruction, agent: preferring("planner", "Plan"), needs_worktree: false };
    planned = check({ ...plan, goal: null, subtasks: [planner], literal: true });
  }
  placeAtEdge(planned, agents, Boolean(plan.repo));
  const resolver = plan.on_conflict === "resolve" ? preferring("resolver", DEFAULT_AGENT) : null;
  const repairer = plan.on_verify_failure === "repair" ? preferring("repairer", DEFAULT_AGENT) : null;
  const added = {
    max_subtasks: maxSubtasksOf(plan),
    resolver,
    repairer,
    max_repairs: plan.max_repairs ?? DEFAULT_MAX_REPAIRS,
    agents: new Map([...agents].filter(([name]) => plan.goal || name === resolver || name === repairer)),
    unusable: plan.goal ? [...catalog.unusable.keys()] : [],
    ...(plannerCheck !== null && { check: plannerCheck }),
    ...(executors.length > 0 && { executors }),
  };
  return { plan, catalog_version: catalog.version, planned, pinned, agents, added };
}

function factsOf(agent: PinnedAgent, atEdge: boolean): AgentFacts {
  return {
    max_steps: agent.max_steps,
    needs_worktree: agent.needs_worktree,
    read_only: agent.read_only ?? false,
    may_edit: !agent.read_only && canWrite(agent),
    model: agent.model,
    version: { layer: agent.layer, prompt_hash: agent.prompt.id },
    ...(agent.skills.some(({ folder }) => folder) && { has_skill_files: true }),
    fits_edge: atEdge && agentFitsEdge(agent),
    limits: { worktree: limitsNeeded(agent, false), readOnly: limitsNeeded(agent, true) },
  };
}

export async function previewSwarm(env: Env, written: Plan, promptOf?: string): Promise<Preview> {
  const { plan, catalog_version, planned, pinned } = await prepare(env, written, new Date());
  const agentOf = ({ agent }: PlannedSubTask): PinnedAgent | undefined =>
    agent === null ? undefined : pinned.get(agent);
  const names = (some: PlannedSubTask[]): string => listSome(some.map((each) => `"${each.subtask.id}"`));
  const restricted = planned.filter((each) => {
    const agent = agentOf(each);
    return !plan.goal && each.subtask.placement !== "worktree" && agent && !agent.read_only && canWrite(agent);
  });
  const homeless = plan.repo ? [] : planned.filter((each) => each.subtask.placement === "worktree");
  const warnings = [];
  if (restricted.length > 0) {
    warnings.push(
      `${names(restricted)}: the agent can write, but is placed read-only. Set needs_worktree: true if it should edit files.`,
    );
  }
  if (homeless.length > 0) {
    warnings.push(
      `${names(homeless)}: placed in a worktree, but the swarm has no repo, so an agent that leaves files there fails, and a command's files are not kept.`,
    );
  }
  if (plan.goal && !plan.repo) warnings.push("The swarm has no repo, so an agent that leaves files fails.");
  return {
    name: plan.name ?? "swarm",
    stages: planned.reduce((most, each) => Math.max(most, each.subtask.stage + 1), 0),
    catalog_version,
    confined: isConfined(plan),
    subtasks: planned.map((each) => {
      const { id, stage, dependencies, placement, for_each, max_items, when, unless, compiled } = each.subtask;
      const { keyword, why } = each.placedByAgent
        ? { keyword: null, why: "the agent asks for a worktree" }
        : decideWorktree(each.subtask);
      return {
        id,
        stage,
        dependencies,
        agent: each.agent,
        model: agentOf(each)?.model ?? null,
        placement,
        keyword,
        why,
        for_each,
        max_items,
        when,
        unless,
        reads: [...new Set(outputsInTexts(compiled).map(pathOf))],
      };
    }),
    warnings,
    ...(promptOf !== undefined && { prompt: await previewPrompt(env, { plan, planned, pinned }, promptOf) }),
  };
}
