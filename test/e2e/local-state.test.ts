// What a local run keeps, and how it is opened again.
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openRun } from "../../cli/local/open.ts";
import { pruneRuns } from "../../cli/local/prune.ts";
import { readRecord } from "../../cli/local/record.ts";
import { findRun, listRuns } from "../../cli/local/runs.ts";
import { REQUIRED_FLAGS } from "../../runner/executors/claude/arguments.ts";
import { DAY_MS } from "../../schema/time.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";

vi.setConfig({ testTimeout: 180_000 });
vi.stubEnv("HOME", cleanEnv.HOME);

const fileOf = (...subtasks) => path.join(folder({ "job.json": JSON.stringify({ subtasks }) }), "job.json");
const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 50 });

/** An empty state folder, for this process and for commands. */
function newState() {
  const XDG_STATE_HOME = folder();
  vi.stubEnv("XDG_STATE_HOME", XDG_STATE_HOME);
  return { XDG_STATE_HOME };
}

async function open(run, purpose) {
  const opened = await openRun(run, purpose);
  onTestFinished(() => opened.close());
  return opened;
}

/** An environment with a daily cap of $2, in which an agent costs $3. */
function pastCapAfterOneAgent() {
  const result = {
    type: "result",
    subtype: "success",
    total_cost_usd: 3,
    structured_output: { status: "done", result: "ok" },
  };
  const bin = folder({
    claude: `#!/bin/sh\n[ "$1" = --help ] && exec echo ${REQUIRED_FLAGS.join(" ")}\necho '${JSON.stringify({ ...result, is_error: false })}'`,
  });
  chmodSync(`${bin}/claude`, 0o755);
  return { ...newState(), PATH: `${bin}:${cleanEnv.PATH}`, SWARMDEX_DAILY_SPEND_USD: "2" };
}

function isAlive(pid) {
  return existsSync(`/proc/${pid}/cwd`);
}

test("a killed run is read without going on, then goes on with its flags and without its orphans", async () => {
  const [env, { checkout }, marks] = [newState(), repository(), folder()];
  folder({ "local.env": "KEY=copied-secret-value\n" }, checkout);
  const hangOnce = `[ -e ${marks}/pid ] || { echo $$ > ${marks}/new; mv ${marks}/new ${marks}/pid; sleep 170; }`;
  const file = fileOf(
    { id: "a", run: `echo . >> ${marks}/a; touch a` },
    { id: "b", dependencies: ["a"], run: `${hangOnce}; test -e local.env && echo \${#API_KEY} > b` },
  );
  const flags = ["--pass-env", "API_KEY", "--copy", "local.env"];
  const command = startCommand(["run", file, ...flags], {
    cwd: checkout,
    env: { ...env, API_KEY: "passed-secret-value" },
  });
  await until(() => existsSync(`${marks}/pid`));
  const [live] = await listRuns(checkout);
  expect(live.isLive).toBe(true);
  const { id } = live.swarm;
  const reader = await open(live, "read");
  expect((await reader.client.subtask(id, "b")).status).toBe("running");

  await command.stop("SIGKILL");
  const run = await findRun(id.slice(0, 6), checkout);
  expect(run.isLive).toBe(false);
  expect((await reader.client.subtask(id, "b")).attempts).toBe(1);
  const files = readdirSync(env.XDG_STATE_HOME, { recursive: true }).filter((name) => /server|run\.json/.test(name));
  const stored = files.map((name) => path.join(env.XDG_STATE_HOME, name)).filter((name) => statSync(name).isFile());
  expect(stored.filter((name) => readFileSync(name).includes("secret-value"))).toEqual([]);
  expect(statSync(`${env.XDG_STATE_HOME}/swarmdex/local`).mode & 0o777).toBe(0o700);

  const forgetful = await open(run, "change");
  expect(isAlive(readFileSync(`${marks}/pid`, "utf8").trim())).toBe(false);
  await expect(forgetful.work()).rejects.toThrow(/began with API_KEY.*resume/);
  // It joins the first as a guest, and takes over when that one leaves.
  vi.stubEnv("API_KEY", "other-secret");
  const heir = await open(run, "change");
  await heir.work();
  await forgetful.close();
  const swarm = await heir.client.swarm(id, 50);
  expect(swarm.status).toBe("completed");
  expect([git(checkout, "show", `${swarm.branch}:b`), readFileSync(`${marks}/a`, "utf8")]).toEqual(["12", ".\n"]);
  await heir.close();
  expect((await findRun(id, checkout)).swarm.status).toBe("completed");
  expect((await reader.client.overview(id)).status).toBe("completed");
  expect(existsSync(`${run.dir}/runner`)).toBe(false);
});

test("an agent's run keeps the path of its MCP file, and counts against the daily cap in other repositories", async () => {
  const env = pastCapAfterOneAgent();
  const file = fileOf({ instruction: "Look" });
  const cwd = repository({ "mcp.json": '{"mcpServers": {"docs": {"command": "true"}}}' }).checkout;
  const first = await swarmdex(["run", file, "--json", "--mcp-config", "mcp.json"], { cwd, env });
  expect(JSON.parse(first.stdout).stats.cost_usd, first.stderr).toBe(3);
  const [{ dir }] = await listRuns(cwd);
  expect(readRecord(dir).runner.executorFlags).toEqual({ "--mcp-config": `${cwd}/mcp.json` });

  const { checkout } = repository();
  const second = await swarmdex(["run", file], { cwd: checkout, env });
  expect(second.stderr).toContain("Today's spend of $3 has reached the daily cap of $2");
  expect(await listRuns(checkout)).toEqual([]);
});

