// Every call to an object takes effect, and its first answer is then lost, as when a deploy resets the object.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { newCallId, Receipts } from "../../worker/durable/receipts.ts";
import worker from "../../worker/index.ts";
import { call, get, poolWithRunner, task, until } from "../support/in-workerd.ts";

/** Every other stub is broken, so only a caller that takes a new one gets an answer. */
function losingAnswers(namespace) {
  let stubs = 0;
  const broken =
    (name) =>
    (_, method) =>
    async (...given) => {
      await namespace.getByName(name)[method](...given);
      throw Object.assign(new Error("The object was reset"), { retryable: true });
    };
  return { getByName: (name) => (stubs++ % 2 ? namespace.getByName(name) : new Proxy({}, { get: broken(name) })) };
}

async function send(method, route, body, headers = {}) {
  const init = {
    method,
    body: JSON.stringify(body),
    headers: { authorization: `Bearer ${env.SWARMDEX_TOKEN}`, ...headers },
  };
  const losing = { ...env, SWARMS: losingAnswers(env.SWARMS), POOLS: losingAnswers(env.POOLS) };
  const response = await worker.fetch(new Request(`https://swarmdex.example${route}`, init), losing);
  await response.text();
  return response.status;
}

test("a new swarm is answered as new, and only a real repeat as a repeat", async () => {
  const plan = { pool: "nobody", subtasks: [task("a")] };
  const key = { "idempotency-key": "once" };
  expect(await send("POST", "/v1/swarms", plan)).toBe(201);
  expect(await send("POST", "/v1/swarms", plan, key)).toBe(201);
  expect(await send("POST", "/v1/swarms", plan, key)).toBe(200);
});

test("an approval, a cancel and a retry each succeed, and a second retry is still refused", async () => {
  const { id } = await call(201, "POST", "/v1/swarms", {
    pool: "nobody",
    subtasks: [{ ...task("a"), approval: true }],
  });
  const route = `/v1/swarms/${id}`;
  expect(await send("POST", `${route}/subtasks/a/approve`)).toBe(200);
  expect(await send("POST", `${route}/cancel`)).toBe(200);
  expect(await send("POST", `${route}/retry`, {})).toBe(200);
  expect(await send("POST", `${route}/retry`, {})).toBe(409);
});

test("an answer starts one round", async () => {
  const pool = await poolWithRunner(1, { protocol: 2 });
  const { route } = await pool.submit({ subtasks: [{ ...task("a"), ask: true }] });
  await pool.finish(await pool.got("a"), { success: false, question: "Which?" });
  expect(await send("POST", `${route}/subtasks/a/answer`, { text: "This" })).toBe(200);
  expect((await get(route)).subtasks[0].round).toBe(2);
  // So that nothing is left to deliver once the runner's stand-in is gone.
  await until(() => pool.seen.length === 2);
  await pool.finish(pool.seen[1]);
});

test("a runner is removed once", async () => {
  const registration = { name: "one", pool: "removals", executors: ["claude"] };
  expect(await send("POST", "/v1/runners", registration)).toBe(201);
  expect(await send("DELETE", "/v1/runners/removals.one")).toBe(204);
  expect(await send("DELETE", "/v1/runners/removals.one")).toBe(404);
});

test("old receipts are dropped", () =>
  runInDurableObject(env.SWARMS.getByName("receipts"), async (_, { storage }) => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const receipts = new Receipts(storage.kv);
    const ids = [0, 3000, 1000].map((seconds) => {
      vi.advanceTimersByTime(seconds * 1000);
      const id = newCallId();
      receipts.once(id, () => null);
      return id;
    });
    vi.useRealTimers();
    expect(ids.map((id) => receipts.has(id))).toEqual([false, true, true]);
  }));
