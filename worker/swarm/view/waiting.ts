// Why something waits depends on the runners of the moment, so it is worked out when read and never stored.
import { AT_DAILY_CAP } from "../../../schema/swarm/wording.ts";
import { listSome } from "../../../schema/text.ts";
import type { Explanation } from "../../exchange.ts";
import { isSatisfied } from "../rules/graph.ts";
import { awaitsService } from "../rules/outage.ts";
import type { AgentHold, TaskRecord } from "../rules/records.ts";
import { needsAgent } from "../rules/shares.ts";
import { awaitsBase, type SwarmState, type Task } from "../rules/state.ts";
import { awaitsAnswer } from "../rules/task-facts.ts";

const AWAITS_APPROVAL = "Waiting for approval";

const HOLDS: Record<AgentHold, string> = {
  daily_cap: AT_DAILY_CAP,
  shares: "Waiting for a running agent to end: those that run hold what is left of the budget or of the daily cap",
};

/** The pool's answers, by need. */
export type Explanations = ReadonlyMap<number, Explanation>;

/** For the record in D1, which knows neither the graph nor the runners. */
export function whyWaitingInGeneral({ state }: TaskRecord): string | null {
  if (state.status === "blocked") return "Waiting for its dependencies, its stage or an approval";
  return state.status === "pending" ? "Waiting for a runner" : null;
}

export function whyWaiting(swarm: SwarmState, explanations: Explanations, { node }: TaskRecord): string | null {
  const task = swarm.tasks[node.position];
  if (task?.state.status === "blocked") return whyBlocked(swarm, task);
  if (task?.state.status !== "pending") return null;
  const { resolve } = swarm.steps;
  const { need, reason } = task.state;
  if (resolve && awaitsBase(swarm, need)) {
    const cause = resolve.state.reason ?? whyWaiting(swarm, explanations, resolve);
    return cause ? `Waiting for the base commit. ${cause}` : "Waiting for the base commit";
  }
  const hold = swarm.progress.agent_hold;
  if (hold && needsAgent(swarm, need)) return HOLDS[hold];
  return reason ?? explanations.get(need)?.reason ?? whyWaitingInGeneral(task);
}

function whyBlocked(swarm: SwarmState, task: Task): string {
  if (task.state.waiting_for) return AWAITS_APPROVAL;
  const owner = task.node.group === undefined ? undefined : swarm.tasks[task.node.group];
  if (owner?.state.waiting_for) return `${AWAITS_APPROVAL} of ${owner.node.id}`;
  if (task.unmet === 0) return `Waiting for stage ${swarm.progress.stage} to finish`;
  const unmet = task.dependencies.filter((dependency) => !isSatisfied(dependency));
  const ids = unmet.map(({ node }) => node.id);
  return `Waiting for ${listSome(ids, 3)}`;
}

/** What needs a person comes first. A swarm that is simply at work has no reason. */
export function whySwarmWaits(swarm: SwarmState, explanations: Explanations): string | null {
  if (swarm.progress.agent_hold === "daily_cap") return HOLDS.daily_cap;
  const pending = swarm.tasks.filter(({ state }) => state.status === "pending" && !awaitsBase(swarm, state.need));
  const stuck = pending.map(({ state }) => explanations.get(state.need)).find((each) => each?.passing === false);
  if (stuck) return stuck.reason;
  const asking = swarm.tasks.filter(awaitsAnswer);
  if (asking.length > 0) return `Waiting for an answer to ${listSome(asking.map((task) => task.node.id))}`;
  const held = swarm.tasks.filter(({ state }) => state.waiting_for);
  if (held.length > 0) return `${AWAITS_APPROVAL} of ${listSome(held.map((task) => task.node.id))}`;
  const delayed = swarm.tasks.find(awaitsService);
  if (delayed) return delayed.state.reason;
  if (!pending[0] || swarm.tasks.some((task) => task.state.status === "running")) return null;
  return whyWaiting(swarm, explanations, pending[0]);
}
