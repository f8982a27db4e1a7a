// Has the writer's command leave a local run that has spent money and waits for an approval.
import { chmodSync } from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { REQUIRED_FLAGS } from "../../runner/executors/claude/arguments.ts";
import { swarmdex } from "../support/command.ts";
import { cleanEnv, folder } from "../support/files.ts";
import { WRITER_BIN } from "./archives.ts";
import { copyState } from "./state-files.ts";

const WAITS_FOR_A_PERSON = 75;

export const planFile = (...subtasks) => path.join(folder({ "job.json": JSON.stringify({ subtasks }) }), "job.json");

/** An environment in which each agent answers at once, and costs $3. */
export function localEnv(stateHome, dailyCap) {
  const structured_output = { status: "done", result: "The total is 41." };
  const result = { type: "result", subtype: "success", is_error: false, total_cost_usd: 3, structured_output };
  const help = `[ "$1" = --help ] && exec echo ${REQUIRED_FLAGS.join(" ")}`;
  const bin = folder({ claude: `#!/bin/sh\n${help}\necho '${JSON.stringify(result)}'\n` });
  chmodSync(path.join(bin, "claude"), 0o755);
  return { XDG_STATE_HOME: stateHome, PATH: `${bin}:${cleanEnv.PATH}`, SWARMDEX_DAILY_SPEND_USD: String(dailyCap) };
}

/** It starts outside any repository, since a repository's runs are filed under a hash of its path. */
export async function saveLocalRun(dir) {
  const stateHome = folder();
  const file = planFile(
    { id: "look", instruction: "Find the total" },
    { id: "held", run: "echo approved", dependencies: ["look"], approval: true },
  );
  const ended = await swarmdex(["run", file, "--json"], { env: localEnv(stateHome, 100), script: WRITER_BIN });
  expect(ended.exitCode, ended.stderr).toBe(WAITS_FOR_A_PERSON);
  copyState(stateHome, path.join(dir, "state"));
  return { id: JSON.parse(ended.stdout).id };
}
