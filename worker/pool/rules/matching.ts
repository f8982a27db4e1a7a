import { describeRepository, findRepository } from "../../../schema/repository-match.ts";
import { ALL_LIMITS, CONFINED, describeLimits, missingLimits } from "../../../schema/runner/executors.ts";
import { COMMAND_EXECUTOR, type RunnerStatus } from "../../../schema/runner/protocol.ts";
import type { ExecutorAbility, Explanation, Need } from "../../exchange.ts";
import { NOT_CONNECTED } from "./delivery.ts";
import { EDGE_ID, isEdge, registered } from "./edge.ts";
import { LEASE_SLACK } from "./leases.ts";
import { type ModelPause, type PoolContext, type Runner, slotsInUse } from "./state.ts";

interface Requirement {
  met(runner: Runner, need: Need): boolean;
  /** `runners` are those that meet the requirements before this one. */
  lack(need: Need, runners: readonly Runner[]): string;
}

const REQUIREMENTS: Requirement[] = [
  { met: servesRepository, lack: (need) => `serves this repository (${repositoryOf(need)})` },
  { met: (runner, need) => runner.kinds.includes(need.kind), lack: (need) => `takes "${need.kind}" assignments` },
  {
    met: (runner, need) => (runner.protocol ?? 1) >= (need.protocol ?? 1),
    lack: (need) => `speaks protocol ${need.protocol}, which this work needs`,
  },
  {
    met: (runner, need) => !need.agent || runner.executors.some((name) => name !== COMMAND_EXECUTOR),
    lack: () => "has an executor for agents",
  },
  {
    met: (runner, need) => !need.agent || shortfalls(runner, need).some(({ missing }) => missing.length === 0),
    lack: (need, runners) =>
      `has an executor that enforces all of this agent's limits: ${describeShortfall(need, runners)}`,
  },
  {
    met: (runner, need) => !need.shell || runner.executors.includes(COMMAND_EXECUTOR),
    lack: () => `has the "${COMMAND_EXECUTOR}" executor, which run, setup and verify need`,
  },
  {
    met: confinesWork,
    lack: () =>
      `declares "${CONFINED}" for the executors that this work needs, and the swarm is confined. ` +
      "Install bubblewrap and socat for a runner, or give it --no-sandbox if its machine is itself a sandbox",
  },
  {
    met: (runner, need) => need.labels.every((label) => runner.labels.includes(label)),
    lack: (need) => `has the labels ${need.labels.join(", ")}`,
  },
  {
    met: (runner, need) => !pauseOfModel(runner, need.model),
    lack: (need, runners) => `can run the model ${need.model} now: ${describePausesOf(need, runners)}`,
  },
];

export function pauseOfModel({ model_pauses }: Runner, model: string | undefined): ModelPause | undefined {
  return model_pauses?.find((pause) => pause.model === model);
}

function describeModelPause({ model, until, reason }: ModelPause): string {
  return `takes no work on ${model} until ${new Date(until).toISOString()} (${reason})`;
}

function describePausesOf({ model }: Need, runners: readonly Runner[]): string {
  const causes = runners.slice(0, 3).flatMap((runner) => {
    const pause = pauseOfModel(runner, model);
    return pause ? `${runner.name} ${describeModelPause(pause)}` : [];
  });
  return causes.join("; ");
}

function servesRepository({ repos, repo_keys }: Runner, { repo, repo_url }: Need): boolean {
  if (repo === null) return true;
  const spellings = repos.filter((_, index) => repo_keys[index] === repo);
  return repo_url ? findRepository(spellings, repo_url) !== undefined : spellings.length > 0;
}

/** Whether the executor would confine what it ran for `need`, if that has to be. */
function isConfinedBy(executor: string, { limits }: Runner, need: Need): boolean {
  return !need.confined || missingLimits(executor, limits, [CONFINED]).length === 0;
}

/** One executor has to enforce the agent's limits and confine it too. A git step runs nothing that needs confining. */
function confinesWork(runner: Runner, need: Need): boolean {
  if (!need.confined) return true;
  if (need.shell && !isConfinedBy(COMMAND_EXECUTOR, runner, need)) return false;
  if (!need.agent) return true;
  return shortfalls(runner, need).some(
    ({ executor, missing }) => missing.length === 0 && isConfinedBy(executor, runner, need),
  );
}

function repositoryOf({ repo, repo_url }: Need): string | null {
  return repo_url ? describeRepository(repo_url) : repo;
}

/** For each of a runner's executors for agents, the limits that it would drop. */
function shortfalls({ executors, limits }: Runner, need: Need): { executor: string; missing: string[] }[] {
  return executors
    .filter((executor) => executor !== COMMAND_EXECUTOR)
    .map((executor) => ({ executor, missing: missingLimits(executor, limits, need.limits) }));
}

