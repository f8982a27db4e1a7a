import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { GitHostError, TransientError } from "../../runner/failure.ts";
import { Git } from "../../runner/git/git.ts";
import { remoteFailure } from "../../runner/git/host-failure.ts";
import { Remote } from "../../runner/git/remote.ts";
import { httpHost } from "../lfs/http-host.ts";
import { startCommand } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { assignment, scriptedPool, TOKEN, until } from "./scripted-pool.ts";

async function hosted() {
  const [pool, bare, dir, marks] = [await scriptedPool(), repository(), folder(), folder()];
  const host = await httpHost(bare.url);
  const repo = { ...bare, url: host.url };
  const runs = () => (existsSync(`${marks}/runs`) ? readFileSync(`${marks}/runs`, "utf8") : "");
  const start = () => pool.runner({ dir, repos: [repo.url] });
  async function startKillable() {
    const flags = ["--dir", dir, "--repo", repo.url, "--listen", 0, "--executors", "command"];
    const runner = startCommand(["runner", ...flags], { env: { SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN } });
    await runner.printed(/is registered/);
    return { stop: () => runner.stop("SIGKILL") };
  }
  const waits = () => pool.reports.at(-1)?.waiting[0];
  /** The host goes down as the work ends. */
  async function finishInOutage(more) {
    host.fault = () => (runs() ? 503 : null);
    const given = assignment({ repo, run: `echo x > new; echo said; echo ran >> ${marks}/runs`, ...more });
    await pool.deliver([given]);
    await until(waits);
    return given;
  }
  return { pool, bare, dir, marks, host, repo, runs, start, startKillable, waits, finishInOutage };
}

test("finished work says why it waits, and is pushed when the host is back", async () => {
  const { pool, bare, dir, host, runs, start, waits, finishInOutage } = await hosted();
  await start();
  const given = await finishInOutage();
  expect(waits()).toEqual({ attempt_id: given.attempt_id, service: "git", reason: expect.stringContaining("503") });
  host.fault = () => null;
  const { success, ref } = await pool.resultOf(given);
  expect([success, bare.show(`${ref}:new`), runs(), waits()]).toEqual([true, "x", "ran\n", undefined]);
  expect(readdirSync(`${dir}/v1/finished`)).toEqual([]);
});

test.each(["start", "startKillable"])("a wait outlasts the runner, and the check follows (%s)", async (how) => {
  const stack = await hosted();
  const { pool, bare, host, runs, start, waits, finishInOutage } = stack;
  const first = await stack[how]();
  const given = await finishInOutage({ subtask: { check: "cat new" } });
  await first.stop();
  pool.reports.length = 0;
  await start();
  await until(waits);
  host.fault = () => null;
  const result = await pool.resultOf(given);
  expect(result).toMatchObject({ success: true, result: "said\n", check: { passed: true, output: "x" } });
  expect([bare.show(`${result.ref}:new`), result.changed_files, runs()]).toEqual(["x", ["new"], "ran\n"]);
});

test.each(["worktree", "shared"])("after a kill in the check, only the check runs again (%s)", async (mode) => {
  const { pool, marks, repo, runs, start, startKillable } = await hosted();
  const first = await startKillable();
  const check = `test ! -e litter; touch litter; if mkdir ${marks}/began 2>/dev/null; then sleep 60; fi; cat README.md`;
  const given = assignment({ repo, workspace: { mode }, run: `echo ran >> ${marks}/runs`, subtask: { check } });
  await pool.deliver([given]);
  await until(() => existsSync(`${marks}/began`));
  await first.stop();
  await start();
  expect([(await pool.resultOf(given)).check, runs()]).toEqual([
    { passed: true, output: "hello", exit_code: 0 },
    "ran\n",
  ]);
});

test("a cancel ends the wait, and the work is still pushed", async () => {
  const { pool, bare, host, start, finishInOutage } = await hosted();
  await start();
  const given = await finishInOutage();
  await pool.deliver([], { cancel: [given.attempt_id] });
  expect(await pool.resultOf(given)).toMatchObject({ success: false, commit: null, ref: null });
  host.fault = () => null;
  await until(() => git(bare.url, "for-each-ref", given.workspace.push_ref));
});

