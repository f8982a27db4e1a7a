import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { BIN } from "./command.ts";
import { cleanEnv, folder } from "./files.ts";

const shellWord = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** Starts the built command on a terminal, which `script` of util-linux makes. */
export function startOnTerminal(args, { env = {}, cwd = folder() } = {}) {
  const command = `exec ${[process.execPath, BIN, ...args].map(shellWord).join(" ")}`;
  const options = { cwd, env: { ...cleanEnv, TERM: "xterm", ...env }, extendEnv: false, reject: false };
  const script = execa("/usr/bin/script", ["-qec", command, "/dev/null"], options);
  onTestFinished(() => void script.kill());
  let screen = "";
  script.stdout.on("data", (chunk) => {
    screen += chunk;
  });
  return {
    exitCode: script.then(({ exitCode }) => exitCode),
    screen: () => screen,
    shows: (pattern) => expect.poll(() => screen, { timeout: 120_000 }).toMatch(pattern),
    type: (keys) => script.stdin.write(keys),
    /** As when its window is closed. */
    close: () => script.kill("SIGKILL"),
  };
}
