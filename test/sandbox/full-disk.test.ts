// A real runner and a real server, each on a disk that fills.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { smallDisk } from "./small-disk.ts";

vi.setConfig({ testTimeout: 120_000 });

const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 100 });

async function setUp({ isFull = null } = {}) {
  const [server, disk, repo, notes] = [await startServer(), await smallDisk(), repository({ lock: "1" }), folder()];
  onTestFinished(() => server.stop());
  if (isFull) disk.fill(isFull);
  const flags = ["--dir", `${disk.folder}/runner`, "--repo", repo.url, "--executors", "command", "--no-sandbox"];
  const startRunner = () => disk.start(["runner", "--name", "small", ...flags], server.env);
  const runner = startRunner();
  const status = async () => (await server.get("/v1/runners")).runners[0];
  if (!isFull) await eventually(async () => expect(await status()).toMatchObject({ state: "ready" }));

  const submit = (subtask, plan) =>
    server.submit({
      name: "full",
      repo: { url: repo.url, ref: "main" },
      subtasks: [{ id: "a", needs_worktree: true, max_attempts: 1, env: { NOTES: notes }, ...subtask }],
      ...plan,
    });
  return {
    ...{ server, disk, repo, runner, startRunner, status, submit },
    runs: (name = "runs") => readFileSync(`${notes}/${name}`, "utf8").split("\n").length - 1,
    atGate: () => eventually(() => expect(existsSync(`${notes}/waits`)).toBe(true)),
    openGate: () => writeFileSync(`${notes}/open`, ""),
    waitsForRoom: ({ id }) =>
      eventually(async () => {
        const [{ status, reason }] = (await server.get(`/v1/swarms/${id}`)).subtasks;
        expect([status, reason]).toEqual(["running", expect.stringMatching(/^Waiting for room.*its disk is full/)]);
      }),
    async completed(swarm) {
      const ended = await server.ended(swarm);
      expect(ended.status, JSON.stringify(ended.subtasks[0].result)).toBe("completed");
      return ended;
    },
  };
}

const COUNT = 'echo >> "$NOTES/runs"';
const GATE = 'touch "$NOTES/waits"; until [ -e "$NOTES/open" ]; do sleep 0.05; done';

test.each([
  ["bytes", /its disk is full: .* MiB free/],
  ["inodes", /its disk is full: .* inodes free/],
])("out of %s, a runner takes no work, says why, and returns", async (resource, reason) => {
  const { server, disk, submit, status, completed } = await setUp();
  disk.fill(resource);
  await eventually(async () =>
    expect(await status()).toMatchObject({ state: "paused", reason: expect.stringMatching(reason) }),
  );
  expect((await swarmdex(["runners"], { env: server.env })).stdout).toMatch(reason);
  const swarm = await submit({ run: "echo 1 > a" });
  expect(JSON.stringify(await server.get(`/v1/swarms/${swarm.id}`))).toMatch(reason);
  disk.free();
  await completed(swarm);
});

