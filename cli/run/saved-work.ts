// A cancel ends an attempt at once. Its runner saves the work, and reports the ref, only afterwards.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import type { SubTask } from "../../schema/swarm/subtask.ts";
import type { Swarm } from "../../schema/swarm/swarm.ts";
import { listSome } from "../../schema/text.ts";
import { say } from "../terminal.ts";

/** Each takes requests of its own. */
const MOST_AWAITED = 20;
const SAVE_WAIT_MS = 15_000;
const RECHECK_MS = 250;

function mayHaveWork({ status, placement, attempts, skipped }: SubTask): boolean {
  return status === "cancelled" && placement === "worktree" && attempts > 0 && !skipped;
}

async function isUnreported(client: Client, swarmId: string, id: string): Promise<boolean> {
  const last = (await client.subtask(swarmId, id)).attempt_history.at(-1);
  return last?.outcome === "cancelled" && last.result === null;
}

async function readOnceSaved(client: Client, swarm: Swarm): Promise<Swarm> {
  const deadline = Date.now() + SAVE_WAIT_MS;
  let awaited = swarm.subtasks
    .filter(mayHaveWork)
    .map(({ id }) => id)
    .slice(0, MOST_AWAITED);
  while (awaited.length > 0 && Date.now() < deadline) {
    await sleep(RECHECK_MS);
    const unreported = await Promise.all(awaited.map((id) => isUnreported(client, swarm.id, id)));
    awaited = awaited.filter((_, index) => unreported[index]);
  }
  if (awaited.length > 0) say(`No work of ${listSome(awaited)} is saved yet. Look again: swarmdex status ${swarm.id}`);
  return client.swarm(swarm.id);
}

/** A cancelled swarm, once its runners have had a while to save. If it cannot be read again, it is as it was. */
export async function withSavedWork(client: Client, swarm: Swarm): Promise<Swarm> {
  if (swarm.status !== "cancelled" || !swarm.repo) return swarm;
  return readOnceSaved(client, swarm).catch(() => swarm);
}
