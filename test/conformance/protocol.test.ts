// The server keeps to docs/reference/runner-protocol.md, as seen by a runner that shares no code with it.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { cleanEnv, folder, git, repository } from "../support/files.ts";
import { newPool, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer, subtaskOf } from "../support/server.ts";
import { startSmallRunner } from "./small-runner.mjs";

const LEASE_SECONDS = 3;
const server = await startServer({ SWARMDEX_LEASE_SECONDS: String(LEASE_SECONDS) });
afterAll(server.stop);

async function served() {
  const pool = newPool();
  const repo = repository();
  const dir = folder();
  const options = { serverUrl: server.url, token: ADMIN_TOKEN, pool, repos: [repo.url], dir, env: cleanEnv };
  const runner = await startSmallRunner(options);
  onTestFinished(runner.stop);
  const submit = (plan) => server.submit({ pool, repo: { url: repo.url }, ...plan });
  return { repo, runner, options, submit, run: async (plan) => server.ended(await submit(plan)) };
}

async function untilLogged({ id }, subtask, words) {
  const route = `/v1/swarms/${id}`;
  const attempt = await until(async () => (await server.get(`${route}/subtasks/${subtask}`)).attempt_history[0]);
  await until(async () => (await server.get(`${route}/attempts/${attempt.attempt_id}/log`)).text.includes(words));
}

test("a graph of commands ends in one merged, verified and published branch", async () => {
  const { repo, run } = await served();
  const swarm = await run({
    verify: "test -s both",
    subtasks: [
      { id: "a", run: "echo a > a" },
      { id: "b", run: 'echo "$WORD" > b', env: { WORD: "b" } },
      { id: "both", dependencies: ["a", "b"], run: "cat a b | tee both" },
      { id: "apart", run: "echo apart > apart" },
    ],
  });
  expect(swarm, swarm.reason).toMatchObject({ status: "completed", branch: `swarmdex/${swarm.id}` });
  expect(git(repo.url, "rev-parse", swarm.branch)).toBe(swarm.commit);
  expect([repo.show(`${swarm.branch}:both`), repo.show(`${swarm.branch}:apart`)]).toEqual(["a\nb", "apart"]);
  expect(subtaskOf(swarm, "both").result.result).toBe("a\nb\n");
});

test("a swarm that changes nothing has no branch", async () => {
  const { run } = await served();
  expect(await run({ subtasks: [{ id: "a", run: "cat README.md" }] })).toMatchObject({
    status: "completed",
    branch: null,
  });
});

test("a conflict fails the swarm, and a retry without one side publishes the other", async () => {
  const { repo, run } = await served();
  const failed = await run({ subtasks: ["a", "b"].map((id) => ({ id, run: `echo ${id} > README.md` })) });
  expect(failed).toMatchObject({ status: "failed", branch: null, reason: expect.stringContaining("README.md") });
  await server.expectStatus(200, "POST", `/v1/swarms/${failed.id}/retry`, { skip: ["b"] });
  const { branch } = await server.ended(failed);
  expect(repo.show(`${branch}:README.md`)).toBe("a");
});

test("a failed verify publishes nothing", async () => {
  const { repo, run } = await served();
  const swarm = await run({ verify: "test -e missing", subtasks: [{ id: "a", run: "echo a > a" }] });
  expect(swarm).toMatchObject({ status: "failed", branch: null });
  expect(swarm.steps.find(({ kind }) => kind === "integrate").status).toBe("failed");
  expect(git(repo.url, "branch", "--list", "swarmdex/*")).toBe("");
});

test("a failure and a timeout are final, with their causes", async () => {
  const { run } = await served();
  const subtasks = [
    { id: "fails", run: "echo why; exit 3" },
    { id: "slow", run: "exec sleep 60", timeout_seconds: 1 },
  ];
  expect((await run({ repo: undefined, subtasks })).subtasks).toMatchObject([
    { status: "failed", attempts: 1, result: { result: "why\n", error: "Ended with 3" } },
    { status: "timed_out", attempts: 1 },
  ]);
});

test("heartbeats keep a quiet attempt's lease, and a cancel stops it with its work pushed", async () => {
  const { repo, submit } = await served();
  const swarm = await submit({ subtasks: [{ id: "a", run: "echo half > work; echo started; exec sleep 60" }] });
  await untilLogged(swarm, "a", "started");
  // A silent runner would have lost the attempt by then, even with the one extra lease that it may be given.
  await sleep(2.5 * LEASE_SECONDS * 1000);
  expect(await server.get(`/v1/swarms/${swarm.id}/subtasks/a`)).toMatchObject({ status: "running", attempts: 1 });

  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/cancel`);
  const pushed = await until(() => git(repo.url, "log", "--all", "--format=%H", "--", "work"));
  expect(repo.show(`${pushed}:work`)).toBe("half");
  expect(await server.ended(swarm)).toMatchObject({ status: "cancelled", branch: null });
});

test("registering a name again ends the earlier runner, and the new one gets the work", async () => {
  const { runner, options, run } = await served();
  const successor = await startSmallRunner(options);
  onTestFinished(successor.stop);
  await runner.ended;
  expect((await run({ repo: undefined, subtasks: [{ id: "a", run: "echo here" }] })).status).toBe("completed");
});
