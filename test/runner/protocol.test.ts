import { chmodSync, existsSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Outbox } from "../../runner/link/outbox.ts";
import { listenerUrl } from "../../runner/link/webhook-listener.ts";
import { Secrets } from "../../runner/secrets.ts";
import { LIMITS } from "../../schema/limits.ts";
import { jsonBytes } from "../../schema/text.ts";
import { startCommand } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { assignment, scriptedPool, TOKEN, until, watchTimeLimits } from "./scripted-pool.ts";

async function ready(options) {
  const pool = await scriptedPool();
  return [pool, await pool.runner(options)];
}

const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("unsigned, wrongly signed and old deliveries are refused, and a repeat runs once", async () => {
  const [[pool], marks] = [await ready(), folder()];
  const given = assignment({ run: `echo x >> ${marks}/runs; echo out; echo err >&2` });
  for (const forged of [{ key: null }, { key: "whsec_b3RoZXI=" }, { at: new Date(Date.now() - 600_000) }]) {
    expect(await pool.deliver([given], forged)).toBe(401);
  }
  expect([await pool.deliver([]), await pool.deliver([given, given])]).toEqual([204, 204]);
  expect(await pool.resultOf(given)).toMatchObject({ success: true, result: "out\n" });
  await pool.deliver([given]);
  await pool.run();
  expect([readFileSync(`${marks}/runs`, "utf8"), pool.logOf(given).length]).toEqual(["x\n", 8]);
});

test("registration and results outlast an outage, and a refusal ends the runner", async () => {
  const pool = await scriptedPool();
  pool.status = 503;
  const runner = await pool.start();
  await until(() => pool.refused > 1);
  pool.status = 200;
  await runner.registered;
  Object.assign(pool, { status: 500, refused: 0 });
  const result = pool.run({ run: "echo why >&2; exit 3" });
  await until(() => pool.refused > 2);
  pool.status = 200;
  expect(await result).toMatchObject({ error: "The command exited with code 3: why", retryable: false });
  pool.status = 401;
  await expect(runner.closed).rejects.toThrow(/removed/);
  await expect((await pool.start()).registered).rejects.toThrow(/refused to register.*Not now/);
});

test("attempts past the capacity wait as active, and either kind of cancel ends one", async () => {
  const [pool] = await ready({ capacity: 1 });
  const [first, second] = [assignment({ run: "echo up; sleep 60" }), assignment({ run: "echo up; sleep 60" })];
  await pool.deliver([first, second]);
  await until(() => pool.logOf(first));
  expect([pool.reports.at(-1).active, pool.logOf(second)]).toEqual([[first.attempt_id, second.attempt_id], ""]);
  await pool.deliver([], { cancel: [first.attempt_id] });
  await until(() => pool.logOf(second));
  pool.cancel = [second.attempt_id];
  for (const given of [first, second]) expect(await pool.resultOf(given)).toMatchObject({ error: "Cancelled" });
});

test.runIf(process.platform === "linux")("no process outlives its attempt", async () => {
  const [[pool], expire] = [await ready(), watchTimeLimits()];
  const given = assignment({ run: `cd /; setsid sh -c 'trap "" TERM; echo $$; sleep 60' & wait`, timeout_seconds: 45 });
  await pool.deliver([given]);
  await until(() => pool.logOf(given));
  expire(45);
  const [stubborn, daemon] = await Promise.all([
    pool.resultOf(given),
    pool.run({ run: "sleep 60 & echo $!; setsid sleep 60 >/dev/null 2>&1 & echo $!" }),
  ]);
  expect([stubborn.timed_out, daemon.success]).toEqual([true, true]);
  const pids = (stubborn.result + daemon.result).trim().split("\n");
  expect(pids).toHaveLength(3);
  await until(() => !pids.some(isAlive));
});

test("a child gets only the minimal and the named variables, and secrets are masked", async () => {
  vi.stubEnv("SWARMDEX_TOKEN", TOKEN);
  vi.stubEnv("NPM_TOKEN", "npm-secret-value");
  const [pool] = await ready({ passEnv: ["NPM_TOKEN"] });
  const subtask = { env: { MINE: "1" }, context: { parent_task: "the goal" } };
  const given = assignment({ run: 'env; cat "$SWARMDEX_CONTEXT"', subtask });
  await pool.deliver([given]);
  const { result } = await pool.resultOf(given);
  for (const part of ["NPM_TOKEN=***", "MINE=1", "SWARMDEX_ATTEMPT=1", "the goal"]) expect(result).toContain(part);
  expect(result + pool.logOf(given)).not.toMatch(/SWARMDEX_TOKEN|npm-secret/);
});

test("a secret is masked wherever a chunk ends", () => {
  const secrets = new Secrets();
  secrets.addUrl("https://me:abababcd@example.com/shop.git");
  const text = "ab abababcd abab";
  for (let cut = 0; cut <= text.length; cut++) {
    const parts = [];
    const stream = secrets.maskStream((part) => parts.push(part));
    stream.write(text.slice(0, cut));
    stream.write(text.slice(cut));
    stream.end();
    expect(parts.join("")).toBe("ab *** abab");
  }
});

