import type { Refusal } from "../../schema/result.ts";
import type { Budget } from "../../schema/swarm/plan.ts";
import { type NextStep, retryRequestSchema } from "../../schema/swarm/retry.ts";
import { cancel, decideApproval } from "../../worker/swarm/rules/commands.ts";
import { nextSteps } from "../../worker/swarm/rules/next-steps.ts";
import { answerQuestion, revise } from "../../worker/swarm/rules/replies.ts";
import { retry } from "../../worker/swarm/rules/retry.ts";
import type { Transition } from "../../worker/swarm/rules/transition.ts";
import { isItem, makerOf } from "./list-invariants.ts";
import { UNSERVED } from "./plans.ts";
import type { SwarmHost } from "./swarm-host.ts";

const BY = "a person";
/** After so many steps of any kind, the person takes only those that skip. */
const HOPEFUL_STEPS = 2;
const MOST_STEPS = 30;
const MOST_WHIMS = 3;

/** Whether the swarm did as it was asked. */
function ask(host: SwarmHost, name: string, rule: (tx: Transition) => Refusal | null): boolean {
  const refusal = host.command((tx) => {
    const answer = rule(tx);
    host.world.check(!answer || !tx.changed, "a refused command changes nothing", name);
    return answer;
  });
  host.world.count(refusal === null ? name : "command_refused", `${host.name} ${refusal?.detail ?? ""}`);
  return refusal === null;
}

function askForRetry(host: SwarmHost, name: string, body: NextStep["retry"]): boolean {
  const request = retryRequestSchema.parse(body);
  host.world.log(`${host.name} retry ${JSON.stringify(body)}`);
  const noted = Object.entries(request.notes).map(([id, note]) => ({ task: host.subtask(id), note }));
  host.isInRetry = true;
  const isAccepted = ask(host, name, (tx) => retry(tx, request, BY));
  host.isInRetry = false;
  if (isAccepted) for (const { task, note } of noted) host.notes.push({ position: task.node.position, note });
  return isAccepted;
}

function answer(host: SwarmHost, id: string): void {
  const [note, { position }] = [`Answer ${host.notes.length}.`, host.subtask(id).node];
  if (ask(host, "answer", (tx) => answerQuestion(tx, id, { text: note }, BY))) host.notes.push({ position, note });
}

function askToRevise(host: SwarmHost, name: "revise" | "step_revise", id: string, budget?: Budget): void {
  const [note, { position }] = [`Revision ${host.notes.length}.`, host.subtask(id).node];
  host.isInRetry = true;
  const isAccepted = ask(host, name, (tx) => {
    const refusal = revise(tx, id, { text: note, budget }, BY);
    host.world.check(!refusal || name === "revise", "a next step is accepted", refusal);
    return refusal;
  });
  host.isInRetry = false;
  if (isAccepted) host.notes.push({ position, note });
}

function awaiting(host: SwarmHost, kind: "approval" | "answer"): string[] {
  return host.subtasks.filter(({ state }) => state.waiting_for?.kind === kind).map(({ node }) => node.id);
}

function takeStep(host: SwarmHost, step: NextStep): void {
  if (step.revise) {
    askToRevise(host, "step_revise", step.revise.subtask, step.revise.budget);
    return;
  }
  const notes = step.action === "redo" ? { [step.subtasks[0]]: `Note ${host.notes.length}` } : {};
  askForRetry(host, `step_${step.action}`, { ...step.retry, notes });
}

/** Any subtasks, whatever their state or the swarm's. */
function retryAtRandom(host: SwarmHost): void {
  const { chance } = host.world;
  const some = (odds: number): string[] => host.subtasks.filter(() => chance.odds(odds)).map(({ node }) => node.id);
  const body = {
    skip: some(0.1),
    redo: some(0.04),
    notes: Object.fromEntries(some(0.1).map((id) => [id, `Note ${host.notes.length} on ${id}`])),
    after: Object.fromEntries(some(0.04).map((id) => [id, some(0.3)])),
    skip_unfinished: chance.odds(0.05),
    budget: chance.odds(0.3) ? { usd: chance.between(1, 8) } : undefined,
  };
  const named = [...body.skip, ...Object.keys(body.notes)].map((id) => host.subtask(id).state.status);
  const wasRunning = host.stored.progress.status === "running";
  if (!askForRetry(host, "retry", body)) return;
  for (const status of named) host.world.count(`named_${status}`);
  if (wasRunning && named.length > 0) host.world.count("named_in_running_swarm");
}

