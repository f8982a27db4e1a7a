import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import http from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { REQUIRED_FLAGS } from "../../runner/executors/claude/arguments.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { scriptedRunner } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";

const github = await startGithub();
const server = await startServer({ ...github.settings, SWARMDEX_GITHUB_WEBHOOK_SECRET: "a-secret-for-the-webhook" });
afterAll(() => Promise.all([server.stop(), github.stop()]));

async function doctor(args, options) {
  const { exitCode, stdout } = await swarmdex(["doctor", "--json", ...args], options);
  const { ok, checks } = JSON.parse(stdout);
  expect(exitCode).toBe(ok ? 0 : 1);
  const by = Object.fromEntries(
    checks.map(({ check, status, detail, fix }) => [check, `${status}: ${detail} | ${fix}`]),
  );
  return { ok, stdout, ...by };
}

function stub(help) {
  const program = `${folder({ program: `#!/bin/sh\necho '${help}'\n` })}/program`;
  chmodSync(program, 0o755);
  return program;
}

test("all is well, and nothing is written to the repository or to GitHub", async () => {
  const { url, checkout } = repository();
  git(checkout, "remote", "add", "origin", url);
  await scriptedRunner(server);
  const before = readdirSync(url, { recursive: true });
  const args = ["--github", "acme/shop", "--claude-program", stub(REQUIRED_FLAGS.join(" "))];
  const found = await doctor(args, { cwd: checkout, env: server.env });
  for (const check of ["git", "push", "claude", "server", "token", "storage", "runners", "github"])
    expect(found[check]).toMatch(/^ok/);
  expect([found.ok, found.codex]).toEqual([true, expect.stringMatching(/^skipped/)]);
  expect(readdirSync(url, { recursive: true })).toEqual(before);
  expect(github.requests.map(({ line }) => line)).toEqual([
    "GET /repos/acme/shop/pulls",
    "GET /repos/acme/shop/collaborators/acme/permission",
  ]);
});

test("each forge is checked, and the repository is tried on the one that it is on", async () => {
  const ask = (forge) => server.get(`/v1/${forge}?url=git@github.com:acme/shop.git`);
  expect(await ask("github")).toMatchObject({ credentials: true, repository: "acme/shop", problem: null });
  expect(await ask("gitea")).toMatchObject({ credentials: false, repository: null, problem: null });
  expect((await doctor([], { env: server.env })).gitea).toMatch(/^skipped.*no credentials for Gitea/);
  const named = await doctor(["--gitea", "acme/shop"], { env: server.env });
  expect(named.gitea).toMatch(/^warning.*SWARMDEX_GITEA_/);
});

test("without a server or agent programs it warns, unless a program is asked for", async () => {
  const { exitCode, stdout } = await swarmdex(["doctor"]);
  expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/warning +claude .*\n +Fix: [\s\S]*skipped +server/)]);
  expect((await doctor(["--executor", "codex"])).codex).toMatch(/^failed.*npm install -g @openai\/codex/);
  expect((await doctor(["--claude-program", stub("old")])).claude).toMatch(/^failed.*lacks --/);
  expect((await doctor([], { env: { PATH: folder() } })).git).toMatch(/^failed.*Install a current git/);
});

test("it tells a wrong address from a wrong token, a narrow one and GitHub's refusal", async () => {
  const using = (env) => doctor(["--github", "acme/shop"], { env: { ...server.env, ...env } });
  expect((await using({ SWARMDEX_URL: `${server.url}/v1` })).server).toMatch(/^failed.*with no path/);
  expect((await using({ SWARMDEX_TOKEN: "" })).settings).toMatch(/^failed: Set SWARMDEX_TOKEN/);
  expect((await using({ SWARMDEX_TOKEN: "wrong" })).token).toMatch(/^failed.*swarmdex token create/);
  const { token } = await server.expectStatus(201, "POST", "/v1/tokens", { name: "ci", scopes: ["submit"] });
  const narrow = await using({ SWARMDEX_TOKEN: token });
  expect(narrow.token).toMatch(/^warning: "ci" has the scopes submit.*needs read/);
  expect(narrow.github).toMatch(/^skipped.*"admin"/);
  github.fail(/pulls/, { status: 401, message: "Bad credentials" });
  expect((await using({})).github).toMatch(/^failed.*Bad credentials.*SWARMDEX_GITHUB_/);
});

test("a repository that can be read but not pushed to fails, and its password is not shown", async () => {
  const host = http.createServer((request, response) => {
    if (request.url.includes("git-receive-pack")) return response.writeHead(403).end();
    response.writeHead(200, { "content-type": "application/x-git-upload-pack-advertisement" });
    response.end("001e# service=git-upload-pack\n00000000");
  });
  await once(host.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => host.close());
  const found = await doctor(["--repo", `http://me:hunter2@127.0.0.1:${host.address().port}/shop.git`]);
  expect(found.push).toMatch(/^failed.*git push failed.*403.*write access/s);
  expect(found.stdout).not.toContain("hunter2");
});
