// The real swarm and pool, joined with no network between them, on a clock that a test moves.
import { registrationSchema } from "../../schema/runner/protocol.ts";
import { planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { applyNotice } from "../../worker/pool/rules/leases.ts";
import { register } from "../../worker/pool/rules/runners.ts";
import { indexPool } from "../../worker/pool/rules/state.ts";
import { PoolShell } from "../../worker/pool/shell.ts";
import { begin } from "../../worker/swarm/rules/commands.ts";
import { createSwarm } from "../../worker/swarm/rules/create.ts";
import { SwarmShell } from "../../worker/swarm/shell.ts";

export const ID = "a".repeat(20);
export const LEASE_MS = 60_000;
export const RETENTION_MS = 86_400_000;
export const ignore = () => undefined;
export const settled = () => new Promise((resolve) => setImmediate(resolve));

/** One subtask and one runner, wired straight together. */
export async function wire(subtask, post = async () => ({ ok: true }), repo = undefined) {
  const scene = { now: 0, swarmIsDown: false, swarmWrites: 0 };
  const moment = () => ({ now: scene.now, random: () => 0 });
  const plan = planSchema.parse({ repo, subtasks: [{ id: "only", run: "make", ...subtask }] });
  const origin = { id: ID, catalog_version: "1", created_by: "a", created_at: 0, request_hash: null };
  const created = createSwarm(
    { plan, planned: planSubtasks(plan, ignore).value, agents: new Map(), added: {} },
    origin,
  );
  const notify = async (notice) => pool.apply((context) => applyNotice(context.pool, ID, notice));
  const swarm = new SwarmShell(created, {
    ...{ moment, notify, onError: ignore, retentionMs: RETENTION_MS },
    commit: (tx) => {
      if (tx.changed) scene.swarmWrites += 1;
    },
    texts: { specsOf: () => (task) => created.specs[task.node.position], outputs: () => new Map() },
    yieldTurn: async () => undefined,
    record: async (_, tasks) => tasks.length,
  });
  const pool = new PoolShell({
    load: () => indexPool({ serial: 0, runners: [], leases: [], losses: [], demands: [], reports: [] }, LEASE_MS, 0),
    ...{ moment, post, commit: ignore, onError: ignore, webhookAssignments: 100 },
    swarm: () => (scene.swarmIsDown ? { settle: () => Promise.reject(new Error("Down")) } : swarm),
  });
  const registration = registrationSchema.parse({
    name: "r",
    executors: ["command"],
    kinds: ["subtask", "resolve", "integrate", "publish"],
    repos: repo && [repo.url],
  });
  pool.apply((context) => register(context, registration, { id: "a", admin: true }, { secret: "s", token_hash: "t" }));
  swarm.apply(begin);
  await swarm.flush();
  await settled();
  const pass = async (ms) => {
    scene.now += ms;
    pool.apply(ignore);
    await settled();
  };
  return { scene, swarm, pool, notify, pass, task: swarm.swarm.tasks[0] };
}