/** Redoes or skips a group's maker, the group or one of its items, once there are items. */
function disturbGroup(host: SwarmHost): void {
  const { chance } = host.world;
  const items = host.subtasks.filter((task) => isItem(host, task));
  if (items.length === 0 || host.whims >= MOST_WHIMS) return;
  host.whims += 1;
  const item = chance.pick(items);
  const group = host.stored.tasks[item.node.group];
  const maker = makerOf(host, host.specs[group.node.position].for_each);
  const [name, body] = chance.pick<[string, NextStep["retry"]]>([
    ["redo_of_maker", { redo: [maker.node.id] }],
    ["redo_of_maker", { redo: [maker.node.id], budget: { usd: 20 } }],
    ["skip_of_maker", { skip: [maker.node.id] }],
    ["redo_of_group", { redo: [group.node.id] }],
    ["skip_of_group", { skip: [group.node.id] }],
    ["redo_of_item", { redo: [item.node.id] }],
    ["skip_of_item", { skip: [item.node.id] }],
  ]);
  askForRetry(host, name, body);
}

/** What someone watching a swarm might do next. */
export function meddle(host: SwarmHost): void {
  const { chance } = host.world;
  const early = host.subtasks.filter(({ node }) => node.approval && chance.odds(0.1)).map(({ node }) => node.id);
  for (const id of [...early, ...awaiting(host, "approval").filter(() => chance.odds(0.5))]) {
    const approved = chance.odds(0.75);
    ask(host, approved ? "approve" : "reject", (tx) => decideApproval(tx, id, { approved, by: BY }));
  }
  for (const id of awaiting(host, "answer")) if (chance.odds(0.5)) answer(host, id);
  if (chance.odds(0.03)) answer(host, chance.pick(host.subtasks).node.id);
  if (chance.odds(0.2)) askToRevise(host, "revise", chance.pick(host.subtasks).node.id);
  if (chance.odds(0.08)) ask(host, "cancel", (tx) => cancel(tx, BY));
  if (chance.odds(0.3)) retryAtRandom(host);
  if (chance.odds(0.3)) disturbGroup(host);
  const steps = nextSteps(host.open().shell.swarm);
  if (steps.length > 0 && chance.odds(0.3)) takeStep(host, chance.pick(steps));
}

/** Once the faults have ended, a person who knows nothing but the swarm's own advice must get it to complete. */
export function finish(host: SwarmHost): void {
  const { world, stored } = host;
  host.mustComplete = true;
  // Few items have completed before the faults end.
  const hasItemWork = host.subtasks.some((task) => isItem(host, task) && task.state.work);
  if (hasItemWork && stored.progress.status !== "completed") disturbGroup(host);
  for (const id of awaiting(host, "approval"))
    ask(host, "approve", (tx) => decideApproval(tx, id, { approved: true, by: BY }));
  for (const id of awaiting(host, "answer")) answer(host, id);
  const unserved = host.subtasks.filter(
    ({ state }) => state.status === "pending" && stored.config.needs[state.need]?.labels.includes(UNSERVED),
  );
  if (unserved.length > 0) askForRetry(host, "retry", { skip: unserved.map(({ node }) => node.id) });
  if (stored.progress.status === "running" || stored.progress.status === "completed") return;

  const steps = nextSteps(host.open().shell.swarm);
  const skips = steps.filter(({ action }) => action === "skip");
  host.stepsTaken += 1;
  world.check(host.stepsTaken <= MOST_STEPS, "the swarm's own advice finishes it", stored.progress.reason);
  const isHopeful = host.stepsTaken <= HOPEFUL_STEPS || skips.length === 0;
  const likeliest = isHopeful && world.chance.odds(0.5) ? steps[0] : null;
  takeStep(host, likeliest ?? world.chance.pick(isHopeful ? steps : skips));
}