test.each(["bytes", "inodes"])(
  "a command that runs out of %s is handed back, and uses no attempt",
  async (resource) => {
    const { server, disk, submit, atGate, openGate, runs, completed } = await setUp();
    const swarm = await submit({ run: `${COUNT}; ${GATE}; { mkdir -p made; seq 99999 > made/a; } 2>/dev/null` });
    await atGate();
    disk.fill(resource);
    openGate();
    await eventually(async () =>
      expect((await server.get(`/v1/swarms/${swarm.id}`)).subtasks[0].reason).toMatch(/small is paused \(its disk/),
    );
    disk.free();
    await completed(swarm);
    expect(runs()).toBe(2);
  },
);

test.each(["bytes", "inodes"])("finished work whose save runs out of %s waits, and runs once", async (resource) => {
  const { waitsForRoom, disk, repo, submit, atGate, openGate, runs, completed } = await setUp();
  const swarm = await submit({ run: `${COUNT}; echo done > a; ${GATE}` });
  await atGate();
  disk.fill(resource);
  openGate();
  await waitsForRoom(swarm);
  disk.free();
  const { commit } = await completed(swarm);
  expect([git(repo.url, "show", `${commit}:a`), runs()]).toEqual(["done", 1]);
});

test("a check that meets a full disk is run again, and the work is not", async () => {
  const { waitsForRoom, disk, submit, atGate, openGate, runs, completed } = await setUp();
  const check = `echo >> "$NOTES/checks"; ${GATE}; seq 99999 > built`;
  const swarm = await submit({ run: `${COUNT}; echo done > a`, check, max_rounds: 1 });
  await atGate();
  disk.fill();
  openGate();
  await waitsForRoom(swarm);
  disk.free();
  await completed(swarm);
  expect([runs(), runs("checks")]).toEqual([1, 2]);
});

test("a runner that is stopped while a check waits for room goes on from the finished work", async () => {
  const { waitsForRoom, disk, runner, startRunner, submit, atGate, openGate, runs, completed } = await setUp();
  const swarm = await submit({ run: `${COUNT}; echo done > a`, check: `${GATE}; seq 99999 > built`, max_rounds: 1 });
  await atGate();
  disk.fill();
  openGate();
  await waitsForRoom(swarm);
  await runner.stop();
  disk.free();
  startRunner();
  await completed(swarm);
  expect(runs()).toBe(1);
});

test("a result that found no room is written once there is, and outlasts a kill", async () => {
  const { server, disk, runner, startRunner, submit, atGate, openGate, runs, completed } = await setUp();
  const swarm = await submit({ run: `${COUNT}; ${GATE}; seq 9000`, needs_worktree: false }, { repo: undefined });
  await atGate();
  await server.restart(async () => {
    disk.fill();
    openGate();
    await eventually(() => expect(runner.output()).toMatch(/Cannot update the records in .*results: ENOSPC/));
    await eventually(() => expect(runner.output()).toMatch(/takes no work while its disk is full/));
    disk.free();
    const results = `${disk.outside}/runner/v1/results`;
    const stored = await eventually(() => JSON.parse(readFileSync(`${results}/${readdirSync(results)[0]}`, "utf8")));
    expect(stored).toMatchObject({ success: true, error: null });
    await runner.stop("SIGKILL");
  });
  startRunner();
  await completed(swarm);
  expect(runs()).toBe(1);
});

test("work that fills the disk itself fails in the end, and leaves the runner its room", async () => {
  const { server, submit, runs, completed } = await setUp();
  const failed = await server.ended(await submit({ run: `${COUNT}; head -c 30M /dev/urandom > large` }));
  expect([failed.subtasks[0].result.error, runs()]).toEqual([expect.stringMatching(/filled up 3 times/), 3]);
  await completed(await submit({ run: "echo 1 > a" }));
});

test("a runner deletes the set-ups that it keeps to make room", async () => {
  const { disk, submit, status, completed } = await setUp();
  const setup = { setup: "head -c 4M /dev/urandom > deps", setup_inputs: ["lock"] };
  await completed(await submit({ run: "echo 1 > a" }, setup));
  const setups = () => readdirSync(`${disk.outside}/runner/v1/setups`);
  expect(setups()).not.toEqual([]);
  disk.fill();
  await eventually(() => expect(setups()).toEqual([]));
  await completed(await submit({ run: "echo 2 > a" }));
  expect(await status()).toMatchObject({ state: "ready" });
});

test("a runner that is started with no inodes left waits for some", async () => {
  const { disk, runner, submit, completed } = await setUp({ isFull: "inodes" });
  await eventually(() => expect(runner.output()).toMatch(/starts once its disk has room/));
  disk.free();
  await completed(await submit({ run: "echo 1 > a" }));
});

test.each(["bytes", "inodes"])("/readyz answers 503 while the server is out of %s", async (resource) => {
  const disk = await smallDisk();
  const server = disk.start(["serve", "--port", "0", "--state", `${disk.folder}/state`], {
    SWARMDEX_TOKEN: ADMIN_TOKEN,
  });
  const url = await eventually(() => /listening on (http:\S+)\n/.exec(server.output())[1]);
  const withoutToken = new Client(url, "");
  await withoutToken.checkReady();
  disk.fill(resource);
  await eventually(() => expect(withoutToken.checkReady()).rejects.toMatchObject({ status: 503, code: "not_ready" }));
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  const doctor = await swarmdex(["doctor"], { env: { SWARMDEX_URL: url, SWARMDEX_TOKEN: ADMIN_TOKEN } });
  expect(doctor.stdout).toMatch(/failed +storage +The server cannot write its state/);
  disk.free();
  await eventually(() => withoutToken.checkReady());
});
