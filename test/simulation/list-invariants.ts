// What must hold of found lists and conditions. Lists are taken as runners gave them, not as the swarm stored them.

import type { Assignment } from "../../schema/runner/protocol.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import type { StoredSwarm, TaskRecord } from "../../worker/swarm/rules/records.ts";
import { same } from "./same.ts";
import type { SwarmHost } from "./swarm-host.ts";

const UNDER_WAY = ["pending", "running", "completed"];

export const isGroup = ({ specs }: SwarmHost, { node }: TaskRecord): boolean => Boolean(specs[node.position].for_each);

export function isItem(host: SwarmHost, { node }: TaskRecord): boolean {
  return node.group !== undefined && isGroup(host, host.stored.tasks[node.group]);
}

function itemsOf(host: SwarmHost, group: TaskRecord): TaskRecord[] {
  return host.subtasks.filter(({ node }) => node.group === group.node.position);
}

const isSettled = ({ state }: TaskRecord): boolean => state.status === "completed" || state.skipped_by !== null;

export function makerOf(host: SwarmHost, reference: string): TaskRecord {
  return host.subtask(/outputs\.(\w+)\.found/.exec(reference)[1]);
}

/** The list that `{{ outputs.ID.found }}` stands for, or `null` while that is not known. */
function listOf(host: SwarmHost, reference: string): unknown[] | null {
  return listFoundBy(host, makerOf(host, reference));
}

function listFoundBy(host: SwarmHost, maker: TaskRecord): unknown[] | null {
  if (maker.state.skipped_by) return [];
  if (maker.state.status !== "completed") return null;
  if (isGroup(host, maker)) return itemsOf(host, maker).flatMap((item) => listFoundBy(host, item));
  return host.results.get(maker.state.work.ticket).outputs.found as unknown[];
}

/** Whether the task's condition lets it run, or `null` while that is not known. */
function isAllowed(host: SwarmHost, { node }: TaskRecord): boolean | null {
  const { when, unless } = host.specs[node.position];
  if (!when && !unless) return true;
  const list = listOf(host, when ?? unless);
  if (list === null) return null;
  return when ? list.length > 0 : list.length === 0;
}

/** Whether some group's list is known, and its items have yet to be made. */
export function awaitsGrowth(host: SwarmHost): boolean {
  return host.subtasks.some((task) => {
    const isWaitingGroup = isGroup(host, task) && task.state.status === "blocked";
    if (!isWaitingGroup || itemsOf(host, task).length > 0) return false;
    return listOf(host, host.specs[task.node.position].for_each)?.length > 0;
  });
}

/** After each write. */
export function checkLists(host: SwarmHost, before: StoredSwarm): void {
  for (const task of host.subtasks) {
    checkCondition(host, task);
    if (isGroup(host, task)) checkGroup(host, task, before);
    if (UNDER_WAY.includes(task.state.status)) checkItemsBehind(host, task);
  }
  for (const task of host.stored.tasks) {
    const was = before.tasks[task.node.position];
    if (was !== task) checkTaskChange(host, was, task);
  }
}

function checkCondition(host: SwarmHost, task: TaskRecord): void {
  const { node, state } = task;
  const allowed = isAllowed(host, task);
  const hasBegun = UNDER_WAY.includes(state.status) || (isGroup(host, task) && itemsOf(host, task).length > 0);
  host.world.check(!hasBegun || allowed === true, "a ruled-out subtask never runs", node.id);
  const isRuledOut = state.skipped_by === "condition";
  host.world.check(!isRuledOut || allowed === false, "only its condition, as it stands, rules a subtask out", node.id);
}

