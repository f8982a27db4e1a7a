// Today's command finds a release's local run, counts what it spent, and takes it to its end.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { DAY_MS } from "../../schema/time.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { lastingPort } from "../support/ports.ts";
import { subtaskOf } from "../support/server.ts";
import { unpack, versionsWith } from "./archives.ts";
import { localEnv, planFile, saveLocalRun } from "./save-local-run.ts";
import { databasesUnder, replaceAddress } from "./state-files.ts";

/** The pool keeps the port of the run's last runner, which may be anyone's by now. */
async function replaceRunnerAddress(stateHome) {
  const stored = databasesUnder(stateHome).map((file) => readFileSync(file, "latin1"));
  const addresses = new Set(stored.join("").match(/127\.0\.0\.1:\d{5}/g));
  for (const address of addresses) replaceAddress(stateHome, address, `127.0.0.1:${await lastingPort()}`);
}

/** Only today's spend counts, and midnight may come during the test. */
function copySpendToTodayAndTomorrow(ledger) {
  const spend = folder();
  for (const day of readdirSync(ledger)) cpSync(path.join(ledger, day), spend, { recursive: true });
  for (const time of [Date.now(), Date.now() + DAY_MS]) {
    cpSync(spend, path.join(ledger, new Date(time).toISOString().slice(0, 10)), { recursive: true });
  }
}

test.each(versionsWith("local-run"))(
  "a local run of %s counts against the daily cap, and goes on",
  async (version) => {
    const { dir, saved } = await unpack(version, "local-run", saveLocalRun);
    const stateHome = path.join(dir, "state");
    await replaceRunnerAddress(stateHome);
    copySpendToTodayAndTomorrow(path.join(stateHome, "swarmdex/local/spend-v1"));

    const another = await swarmdex(["run", planFile({ instruction: "Look" })], { env: localEnv(stateHome, 2) });
    expect(another.stderr).toContain("spend of $3 has reached the daily cap");

    const approved = await swarmdex(["approve", saved.id, "held", "--json"], { env: localEnv(stateHome, 100) });
    expect(approved.exitCode, approved.stderr).toBe(0);
    const swarm = JSON.parse(approved.stdout);
    expect(swarm).toMatchObject({ id: saved.id, status: "completed", stats: { cost_usd: 3 } });
    expect(subtaskOf(swarm, "look")).toMatchObject({ attempts: 1, result: { result: "The total is 41." } });
    expect(subtaskOf(swarm, "held").result.result).toBe("approved\n");
  },
  180_000,
);
