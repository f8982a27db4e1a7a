import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { keepTestsWithinOneDay } from "../support/one-day.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const SECRET = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;
const server = await startServer({ SWARMDEX_NOTIFY_SECRET: SECRET, SWARMDEX_DAILY_SPEND_USD: "10" });
afterAll(server.stop);

keepTestsWithinOneDay();

test("an approval holds no slot, survives a restart, and is given or refused from the CLI", async () => {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool, capacity: 1, answer: () => ({}) });
  const held = ["yes", "no"].map((id) => ({ ...task(id), approval: true, priority: 9 }));
  const { id } = await server.submit({ pool, subtasks: [...held, task("free"), task("after", "no")] });
  // The swarm has the result before the pool frees the slot. Only the report's answer shows that both are stored.
  await until(() => runner.seen.length > 0 && runner.active.size === 0);
  expect((await server.get(`/v1/swarms/${id}`)).counts.completed).toBe(1);
  await server.restart();
  expect((await server.get(`/v1/swarms/${id}`)).reason).toBe("Waiting for approval of yes, no");
  await server.expectStatus(409, "POST", `/v1/swarms/${id}/subtasks/after/approve`);
  expect((await swarmdex(["approve", id, "yes"], { env: server.env })).stdout).toMatch(/Approved yes/);
  expect((await swarmdex(["reject", id, "no"], { env: server.env })).stdout).toMatch(/Rejected no/);
  const swarm = await server.ended({ id });
  expect(runner.seen.map((each) => each.subtask.id)).toEqual(["free", "yes"]);
  expect([swarm.status, subtaskOf(swarm, "no").reason]).toEqual(["failed", "Rejected by admin"]);
});

test("a notify URL gets one signed message for each end, again until it accepts", async () => {
  const received = [];
  const hook = http.createServer(async (request, response) => {
    received.push({
      id: request.headers["webhook-id"],
      ...new Webhook(SECRET).verify(await text(request), request.headers),
    });
    response.writeHead(received.length === 1 ? 500 : 204).end();
  });
  await once(hook.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => hook.close().closeAllConnections());
  const notify = `http://127.0.0.1:${hook.address().port}/private-path`;
  const pool = newPool();
  const swarm = await server.submit({ pool, notify, subtasks: [task("a")] });
  expect(JSON.stringify(swarm)).not.toContain("private-path");
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/cancel`);
  // It is retried, and may end again, before the URL has accepted the first end.
  await until(() => received.length === 1);
  await scriptedRunner(server, { pool, answer: () => ({}) });
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/retry`);
  await until(() => received.length === 3);
  expect(received.map(({ type, data }) => [type, data.id, data.status])).toEqual(
    ["cancelled", "cancelled", "completed"].map((status) => ["swarm.ended", swarm.id, status]),
  );
  expect(received.map(({ id }) => id === received[0].id)).toEqual([true, true, false]);
  const plan = { notify: "http://example.com/", subtasks: [task("a")] };
  expect((await server.expectStatus(422, "POST", "/v1/swarms/preview", plan)).detail).toMatch(/https/);
});

test("a swarm can continue an earlier swarm's branch, and no other", async () => {
  const [pool, url] = [newPool(), "https://example.com/acme/shop.git"];
  const answer = ({ kind }) => ({ commit: (kind === "resolve" ? "0" : "1").repeat(40) });
  const runner = await scriptedRunner(server, {
    pool,
    repos: [url],
    kinds: ["subtask", "resolve", "integrate", "publish"],
    answer,
  });
  const plan = (branch) => ({ pool, repo: { url, branch }, subtasks: [task("a")] });
  expect((await server.ended(await server.submit(plan("swarmdex/earlier")))).branch).toBe("swarmdex/earlier");
  expect(runner.seen.at(-1).workspace).toMatchObject({
    ref: "refs/heads/swarmdex/earlier",
    branch: "swarmdex/earlier",
  });
  await server.expectStatus(422, "POST", "/v1/swarms", plan("main"));
});

test("a budget stops queued work and counts failed attempts, and the daily cap stops new swarms", async () => {
  const pool = newPool();
  const answer = ({ subtask, attempt }) => ({
    ...{ cost_usd: 2, usage: { output_tokens: 1000 } },
    ...(subtask.id === "a" && attempt === 1 && { success: false, retryable: true }),
  });
  const runner = await scriptedRunner(server, { pool, capacity: 1, answer });
  const subtasks = ["a", "b", "c", "d"].map((id) => ({ ...task(id), agent: "Explore" }));
  const swarm = await server.ended(await server.submit({ pool, budget: { usd: 4 }, subtasks }));
  expect([swarm.reason, runner.seen.length]).toEqual(["The budget of $4 is spent, with 3 subtasks left", 2]);
  const retry = (status, body) => server.expectStatus(status, "POST", `/v1/swarms/${swarm.id}/retry`, body);
  expect(await retry(409)).toMatchObject({ code: "budget_spent" });
  await retry(200, { budget: { tokens: 5000 } });
  expect(await server.ended(swarm)).toMatchObject({ status: "completed", stats: { cost_usd: 10 } });

  await until(async () => (await server.get("/v1/spend")).total.cost_usd === 10);
  const all = { cost_usd: 10, tokens: 5000 };
  expect(await server.get("/v1/spend")).toMatchObject({
    by_agent: [{ name: "Explore", ...all }],
    by_template: [{ name: null, ...all }],
    by_requester: [{ name: "admin", ...all }],
  });
  expect((await swarmdex(["spend"], { env: server.env })).stdout).toMatch(/Explore +\$10\.00 +5,000/);
  const refused = await server.expectStatus(429, "POST", "/v1/swarms", { subtasks: [task("a")] });
  expect(refused).toMatchObject({
    code: "daily_spend_cap",
    detail: expect.stringContaining("SWARMDEX_DAILY_SPEND_USD"),
  });
});
