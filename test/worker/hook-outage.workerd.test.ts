import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { createHmac } from "node:crypto";
import { expect, test, vi } from "vitest";
import { callWithRetries } from "../../worker/durable/retry.ts";
import { HttpProblem } from "../../worker/http/problem.ts";
import worker from "../../worker/index.ts";
import { describeEvent } from "../../worker/triggers/arrival.ts";
import { TriggerObject } from "../../worker/triggers/object.ts";
import { breakD1, call, evict, get, pass, until } from "../support/in-workerd.ts";

const SECRET = "a secret";
const inbox = () => env.INBOX.getByName("inbox");
const marked = (marks) => Object.assign(new Error("down"), marks);
const latest = async () => (await get("/v1/deliveries?limit=1")).deliveries[0];

async function deployHook() {
  const on = { webhook: { signature: "hmac-sha256", header: "X-Hub-Signature-256" } };
  const text = JSON.stringify({ on, subtasks: [{ id: "chore", run: "true" }] });
  const { hashes } = await call(200, "POST", "/v1/texts", { texts: [text, "{}"] });
  const file = { kind: "template", name: "chore", path: "swarms/chore.yaml", description: "", truncated: false };
  await call(200, "PUT", "/v1/layers/project", { definitions: [{ ...file, body: hashes[0], header: hashes[1] }] });
}

