// What a person reads on a terminal before approving a subtask or a plan.
import type { Client } from "../../client/client.ts";
import { ApiError } from "../../client/errors.ts";
import { plural } from "../../schema/format.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import type { SubTaskOverview, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { resultText, subtaskCommandFor } from "../../schema/swarm/wording.ts";
import { listSome } from "../../schema/text.ts";
import { quote } from "../columns.ts";
import { withVisibleControls } from "../terminal.ts";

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
  const ids = new Set(held.dependencies);
  for (const id of ids) {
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
  const before = workBefore(swarm, held).filter(({ id, result }) => result?.commit || held.dependencies.includes(id));
  const shown = before.slice(0, MOST_SUBTASKS).reverse();
  const others = before.slice(MOST_SUBTASKS).map(({ id }) => id);
  const work = await Promise.all(shown.map((each) => describeWork(client, swarm.id, each)));
  const { run, instruction } = await client.subtask(swarm.id, held.id);
  return [
    ...work,
    ...(others.length > 0 ? [`Not shown: ${listSome(others)}. See each with: swarmdex diff ${swarm.id} SUBTASK`] : []),
    `${held.id} waits for approval. Its ${run === null ? "instruction" : "command"}:\n${quoteExactly(run ?? instruction)}`,
  ].join("\n\n");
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

/** What is approved must be seen: an escape sequence that was dropped would take the text inside it along. */
function quoteExactly(text: string): string {
  return quote(withVisibleControls(text));
}