test("at the daily cap a run finishes its commands and leaves with 75, and goes on under a higher cap", async () => {
  const options = { cwd: repository().checkout, env: pastCapAfterOneAgent() };
  const file = fileOf(
    { id: "a", instruction: "Look" },
    { id: "b", instruction: "Look again", dependencies: ["a"] },
    { id: "c", run: "sleep 2", dependencies: ["a"] },
  );
  const held = await swarmdex(["run", file, "--json"], options);
  expect(held.exitCode, held.stderr).toBe(75);
  const { id, subtasks } = JSON.parse(held.stdout);
  expect(subtasks.map(({ status }) => status)).toEqual(["completed", "pending", "completed"]);
  expect(held.stderr).toMatch(new RegExp(`held by the daily cap.*SWARMDEX_DAILY_SPEND_USD.*resume ${id}`, "s"));
  options.env.SWARMDEX_DAILY_SPEND_USD = "20";
  const resumed = await swarmdex(["resume", id], options);
  expect(resumed.exitCode, resumed.stderr).toBe(0);
});

test("a hang-up uses no attempt, ends each `logs -f`, and leaves no secret behind", async () => {
  const env = { ...newState(), API_KEY: "passed-secret-value", SWARMDEX_MODEL_API_KEY: "model-secret-value" };
  const options = { cwd: repository().checkout, env };
  const mark = path.join(folder(), "started");
  const file = fileOf(
    { id: "a", max_attempts: 1, run: `echo "key $API_KEY"; touch a; [ -e ${mark} ] || { touch ${mark}; sleep 170; }` },
    { id: "b", dependencies: ["a"], run: "true" },
  );
  const command = startCommand(["run", file, "--pass-env", "API_KEY"], options);
  await until(() => existsSync(mark));
  const [{ dir, swarm }] = await listRuns(options.cwd);
  const token = readFileSync(`${dir}/server/token`, "utf8").trim();
  const followers = ["a", "b"].map((task) => startCommand(["logs", "-f", swarm.id, task], options));
  await Promise.all([followers[0].printed(/key /), followers[1].printed(/Waiting for b/)]);
  await command.stop("SIGHUP");
  await Promise.all(followers.map((each) => each.printed(/nothing to follow/)));
  await until(() => readdirSync(`${dir}/copies`).length === 0);
  const stopped = await swarmdex(["status", swarm.id], options);
  expect(stopped.stdout).toContain(`refs/swarmdex/${swarm.id}/`);

  const resumed = await swarmdex(["resume", swarm.id, "--json"], options);
  expect(resumed.exitCode, resumed.stderr).toBe(0);
  const printed = [command, ...followers].map((each) => each.output()).join() + resumed.stdout + resumed.stderr;
  expect([printed.includes("secret-value"), printed.includes(token)]).toEqual([false, false]);
  const files = readdirSync(dir, { recursive: true }).filter((name) => statSync(`${dir}/${name}`).isFile());
  const holding = (text) => files.filter((name) => readFileSync(`${dir}/${name}`).includes(text));
  expect([holding("secret-value"), holding(token)]).toEqual([[], ["server/token"]]);
});

test("old and surplus runs are removed, but none that is unfinished, unpushed or of a newer format", async () => {
  const [env, { checkout }] = [newState(), repository()];
  await swarmdex(["run", fileOf({ run: "true" })], { cwd: checkout, env });
  const [{ dir }] = await listRuns(checkout);
  const record = JSON.parse(readFileSync(`${dir}/run.json`, "utf8"));
  const runs = path.dirname(dir);
  const add = (name, daysAgo, changes = {}, files = {}) => {
    folder({ "run.json": "", ...files }, path.join(runs, name));
    const changed = { ...record, changed_at: Date.now() - daysAgo * DAY_MS, ...changes };
    writeFileSync(path.join(runs, name, "run.json"), JSON.stringify(changed));
  };
  add("large", 1, { bytes: 0.6 * 1024 ** 3 });
  add("surplus", 2, { bytes: 0.6 * 1024 ** 3 });
  add("recent", 29);
  add("old", 31);
  add("unsubmitted", 1, { swarm: null });
  add("waiting", 32, { swarm: { ...record.swarm, status: "running", needs_person: true } });
  add("unpushed", 33, {}, { "runner/v1/kept/a/notes.md": "mine" });
  add("newer", 34, { format: 2 });

  expect(await pruneRuns()).toEqual([
    expect.stringContaining("still waits for you"),
    expect.stringMatching(/not in git.*unpushed$/),
  ]);
  expect(readdirSync(runs).sort()).toEqual(
    [path.basename(dir), "large", "newer", "recent", "unpushed", "waiting"].sort(),
  );
  const warnings = [];
  expect(await listRuns(checkout, (line) => warnings.push(line))).toHaveLength(5);
  expect(warnings).toEqual([expect.stringContaining("has run format 2")]);
});

test("a dry run leaves nothing", async () => {
  const env = { ...newState(), TMPDIR: folder() };
  const ended = await swarmdex(["run", fileOf({ run: "true", approval: true }), "--dry-run"], {
    cwd: repository().checkout,
    env,
  });
  expect([ended.exitCode, ended.stderr]).toEqual([0, ""]);
  expect([...readdirSync(env.XDG_STATE_HOME), ...readdirSync(env.TMPDIR)]).toEqual([]);
});

test.for([
  [["--copy", "a"], { SWARMDEX_URL: "set" }, "--copy is for a local run"],
  [["--executor", "codex", "--mcp-config", "a"], {}, "--mcp-config is for --executor claude"],
])("run %j is refused", async ([flags, env, cause]) => {
  expect((await swarmdex(["run", fileOf({ run: "true" }), ...flags], { env })).stderr).toContain(cause);
});
