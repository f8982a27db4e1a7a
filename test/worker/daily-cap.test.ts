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
  expect(runner.seen.map((each) => each.max_cost_usd)).toEqual([5, 3]);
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
