import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll } from "vitest";

const root = realpathSync(mkdtempSync(path.join(tmpdir(), "swarmdex-test-")));
afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

// First on PATH, so that no test can start an agent program that happens to be installed.
const shadows = mkdtempSync(path.join(root, "bin"));
for (const program of ["claude", "codex"])
  writeFileSync(path.join(shadows, program), "#!/bin/sh\nexit 127\n", { mode: 0o755 });

/** An environment that holds nothing of the machine's own settings. */
export const cleanEnv = {
  PATH: `${shadows}:${process.env.PATH}`,
  HOME: mkdtempSync(path.join(root, "home")),
  NO_COLOR: "1",
};

// What runs in this process, or inherits its environment, keeps out of the real state folder too.
process.env.XDG_STATE_HOME = path.join(cleanEnv.HOME, ".local", "state");

export function folder(files = {}, dir = mkdtempSync(path.join(root, "d"))) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    writeFileSync(path.join(dir, name), content);
  }
  return dir;
}

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.quotePath=false"];
  return execFileSync("git", [...identity, ...args], { cwd, env: cleanEnv, encoding: "utf8", stdio: "pipe" }).trim();
}

/** A bare repository with one commit on main, and the checkout that made it. */
export function repository(files = { "README.md": "hello\n" }) {
  const [url, checkout] = [folder(), folder(files)];
  git(url, "init", "--bare", "-b", "main");
  git(checkout, "init", "-b", "main");
  git(checkout, "add", "-A");
  git(checkout, "commit", "-m", "Start");
  git(checkout, "push", url, "main");
  return { url, checkout, base: git(url, "rev-parse", "main"), show: (revision) => git(url, "show", revision) };
}
