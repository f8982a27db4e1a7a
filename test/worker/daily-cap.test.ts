import { expect, onTestFinished, test } from "vitest";
import { folder } from "../support/files.ts";
import { keepTestsWithinOneDay } from "../support/one-day.ts";
import { scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

keepTestsWithinOneDay();

test("another swarm's spend holds a running swarm, which goes on once the cap is raised", async () => {
  const stateDir = folder();
  const before = await startServer({ SWARMDEX_DAILY_SPEND_USD: "5" }, stateDir);
  const server = { ...before };
  onTestFinished(() => server.stop());
  const runner = await scriptedRunner(server, { protocol: 2, answer: () => ({ cost_usd: 5 }) });
  const { id } = await server.submit({ subtasks: [{ ...task("gated"), approval: true }] });
  await server.ended(await server.submit({ subtasks: [task("dear")] }));
  await until(async () => (await server.get("/v1/spend")).total.cost_usd === 5);

  await server.expectStatus(200, "POST", `/v1/swarms/${id}/subtasks/gated/approve`);
  await until(async () => /daily cap/.test((await server.get(`/v1/swarms/${id}`)).reason));
  expect(subtaskOf(await server.get(`/v1/swarms/${id}`), "gated")).toMatchObject({ status: "pending", attempts: 0 });

  await before.halt();
  const after = await startServer({ SWARMDEX_DAILY_SPEND_USD: "8" }, stateDir);
  Object.assign(server, after);
  expect((await server.ended({ id })).status).toBe("completed");
  const [first, second] = runner.seen.map((each) => each.max_cost_usd);
  expect(first).toBe(0.5);
  expect(second).toBeLessThanOrEqual(0.3);
});

test("agents of many swarms start side by side, and their shares never add up to more than the cap", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  const runner = await scriptedRunner(server, { protocol: 2 });
  const swarms = await Promise.all(Array.from({ length: 16 }, () => server.submit({ subtasks: [task("a")] })));
  const givenOut = () => runner.seen.reduce((sum, each) => sum + each.max_cost_usd, 0);
  await until(() => runner.seen.length === swarms.length);
  const first = [...runner.seen];
  expect(Math.min(...first.map((each) => each.max_cost_usd))).toBeGreaterThan(1);

  // Each then wants twice as much, which is more than is left.
  const usedUp = { success: false, stopped: "budget" };
  await Promise.all(first.map((each) => runner.finish(each, { ...usedUp, cost_usd: each.max_cost_usd })));
  for (const { id } of swarms) {
    const hasGoneOn = () => runner.seen.filter((each) => each.swarm_id === id).length === 2;
    await until(async () => hasGoneOn() || /daily cap/.test((await server.get(`/v1/swarms/${id}`)).reason));
  }
  expect(givenOut()).toBeGreaterThan(99.8);
  expect(givenOut()).toBeLessThan(100.001);
});

test("a cancelled swarm gives its part of the cap back", async () => {
  const server = await startServer({ SWARMDEX_DAILY_SPEND_USD: "0.1" });
  onTestFinished(server.stop);
  const runner = await scriptedRunner(server, { protocol: 2 });
  const wide = await server.submit({ subtasks: Array.from({ length: 20 }, (_, index) => task(`t${index}`)) });
  await until(async () =>
    /running agent to end/.test(subtaskOf(await server.get(`/v1/swarms/${wide.id}`), "t19").reason),
  );
  const { id } = await server.submit({ subtasks: [task("late")] });
  await until(async () => /running agent to end/.test((await server.get(`/v1/swarms/${id}`)).reason));
  await server.expectStatus(200, "POST", `/v1/swarms/${wide.id}/cancel`);
  await until(() => runner.seen.some((each) => each.swarm_id === id), 50_000);
});

test("a goal has the default budget, unless it gives one", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  expect((await server.submit({ goal: "Tidy up" })).budget).toEqual({ usd: 10, tokens: null });
  expect((await server.submit({ goal: "Tidy up", budget: { usd: 50 } })).budget.usd).toBe(50);
});

test("an answer is taken at the daily cap, and its round waits", async () => {
  const server = await startServer({ SWARMDEX_DAILY_SPEND_USD: "5" });
  onTestFinished(server.stop);
  await scriptedRunner(server, { protocol: 2, answer: () => ({ success: false, question: "Euros?", cost_usd: 5 }) });
  const { id } = await server.submit({ subtasks: [{ ...task("a"), ask: true }] });
  await until(async () => (await server.get("/v1/spend")).total.cost_usd === 5);
  await server.expectStatus(200, "POST", `/v1/swarms/${id}/subtasks/a/answer`, { text: "Yes" });
  const swarm = await server.get(`/v1/swarms/${id}`);
  expect(subtaskOf(swarm, "a")).toMatchObject({ status: "pending", round: 2 });
  expect(swarm.reason).toMatch(/daily cap/);
});
