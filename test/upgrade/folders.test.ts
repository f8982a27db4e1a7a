// Today's command takes over what a release's command left on a machine.
import { appendFileSync, cpSync, existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scriptedPool, TOKEN } from "../runner/scripted-pool.ts";
import { BIN, startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { unpack, versionsWith } from "./archives.ts";
import {
  agentFile,
  homeThatReaches,
  replaceInFiles,
  runnerArguments,
  saveCommandFiles,
  saveFinishedWork,
  saveRunnerFolder,
} from "./save-folders.ts";

/** Starts today's runner in an unpacked folder, beside a git host that has none of its work. */
async function takeOver(dir) {
  const runnerDir = path.join(dir, "runner");
  const origin = path.join(dir, "origin.git");
  replaceInFiles(dir, { "@RUNNER@": runnerDir, "@ORIGIN@": origin });
  expect(git(origin, "for-each-ref", "refs/swarmdex")).toBe("");

  const pool = await scriptedPool();
  const env = { SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN, HOME: homeThatReaches(origin) };
  const runner = startCommand(runnerArguments(runnerDir), { env });
  await runner.printed(/is registered/);
  return { pool, runner, origin };
}

test.each(versionsWith("finished-work"))(
  "a runner pushes and checks the work that one of %s finished",
  async (version) => {
    const { dir, saved } = await unpack(version, "finished-work", saveFinishedWork);
    const { pool, runner, origin } = await takeOver(dir);
    expect(await pool.resultOf({ attempt_id: saved.attempt_id, subtask: {} })).toMatchObject({
      success: true,
      result: `${saved.number}\n`,
      ref: saved.ref,
      changed_files: ["work.txt"],
      check: { passed: true, output: saved.number },
    });
    expect(git(origin, "show", `${saved.ref}:work.txt`)).toBe(saved.number);
    await runner.stop();
  },
);

test.each(versionsWith("runner"))("a runner pushes and reports what one of %s left", async (version) => {
  const { dir, saved } = await unpack(version, "runner", saveRunnerFolder);
  const { pool, runner, origin } = await takeOver(dir);
  const result = await pool.resultOf({ attempt_id: saved.unsent, subtask: {} });
  expect(result).toMatchObject({ success: true, result: "done\n" });
  for (const [content, ref] of Object.entries(saved.pushes))
    expect(git(origin, "show", `${ref}:work.txt`)).toBe(content);
  await runner.stop();
});

test.each(versionsWith("command"))("the pulled files and the git hook of %s still work", async (version) => {
  const { dir } = await unpack(version, "command", saveCommandFiles);
  const server = await startServer();
  onTestFinished(server.stop);

  // Only the record can say which of these files are pull's own to replace or remove.
  const cwd = path.join(dir, "project");
  const pulled = (name) => path.join(cwd, `.claude/agents/${name}.md`);
  appendFileSync(pulled("edited"), "My own line.\n");
  await swarmdex(["deploy", folder({ "changed.md": agentFile("changed", "New work.") })], { env: server.env });
  const pull = await swarmdex(["pull", "--prune"], { cwd, env: server.env });
  expect(pull.exitCode, pull.stdout + pull.stderr).toBe(0);
  expect(readFileSync(pulled("changed"), "utf8")).toContain("New work.");
  expect(readFileSync(pulled("edited"), "utf8")).toContain("My own line.");
  expect(existsSync(pulled("gone"))).toBe(false);

  // The push has no server or token in its environment, so the hook must use the stored ones.
  const hooked = path.join(dir, "hooked");
  replaceInFiles(hooked, { "@SERVER@": server.url, "@BIN@": BIN, "@NODE@": process.execPath });
  const { url, checkout } = repository();
  cpSync(hooked, url, { recursive: true });
  folder({ "agents/poet.md": agentFile("poet", "Rhyme.") }, checkout);
  git(checkout, "add", "-A");
  git(checkout, "commit", "-m", "Add a poet");
  git(checkout, "push", url, "main");
  expect(await server.get("/v1/agents/poet/prompt?project=hooked")).toBe("Rhyme.");
});
