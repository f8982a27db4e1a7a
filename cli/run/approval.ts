// What a person reads on a terminal before approving a subtask or a plan.
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { plural } from "../../schema/format.ts";
import { outputsInTexts, pathOf, sourcesOf } from "../../schema/swarm/compiled.ts";
import { itemsByGroup } from "../../schema/swarm/group-items.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { resultText, subtaskCommandFor } from "../../schema/swarm/wording.ts";
import { listSome, withVisibleControls } from "../../schema/text.ts";
import { quote } from "../columns.ts";
import { listLines } from "./groups.ts";

/** Each takes a request of its own. */
const MOST_SUBTASKS = 10;
const MOST_LINES = 200;
const MOST_CHARACTERS = 20_000;

export function isHeldPlan({ id, status }: SubTaskOverview): boolean {
  return id === PLANNER_ID && status === "completed";
}

/** The completed subtasks that `held` stands on, directly or not, the nearest first. */
export function workBefore({ subtasks }: SwarmOverview, held: SubTaskOverview): SubTaskOverview[] {
  const byId = new Map(subtasks.map((each) => [each.id, each]));
  const groups = itemsByGroup(subtasks);
  const ids = new Set(held.dependencies);
  for (const id of ids) {
    for (const item of groups.get(id) ?? []) ids.add(item.id);
    for (const dependency of byId.get(id)?.dependencies ?? []) ids.add(dependency);
  }
  return [...ids].flatMap((id) => byId.get(id) ?? []).filter(({ status }) => status === "completed");
}

/** The whole plan, or else the work so far and then what the held subtask will do. */
export async function describeApproval(client: Client, swarm: SwarmOverview, held: SubTaskOverview): Promise<string> {
  if (isHeldPlan(held)) {
    const { writeSwarmFile } = await import("../../formats/swarm-file/write.ts");
    return `The plan waits for approval:\n${quoteExactly(writeSwarmFile(await client.plan(swarm.id)))}`;
  }
  const before = workBefore(swarm, held).filter((each) => each.result?.commit || isReadBy(held, each));
  const shown = before.slice(0, MOST_SUBTASKS).reverse();
  const others = before.slice(MOST_SUBTASKS).map(({ id }) => id);
  const work = await Promise.all(shown.map((each) => describeWork(client, swarm.id, each)));
  const detail = await client.subtask(swarm.id, held.id);
  const { run, instruction, for_each } = detail;
  const what = `${run === null ? "instruction" : "command"}${for_each ? ", for each item" : ""}`;
  return [
    ...work,
    ...(others.length > 0 ? [`Not shown: ${listSome(others)}. See each with: swarmdex diff ${swarm.id} SUBTASK`] : []),
    ...describeHeldList(swarm.id, detail),
    ...(await describeOutputsRead(client, swarm.id, detail)),
    `${held.id} waits for approval. Its ${what}:\n${quoteExactly(run ?? instruction)}`,
  ].join("\n\n");
}

/** A subtask gets the results of its dependencies, and in place of a group those of its items. */
function isReadBy({ dependencies }: SubTaskOverview, { id, group, for_each }: SubTaskOverview): boolean {
  const isItem = group !== null && group !== PLANNER_ID;
  return !for_each && (dependencies.includes(id) || (isItem && dependencies.includes(group)));
}

/** Nothing for a subtask that is no group. */
export function describeHeldList(swarmId: string, { id, items }: SubTask): string[] {
  if (items === null) return [];
  if (items.length === 0) return [`The list of ${id} is empty.`];
  const list = quoteStart(listLines(id, items).join("\n"), subtaskCommandFor("status", swarmId, id));
  return [`The list of ${id} has ${plural(items.length, "item")}:\n${list}`];
}

/** The values that will stand in its texts, which show only the references. */
async function describeOutputsRead(client: Client, swarmId: string, { compiled }: SubTask): Promise<string[]> {
  const reads = outputsInTexts(compiled).flatMap((reference) =>
    sourcesOf(reference).map((subtask) => ({ subtask, output: reference.output })),
  );
  const distinct = [...new Map(reads.map((each) => [pathOf(each), each])).values()];
  const shown = distinct.slice(0, MOST_SUBTASKS).map(async (reference) => {
    const { result, for_each, skipped } = await client.subtask(swarmId, reference.subtask);
    const heading = `It reads {{ ${pathOf(reference)} }}`;
    if (skipped) return `${heading}, which is empty.`;
    if (for_each) return `${heading}, which each item of ${reference.subtask} gave.`;
    const value = JSON.stringify(result?.outputs?.[reference.output] ?? "");
    return `${heading}:\n${quoteStart(value, subtaskCommandFor("status", swarmId, reference.subtask))}`;
  });
  const others = distinct.slice(MOST_SUBTASKS).map(pathOf);
  return [...(await Promise.all(shown)), ...(others.length > 0 ? [`It also reads ${listSome(others)}.`] : [])];
}

async function describeWork(client: Client, swarmId: string, { id, result }: SubTaskOverview): Promise<string> {
  if (!result?.commit) {
    const text = resultText((await client.subtask(swarmId, id)).result);
    return `${id} changed no file. Its result:\n${quoteStart(text, subtaskCommandFor("status", swarmId, id))}`;
  }
  try {
    return `${id} changed:\n${quoteStart(await client.diff(swarmId, id), subtaskCommandFor("diff", swarmId, id))}`;
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "no_diff")) throw error;
    return `${id}: ${error.message}`;
  }
}

function quoteStart(text: string, commandForAll: string): string {
  const whole = text.trimEnd();
  const start = whole.slice(0, MOST_CHARACTERS).split("\n", MOST_LINES).join("\n");
  if (start === whole) return quoteExactly(whole);
  const lines = plural(whole.split("\n").length, "line");
  return `${quoteExactly(start)}\nThis is only the start of its ${lines}. To read it all: ${commandForAll}`;
}

function quoteExactly(text: string): string {
  return quote(withVisibleControls(text));
}
