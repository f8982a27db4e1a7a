import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { startRunner } from "../../runner/index.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { until } from "./scripted-pool.ts";

async function serve(settings) {
  const server = await startServer(settings);
  onTestFinished(() => server.stop());
  return server;
}

const PLAN = { subtasks: [{ id: "a", run: "true" }] };

test("prune removes the refs of old swarms, and never of one that runs, can be retried or is unknown", async () => {
  const [server, forgetful, repo] = [await serve(), await serve({ SWARMDEX_RETENTION_DAYS: "0.000001" }), repository()];
  const [running, retryable, expired] = [
    await server.submit(PLAN),
    await server.submit(PLAN),
    await forgetful.submit(PLAN),
  ];
  await server.call("POST", `/v1/swarms/${retryable.id}/cancel`);
  await forgetful.call("POST", `/v1/swarms/${expired.id}/cancel`);
  const refs = [running, retryable, expired].map(({ id }) => `refs/swarmdex/${id}/${id}-1`);
  git(repo.checkout, "remote", "add", "origin", repo.url);
  git(repo.checkout, "push", "origin", ...[...refs, `${refs[2]}-stash-1`].map((ref) => `main:${ref}`));
  const left = () => git(repo.url, "for-each-ref", "--format=%(refname)").split("\n").length;
  const prune = async ({ env }, ...flags) => {
    const { stdout, stderr } = await swarmdex(["prune", "--json", ...flags], { env, cwd: repo.checkout });
    expect(stderr).toBe("");
    const { removed, kept } = JSON.parse(stdout);
    return [running, retryable, expired].map(
      ({ id }) => [...removed, ...kept].find((each) => each.swarm === id)?.reason,
    );
  };

  expect(await prune(server, "--older-than", 0, "--unknown", running.id)).toEqual(["running", "retryable", "unknown"]);
  await until(async () => (await prune(forgetful))[2] === "recent");
  expect([await prune(forgetful, "--older-than", 0, "--dry-run"), left()]).toEqual([["unknown", "unknown", "old"], 5]);
  await prune(forgetful, "--older-than", 0);
  expect(left()).toBe(3);
  const { stdout } = await swarmdex(["prune", "--unknown", retryable.id], { cwd: repo.checkout });
  expect([stdout.split("\n").at(-1), left()]).toEqual(["Removed 1 ref.", 2]);
});

test("a runner that webhooks do not reach is told so", async () => {
  const [server, lines] = [await serve({ SWARMDEX_LEASE_SECONDS: "1" }), []];
  const tunnel = createServer((_, response) => response.writeHead(502).end());
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => tunnel.close().closeAllConnections());
  const runner = await startRunner({
    ...{ serverUrl: server.url, token: ADMIN_TOKEN, name: "r", dir: folder(), listenPort: 0, repos: [], capacity: 1 },
    publicUrl: `http://127.0.0.1:${tunnel.address().port}/`,
    executors: ["command"],
    log: (line) => lines.push(line),
  });
  onTestFinished(runner.stop);
  await server.submit(PLAN);
  // A webhook has one lease to answer, so on a busy machine an earlier warning may name that instead.
  await expect.poll(() => lines.join("\n"), { timeout: 20_000 }).toMatch(/^warning.*cannot deliver.*502/m);
});
