// A server that other machines can reach. Each one here listens on loopback: its public URL is what exposes it.
import { expect, onTestFinished, test } from "vitest";
import { isExposed } from "../../cli/serve/exposure.ts";
import { startWorkerd } from "../../cli/serve/workerd.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const SWARMDEX_PUBLIC_URL = "https://swarmdex.example.com";
const serve = (...flags) => ["serve", "--port", 0, "--state", folder(), ...flags];

test.each([
  ["127.0.0.1", undefined, false],
  ["0:0:0:0:0:0:0:1", "http://localhost:8787", false],
  ["127.0.0.1", SWARMDEX_PUBLIC_URL, true],
  ["0.0.0.0", "http://localhost:8787", true],
  ["::", undefined, true],
])("a server on %s with the public URL %s counts as exposed: %s", (host, publicUrl, exposed) => {
  expect(isExposed(host, publicUrl)).toBe(exposed);
});

test("it listens on --host, and its links begin with the public URL", async () => {
  const env = { SWARMDEX_PUBLIC_URL: `${SWARMDEX_PUBLIC_URL}/`, SWARMDEX_TOKEN: ADMIN_TOKEN };
  const server = startCommand(serve("--host", "127.0.0.2"), { env });
  const [, url] = await server.printed(/listening on (http:\/\/127\.0\.0\.2:\d+)\n/);
  const agent = { "a.md": "---\nname: a\ndescription: Does things.\n---\nDo them.\n" };
  await swarmdex(["deploy", folder(agent)], { env: { ...env, SWARMDEX_URL: url } });
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  expect(await (await fetch(`${url}/v1/agents/a`, { headers })).text()).toContain(`"${SWARMDEX_PUBLIC_URL}/v1/texts/`);
  expect((await fetch(`${url}/mcp`, { headers: { ...headers, origin: SWARMDEX_PUBLIC_URL } })).status).toBe(405);
  await server.stop();
});

test.each([
  [[], { SWARMDEX_PUBLIC_URL, SWARMDEX_TOKEN: "short" }, "SWARMDEX_TOKEN needs 32 characters"],
  [[], { SWARMDEX_PUBLIC_URL: `${SWARMDEX_PUBLIC_URL}/swarmdex` }, "with no path"],
  [[], { SWARMDEX_PUBLIC_URL: "swarmdex.example.com" }, "Expected an http or https address"],
  [["--host", "127.0.0.1:80"], {}, "Give a port with --port"],
])("serve %j with %j does not start", async (flags, env, message) => {
  const ended = await swarmdex(serve(...flags), { env });
  expect(ended).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});

test("once exposed it calls no runner on loopback, even one it knew, until a private network is allowed", async () => {
  let more = {};
  const start = (options) => startWorkerd({ ...options, settings: { ...options.settings, ...more } });
  const server = await startServer({}, undefined, start);
  onTestFinished(() => server.stop());
  const runner = await scriptedRunner(server, { answer: () => ({}) });
  const register = () =>
    server.call("POST", "/v1/runners", {
      name: "new",
      pool: "other",
      capacity: 1,
      executors: ["command"],
      url: server.url,
    });

  more = { SWARMDEX_PUBLIC_URL };
  await server.restart();
  expect((await register()).json.detail).toContain("SWARMDEX_ALLOW_PRIVATE_NETWORK");
  const swarm = await server.submit({ name: "waits", subtasks: [task("a")] });
  await until(async () => (await server.get("/v1/runners")).runners[0].state !== "ready");
  expect(runner.deliveries).toEqual([]);

  more = { SWARMDEX_PUBLIC_URL, SWARMDEX_ALLOW_PRIVATE_NETWORK: "true" };
  await server.restart();
  expect((await register()).status).toBe(201);
  expect((await server.ended(swarm)).status).toBe("completed");
});