test("an attempt that has done no work yet is handed back as an outage", async () => {
  const { pool, host, repo, start } = await hosted();
  await start();
  host.fault = () => 502;
  const workspace = { branch: "swarmdex/tidy", after: [{ id: "a", commit: repo.base, ref: "refs/swarmdex/s1/a" }] };
  for (const kind of ["resolve", "subtask", "integrate", "publish"]) {
    expect((await pool.run({ repo, kind, workspace })).outage).toEqual({ service: "git", retry_after_seconds: null });
  }
});

test("a refused login or push at resolve is final, and an address that never answered is not waited for", async () => {
  const { pool, host, repo, start } = await hosted();
  await start();
  const publish = { branch: "swarmdex/tidy", new_branch: true, history: "squash", check: true };
  const resolve = () => pool.run({ repo, kind: "resolve", workspace: { base: null, publish } });
  host.fault = ({ socket }) => socket.destroy() && 500;
  expect(await resolve()).toMatchObject({ outage: null, error: expect.stringContaining("check its address") });
  host.fault = () => 401;
  expect(await resolve()).toMatchObject({ outage: null, retryable: false, error: expect.stringMatching(/Username/) });
  host.fault = ({ url }) => (url.includes("receive-pack") ? 403 : null);
  expect(await resolve()).toMatchObject({ outage: null, retryable: false, fault: "cannot_publish" });
  host.fault = ({ socket }) => socket.destroy() && 500;
  expect((await resolve()).outage).toMatchObject({ service: "git" });
});

test("refs that are ready go in one push, and one that is refused fails alone", async () => {
  const [source, target, marks] = [repository(), repository(), folder()];
  const hook = `#!/bin/sh\necho push >> ${marks}/pushes\nif grep -q bad; then exit 1; fi`;
  writeFileSync(`${target.url}/hooks/pre-receive`, hook, { mode: 0o755 });
  const remote = new Remote(new Git(source.url), target.url);
  const push = (...names) =>
    Promise.allSettled(names.map((name) => remote.push(source.base, `refs/swarmdex/s/${name}`)));
  await push("a", "b", "c");
  expect(readFileSync(`${marks}/pushes`, "utf8")).toBe("push\n");
  expect((await push("d", "bad", "e")).map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(git(target.url, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/swarmdex")).toBe("a\nb\nc\nd\ne");
});

test("a host that asks for a pause is left alone", async () => {
  const repo = repository();
  const host = await httpHost(repo.url);
  let requests = 0;
  host.fault = () => ++requests && 429;
  const remote = new Remote(new Git(repo.url), host.url);
  await expect(remote.push(repo.base, "refs/swarmdex/s/a")).rejects.toMatchObject({ retryAfterSeconds: 60 });
  await expect(remote.list([])).rejects.toBeInstanceOf(GitHostError);
  expect(requests).toBe(1);
});

const failureOf = (stderr) => remoteFailure({ message: stderr, stderr, isLocal: false, timedOut: false });

test.each([
  ["wait", "remote: fatal error in commit_refs\n ! [remote rejected] a -> a (failure)"],
  ["wait", " ! [remote rejected] a -> a (Internal Server Error)"],
  ["wait", " ! [remote rejected] a -> a (Unable to determine if workflow can be created or updated due to timeout)"],
  ["wait", "ssh: connect to host example.com port 22: Connection timed out"],
  ["wait", "error: RPC failed; HTTP 502 curl 22 The requested URL returned error: 502"],
  ["again", " ! [remote rejected] a -> a (cannot lock ref 'a')"],
  ["again", "fatal: unable to access 'https://example.com/': SSL certificate problem: self-signed certificate"],
  ["fail", "error: RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly"],
  ["fail", "remote: Add a rate limit first\n ! [remote rejected] a -> a (pre-receive hook declined)"],
  ["fail", "git@example.com: Permission denied (publickey).\nConnection closed"],
  ["fail", "remote: Repository not found."],
])("%s: %s", (policy, stderr) => {
  const error = failureOf(stderr);
  expect([error instanceof GitHostError, error instanceof TransientError]).toEqual([
    policy === "wait",
    policy !== "fail",
  ]);
});

test("a refused workflow file names the permission that it takes", () => {
  const error = failureOf("(refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`)");
  expect([error instanceof TransientError, error.message]).toEqual([
    false,
    expect.stringContaining("Workflows: Read and write"),
  ]);
});
