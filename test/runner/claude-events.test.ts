import { expect, test } from "vitest";
import { Transcript } from "../../runner/executors/claude/transcript.ts";

const usage = { input_tokens: 10, output_tokens: 5 };
const reply = (id, block, more) => ({ type: "assistant", message: { id, content: [block], usage }, ...more });
const call = (id, name, input) => reply(id, { type: "tool_use", name, input });
const modelUsage = { large: { inputTokens: 30, outputTokens: 7 }, small: { inputTokens: 1, cacheReadInputTokens: 4 } };
const result = (more) => ({
  type: "result",
  subtype: "success",
  is_error: false,
  total_cost_usd: 0.5,
  modelUsage,
  ...more,
});

function read(events, chunkSize = 7) {
  const log = [];
  const transcript = new Transcript((text) => log.push(text), "/checkout", { maxSteps: 3, maxTokens: null });
  const output = events.map((event) => JSON.stringify(event)).join("\n");
  for (let at = 0; at < output.length; at += chunkSize) transcript.push(output.slice(at, at + chunkSize));
  return { outcome: transcript.finish({ error: "It died" }, { model: "owl", setback: null }), log };
}

test.for([1, 7, 10_000])("steps are distinct replies, read in chunks of %i", (chunkSize) => {
  const events = [call("1", "Read", { file_path: "/checkout/a.ts" }), call("1", "mcp__x__y", { q: 1 })];
  const noise = ["not an event", { type: "new_kind" }, { type: "system", subtype: "new_kind" }];
  const { outcome, log } = read(
    [
      ...events,
      ...noise,
      reply("2", { type: "text" }),
      result({ structured_output: { status: "done", result: "Done" } }),
    ],
    chunkSize,
  );
  expect(log).toEqual(["Read a.ts\n", 'mcp__x__y {"q":1}\n']);
  expect(outcome).toEqual({
    success: true,
    result: "Done",
    steps: 2,
    tool_calls: 2,
    cost_usd: 0.5,
    usage: { input_tokens: 31, output_tokens: 7, cache_read_input_tokens: 4, cache_creation_input_tokens: 0 },
  });
});

test("a tool call is one short line without control characters", () => {
  const { log } = read([call("1", "Bash", { command: `a\n\u001b[2Jb ${"x".repeat(1000)}` })]);
  expect(log).toEqual([expect.stringMatching(/^Bash a \[2Jb x{200,300} \[truncated\]\n$/)]);
});

test("without a result event it failed, and its tokens are those of its replies", () => {
  const { outcome } = read([call("1", "Read", {}), call("1", "Read", {}), call("2", "Read", {})]);
  expect(outcome).toMatchObject({ success: false, error: "It died", usage: { input_tokens: 20 }, cost_usd: null });
});

test("the step cap is a stop that names max_steps", () => {
  const { outcome } = read([result({ subtype: "error_max_turns", is_error: true })]);
  expect(outcome).toMatchObject({
    success: false,
    stopped: "steps",
    error: expect.stringContaining("3 steps (max_steps)"),
    cost_usd: 0.5,
  });
  expect(outcome.retryable).toBeFalsy();
});

const WAITS = { outage: { service: "model", retry_after_seconds: null } };

test.for([
  ["server_error", 529, "API Error: 529 Overloaded", WAITS],
  ["overloaded", null, "API Error: Overloaded", WAITS],
  ["server_error", null, "API Error: Connection dropped (ECONNRESET)", WAITS],
  ["rate_limit", 429, "API Error: Server is temporarily limiting requests (not your usage limit)", WAITS],
  ["authentication_failed", null, "Not logged in", { pause_seconds: 300 }],
  ["authentication_failed", 401, "Invalid API key", { pause_seconds: 300 }],
  ["oauth_org_not_allowed", 403, "Your plan has ended", { pause_seconds: 300 }],
  ["account_on_hold", 400, "Your account is on hold", { pause_seconds: 300 }],
  ["cloud_credential_error", null, "Could not load credentials", { pause_seconds: 300 }],
  ["billing_error", 400, "Credit balance is too low", { pause_seconds: 900 }],
  ["unknown", 400, "API Error: 400 You have reached your specified API usage limits", { pause_seconds: 900 }],
  ["model_not_found", 404, "It may not exist", { pause_seconds: 900, pause_model: "owl", lacks_model: true }],
  ["unknown", 400, "API Error: 400 bad", {}],
])("%s %s (%s) fails although its subtype is success", ([error, api_error_status, text, owner]) => {
  const events = [reply("0", { type: "text" }, { error }), result({ is_error: true, api_error_status, result: text })];
  const { outcome } = read(events);
  expect(outcome).toMatchObject({ success: false, error: expect.stringContaining(text), steps: 0 });
  const { retryable, outage, pause_seconds, pause_model, lacks_model } = outcome;
  expect({ retryable, outage, pause_seconds, pause_model, lacks_model }).toEqual(owner);
});

test("an agent that writes about a usage limit has not hit one", () => {
  expect(read([result({ result: "The credit balance is too low" })]).outcome).not.toHaveProperty("pause_seconds");
});