function checkGroup(host: SwarmHost, group: TaskRecord, before: StoredSwarm): void {
  const { world, specs, stored } = host;
  const { node, state } = group;
  world.check(state.history.length === 0 && state.status !== "pending", "a group goes to no runner", node.id);
  const items = itemsOf(host, group);
  const isTooLong = items.length === 0 && /max_items|max_subtasks/.test(state.reason);
  const haveEnded = items.every((item) => hasEnded(item.state.status));
  const hasFailedItem = haveEnded && items.some((item) => ["failed", "timed_out"].includes(item.state.status));
  const mayFail = isTooLong || hasFailedItem;
  world.check(state.status !== "failed" || mayFail, "a group fails only over its list or an item", state.reason);
  world.check(!hasEnded(state.status) || haveEnded, "a group ends no sooner than its items", node.id);
  if (items.length === 0 && state.status !== "completed") return;

  const { for_each, max_items } = specs[node.position];
  const expected = listOf(host, for_each)?.map((item, index) => [`${node.id}-${index + 1}`, item]);
  const made = items.map((item) => [item.node.id, specs[item.node.position].item]);
  world.check(same(made, expected), "each item of the accepted list is made exactly once", { made, expected });
  world.check(items.length <= max_items, "a list is limited", node.id);
  world.check(state.status !== "completed" || items.every(isSettled), "a group completes after its items", node.id);
  if (items.length === 0 || before.tasks[items[0].node.position]) return;

  world.count("group_grew", node.id);
  world.check(!node.approval || state.approved, "items are made after their group's approval", node.id);
  if (node.approval) world.count("group_grew_after_approval");
  if (stored.header.advance === "stage") world.count("group_grew_in_stage");
  if (stored.progress.budget) world.count("group_grew_under_budget");
  if (before.tasks.some((task) => task.node.group === node.position)) world.count("group_grew_again");
}

/** Follows the dependencies as they were submitted, so it does not rest on how the rules link a group. */
function checkItemsBehind(host: SwarmHost, task: TaskRecord): void {
  const submitted = isItem(host, task) ? host.stored.tasks[task.node.group] : task;
  if (submitted.node.role) return;
  const behind = new Set(host.specs[submitted.node.position].dependencies);
  for (const id of behind) {
    const dependency = host.subtask(id);
    for (const next of host.specs[dependency.node.position].dependencies) behind.add(next);
    if (!isGroup(host, dependency)) continue;
    const hasSettled = isSettled(dependency) && itemsOf(host, dependency).every(isSettled);
    host.world.check(hasSettled, "no dependent starts before all items settle", `${task.node.id} after ${id}`);
  }
}

function checkTaskChange(host: SwarmHost, was: TaskRecord | undefined, task: TaskRecord): void {
  const { world } = host;
  const { node, state } = task;
  if (state.skipped_by !== was?.state.skipped_by) {
    if (state.skipped_by === "condition") world.count("ruled_out", node.id);
    if (was?.state.skipped_by === "condition") world.count("ruling_taken_back", node.id);
    if (state.skipped_by && isItem(host, task)) world.count("item_skipped", node.id);
  }
  if (isGroup(host, task) && state.status !== was?.state.status) {
    const size = itemsOf(host, task).length > 0 ? "group" : "empty_group";
    if (state.status === "completed") world.count(`${size}_completed`, node.id);
    if (state.reason?.includes("max_items")) world.count("list_too_long", node.id);
  }
  if (!isItem(host, task) || !state.withdrawn || was?.state.withdrawn) return;
  world.check(host.isInRetry, "only a person's step withdraws an item", node.id);
  world.count(was?.state.work?.commit ? "item_withdrawn_with_commit" : "item_withdrawn", node.id);
}

/** For the assignment of a live attempt. */
export function checkItemTexts(host: SwarmHost, task: TaskRecord, { subtask, phase }: Assignment): void {
  const { world, specs } = host;
  if (phase !== "work") return;
  const live = new Set(host.subtasks.map(({ node }) => node.id));
  const given = Object.keys(subtask.context.dependency_results);
  const isAllLive = given.every((id) => live.has(id));
  world.check(isAllLive, "withdrawn items leave nothing in the result", given);
  if (isItem(host, task)) {
    const text = subtask.run ? subtask.env.ITEM : subtask.instruction;
    world.check(text.includes(specs[task.node.position].item), "an item is given its own text", subtask.id);
    world.count("item_delivered");
    return;
  }
  const groups = specs[task.node.position].dependencies.map((id) => host.subtask(id));
  for (const group of groups.filter((each) => each && isGroup(host, each))) {
    const completed = itemsOf(host, group).filter(({ state }) => state.status === "completed");
    const hasAll = completed.every(({ node }) => given.includes(node.id));
    world.check(hasAll, "a dependent gets the result of each item", { subtask: subtask.id, given });
    if (completed.length > 0) world.count("item_results_delivered");
  }
}
