import { createExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import worker from "../../worker/index.ts";

test.each([undefined, ""])("with the admin token %j the Worker refuses everything", async (SWARMDEX_TOKEN) => {
  for (const route of ["/healthz", "/v1/agents", "/v1/swarms", "/v1/openapi.json"]) {
    const request = new Request(`https://swarmdex.example${route}`, { headers: { authorization: "Bearer undefined" } });
    const response = await worker.fetch(request, { ...env, SWARMDEX_TOKEN });
    expect([response.status, (await response.json()).code]).toEqual([503, "not_configured"]);
  }
});

test("a setting that cannot be read is named", async () => {
  const response = await worker.fetch(new Request("https://swarmdex.example/healthz"), {
    ...env,
    SWARMDEX_LEASE_SECONDS: "soon",
  });
  expect([response.status, (await response.json()).detail]).toEqual([503, "SWARMDEX_LEASE_SECONDS: Expected a number"]);
});

test("the Worker offers nothing but fetch to a caller by RPC", () => {
  expect(Object.keys(worker)).toEqual(["fetch"]);
});

test("callers of /readyz share one trial, and a failed one names the store and not the cause", async () => {
  const prepare = vi.fn(() => {
    throw new Error("D1_ERROR: /private/path is full");
  });
  const ask = (bindings) =>
    worker.fetch(new Request("https://swarmdex.example/readyz"), bindings, createExecutionContext());
  const answers = await Promise.all(Array.from({ length: 50 }, () => ask({ ...env, DB: { prepare } })));
  expect([new Set(answers.map(({ status }) => status)), prepare.mock.calls.length]).toEqual([new Set([503]), 1]);
  expect((await answers[0].json()).detail).toBe("The server cannot write its state to D1. Its log has the cause.");

  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 5000);
  const later = await ask(env).finally(() => clock.mockRestore());
  expect([later.status, await later.json()]).toEqual([200, { status: "ready" }]);
});
