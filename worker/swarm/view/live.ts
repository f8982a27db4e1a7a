// A swarm as its object shows it, with why things wait and what can be done about a failure.
import type { SubTaskDetail, Swarm, SwarmOverview } from "../../../schema/swarm/swarm.ts";
import { nextSteps } from "../rules/next-steps.ts";
import type { TaskSpec } from "../rules/records.ts";
import { isVerified, type SwarmState, type Task } from "../rules/state.ts";
import type { SwarmStore } from "../storage/store.ts";
import { dependencyQuery, historyQuery, renderDetail } from "./subtask.ts";
import { renderOverview, renderSwarm, type SwarmSource } from "./swarm.ts";
import { readShare, resultTickets, sentShare, withSpec } from "./texts.ts";
import { type Explanations, whySwarmWaits, whyWaiting } from "./waiting.ts";

function sourceOf(swarm: SwarmState, explanations: Explanations): SwarmSource<Task> {
  const { header, progress } = swarm;
  const reason = progress.status === "running" ? whySwarmWaits(swarm, explanations) : progress.reason;
  return {
    header,
    progress: { ...progress, reason },
    tasks: swarm.tasks.filter(({ state }) => !state.withdrawn),
    verified: isVerified(swarm),
    description: swarm.config.description,
    layers: swarm.config.layers,
    next_steps: nextSteps(swarm),
  };
}

/** From memory alone. */
export function renderLiveOverview(swarm: SwarmState, explanations: Explanations): SwarmOverview {
  return renderOverview(sourceOf(swarm, explanations), Date.now(), (task) => whyWaiting(swarm, explanations, task));
}

export function renderLiveSwarm(swarm: SwarmState, store: SwarmStore, explanations: Explanations): Swarm {
  const source = sourceOf(swarm, explanations);
  const specs = store.specs();
  const tasks = source.tasks.map((task) => withSpec(task, specs[task.node.position] as TaskSpec));
  const outputs = store.outputs(resultTickets(tasks), readShare(tasks));
  return renderSwarm({ ...source, tasks }, Date.now(), {
    outputs,
    maxBytes: sentShare(tasks, outputs),
    reasonOf: (task) => whyWaiting(swarm, explanations, task),
  });
}

export function renderLiveSubtask(
  swarm: SwarmState,
  store: SwarmStore,
  explanations: Explanations,
  task: Task,
): SubTaskDetail {
  const shown = withSpec(task, store.specsOf([task])(task));
  const dependencies = dependencyQuery(shown);
  const own = historyQuery(task);
  return renderDetail(swarm.header.id, shown, store.outputs(dependencies.tickets, dependencies.maxBytes), {
    outputs: store.outputs(own.tickets, own.maxBytes),
    maxBytes: own.maxBytes,
    reasonOf: (each) => whyWaiting(swarm, explanations, each),
  });
}
