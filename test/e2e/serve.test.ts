import { once } from "node:events";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import net from "node:net";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { lastingPort } from "../support/ports.ts";

const LISTENING = /listening on (http:\S+:(\d+))\n/;
const serveOn = (port, state) => ["serve", "--port", port, "--state", state];

test("a server has its port and folder to itself, and a SIGKILL frees both", async () => {
  const state = folder();
  const first = startCommand(serveOn(await lastingPort(), state));
  const [, url, port] = await first.printed(LISTENING);
  const token = readFileSync(path.join(state, "token"), "utf8").trim();
  expect(statSync(path.join(state, "token")).mode & 0o777).toBe(0o600);

  const [samePort, sameFolder] = await Promise.all([swarmdex(serveOn(port, folder())), swarmdex(serveOn(0, state))]);
  expect(samePort).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^error: Port \d+ is already in use.*$/),
  });
  expect(sameFolder).toMatchObject({ exitCode: 1, stderr: `error: Another swarmdex server is using ${state}` });

  first.stop("SIGKILL");
  const second = startCommand(serveOn(port, state));
  await second.printed(LISTENING);
  expect((await fetch(`${url}/v1/agents`, { headers: { authorization: `Bearer ${token}` } })).status).toBe(200);
  expect((await second.stop()).exitCode).toBe(0);
  await expect(fetch(`${url}/healthz`)).rejects.toThrow();
});

test.each([
  ["a port in use", 'said=$("$WORKERD" "$@" 2>&1)', /^error: Port \d+ is already in use.*$/],
  ["any other cause", 'said="No room"', /^error: The server could not start: No room$/],
  ["a silent end", "", /^error: The server could not start: workerd ended without a message$/],
])("a failed start names %s, even when workerd's output is read after its end", async (_, run, message) => {
  const taken = net.createServer().listen(0, "127.0.0.1");
  await once(taken, "listening");
  onTestFinished(() => taken.close());
  // Miniflare learns of the end when descriptor 3 closes.
  const script = `#!/bin/sh\n${run}\ncat >/dev/null\nexec 3>&-\nsleep 0.3\necho "$said" >&2\n`;
  const late = path.join(folder({ late: script }), "late");
  chmodSync(late, 0o755);
  const env = { MINIFLARE_WORKERD_PATH: late, WORKERD: createRequire(import.meta.url)("workerd").default };
  const ended = await swarmdex(serveOn(taken.address().port, folder()), { env });
  expect(ended).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(message) });
});

test("a bad setting stops the start", async () => {
  const ended = await swarmdex(serveOn(0, folder()), { env: { SWARMDEX_LEASE_SECONDS: "soon" } });
  expect(ended).toMatchObject({ exitCode: 1, stderr: "error: SWARMDEX_LEASE_SECONDS: Expected a number" });
});

test("a state folder of a later format is refused", async () => {
  const ended = await swarmdex(serveOn(0, folder({ format: "2\n" })));
  expect(ended).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("state format 2") });
});
