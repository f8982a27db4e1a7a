// A swarm as a file that can be submitted again: what a planner made of a goal, without the planner, repairs or
// the items of found lists.

import { isForgeName } from "../../../schema/forges.ts";
import { asLiteral } from "../../../schema/swarm/literal.ts";
import type { PlanInput } from "../../../schema/swarm/plan.ts";
import { DEFAULT_AGENT_ROUNDS, DEFAULT_COMMAND_ROUNDS } from "../../../schema/swarm/rounds.ts";
import { destinationOf } from "../../../schema/swarm/source.ts";
import { isItem } from "../rules/groups.ts";
import type { TaskSpec } from "../rules/records.ts";
import type { SwarmState, Task } from "../rules/state.ts";

const DEFAULTS: Record<string, unknown> = {
  advance: "eager",
  pool: "default",
  history: "merge",
  verify_timeout_seconds: 1800,
  priority: 0,
  approval: false,
  ask: false,
  max_attempts: 3,
  timeout_seconds: 1800,
};

function isEmpty(value: unknown): boolean {
  return value === null || value === undefined || (typeof value === "object" && Object.keys(value).length === 0);
}

function withoutDefaults(fields: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(fields).filter(([key, value]) => !isEmpty(value) && value !== DEFAULTS[key]),
  );
}

const isWritten = (task: Task): boolean => !task.node.role && !isItem(task);

/** Run by hand, the file is no forge's event and may have no agent left. It must stay confined all the same. */
function saysSandbox({ header, subtasks }: SwarmState): boolean {
  const hasAgent = [...subtasks.values()].some((task) => isWritten(task) && task.node.agent !== null);
  return header.confined && (isForgeName(header.source?.trigger) || !hasAgent);
}

/** `specs` are by position. */
export function renderPlan(swarm: SwarmState, specs: readonly TaskSpec[]): PlanInput {
  const { header, config, progress, steps } = swarm;
  const { resolver, repairer, max_repairs } = config.added;
  const verify = config.verify?.trim() && steps.integrate ? specs[steps.integrate.node.position] : undefined;
  const settings = withoutDefaults({
    name: header.name === header.id ? null : header.name,
    description: config.description,
    repo: header.repo && withoutDefaults(header.repo),
    advance: header.advance,
    pool: header.pool,
    setup: config.setup,
    setup_inputs: config.setup_inputs,
    verify: verify && config.verify,
    verify_timeout_seconds: verify?.timeout_seconds,
    verify_labels: verify?.labels,
    sandbox: saysSandbox(swarm) || null,
    publish: config.publish && withoutDefaults(config.publish),
    report: destinationOf(header.source)?.target.pull_request && { pull_request: true },
    ...config.layers,
    budget: progress.budget && withoutDefaults(progress.budget),
    on_conflict: resolver && "resolve",
    on_verify_failure: repairer && "repair",
    max_repairs: resolver || repairer ? max_repairs : null,
  });
  const written = [...swarm.subtasks.values()].filter(isWritten);
  const subtasks = written.map((task) => renderInput(task, specs[task.node.position] as TaskSpec));
  return asLiteral({ ...settings, subtasks });
}

function renderInput(task: Task, { created_at, stage, placement, group, ...spec }: TaskSpec): Record<string, unknown> {
  return withoutDefaults({
    ...spec,
    name: spec.name === spec.id ? null : spec.name,
    instruction: spec.instruction === spec.run ? null : spec.instruction,
    dependencies: task.dependencies.filter(isWritten).map(({ node }) => node.id),
    max_steps: task.node.own_max_steps ? spec.max_steps : null,
    max_rounds: spec.max_rounds === (spec.run ? DEFAULT_COMMAND_ROUNDS : DEFAULT_AGENT_ROUNDS) ? null : spec.max_rounds,
    review: spec.review?.instruction ? spec.review : spec.review?.agent,
    context: withoutDefaults(spec.context),
  });
}
