import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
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
