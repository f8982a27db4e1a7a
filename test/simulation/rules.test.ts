import { expect, test } from "vitest";
import { reportSchema } from "../../schema/runner/protocol.ts";
import { cancel } from "../../worker/swarm/rules/commands.ts";
import { currentNotice } from "../../worker/swarm/rules/notice.ts";
import { ID, ignore, LEASE_MS, RETENTION_MS, wire } from "./wire.ts";

test("a runner's report of stopping cannot overtake the loss that stopped it, and fail the subtask", async () => {
  const { scene, pool, pass, task } = await wire({});
  scene.swarmIsDown = true;
  await pass(2 * LEASE_MS);
  await pass(LEASE_MS);
  scene.swarmIsDown = false;
  const results = [{ attempt_id: `${ID}-1`, success: false, error: "Cancelled", cost_usd: 1 }];
  await pool.report("default.r", reportSchema.parse({ results }));
  // The pool sends the loss again after a pause, and the result once that has arrived.
  await pass(LEASE_MS);
  await pass(LEASE_MS);
  expect(task.state).toMatchObject({ status: "pending", history: [{ outcome: "lost", report: { cost_usd: 1 } }] });
});

test("an attempt that no runner accepted within its time limit is returned, not timed out", async () => {
  const { pass, task } = await wire({ timeout_seconds: 1 }, () => new Promise(ignore));
  await pass(2 * LEASE_MS);
  await pass(LEASE_MS);
  expect(task.state).toMatchObject({ status: "pending", attempts: 0, history: [{ outcome: "returned" }] });
});

test("demand that a late notice brought back, and no runner fits, goes when its swarm expires", async () => {
  const { scene, swarm, pool, notify } = await wire({ labels: ["mainframe"] });
  const late = currentNotice(swarm.swarm);
  swarm.apply((tx) => cancel(tx, "a"));
  await swarm.flush();
  await notify(late);
  scene.now += RETENTION_MS;
  expect(await swarm.wake()).toBe(true);
  expect(pool.pool.demands.size).toBe(0);
});