function describeShortfall(need: Need, runners: readonly Runner[]): string {
  const all = runners.flatMap((runner) => shortfalls(runner, need));
  const nearest = all.reduce((best, each) => (each.missing.length < best.missing.length ? each : best));
  return `"${nearest.executor}" comes nearest, and its runner does not declare ${describeLimits(nearest.missing)}`;
}

export function canServe(runner: Runner, need: Need): boolean {
  if (need.edge || isEdge(runner)) return need.edge && isEdge(runner);
  return REQUIREMENTS.every((requirement) => requirement.met(runner, need));
}

/** The different executors for agents on those of `runners` that can serve `need`. */
export function abilitiesFor(runners: readonly Runner[], need: Need): ExecutorAbility[] {
  const abilities = new Map<string, ExecutorAbility>();
  for (const runner of runners.filter((each) => canServe(each, need))) {
    for (const { executor, missing } of shortfalls(runner, { ...need, limits: [...ALL_LIMITS] })) {
      if (!isConfinedBy(executor, runner, need)) continue;
      const ability = {
        limits: ALL_LIMITS.filter((kind) => !missing.includes(kind)),
        protocol: runner.protocol ?? 1,
        shell: runner.executors.includes(COMMAND_EXECUTOR) && isConfinedBy(COMMAND_EXECUTOR, runner, need),
      };
      abilities.set(JSON.stringify(ability), ability);
    }
  }
  return [...abilities.values()];
}

export function isSilent({ pool, now }: PoolContext, runner: Runner): boolean {
  return !isEdge(runner) && now - runner.seen_at > pool.leaseMs * (1 + LEASE_SLACK);
}

export function conditionOf(context: PoolContext, runner: Runner): Pick<RunnerStatus, "state" | "reason"> {
  const isGone = isSilent(context, runner);
  if (runner.draining) {
    const hasHungUp = runner.unreachable?.reason === NOT_CONNECTED && slotsInUse(context.pool, runner) === 0;
    if (isGone || hasHungUp) return { state: "silent", reason: "it has shut down" };
    return { state: "draining", reason: "it is shutting down" };
  }
  if (isGone) return { state: "silent", reason: `it last reported at ${new Date(runner.seen_at).toISOString()}` };
  if (runner.unreachable) return { state: "unreachable", reason: runner.unreachable.reason };
  if (runner.unfit) return { state: "paused", reason: runner.unfit };
  if (runner.pause && runner.pause.until > context.now) {
    return { state: "paused", reason: `until ${new Date(runner.pause.until).toISOString()}: ${runner.pause.reason}` };
  }
  const modelPause = runner.model_pauses?.at(-1);
  return { state: "ready", reason: modelPause ? `it ${describeModelPause(modelPause)}` : null };
}

export function describeRunner(context: PoolContext, runner: Runner): RunnerStatus {
  const { id, name, pool, capacity, executors, labels, kinds } = runner;
  return {
    id,
    name,
    pool,
    capacity,
    executors,
    labels,
    kinds,
    unsandboxed: runner.unsandboxed ?? false,
    // Either URL may carry a credential, in its user part or its path.
    url: runner.url && new URL(runner.url).origin,
    repos: runner.repos.map(describeRepository),
    active: slotsInUse(context.pool, runner),
    ...conditionOf(context, runner),
    last_seen_at: new Date(runner.seen_at).toISOString(),
  };
}

function explainEdge(context: PoolContext): Explanation {
  const edge = context.pool.runners.get(EDGE_ID);
  if (!edge?.capacity) return { reason: "The edge no longer has a model (SWARMDEX_MODEL_API_KEY)", passing: false };
  const { state, reason } = conditionOf(context, edge);
  return state === "ready"
    ? { reason: "Waiting for a free slot at the edge (SWARMDEX_EDGE_CAPACITY)", passing: true }
    : { reason: `The edge is ${state} (${reason})`, passing: false };
}

export function explain(context: PoolContext, poolName: string, need: Need): Explanation {
  if (need.edge) return explainEdge(context);
  const all = registered(context.pool);
  let able = all;
  if (able.length === 0) {
    const serves =
      need.repo === null ? "is registered" : `serves this repository (${repositoryOf(need)}): none is registered`;
    return { reason: `No runner ${serves} in the pool "${poolName}"`, passing: false };
  }
  for (const requirement of REQUIREMENTS) {
    const anyMeets = all.some((runner) => requirement.met(runner, need));
    const candidates = able;
    able = candidates.filter((runner) => requirement.met(runner, need));
    if (able.length > 0) continue;
    const lack = requirement.lack(need, candidates);
    return { reason: `No runner ${anyMeets ? "that fits otherwise " : ""}${lack}`, passing: false };
  }
  const conditions = able.map((runner) => ({ name: runner.name, ...conditionOf(context, runner) }));
  if (conditions.some((each) => each.state === "ready"))
    return { reason: "Waiting for a free slot on a runner", passing: true };
  const causes = conditions.slice(0, 3).map((each) => `${each.name} is ${each.state} (${each.reason})`);
  return { reason: `No runner can take it now: ${causes.join("; ")}`, passing: false };
}
