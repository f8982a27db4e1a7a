import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { REQUIRED_FLAGS } from "../../runner/executors/claude/arguments.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startServer } from "../support/server.ts";

const fileOf = (...subtasks) => path.join(folder({ "job.json": JSON.stringify({ subtasks }) }), "job.json");

test("a local run makes a branch from HEAD and leaves nothing else behind", async () => {
  const [{ checkout }, TMPDIR] = [repository(), folder()];
  folder({ "unsaved.txt": "mine" }, checkout);
  const ended = await swarmdex(["run", fileOf({ run: "ls > a" }), "--json"], { cwd: checkout, env: { TMPDIR } });
  expect(ended.exitCode, ended.stderr).toBe(0);
  expect(ended.stderr).toContain("without your uncommitted changes");
  expect(git(checkout, "show", `${JSON.parse(ended.stdout).branch}:a`)).toBe("README.md\na");
  expect(git(checkout, "status", "--porcelain", "--branch")).toBe("## main\n?? unsaved.txt");
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("a failure is shown with its cause, and work that git cannot take stays on disk", async () => {
  const file = fileOf(
    { id: "bad", run: "echo no such table >&2; exit 3" },
    { run: "git init -q in; echo mine > in/a" },
  );
  const ended = await swarmdex(["run", file], { cwd: repository().checkout, env: { TMPDIR: folder() } });
  expect(ended.exitCode).toBe(1);
  expect(ended.stdout).toMatch(/bad failed:[\s\S]*no such table/);
  const kept = /is kept in (.*)/.exec(ended.stderr)[1];
  const saved = readdirSync(kept, { recursive: true }).find((name) => name.endsWith("in/a"));
  expect(readFileSync(path.join(kept, saved), "utf8")).toBe("mine\n");
});

test("a dry run shows the repository's own agents and runs nothing", async () => {
  const cwd = folder({
    ".claude/agents/scout.md": "---\nname: scout\ndescription: Looks.\nmodel: haiku\n---\nLook.\n",
  });
  const look = { id: "look", agent: "scout", specialty: "research", instruction: "Look" };
  const ended = await swarmdex(["run", fileOf(look, { run: `touch ${cwd}/ran` }), "--dry-run"], { cwd });
  expect(ended.stdout, ended.stderr).toMatch(/look +scout +claude-haiku\S+ +shared +"research" in the specialty/);
  expect(existsSync(`${cwd}/ran`)).toBe(false);
});

test("a dry run prints one subtask's prompts", async () => {
  const cwd = folder({ ".claude/agents/scout.md": "---\nname: scout\ndescription: Looks.\n---\nYou look.\n" });
  const file = fileOf({ id: "look", agent: "scout", instruction: "Find the bug" });
  const ended = await swarmdex(["run", file, "--dry-run", "--prompt", "look"], { cwd });
  expect(ended.stdout, ended.stderr).toMatch(/System prompt.*You look\..*Task prompt.*# Your task\n\nFind the bug/s);
  expect((await swarmdex(["run", file, "--prompt", "look"], { cwd })).stderr).toContain("needs --dry-run");
});

test("a failed check and a broken outputs file are mended in later rounds, which leave one commit", async () => {
  const { checkout } = repository();
  const run = [
    'echo "$SWARMDEX_ROUND" >> rounds',
    `if grep -q 'OUTPUTS was not written' "$SWARMDEX_CONTEXT"; then echo '{"n": "x"}' > "$SWARMDEX_OUTPUTS"; fi`,
  ].join("\n");
  const file = fileOf({ run, check: "grep -q 2 rounds", outputs: { n: {} }, max_rounds: 3 });
  const ended = await swarmdex(["run", file, "--json"], { cwd: checkout });
  expect(ended.exitCode, ended.stderr).toBe(0);
  const { branch, subtasks } = JSON.parse(ended.stdout);
  expect(subtasks[0].result.outputs).toEqual({ n: "x" });
  expect(git(checkout, "show", `${branch}:rounds`)).toMatch(/^1\n2/);
  expect(git(checkout, "rev-list", "--count", `main..${branch}`)).toBe("1");
});

test("a local run gives an agent in .claude/agents its skills from .claude/skills", async () => {
  const cwd = folder({
    ".claude/agents/scout.md": "---\nname: scout\ndescription: Looks.\nskills: brevity\n---\nLook.\n",
    ".claude/skills/brevity/SKILL.md": "---\nname: brevity\ndescription: Is brief.\n---\nUse few words.\n",
    ".claude/notes/broken.md": "---\nname: never closed\n",
    "bin/claude": `#!/bin/sh
      [ "$1" = --help ] && exec echo ${REQUIRED_FLAGS.join(" ")}
      for each; do case $each in --append-system-prompt-file=*) seen=$(grep few "\${each#*=}");; esac; done
      printf '{"type":"result","subtype":"success","is_error":false,"structured_output":{"status":"done","result":"%s"}}' "$seen"`,
  });
  chmodSync(`${cwd}/bin/claude`, 0o755);
  const env = { PATH: `${cwd}/bin:${process.env.PATH}`, HOME: folder() };
  const ended = await swarmdex(["run", fileOf({ agent: "scout", instruction: "Look" }), "--json"], { cwd, env });
  expect(JSON.parse(ended.stdout).subtasks[0].result.result).toBe("Use few words.");
  expect(ended.stderr).not.toContain("broken.md");
});

test("a local run refuses to wait for a label", async () => {
  const ended = await swarmdex(["run", fileOf({ id: "a", run: "true", labels: ["gpu"] })]);
  expect(ended).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/^error: .*"a" asks for .*$/) });
});

test("a waiting swarm says why, is followed through a restart, and is cancelled by Ctrl-C", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  const run = startCommand(["run", fileOf({ run: "true" }), "--json"], { env: server.env });
  await run.printed(/Waiting.*runner/i);
  await server.restart(() => run.printed(/Trying again/));
  await run.printed(/The server is back/);
  const ended = await run.stop("SIGINT");
  expect([ended.exitCode, JSON.parse(ended.stdout).status]).toEqual([1, "cancelled"]);
});
