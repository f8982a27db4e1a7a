import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { call, evict, pass, task, until } from "../support/in-workerd.ts";

env.SWARMDEX_NOTIFY_SECRET = `whsec_${btoa("a secret of thirty-two characters")}`;

/** A swarm that has ended, and whose URL has given its first answer. It accepts every later message. */
async function notified(status, headers) {
  const fetch = vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response(null, { status: 204 }));
  fetch.mockImplementationOnce(async () => new Response(null, { status, headers }));
  const { id } = await call(201, "POST", "/v1/swarms", { notify: "http://127.0.0.1/", subtasks: [task("a")] });
  await call(200, "POST", `/v1/swarms/${id}/cancel`);
  await until(() => fetch.mock.calls.length === 1);
  const object = () => env.SWARMS.getByName(id);
  await pass(0, object);
  await evict();
  return { fetch, object, route: `/v1/swarms/${id}` };
}

test("after a 410 nothing more is sent, not even of a later end", async () => {
  const { fetch, object, route } = await notified(410);
  await call(200, "POST", `${route}/retry`, {});
  await call(200, "POST", `${route}/cancel`);
  await pass(3600, object);
  expect(fetch).toHaveBeenCalledTimes(1);
});

test.each([
  ["seconds", () => "7200"],
  ["a date", () => new Date(Date.now() + 7_200_000).toUTCString()],
])("Retry-After as %s is kept through a restart", async (_, header) => {
  const { fetch, object } = await notified(429, { "retry-after": header() });
  await pass(7000, object);
  expect(fetch).toHaveBeenCalledTimes(1);
  await pass(300, object);
  expect(fetch).toHaveBeenCalledTimes(2);
});
