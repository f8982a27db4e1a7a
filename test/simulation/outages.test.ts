import { expect, test } from "vitest";
import { reportSchema } from "../../schema/runner/protocol.ts";
import { retryRequestSchema } from "../../schema/swarm/retry.ts";
import { HOUR_MS } from "../../schema/time.ts";
import { nextSteps } from "../../worker/swarm/rules/next-steps.ts";
import { retry } from "../../worker/swarm/rules/retry.ts";
import { whySwarmWaits } from "../../worker/swarm/view/waiting.ts";
import { ID, LEASE_MS, settled, wire } from "./wire.ts";

const REPO = { url: "https://git.example/team/app.git" };
const [BASE, WORK] = ["1".repeat(40), "2".repeat(40)];
const down = (service, retry_after_seconds = null) => ({
  success: false,
  error: "It answered 503",
  outage: { service, retry_after_seconds },
});

async function scenario(subtask = {}, repo = undefined) {
  const wired = await wire(subtask, undefined, repo);
  const { scene, swarm, pool } = wired;
  const current = () => `${ID}-${pool.pool.serial}`;
  const report = async (body) => {
    const cancel = await pool.report("default.r", reportSchema.parse(body));
    await settled();
    return cancel;
  };
  return {
    ...wired,
    report,
    reason: () => whySwarmWaits(swarm.swarm, new Map()),
    end: (result) => report({ results: [{ attempt_id: current(), ...result }] }),
    /** Reports the attempt as often as a runner must, for this long or until it is cancelled. */
    async hold(ms, reason = null) {
      const waiting = reason ? [{ attempt_id: current(), service: "git", reason }] : [];
      for (const until = scene.now + ms; scene.now < until; scene.now += LEASE_MS / 3) {
        const cancel = await report({ active: [current()], waiting });
        if (cancel.length > 0) return;
      }
    },
    async nextTry(task, lateByMs = 0) {
      scene.now = task.state.not_before + lateByMs;
      await report({});
      await swarm.wake();
      await settled();
    },
    async retry() {
      expect(nextSteps(swarm.swarm)[0]).toMatchObject({ action: "retry", retry: {} });
      expect(swarm.apply((tx) => retry(tx, retryRequestSchema.parse({}), "a"))).toBeNull();
      await swarm.flush();
      await settled();
    },
  };
}

test("a throttled model uses no attempt, and is left for as long as it asked", async () => {
  const { task, end, nextTry, reason } = await scenario({ max_attempts: 1 });
  await end(down("model", 90));
  expect(task.state).toMatchObject({ status: "pending", attempts: 0, not_before: 91_000 });
  expect(reason()).toBe(
    "Waiting for the model's service, until 1970-01-01 12:00 UTC at most. Next try at 00:01:31 UTC: It answered 503",
  );
  await nextTry(task);
  await end({ success: true });
  expect(task.state).toMatchObject({ status: "completed", attempts: 1, reason: null, outage: undefined });
});

test("time in the queue does not bring an outage's deadline nearer", async () => {
  const { task, end, nextTry } = await scenario();
  await end(down("git"));
  await nextTry(task, 20 * HOUR_MS);
  await end(down("git"));
  expect(task.state.reason).toMatch(/^Waiting for the git host, until 1970-01-02 08:00 UTC/);
});

test.each(["resolve", "subtask", "integrate", "publish"])(
  "%s waits 12 hours for the git host, and a retry goes on from there",
  async (kind) => {
    const { scene, swarm, end, nextTry, retry } = await scenario({}, REPO);
    const { steps, tasks, progress } = swarm.swarm;
    for (const task of [steps.resolve, tasks[0], steps.integrate, steps.publish]) {
      if (task.node.kind === kind) {
        for (await end(down("git")); task.state.status === "pending"; await end(down("git"))) await nextTry(task);
        expect([scene.now, progress.status]).toEqual([12 * HOUR_MS, "failed"]);
        expect(progress.reason).toContain("Gave up after waiting 12 hours for the git host: It answered 503");
        await retry();
        await end(down("git"));
        await nextTry(task);
      }
      await end({ success: true, commit: task === steps.resolve ? BASE : WORK });
    }
    expect(progress).toMatchObject({ status: "completed", commit: WORK });
    expect(tasks.map(({ state }) => state.attempts)).toEqual([1, 1, 1, 1]);
  },
);

test("a held attempt's time limit stands still while it waits, and its swarm writes once for the wait", async () => {
  const { scene, task, hold, reason } = await scenario({ timeout_seconds: 100 });
  await hold(60_000);
  const writesBefore = scene.swarmWrites;
  await hold(HOUR_MS, "It answered 503");
  await hold(HOUR_MS, "It answered 502");
  expect(scene.swarmWrites - writesBefore).toBe(1);
  expect(task.state.status).toBe("running");
  expect(reason()).toBe(
    "Waiting for the git host, until 1970-01-01 12:01 UTC at most. Its runner keeps trying: It answered 503",
  );
  await hold(60_000);
  expect([task.state.status, reason()]).toEqual(["running", null]);
  await hold(20_000);
  expect(task.state.status).toBe("timed_out");
});

test("the waits of one attempt share one deadline, after which a retry goes on", async () => {
  const { task, hold, end, retry } = await scenario({ max_attempts: 1 });
  await hold(11 * HOUR_MS, "It answered 503");
  await hold(60_000);
  await hold(2 * HOUR_MS, "It answered 502");
  expect(task.state).toMatchObject({
    status: "failed",
    reason: "Gave up after waiting 12 hours for the git host: It answered 502",
  });
  await retry();
  await end({ success: true });
  expect(task.state).toMatchObject({ status: "completed", attempts: 1 });
});

test("a swarm that was down hears only the latest of a wait", async () => {
  const { scene, pool, task, hold } = await scenario();
  scene.swarmIsDown = true;
  for (const reason of ["first", null, "second", null, "third"]) await hold(20_000, reason);
  expect(pool.pool.reports.size).toBe(1);
  scene.swarmIsDown = false;
  await hold(60_000, "third");
  expect(task.state.reason).toMatch(/: third$/);
});
