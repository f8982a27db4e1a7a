import { existsSync, readdirSync } from "node:fs";
import path from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { Client } from "../../client/client.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { startGateway } from "../support/gateway.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(() => server.stop());
const client = new Client(server.env.SWARMDEX_URL, server.env.SWARMDEX_TOKEN);
const temporary = folder();

const start = (env = {}) =>
  startCommand(["doctor", "--smoke", "--json"], { env: { ...server.env, TMPDIR: temporary, ...env } });

async function findings(command) {
  const { exitCode, stdout } = await command.ended;
  const { ok, checks } = JSON.parse(stdout);
  expect(exitCode).toBe(ok ? 0 : 1);
  return { ok, ...Object.fromEntries(checks.map(({ check, status, detail }) => [check, `${status}: ${detail}`])) };
}

async function expectNothingLeft() {
  expect(await client.runners({ pool: "swarmdex-smoke" })).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
  await vi.waitFor(async () => {
    expect(await client.index({ user: "swarmdex-smoke" })).not.toContain("swarmdex-smoke");
    expect((await client.swarms({ status: "running" })).swarms).toEqual([]);
  }, 20_000);
}

describe("doctor --smoke", { timeout: 180_000 }, () => {
  test("passes with the token that it asks for, and leaves nothing", async () => {
    const scopes = ["read", "submit", "deploy", "runner"];
    const { token } = await client.createToken({ name: "smoke", scopes, layers: ["user:swarmdex-smoke"] });
    const found = await findings(start({ SWARMDEX_TOKEN: token }));
    expect(found).toMatchObject({ ok: true, read: expect.stringMatching(/^ok/) });
    const [, id] = found.chain.match(/64 subtasks ran in a row as (\S+)\. The median took \d+ ms/);
    const { status, subtasks } = await client.overview(id);
    expect([status, subtasks.length]).toEqual(["completed", 64]);
    await expectNothingLeft();
  });

  test("changes nothing with a token that may not finish, or beside another check's flag", async () => {
    const { token } = await client.createToken({ name: "ci", scopes: ["read", "submit", "deploy", "runner"] });
    const found = await findings(start({ SWARMDEX_TOKEN: token }));
    expect(found).toEqual({ ok: false, access: expect.stringContaining('failed: The token "ci" may not') });
    const { stderr } = await swarmdex(["doctor", "--smoke", "--repo", "origin"], { env: server.env });
    expect(stderr).toContain("cannot be used with");
  });

  test("names the step that failed, and cleans up", async () => {
    const gateway = await startGateway(client.url, (call) => (call === "POST /v1/runners" ? 403 : null));
    const found = await findings(start({ SWARMDEX_URL: gateway.url }));
    expect(found.chain).toMatch(/^failed: .*403/);
    expect(found.cleanup).toMatch(/^ok/);
    await expectNothingLeft();
  });

  test("says what it could not clean up, and cleans up the rest", async () => {
    const gateway = await startGateway(client.url, (call) => (/^PUT|^POST \/v1\/runners$/.test(call) ? 403 : null));
    const found = await findings(start({ SWARMDEX_URL: gateway.url }));
    expect(found).toMatchObject({ ok: false, read: "skipped: Nothing was deployed" });
    expect(found.cleanup).toMatch(/^failed: The layer user:swarmdex-smoke may still hold an agent/);
    await expectNothingLeft();
  });

  test("runs nobody else's work, even in its own pool, and cleans up after Ctrl-C", async () => {
    const trace = path.join(folder(), "ran");
    const plan = { pool: "swarmdex-smoke", subtasks: [{ id: "other", run: `touch ${trace}` }] };
    const other = await client.submit(plan);
    const command = start();
    await vi.waitFor(
      async () => expect((await client.runners({ pool: "swarmdex-smoke" }))[0]?.state).toMatch(/unreachable|paused/),
      { timeout: 60_000, interval: 100 },
    );
    command.stop("SIGINT");
    const found = await findings(command);
    expect(found).toMatchObject({ chain: "failed: It was interrupted", cleanup: expect.stringMatching(/^ok/) });
    expect(existsSync(trace)).toBe(false);
    expect((await client.overview(other.id)).status).toBe("running");
    await client.cancel(other.id);
    await expectNothingLeft();
  });
});
