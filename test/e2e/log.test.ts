import { expect, onTestFinished, test, vi } from "vitest";
import { logError } from "../../worker/log.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { until } from "../support/scripted-runner.ts";
import { signedHeaders } from "../support/signed-headers.ts";

const ADMIN = "admin-token-that-stays-out-of-the-log";
const HOOK_SECRET = `whsec_${btoa("a secret of at least 24 bytes")}`;
const PRIVATE = "private-words";

async function serve(level) {
  const settings = { SWARMDEX_TOKEN: ADMIN, SWARMDEX_WEBHOOK_SECRET: HOOK_SECRET, SWARMDEX_LOG_LEVEL: level };
  const server = startCommand(["serve", "--port", 0, "--state", folder()], { env: settings });
  const [, url] = await server.printed(/listening on (\S+)\n/);
  const call = async (method, route, body) => {
    const headers = { authorization: `Bearer ${ADMIN}`, "content-type": "application/json" };
    const response = await fetch(url + route, { method, headers, body: JSON.stringify(body) });
    expect(response.ok, route).toBe(true);
    return response.json();
  };
  const lines = () =>
    server
      .output()
      .split("\n")
      .slice(0, -1)
      .filter((line) => !line.startsWith("swarmdex is listening"))
      .map((line) => JSON.parse(line));
  return { ...server, url, call, lines, env: { SWARMDEX_URL: url, SWARMDEX_TOKEN: ADMIN } };
}

test("each event is one line of ids, with no secret and no free text", async () => {
  const server = await serve("");
  const { url, call, env } = server;
  const repo = repository();
  const template = {
    name: PRIVATE,
    on: { webhook: {} },
    subtasks: [{ id: "fails", run: `echo ${PRIVATE} >&2; exit 1` }],
  };
  const agents = folder({ "swarms/hooked.yaml": JSON.stringify(template) });
  expect((await swarmdex(["deploy", agents], { env })).exitCode).toBe(0);
  const token = await call("POST", "/v1/tokens", { name: PRIVATE, scopes: ["runner"] });
  const flags = ["--name", "one", "--dir", folder(), "--executors", "command", "--repo", repo.url];
  const runner = startCommand(["runner", ...flags], { env: { ...env, SWARMDEX_TOKEN: token.token } });

  const subtasks = [{ id: "writes", run: `echo ${PRIVATE} | tee file`, needs_worktree: true, env: { KEY: PRIVATE } }];
  const { id } = await call("POST", "/v1/swarms", { name: PRIVATE, repo: { url: repo.url }, subtasks });
  expect((await call("GET", `/v1/swarms/${id}?wait=30`)).status).toBe("completed");

  const body = JSON.stringify({ text: PRIVATE });
  const headers = { "content-type": "application/json", ...signedHeaders(HOOK_SECRET, PRIVATE, body) };
  const hook = await (await fetch(`${url}/hooks/hooked`, { method: "POST", headers, body })).json();
  const started = await until(async () => (await call("GET", `/v1/deliveries/${hook.delivery}`)).outcomes[0]?.swarm);
  expect((await call("GET", `/v1/swarms/${started}?wait=30`)).status).toBe("failed");
  await runner.stop("SIGKILL");
  await server.printed(/runner_disconnected/);
  await call("DELETE", `/v1/tokens/${token.id}`);
  await server.printed(/runner_removed.*\n/);

  const attempt = { swarm_id: id, attempt_id: expect.stringContaining(`${id}-`), runner: "default.one" };
  for (const line of [
    { event: "catalog_deployed", layer: "project:default", sequence: 1 },
    { event: "token_created", token_id: token.id, scopes: ["runner"], by: "admin" },
    { event: "runner_registered", runner: "default.one", by: token.id },
    { event: "runner_connected", runner: "default.one" },
    { event: "subtask", subtask_id: "writes", status: "running", ...attempt },
    { event: "subtask", subtask_id: "writes", status: "completed", ...attempt },
    { event: "step", kind: "publish", status: "completed", ...attempt },
    { event: "swarm", swarm_id: id, status: "completed" },
    { event: "delivery", delivery_id: hook.delivery, outcomes: ["started"], swarm_ids: hook.swarms },
    { event: "subtask", subtask_id: "fails", status: "failed" },
    { event: "token_revoked", token_id: token.id },
  ]) {
    expect(server.lines()).toContainEqual(expect.objectContaining({ at: expect.any(String), level: "info", ...line }));
  }
  for (const secret of [ADMIN, PRIVATE, "sdx_", "sdxr_", "whsec_"]) expect(server.output()).not.toContain(secret);
});

test.each([
  ["error", 0, 0],
  ["info", 2, 0],
  ["debug", 2, 2000],
])(
  "at the level %s, a cancelled swarm of 1,000 logs %i lines for itself and %i for subtasks",
  async (level, swarm, subtask) => {
    const server = await serve(level);
    const subtasks = Array.from({ length: 1000 }, (_, index) => ({ id: `t${index}`, run: "true" }));
    const { id } = await server.call("POST", "/v1/swarms", { subtasks });
    await server.call("POST", `/v1/swarms/${id}/cancel`);
    const count = (kind) => server.lines().filter(({ event }) => event === kind).length;
    await expect.poll(() => [count("swarm"), count("subtask")], { timeout: 20_000 }).toEqual([swarm, subtask]);
    await server.stop();
    expect([count("swarm"), count("subtask")]).toEqual([swarm, subtask]);
  },
);

test("an error's line keeps only the host of a URL, and no parameter of a query", () => {
  const written = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => written.mockRestore());
  logError("notify_failed", new Error("Cannot load https://me:key@hooks.example.com/T1/key?key=1 now\nparams: key"));
  expect(JSON.parse(written.mock.calls[0][0])).toMatchObject({
    level: "error",
    error: "Cannot load https://hooks.example.com now",
  });
});
