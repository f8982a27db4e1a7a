import { readdirSync, readFileSync } from "node:fs";
import { afterAll, expect, test, vi } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const server = await startServer();
const repo = repository();
const env = { ...server.env, TMPDIR: folder() };
const runner = startCommand(
  ["runner", "--name", "r", "--dir", folder(), "--repo", repo.url, "--executors", "command"],
  { env },
);
afterAll(async () => {
  await runner.stop("SIGINT");
  await server.stop();
});

const cli = (...args) => swarmdex(args, { env, cwd: repo.checkout });
async function json(...args) {
  const ended = await cli(...args, "--json");
  expect(ended.exitCode, ended.stderr).toBe(0);
  return JSON.parse(ended.stdout);
}
const run = async (plan) => server.ended(await server.submit({ repo: { url: repo.url }, ...plan }));
const fileIn = ({ path }, name) => readFileSync(`${path}/${name}`, "utf8");

test("a failure is looked into, retried, and each attempt's work checked out", async () => {
  const command = 'echo "try $SWARMDEX_ATTEMPT" | tee a; test $SWARMDEX_ATTEMPT = 3';
  const { id } = await run({ name: "flaky", subtasks: [{ id: "a", run: command }] });
  await vi.waitFor(
    async () => expect((await cli("status", "--status", "failed")).stdout).toMatch(/failed +0\/1.*flaky/),
    20_000,
  );
  expect((await cli("status", id)).stdout).toMatch(/0 +a +failed[\s\S]*flaky failed/);
  expect((await cli("status", id, "a")).stdout).toMatch(/Attempts:\n +1 +failed .*refs\/swarmdex\//);
  expect((await cli("checkout", id)).stderr).toContain("has no merge. Name a subtask");

  expect((await cli("retry", id, "-f")).exitCode).toBe(1);
  const retried = await cli("retry", id, "--follow");
  expect(retried.exitCode, retried.stderr).toBe(0);
  expect(retried.stderr).toContain("a completed");
  expect(retried.stderr).not.toContain("a failed");
  expect((await cli("logs", id, "a")).stdout).toContain("try 3");
  expect((await json("logs", id, "a", "--attempt", 1)).logs).toMatchObject([
    { text: expect.stringContaining("try 1") },
  ]);
  expect((await cli("logs", id, "a", "--attempt", 4, "-f")).stderr).toContain("It has had 3 attempts");

  folder({ "README.md": "unsaved" }, repo.checkout);
  const state = () => [readdirSync(repo.checkout, { recursive: true }), git(repo.checkout, "diff")];
  const before = state();
  const first = await json("checkout", id, "a", "--attempt", 1);
  expect([fileIn(first, "a"), fileIn(await json("checkout", id), "a")]).toEqual(["try 1\n", "try 3\n"]);
  const dir = `${folder()}/work`;
  const withoutServer = await swarmdex(["checkout", first.ref, "--repo", repo.url, "--dir", dir]);
  expect([withoutServer.stdout, git(dir, "rev-parse", "HEAD")]).toEqual([dir, first.commit]);
  expect((await cli("checkout", id, "--dir", ".")).stderr).toContain("exists already");
  expect((await cli("checkout", `refs/swarmdex/${id}/none`)).stderr).toContain("has no refs/swarmdex/");
  expect(state()).toEqual(before);
});

test("a merge that failed `verify` has a log and can be checked out", async () => {
  const { id } = await run({ verify: "echo two tests fail; false", subtasks: [{ run: "echo B > b" }] });
  expect((await cli("logs", id, "integrate", "-f")).stdout).toContain("two tests fail");
  expect(fileIn(await json("checkout", id), "b")).toBe("B\n");
  expect((await cli("logs", id, "typo")).stderr).toBe('error: The swarm has no subtask "typo"');
});

test("status shows all of a held command, also what an escape sequence would hide", async () => {
  const subtasks = [{ id: "a", run: "true \u001b]0;touch hidden\u0007", approval: true }];
  const { id } = await server.submit({ pool: newPool(), subtasks });
  expect((await cli("status", id, "a")).stdout).toContain("true \\u001b]0;touch hidden\\u0007");
});

test("logs -f waits for the start, and goes on through a second attempt", async () => {
  const pool = newPool();
  const { id } = await server.submit({ pool, subtasks: [task("a")] });
  const logs = startCommand(["logs", id, "a", "-f"], { env });
  await logs.printed(/Waiting for a to start/);
  const scripted = await scriptedRunner(server, { pool });
  for (const [attempt, result] of [
    [1, { success: false, retryable: true }],
    [2, {}],
  ]) {
    const assignment = await scripted.got("a", attempt);
    await scripted.report({ logs: [{ attempt_id: assignment.attempt_id, text: `\u001b[2Jline ${attempt}\n` }] });
    await logs.printed(new RegExp(`line ${attempt}`));
    await scripted.finish(assignment, result);
  }
  expect(await logs.ended).toMatchObject({ exitCode: 0, stdout: "line 1\nline 2" });
});

test("cancel, then retry with a skip, a note and one half of the budget", async () => {
  const plan = {
    pool: newPool(),
    budget: { usd: 1, tokens: 500 },
    subtasks: [{ ...task("a"), agent: "Explore" }, task("b")],
  };
  const { id } = await server.submit(plan);
  expect((await cli("status", id)).stdout).toMatch(/a +pending +Explore [\s\S]*is running\nWaiting/);
  expect((await json("cancel", id)).status).toBe("cancelled");
  const swarm = await json("retry", id, "--skip", "a", "--note", "b=Use x=1", "--budget", 5);
  expect(swarm).toMatchObject({ status: "running", budget: { usd: 5, tokens: 500 } });
  expect([subtaskOf(swarm, "a").status, subtaskOf(swarm, "b").instruction]).toEqual([
    "cancelled",
    "Work on b\n\nUse x=1",
  ]);
  await until(async () => (await server.get("/v1/swarms")).swarms[0]?.id === id);
  expect((await json("status", "--limit", 1)).swarms).toMatchObject([{ id }]);
});

test("every command has --help, and all that print an outcome have --json", async () => {
  async function lackingJson(...words) {
    const { stdout, exitCode } = await swarmdex([...words, "--help"]);
    expect([exitCode, stdout]).toEqual([0, expect.stringContaining(["Usage: swarmdex", ...words].join(" "))]);
    const listed = stdout.slice(stdout.indexOf("Options:")).matchAll(/^ {2}(?!help)([a-z][a-z-]+)/gm);
    const names = [...listed].map(([, name]) => name);
    if (names.length === 0) return stdout.includes("--json") ? [] : [words.join(" ")];
    const lacking = [];
    for (const name of names) lacking.push(...(await lackingJson(...words, name)));
    return lacking;
  }
  expect(await lackingJson()).toEqual(["deploy-worker", "runner"]);
}, 120_000);

/** The arguments of each `swarmdex retry` that a summary offers. */
const offeredIn = ({ stdout }) =>
  [...stdout.matchAll(/^ +swarmdex (retry .*)$/gm)].map(([, words]) => words.split(" "));

test("a conflict is ended by the command that is offered first", async () => {
  const subtasks = ["a", "b"].map((id) => ({ id, run: `echo ${id} >> both`, needs_worktree: true }));
  const { id } = await run({ subtasks });
  const [first, ...others] = offeredIn(await cli("status", id));
  expect(first).toEqual(["retry", id, "--after", "b=a"]);
  expect(others).toContainEqual(["retry", id, "--skip", "b"]);
  const retried = await cli(...first, "-f");
  expect([retried.exitCode, offeredIn(retried)]).toEqual([0, []]);
  expect(fileIn(await json("checkout", id), "both")).toBe("a\nb\n");
});

test("a failure offers a redo and skips, and what is skipped reads as skipped", async () => {
  const { id } = await run({
    subtasks: [
      { id: "good", run: "true" },
      { id: "bad", run: "false", max_attempts: 1 },
    ],
  });
  const again = await cli("retry", id, "--redo", "good", "-f");
  expect(again.stderr).toMatch(/good running/);
  expect(again.stdout).toContain("(add --note 'bad=TEXT')");
  expect(offeredIn(again).map((words) => words.slice(2).join(" "))).toEqual([
    "",
    "--redo bad",
    "--skip bad",
    "--skip-unfinished",
  ]);
  const finished = await cli("retry", id, "--skip-unfinished", "-f");
  expect([finished.exitCode, finished.stdout]).toEqual([0, expect.stringContaining("Skipped by a person: bad")]);
  expect((await cli("status", id)).stdout).toMatch(/bad +skipped/);
  for (const flags of [
    ["--after", "bad="],
    ["--redo", ""],
  ]) {
    expect((await cli("retry", id, ...flags)).stderr).toMatch(/is invalid/);
  }
});
