// Has the writer's command leave what it keeps outside the server: a runner's folder, pulled files and a git hook.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { httpHost } from "../lfs/http-host.ts";
import { assignment, scriptedPool, TOKEN, until } from "../runner/scripted-pool.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startWriterServer, WRITER_BIN } from "./archives.ts";
import { filesUnder } from "./state-files.ts";

/** A clone's folder is named after its URL, so the URL is fixed and git is told where it leads. */
export const REPO = "https://git.example/shop.git";

export function homeThatReaches(bareRepository) {
  const home = folder();
  git(home, "config", "--file", ".gitconfig", `url.${bareRepository}.insteadOf`, REPO);
  return home;
}

export const agentFile = (name, prompt) => `---\nname: ${name}\ndescription: Does a job\n---\n${prompt}\n`;

/** Rewrites the small text files that name a place on this machine. `replacements` maps old text to new. */
export function replaceInFiles(dir, replacements) {
  for (const file of filesUnder(dir)) {
    const before = readFileSync(file, "latin1");
    let after = before;
    for (const [old, replacement] of Object.entries(replacements)) after = after.replaceAll(old, replacement);
    if (after !== before) writeFileSync(file, after, "latin1");
  }
}

export const runnerArguments = (dir) => [
  "runner",
  "--dir",
  dir,
  "--listen",
  0,
  "--executors",
  "command",
  "--repo",
  REPO,
];

function copyRunnerAndOrigin(runnerDir, origin, dir) {
  cpSync(runnerDir, path.join(dir, "runner"), { recursive: true });
  git(dir, "clone", "--bare", "--no-local", "--template=", origin.url, "origin.git");
  git(path.join(dir, "origin.git"), "remote", "remove", "origin");
  replaceInFiles(dir, { [runnerDir]: "@RUNNER@", [origin.url]: "@ORIGIN@" });
}

/** The runner is killed with one result that the server has not taken, one refused push and one attempt at work. */
export async function saveRunnerFolder(dir) {
  const pool = await scriptedPool();
  const origin = repository();
  const repo = { url: REPO, base: origin.base };
  const env = { SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN, HOME: homeThatReaches(origin.url) };
  const runnerDir = folder();
  const runner = startCommand(runnerArguments(runnerDir), { env, script: WRITER_BIN });
  await runner.printed(/is registered/);

  writeFileSync(path.join(origin.url, "hooks/pre-receive"), "#!/bin/sh\nexit 1", { mode: 0o755 });
  const refused = assignment({ repo, run: "echo refused > work.txt" });
  // It writes until its runner is gone, and so ends with it.
  const interrupted = assignment({ repo, run: "echo interrupted > work.txt; while echo up; do sleep 0.2; done" });
  await pool.deliver([refused, interrupted]);
  await pool.resultOf(refused);
  await until(() => pool.logOf(interrupted).includes("up"));

  pool.status = 503;
  const unsent = assignment({ run: "echo done" });
  await pool.deliver([unsent]);
  await runner.printed(/completed/);
  await runner.stop("SIGKILL");

  copyRunnerAndOrigin(runnerDir, origin, dir);
  const pushes = { refused: refused.workspace.push_ref, interrupted: interrupted.workspace.push_ref };
  return { pushes, unsent: unsent.attempt_id };
}

/** The git host goes down as an attempt's work ends, and the runner is killed while it waits to push. */
export async function saveFinishedWork(dir) {
  const pool = await scriptedPool();
  const origin = repository();
  const host = await httpHost(origin.url);
  const home = homeThatReaches(host.url);
  const runnerDir = folder();
  const env = { SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN, HOME: home };
  const runner = startCommand(runnerArguments(runnerDir), { env, script: WRITER_BIN });
  await runner.printed(/is registered/);

  host.fault = ({ url }) => (url.includes("receive-pack") ? 503 : null);
  const repo = { url: REPO, base: origin.base };
  // A second run of the command would write and print another number.
  const given = assignment({ repo, run: "echo $$ | tee work.txt", subtask: { check: "cat work.txt" } });
  await pool.deliver([given]);
  await until(() => pool.reports.at(-1)?.waiting.length > 0);
  const number = await until(() => pool.logOf(given).match(/^\d+$/m)?.[0]);
  await runner.stop("SIGKILL");

  copyRunnerAndOrigin(runnerDir, origin, dir);
  return { attempt_id: given.attempt_id, ref: given.workspace.push_ref, number };
}

/** A project with three pulled agents, and the files that `install-hook` puts in a bare repository. */
export async function saveCommandFiles(dir) {
  const server = await startWriterServer({}, folder());
  async function run(args, cwd) {
    const ended = await swarmdex(args, { env: server.env, script: WRITER_BIN, cwd });
    expect(ended.exitCode, ended.stderr).toBe(0);
  }
  try {
    const agents = ["changed", "edited", "gone"].map((name) => [`${name}.md`, agentFile(name, "Old work.")]);
    await run(["deploy", folder(Object.fromEntries(agents))]);
    const project = path.join(dir, "project");
    mkdirSync(project);
    await run(["pull"], project);

    const { url } = repository();
    await run(["install-hook", url, "--layer", "project:hooked"]);
    const hooked = path.join(dir, "hooked");
    for (const file of ["hooks/post-receive", "swarmdex-credentials.json", "swarmdex-deploy"]) {
      cpSync(path.join(url, file), path.join(hooked, file));
    }
    replaceInFiles(hooked, { [server.url]: "@SERVER@", [WRITER_BIN]: "@BIN@", [process.execPath]: "@NODE@" });
    return {};
  } finally {
    await server.stop();
  }
}