async function send(hook, payload, bindings = {}) {
  const body = JSON.stringify(payload);
  const headers = {
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`,
    "x-github-event": "ping",
    "x-github-delivery": crypto.randomUUID(),
  };
  const secrets = { SWARMDEX_WEBHOOK_SECRET: SECRET, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET };
  const request = new Request(`https://swarmdex.example/hooks/${hook}`, { method: "POST", body, headers });
  const response = await worker.fetch(request, { ...env, ...secrets, ...bindings });
  return { status: response.status, ...(await response.json()) };
}

test.each([
  [{ retryable: true }, 4],
  [{ retryable: true, overloaded: true }, 1],
  [{ overloaded: true }, 1],
  [{ remote: true }, 1],
])("an error marked %o gets %i stubs", async (marks, stubs) => {
  const newStub = vi.fn();
  await expect(callWithRetries(newStub, () => Promise.reject(marked(marks)))).rejects.toThrow("down");
  expect(newStub).toHaveBeenCalledTimes(stubs);
});

test("an answer that is lost after the object stored the event starts no second swarm", async () => {
  await deployHook();
  const losing = {
    async receive(...given) {
      await env.TRIGGERS.getByName("triggers").receive(...given);
      throw marked({ retryable: true });
    },
  };
  const getByName = vi.fn(() => env.TRIGGERS.getByName("triggers")).mockReturnValueOnce(losing);
  const { swarms } = await send("chore", { id: "lost" }, { TRIGGERS: { getByName } });
  const { deliveries } = await get("/v1/deliveries?limit=2");
  expect(deliveries.map(({ outcomes }) => outcomes)).toMatchObject([
    [{ status: "repeat", swarm: swarms[0] }],
    [{ status: "started", swarm: swarms[0] }],
  ]);
});

test("events wait out a long outage of the trigger object, and come in by themselves, in order and whole", async () => {
  await deployHook();
  const before = await latest();
  const down = vi.spyOn(TriggerObject.prototype, "receive").mockRejectedValue(new Error("down"));
  const large = { text: "é".repeat(1_500_000) };
  const answers = [await send("github", { zen: "Kept" }), await send("chore", large)];
  for (const answer of answers) expect(answer).toMatchObject({ status: 202, swarms: [], delivery: null });
  for (let hour = 0; hour < 10; hour++) await pass(3600, inbox);
  await evict();
  expect(await latest()).toEqual(before);

  down.mockRestore();
  await pass(60, inbox, inbox);
  await until(async () => (await latest()).id === String(Number(before.id) + 2) && !(await latest()).pending);
  const { deliveries } = await get("/v1/deliveries?limit=2");
  expect(deliveries).toMatchObject([{ outcomes: [{ status: "started" }] }, { event: "ping" }]);
  expect((await get(`/v1/deliveries/${deliveries[0].id}`)).payload.text === large.text).toBe(true);
  const left = (_, { storage }) => storage.sql.exec("SELECT count(*) AS count FROM payloads").one().count;
  await until(async () => (await runInDurableObject(inbox(), left)) === 0);
});

test("events that the trigger object always throws on hold up no others, and are not lost", async () => {
  const { receive } = TriggerObject.prototype;
  const down = vi.spyOn(TriggerObject.prototype, "receive").mockRejectedValue(new Error("down"));
  for (const zen of ["Bad 1", "Bad 2", "Good 1", "Good 2"]) await send("github", { zen });
  down.mockImplementation(async function (receipt, payload) {
    if (payload.includes("Bad")) throw new Error("not this one");
    return receive.call(this, receipt, payload);
  });
  const latestZens = async (count) => {
    const { deliveries } = await get(`/v1/deliveries?limit=${count}`);
    const read = await Promise.all(deliveries.map(({ id }) => get(`/v1/deliveries/${id}`)));
    return read.map(({ payload }) => payload.zen).sort();
  };
  for (let minute = 0; minute < 6; minute++) await pass(60, inbox, inbox);
  expect(await latestZens(2)).toEqual(["Good 1", "Good 2"]);
  expect((await get("/v1/deliveries")).kept).toBe(2);

  down.mockRestore();
  await pass(300, inbox, inbox);
  await until(async () => (await latestZens(4)).join() === "Bad 1,Bad 2,Good 1,Good 2");
  await until(async () => (await get("/v1/deliveries")).kept === 0);
});

test("the same signed body is a repeat for 12 hours, then a new event, and its signature is forgotten", async () => {
  await deployHook();
  const started = [];
  for (const hours of [0, 11, 2, 11]) {
    await pass(hours * 3600);
    started.push(...(await send("chore", { alert: "The disk is full" })).swarms);
  }
  expect(started.map((swarm) => started.indexOf(swarm))).toEqual([0, 0, 2, 2]);

  await pass(31 * 86_400);
  await send("chore", { alert: "Another" });
  const rows = (_, { storage }) => storage.sql.exec("SELECT count(*) AS count FROM signatures").one().count;
  expect(await runInDurableObject(env.TRIGGERS.getByName("triggers"), rows)).toBe(1);
});

test("a sender is told if nothing can keep its event", async () => {
  const fail = () => Promise.reject(marked({ overloaded: true }));
  const down = { getByName: () => ({ receive: fail, keep: fail }) };
  expect(await send("github", {}, { TRIGGERS: down, INBOX: down })).toMatchObject({ code: "storage_unavailable" });
});

test("a webhook that comes while the catalog cannot be read starts later", async () => {
  await deployHook();
  const mend = breakD1();
  const { status, delivery } = await send("chore", { id: "no catalog" });
  mend();
  expect(status).toBe(202);
  await pass(10, () => env.TRIGGERS.getByName("triggers"));
  expect((await get(`/v1/deliveries/${delivery}`)).outcomes).toMatchObject([{ status: "started" }]);
});

test("a handler is called until its outcome is final, and each outcome has a line", async () => {
  const handlers = Object.entries({
    quiet: vi.fn(async () => null),
    quick: vi.fn(async () => ({ status: "done", reason: "At once" })),
    wrong: vi.fn().mockRejectedValue(new HttpProblem(422, "invalid_plan", "No")),
    shaky: vi.fn().mockRejectedValueOnce(new Error("down")).mockResolvedValue({ status: "done", reason: "Later" }),
    stuck: vi.fn(async () => ({ status: "pending", reason: "Waiting" })),
  }).map(([name, handle]) => ({ name, handle }));
  const arrival = await describeEvent({ trigger: "github", project: "default", event: "ping", sender_id: "1" }, {});
  await runInDurableObject(env.TRIGGERS.getByName("with handlers"), async (_, state) => {
    const object = new TriggerObject(state, env, handlers);
    await object.receive({ arrival, received_at: Date.now(), signature: null }, "{}");
    for (const seconds of [60, 86_400]) await pass(seconds).then(() => object.alarm());
    const [{ pending, effects }] = object.list(1).deliveries;
    expect([pending, ...effects.map((each) => Object.values(each).join(": ")).sort()]).toEqual([
      false,
      "quick: done: At once",
      "shaky: done: Later",
      "stuck: refused: Given up after a day: Waiting",
      "wrong: refused: No",
    ]);
  });
  expect(handlers.slice(1).map(({ handle }) => handle.mock.calls.length)).toEqual([1, 1, 2, 3]);
});
