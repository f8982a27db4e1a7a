// Whose fault each refusal of a model's API is, as the pinned programs and the relay tell it.
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { createClaudeExecutor } from "../../runner/executors/claude/executor.ts";
import { createCodexExecutor } from "../../runner/executors/codex/executor.ts";
import { openHostPlace } from "../../runner/process/place.ts";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { folder } from "../support/files.ts";
import { CLAUDE, CODEX, PATH } from "./pinned.ts";

const RESETS_AT = Math.round(Date.now() / 1000) + 7200;
const UNTIL_RESET = expect.toSatisfy((seconds) => seconds > 6000 && seconds <= 7201);
const waits = (retry_after_seconds = null) => ({ outage: { service: "model", retry_after_seconds } });

const answer = (status, body, headers) => (response) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
const refusal = (status, error, headers) =>
  answer(status, { type: "error", error: { message: "No", ...error } }, headers);
const streamed = (event) => (response) =>
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);

/** The fields that name an owner, after an attempt whose every request is answered by `respond`. */
async function ownerAfter(respond, { executor, model, envFor }) {
  const api = createServer((request, response) => request.resume().on("end", () => respond(response)));
  await once(api.listen(0, "127.0.0.1"), "listening");
  const env = envFor(`http://127.0.0.1:${api.address().port}`);
  const agent = { name: "a", prompt: "Work.", model, skills: [], allowed_tools: [], disallowed_tools: [] };
  const subtask = createSubTask({ instruction: "Count the owls" });
  const assignment = { swarm_name: "test", subtask, agent, workspace: null, max_cost_usd: null, max_tokens: null };
  const [directory, scratchDir] = [folder(), folder()];
  const place = await openHostPlace({ scratchDir, writable: [directory], readable: [] });
  const rest = { readOnly: false, signal: new AbortController().signal, log: () => {} };
  try {
    const ready = await executor(env);
    const outcome = await ready.run({ assignment, directory, scratchDir, env, place, ...rest });
    expect(outcome.success).toBe(false);
    const { retryable, outage, pause_seconds, pause_model, lacks_model } = outcome;
    return { retryable, outage, pause_seconds, pause_model, lacks_model };
  } finally {
    api.close().closeAllConnections();
  }
}

const OF_THE_RELAY = [
  ["a dropped connection", (response) => response.destroy(), waits()],
  ["a redirect", answer(307, {}, { location: "/elsewhere" }), { pause_seconds: 300 }],
  ["a proxy that wants a login", answer(407, {}), { pause_seconds: 300 }],
];

describe.concurrent("Claude Code, with a subscription", () => {
  const model = "claude-sonnet-5-6";
  const program = {
    model,
    executor: () => createClaudeExecutor({ program: CLAUDE }),
    envFor: (url) => ({
      PATH,
      HOME: folder(),
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_OAUTH_TOKEN: "dummy-token",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_TELEMETRY: "1",
      DISABLE_ERROR_REPORTING: "1",
    }),
  };
  const limited = (headers) => refusal(429, { type: "rate_limit_error" }, headers);
  const spent = (limit) =>
    limited({
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": RESETS_AT,
      "anthropic-ratelimit-unified-representative-claim": limit,
    });
  const tooOld = { type: "invalid_request_error", details: { error_code: "claude_code_version_too_old" } };
  const notAllowed = "OAuth authentication is currently not allowed for this organization.";

  test.for([
    ["the server's throttle", limited({ "retry-after": "17" }), waits(17)],
    ["an overload with no status", streamed({ type: "error", error: { type: "overloaded_error" } }), waits()],
    ["a spent quota", spent("five_hour"), { pause_seconds: UNTIL_RESET }],
    ["one model's spent quota", spent("seven_day_sonnet"), { pause_seconds: UNTIL_RESET, pause_model: model }],
    ["a barred organization", refusal(403, { type: "permission_error", message: notAllowed }), { pause_seconds: 300 }],
    ["an old version", refusal(400, tooOld), { pause_seconds: 900, pause_model: model }],
    [
      "a missing model",
      refusal(404, { type: "not_found_error" }),
      { pause_seconds: 900, pause_model: model, lacks_model: true },
    ],
    ["a bad request", refusal(400, { type: "invalid_request_error" }), {}],
    ...OF_THE_RELAY,
  ])("names the owner of %s", async ([, respond, owner]) => expect(await ownerAfter(respond, program)).toEqual(owner));

  test("takes an address that speaks no TLS for the runner's fault", async () => {
    const envFor = (url) => program.envFor(url.replace("http:", "https:"));
    expect(await ownerAfter(answer(200, {}), { ...program, envFor })).toEqual({ pause_seconds: 300 });
  });
});

describe.concurrent("Codex", () => {
  const model = "gpt-5.5";
  const program = {
    model,
    async executor(env) {
      const executor = createCodexExecutor({ program: CODEX });
      await executor.check(env);
      return executor;
    },
    envFor(url) {
      const config = [
        `model_provider = "mock"\nchatgpt_base_url = "${url}"\nanalytics = { enabled = false }`,
        `[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nenv_key = "OPENAI_API_KEY"`,
        "request_max_retries = 0\nstream_max_retries = 0",
      ];
      return { PATH, HOME: folder({ ".codex/config.toml": config.join("\n") }), OPENAI_API_KEY: "dummy-key" };
    },
  };
  const missing = { pause_seconds: 900, pause_model: model, lacks_model: true };
  const throttled = { type: "response.failed", response: { error: { code: "rate_limit_exceeded", message: "Slow" } } };
  const notInPlan = `The '${model}' model is not supported when using Codex with a ChatGPT account.`;

  test.for([
    ["a throttle", refusal(429, { code: "rate_limit_exceeded" }, { "retry-after": "17" }), waits(17)],
    ["a throttle with no status", streamed(throttled), waits()],
    ["an overload", refusal(503, { code: "server_is_overloaded" }), waits()],
    [
      "a spent quota",
      refusal(429, { type: "usage_limit_reached", resets_at: RESETS_AT }),
      { pause_seconds: UNTIL_RESET },
    ],
    [
      "a spend limit",
      refusal(429, { type: "insufficient_quota", code: "project_spend_limit_exceeded" }),
      { pause_seconds: 900 },
    ],
    ["a barred account", refusal(403, {}), { pause_seconds: 300 }],
    ["a missing model", refusal(400, { type: "invalid_request_error", code: "model_not_found" }), missing],
    ["a model outside the plan", answer(400, { detail: notInPlan }), missing],
    ["a bad request", refusal(400, { type: "invalid_request_error" }), {}],
    ...OF_THE_RELAY,
  ])("names the owner of %s", async ([, respond, owner]) => expect(await ownerAfter(respond, program)).toEqual(owner));
});
