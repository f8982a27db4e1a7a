// The edge against Anthropic's wire format, byte for byte, with a clock that the test moves.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { deliverToEdge } from "../../worker/pool/edge-delivery.ts";
import { call, evict, get, pass, task, until } from "../support/in-workerd.ts";

Object.assign(env, {
  SWARMDEX_MODEL_API_KEY: "sk-a-key-for-tests",
  SWARMDEX_MODEL_BASE_URL: "http://127.0.0.1/",
  SWARMDEX_LEASE_SECONDS: "3600",
});

const THINKING = { type: "thinking", thinking: "", signature: "signed" };
const REDACTED = { type: "redacted_thinking", data: "sealed" };
const finish = (input) => ({ type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name: "finish", input });
const SLIP = finish({ zebra: 1, status: "fine", result: "41" });
const DONE = finish({ status: "done", result: "41" });

function eventsOf(block, index) {
  const start = (content_block) => ({ type: "content_block_start", index, content_block });
  const delta = (delta) => ({ type: "content_block_delta", index, delta });
  const stop = { type: "content_block_stop", index };
  if (block === REDACTED) return [start(block), stop];
  if (block === THINKING)
    return [start({ ...block, signature: "" }), delta({ type: "signature_delta", signature: "signed" }), stop];
  return [
    start({ ...block, input: {} }),
    delta({ type: "input_json_delta", partial_json: JSON.stringify(block.input) }),
    stop,
  ];
}

const ENDING = [
  { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 10 } },
  { type: "message_stop" },
];
const streaming =
  (blocks, ending = ENDING) =>
  () => {
    const start = { type: "message_start", message: { id: "msg", role: "assistant", usage: { input_tokens: 100 } } };
    const events = [start, ...blocks.flatMap(eventsOf), ...ending];
    const body = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
    return new Response(body, { headers: { "content-type": "text/event-stream" } });
  };
const refusing = (status, message, more) => () =>
  Response.json({ type: "error", error: { type: "api_error", message, ...more } }, { status });

/** The model gives these replies in turn, and then the last for ever. */
const start = (...replies) => startWith({}, replies);

async function startWith(keys, replies) {
  const requests = [];
  vi.spyOn(globalThis, "fetch").mockImplementation(async (_, { body }) => {
    requests.push(JSON.parse(body));
    return (replies.length > 1 ? replies.shift() : replies[0])();
  });
  const subtasks = [{ ...task("a"), needs_worktree: false, timeout_seconds: 200 }];
  const { id } = await call(201, "POST", "/v1/swarms", { pool: `pool-${crypto.randomUUID()}`, subtasks, ...keys });
  const read = () => get(`/v1/swarms/${id}/subtasks/a`);
  const object = () => env.EDGE.getByName(`${id}-1`);
  const job = async () => {
    // Once the clock has been moved on, no alarm fires by itself.
    await pass(0, object);
    return runInDurableObject(object(), (_, { storage }) => storage.kv.get("job"));
  };
  const ended = async () => (await get(`/v1/swarms/${id}?wait=40`)).subtasks[0];
  return { requests, replies, read, object, job, ended };
}

test("thinking has room, and goes back with its call as it came, after the stored tools", async () => {
  const run = await start(streaming([THINKING, REDACTED, SLIP]), refusing(529, "Overloaded"));
  await until(async () => (await run.job())?.wait);
  // As if an earlier version of the Worker had begun the conversation.
  await runInDurableObject(run.object(), (_, { storage: { kv } }) => {
    const { tools, guides } = kv.get("preamble");
    kv.put("preamble", { guides, tools: [{ ...tools[0], description: "Older words" }] });
  });
  run.replies[0] = streaming([DONE]);
  expect(await run.ended()).toMatchObject({
    status: "completed",
    result: { usage: { input_tokens: 200, output_tokens: 20 } },
  });
  const [first, second] = run.requests;
  expect(first).toMatchObject({ stream: true, max_tokens: 64_000 });
  expect(JSON.stringify(second.messages[1].content)).toBe(JSON.stringify([THINKING, REDACTED, SLIP]));
  expect([second.tools, second.system]).toEqual([first.tools, first.system]);
  expect(run.requests.at(-1).tools[0].description).toBe("Older words");
});

test("a spend limit before the first reply hands the attempt back, and the subtask waits", async () => {
  const run = await start(refusing(400, "Your credit balance is too low"));
  const waiting = await until(async () => {
    const subtask = await run.read();
    return /spend limit/.test(subtask.reason) && subtask;
  });
  expect([waiting.status, run.requests.length]).toEqual(["pending", 1]);
});

test.each([
  ["an error", [{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }]],
  ["no ending", []],
])("a stream that breaks off with %s is asked for again, and none of it is used", async (_, ending) => {
  const run = await start(streaming([finish({ status: "done", result: "Half" })], ending), streaming([DONE]));
  expect(await run.ended()).toMatchObject({ status: "completed", attempts: 1, result: { result: "41", steps: 1 } });
});

test("a reply that breaks off counts as spend, and is not asked for again past the budget", async () => {
  const broken = streaming([finish({ status: "done", result: "x".repeat(8000) })], []);
  const run = await startWith({ budget: { tokens: 2000 } }, [broken]);
  const { status, result } = await run.ended();
  expect([status, run.requests.length]).toEqual([expect.not.stringMatching(/completed|running/), 1]);
  expect(result.usage.output_tokens).toBeGreaterThan(2000);
  expect(result.usage.input_tokens).toBeGreaterThan(100);
  expect(result.cost_usd).toBeGreaterThan(0);
});

test("an attempt's object is placed by the setting, which a 403 names", async () => {
  const getByName = vi.fn(() => ({ start: async () => {} }));
  const grant = { ticket: 1, json: JSON.stringify({ attempt_id: "a-1" }) };
  await deliverToEdge({ EDGE: { getByName }, SWARMDEX_EDGE_LOCATION: "enam" }, "pool", [grant], []);
  expect(getByName.mock.calls).toEqual([["a-1", { locationHint: "enam" }]]);
  const run = await start(refusing(403, "Request not allowed"));
  expect(await run.ended()).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("SWARMDEX_EDGE_LOCATION"),
  });
});

// These move the clock, so they come last.
test.each([
  [400, "You have reached your specified workspace API usage limits.", {}, /spend limit/],
  [429, "Monthly threshold", { details: { error_code: "enforced_spend_limit_reached" } }, /spend limit/],
  [402, "Pay up", {}, /spend limit/],
  [529, "Overloaded", {}, /529: Overloaded/],
])(
  "%i %s is waited out past the time limit and a restart, and the paid step is kept",
  async (status, message, more, reason) => {
    const run = await start(streaming([SLIP]), refusing(status, message, more));
    for (let failures = 1; failures <= 7; failures++) {
      await until(async () => (await run.job())?.wait?.failures >= failures);
      if (failures === 7) break;
      await pass(300, run.object);
    }
    await until(async () => reason.test((await run.read()).reason));
    await evict();
    run.replies[0] = streaming([DONE]);
    await pass(300, run.object);
    expect(await run.ended()).toMatchObject({ status: "completed", attempts: 1, result: { steps: 2 } });
  },
);
