// A swarm by id: from its object while that lasts, then from D1.

import type { LogPage, StepKind, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { type Caller, requirePool } from "../auth/caller.ts";
import { newCallId } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { parseAttemptId, SWARM_ID } from "../exchange.ts";
import { HttpProblem, unwrap } from "../http/problem.ts";
import { admit } from "./history/admission.ts";
import { readLogTail, readOverview, readRecordedSwarm, readSwarm, readTask } from "./history/read.ts";
import type { Command } from "./object.ts";
import { unknownStep, unknownSubtask } from "./rules/commands.ts";
import type { SwarmHeader } from "./rules/records.ts";
import type { RecordedSwarm } from "./storage/format.ts";

const unknownSwarm = (id: string): HttpProblem => new HttpProblem(404, "unknown_swarm", `There is no swarm "${id}"`);

export async function findHeader(env: Env, id: string): Promise<SwarmHeader | null> {
  return (await objectNamed(env.SWARMS, id).header()) ?? (await readRecordedSwarm(env.DB, id))?.header ?? null;
}

export async function requireAccess(env: Env, caller: Caller, id: string): Promise<void> {
  if (!SWARM_ID.test(id)) throw unknownSwarm(id);
  if (caller.pools === null) return;
  const header = await findHeader(env, id);
  if (!header) throw unknownSwarm(id);
  requirePool(caller, header.pool);
}

export async function archivedHeader(env: Env, id: string): Promise<RecordedSwarm> {
  const recorded = await readRecordedSwarm(env.DB, id);
  if (!recorded) throw unknownSwarm(id);
  return recorded;
}

export async function swarmJson(env: Env, id: string, waitSeconds = 0): Promise<string> {
  const live = await objectNamed(env.SWARMS, id).read("whole", waitSeconds);
  return live ?? JSON.stringify(await readSwarm(env.DB, await archivedHeader(env, id)));
}

export async function overviewJson(env: Env, id: string, waitSeconds: number): Promise<string> {
  const live = await objectNamed(env.SWARMS, id).read("overview", waitSeconds);
  return live ?? JSON.stringify(await readOverview(env.DB, await archivedHeader(env, id)));
}

export async function findOverview(env: Env, id: string): Promise<SwarmOverview | null> {
  return (await findHeader(env, id)) && JSON.parse(await overviewJson(env, id, 0));
}

export async function subtaskJson(env: Env, id: string, subtask: string): Promise<string> {
  const live = await objectNamed(env.SWARMS, id).readSubtask(subtask);
  if (live) return unwrap(live);
  await archivedHeader(env, id);
  const detail = await readTask(env.DB, id, "subtask", subtask);
  return detail ? JSON.stringify(detail) : unwrap(unknownSubtask(404, subtask));
}

export async function stepJson(env: Env, id: string, kind: StepKind): Promise<string> {
  const live = await objectNamed(env.SWARMS, id).readStep(kind);
  if (live) return unwrap(live);
  await archivedHeader(env, id);
  const detail = await readTask(env.DB, id, kind, kind);
  return detail ? JSON.stringify(detail) : unwrap(unknownStep(kind));
}

export async function planJson(env: Env, id: string): Promise<string> {
  return (await objectNamed(env.SWARMS, id).readPlan()) ?? refuseExpired(env, id);
}

/** D1 keeps no diffs: the commits are in git. */
export async function diffText(env: Env, id: string, subtask: string | null, round?: number): Promise<string> {
  const live = await objectNamed(env.SWARMS, id).readDiff(subtask, round);
  return live ? unwrap(live) : refuseExpired(env, id);
}

export async function attemptLog(env: Env, id: string, attempt: string, after: number): Promise<LogPage> {
  const parsed = parseAttemptId(attempt);
  const ticket = parsed?.swarm === id ? parsed.ticket : 0;
  const live = await objectNamed(env.SWARMS, id).readLog(ticket, after);
  const page = live ? unwrap(live) : await readLogTail(env.DB, id, ticket, after);
  if (!page) throw new HttpProblem(404, "unknown_attempt", `No log is kept of the attempt "${attempt}"`);
  return page;
}

export async function sendCommand(env: Env, id: string, command: Command, by: string): Promise<void> {
  // An answer is taken at the daily cap too. Its round then waits, as every agent of a running swarm does.
  if (command.type === "retry" || command.type === "revise") await admit(env, "retry");
  const live = await objectNamed(env.SWARMS, id).command(command, by, newCallId());
  if (live) {
    unwrap(live);
    return;
  }
  await refuseExpired(env, id);
}

async function refuseExpired(env: Env, id: string): Promise<never> {
  await archivedHeader(env, id);
  throw new HttpProblem(410, "expired", "The swarm is past its retention period: only its record can be read");
}
