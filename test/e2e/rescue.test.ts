// Work that a killed runner left is named by the swarm once the next runner has pushed it.
import { existsSync } from "node:fs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { until } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(() => server.stop());

test("rescued work is in the API and in status, though another attempt completed the subtask", async () => {
  const [dir, marks, repo] = [folder(), folder(), repository()];
  const flags = ["--dir", dir, "--name", "r", "--repo", repo.url, "--executors", "command"];
  const start = () => startCommand(["runner", ...flags], { env: server.env });
  const first = start();
  const run = `if [ -e ${marks}/began ]; then echo whole > new; else echo half > new; touch ${marks}/began; sleep 60; fi`;
  const submitted = await server.submit({ repo: { url: repo.url }, subtasks: [{ id: "a", run }] });
  await until(() => existsSync(`${marks}/began`), 60_000);
  await first.stop("SIGKILL");
  const second = start();
  onTestFinished(() => second.stop());

  const { status, branch, saved_work } = await server.ended(submitted);
  expect([status, saved_work]).toEqual([
    "completed",
    [{ subtask: "a", attempt: 1, ref: expect.any(String), rescued: true }],
  ]);
  const [{ ref }] = saved_work;
  expect([repo.show(`${ref}:new`), repo.show(`${branch}:new`)]).toEqual(["half", "whole"]);
  const { stdout } = await swarmdex(["status", submitted.id], { env: server.env });
  expect(stdout).toContain(`${ref}  attempt 1, rescued by its runner`);
});