test("a report stays within its limits, and every result is sent in the end", () => {
  const outbox = new Outbox();
  for (let index = 0; index < 2500; index++) {
    const text = index < 5 ? "\u0001".repeat(LIMITS.resultBytes) : "ok";
    outbox.open(`a${index}`);
    outbox.log(`a${index}`, text.repeat(4));
    outbox.finish({ attempt_id: `a${index}`, result: text });
  }
  while (outbox.hasNews) {
    const batch = outbox.take();
    expect(jsonBytes({ ...batch, active: outbox.active })).toBeLessThan(LIMITS.reportBytes);
    expect(batch.results.length).toBeLessThanOrEqual(LIMITS.reportResults);
    outbox.acknowledge(batch);
  }
  expect(outbox.active).toEqual([]);
});

test("a wait is news when it begins, when it turns to another service and when it ends", () => {
  const outbox = new Outbox();
  outbox.open("a");
  const after = (...wait) => {
    outbox.take();
    outbox.setWaiting("a", ...wait);
    return [outbox.hasNews, ...outbox.waiting.map(({ service, reason }) => `${service}: ${reason}`)];
  };
  expect(after("503")).toEqual([true, "git: 503"]);
  expect(after("502")).toEqual([false, "git: 503"]);
  expect(after("full", "disk")).toEqual([true, "disk: full"]);
  expect(after(null)).toEqual([true]);
  expect(after(null)).toEqual([false]);
});

test("no kind of credential in a repository's URL goes to the server", async () => {
  const pool = await scriptedPool();
  const repos = ["https://marker@git.test/a", "ssh://git:marker@git.test/b", "https://git.test/c?token=marker"];
  await pool.runner({ repos });
  expect(pool.registration.repos).toEqual(["https://git.test/a", "ssh://git@git.test/b", "https://git.test/c"]);
});

test("a draining runner finishes what it has and takes nothing new", async () => {
  const [[pool, runner], marks] = [await ready(), folder()];
  const given = assignment({ run: `until [ -e ${marks}/go ]; do sleep 0.02; done` });
  await pool.deliver([given]);
  const drained = runner.drain();
  await until(() => pool.reports.at(-1)?.draining);
  expect(await pool.deliver([assignment()])).toBe(503);
  folder({ go: "" }, marks);
  await drained;
  expect((await pool.resultOf(given)).success).toBe(true);
});

test("bad settings are refused by name, and so is shell text without `command`", async () => {
  const dir = folder();
  const [pool, { port }] = await ready({ dir, executors: [] });
  expect((await pool.run()).error).toMatch(/refuses `run`/);
  await expect(pool.start({ dir })).rejects.toThrow(/Another runner/);
  await expect(pool.start({ listenPort: port })).rejects.toThrow(/already in use/);
  await expect(pool.start({ executors: ["comand"] })).rejects.toThrow(/"comand"/);
  await expect(pool.start({ repos: ["--upload-pack=x"] })).rejects.toThrow(/repos\[0\]/);
  const bin = folder({ git: "#!/bin/sh\necho git version 2.30.1" });
  chmodSync(`${bin}/git`, 0o755);
  const { PATH } = process.env;
  vi.stubEnv("PATH", bin);
  await expect(pool.start({ repos: [dir] }).finally(() => vi.stubEnv("PATH", PATH))).rejects.toThrow(/2\.38.*2\.30/);
});

test("the registered URL follows the address that the runner listens on", async () => {
  const [pool, { port }] = await ready({ listenHost: "localhost" });
  expect([pool.registration.url, (await pool.run()).success]).toEqual([`http://localhost:${port}/`, true]);
  expect(["::1", "0.0.0.0"].map((host) => listenerUrl(host, 1))).toEqual(["http://[::1]:1/", "http://127.0.0.1:1/"]);
});

test("the directory is outside the current checkout by default, and one inside it gets a warning", async () => {
  const [pool, { checkout }, HOME] = [await scriptedPool(), repository(), folder()];
  const options = { cwd: checkout, env: { HOME, SWARMDEX_URL: pool.url, SWARMDEX_TOKEN: TOKEN } };
  const start = (...flags) => startCommand(["runner", "--listen", 0, "--executors", "command", ...flags], options);
  const [plain, inside] = [start("--name", "one"), start("--dir", "deep/inside")];
  for (const command of [plain, inside]) await command.printed(/is registered/).finally(command.stop);
  expect(existsSync(`${HOME}/.local/state/swarmdex/runners/one@default/lock`)).toBe(true);
  expect(plain.output()).not.toContain("warning");
  expect(inside.output()).toContain(`inside the checkout ${checkout}`);
});

test("an idle runner that is asked to drain stops although its server is down", async () => {
  const pool = await scriptedPool();
  const runner = await pool.runner();
  pool.status = 503;
  await expect(runner.drain()).resolves.toBeUndefined();
  expect(pool.refused).toBeGreaterThan(0);
});
