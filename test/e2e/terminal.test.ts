import { existsSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { startOnTerminal } from "../support/terminal.ts";

const fileOf = (plan) => path.join(folder({ "job.json": JSON.stringify(plan) }), "job.json");
const HELD = { id: "ship", run: "echo shipped > shipped", approval: true };
const repo = repository();
const server = await startServer();
const { env } = server;
afterAll(server.stop);
beforeAll(() => {
  const flags = ["--executors", "command", "--repo", repo.url, "--dir", folder()];
  return startCommand(["runner", ...flags], { env }).printed(/is registered/);
});

const onServer = (plan) => ["run", fileOf(plan), "--repo", repo.url];
const idIn = (text) => text.match(/\(swarm ([^)]+)\)/)[1];
const swarmOn = (run) => server.get(`/v1/swarms/${idIn(run.screen())}`);

test("an approval shows all the work before it, hides nothing in an escape sequence, and takes one yes", async () => {
  const subtasks = [
    { id: "a", run: String.raw`printf '\033]0;hidden\007\n' > a` },
    { id: "b", run: "echo second > b", dependencies: ["a"] },
    { ...HELD, dependencies: ["b"] },
    { ...HELD, id: "other", dependencies: ["b"] },
  ];
  const run = startOnTerminal(onServer({ subtasks }), { env });
  await run.shows(/Approve ship\?/);
  expect(run.screen()).toMatch(/\| \+\\u001b\]0;hidden\\u0007.*\| \+second.*\| echo shipped/s);
  expect(run.screen()).not.toContain("\x1b]");
  run.type("y\ry\r");
  await run.shows(/Approve other\?/);
  run.type("later\r");
  expect(await run.exitCode, run.screen()).toBe(75);
  const swarm = await swarmOn(run);
  expect(swarm.subtasks.slice(2).map(({ status }) => status)).toEqual(["completed", "blocked"]);
  expect(run.screen()).toContain(`swarmdex approve ${swarm.id} other`);

  // The approval names this command for a diff that is too long to show.
  await startOnTerminal(["diff", swarm.id, "a"], { env }).shows(/\+\\u001b\]0;hidden\\u0007/);
});

test("a prompt goes away when someone decides elsewhere, and no rejects", async () => {
  const run = startOnTerminal(onServer({ subtasks: [HELD, { ...HELD, id: "other" }] }), { env });
  await run.shows(/Approve ship\?/);
  await server.expectStatus(200, "POST", `/v1/swarms/${idIn(run.screen())}/subtasks/ship/approve`);
  await run.shows(/ship no longer waits.*Approve other\?/s);
  run.type("n\r");
  expect(await run.exitCode, run.screen()).toBe(1);
  expect((await swarmOn(run)).subtasks[1].reason).toMatch(/^Rejected/);
});

test("a hang-up cancels nothing on a server", async () => {
  const run = startCommand(onServer({ subtasks: [HELD] }), { env });
  await run.printed(/Waiting for approval/);
  expect((await run.stop("SIGHUP")).exitCode).toBe(1);
  expect((await server.get(`/v1/swarms/${idIn(run.output())}`)).status).toBe("running");
});

test("a local run whose terminal closes at a prompt can be taken up", async () => {
  const cwd = repository().checkout;
  const run = startOnTerminal(["run", "--no-sandbox", fileOf({ subtasks: [HELD] })], { cwd });
  await run.shows(/Approve ship\?/);
  run.close();
  await run.exitCode;
  const ended = await swarmdex(["approve", idIn(run.screen()), "ship", "--json"], { cwd });
  expect(ended.exitCode, ended.stderr).toBe(0);
  expect(git(cwd, "show", `${JSON.parse(ended.stdout).branch}:shipped`)).toBe("shipped");
});

test("after Ctrl-C the summary names the ref of the unfinished work, and how to go on", async () => {
  const mark = path.join(folder(), "started");
  const run = startCommand(onServer({ subtasks: [{ id: "a", run: `echo half > a; touch ${mark}; sleep 60` }] }), {
    env,
  });
  await expect.poll(() => existsSync(mark), { timeout: 60_000 }).toBe(true);
  const { stdout } = await run.stop("SIGINT");
  expect(stdout).toContain(`swarmdex retry ${idIn(run.output())}`);
  expect(stdout).toMatch(/a +refs\/swarmdex\/\S+ +attempt 1, stopped/);
  expect(repo.show(`${stdout.match(/refs\/swarmdex\/\S+/)[0]}:a`)).toBe("half");
});

test("a failed verify has a headline of its own, and its output once", async () => {
  const plan = { verify: "echo 3 passed; echo 1 is red >&2; exit 2", subtasks: [{ run: "echo a > a" }] };
  const { stdout, stderr } = await swarmdex(onServer(plan), { env });
  expect(stdout).toMatch(/^job failed: .*Verify failed: it exited with code 2$/m);
  expect((stdout + stderr).match(/3 passed|1 is red/g).sort()).toEqual(["1 is red", "3 passed"]);
});

test("--detach prints the id alone, and is refused without a server", async () => {
  const args = [...onServer({ subtasks: [HELD] }), "--detach"];
  const { exitCode, stdout } = await swarmdex(args, { env });
  expect([exitCode, (await server.get(`/v1/swarms/${stdout}`)).status]).toEqual([0, "running"]);
  expect(await swarmdex(args)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("SWARMDEX_URL is not set"),
  });
});

test("a checkout that is named leaves its uncommitted changes out, and says so", async () => {
  const cwd = folder({ "unsaved.txt": "mine" }, repository().checkout);
  const preview = (url) => swarmdex(["run", fileOf({ subtasks: [HELD] }), "--dry-run", "--repo", url], { env, cwd });
  expect((await preview(".")).stderr).toContain("without your uncommitted changes");
  expect(await preview(repo.url)).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining("uncommitted") });
});
