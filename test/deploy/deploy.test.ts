// One account, through the life of a deployment: each test starts from what the one before left.
import { readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { afterAll, describe, expect, test } from "vitest";
import { startCloudflare } from "../support/cloudflare.ts";
import { BIN, startCommand, swarmdex } from "../support/command.ts";
import { cleanEnv, folder } from "../support/files.ts";
import { startGateway } from "../support/gateway.ts";

const cloudflare = await startCloudflare();
afterAll(() => cloudflare.stop());
const url = cloudflare.workerUrl;
const [home, logs, temporary] = [folder(), folder(), folder()];
const KEY = 'a "private" key\nof two lines';
const config = readFileSync("wrangler.toml", "utf8");

/** `npm run deploy` builds first, so only one test goes through it. */
async function deploy({ env = {}, flags = [], state = home, fault = null, throughNpm = false } = {}) {
  Object.assign(cloudflare, { fault, calls: [] });
  const own = { WRANGLER_LOG_PATH: logs, TMPDIR: temporary, npm_config_update_notifier: "false" };
  const options = {
    env: { ...cleanEnv, ...cloudflare.env, ...own, ...env },
    extendEnv: false,
    reject: false,
    all: true,
  };
  const [program, ...command] = throughNpm
    ? ["npm", "run", "-s", "deploy", "--"]
    : [process.execPath, BIN, "deploy-worker"];
  const { all, exitCode } = await execa(program, [...command, "--url", url, "--state", state, ...flags], options);
  const written = all + readdirSync(logs).map((name) => readFileSync(path.join(logs, name), "utf8"));
  for (const secret of [cloudflare.secrets.SWARMDEX_TOKEN, env.SWARMDEX_TOKEN, "of two lines", "sdx_"]) {
    if (secret) expect(written.includes(secret), `${secret} was written`).toBe(false);
  }
  expect(cloudflare.unknown, all).toEqual([]);
  expect(readdirSync(temporary).filter((name) => name.startsWith("swarmdex"))).toEqual([]);
  expect(readFileSync("wrangler.toml", "utf8")).toBe(config);
  return { all, exitCode };
}

async function deployed(options) {
  const { all, exitCode } = await deploy(options);
  expect(exitCode, all).toBe(0);
  return all;
}

async function refused(message, options) {
  const { all, exitCode } = await deploy(options);
  expect(all).toContain(message);
  expect(exitCode).toBe(1);
}

const keptFile = (name) => path.join(home, cloudflare.databases[0].uuid, name);
const kept = (name) => readFileSync(keptFile(name), "utf8").trim();
const call = (route, token, body) =>
  fetch(url + route, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });

describe("npm run deploy", () => {
  test.each([
    ["SWARMDEX_LEASE_SECONDS", { SWARMDEX_LEASE_SECONDS: "soon" }],
    ["SWARMDEX_LOCAL is for", { SWARMDEX_LOCAL: "true" }],
    ["In CI, give the admin token", { CI: "true" }],
    ["needs 32 characters", { SWARMDEX_TOKEN: "guessable" }],
    ["another server's", { SWARMDEX_TOKEN: "d".repeat(64), SWARMDEX_URL: `${url}/other` }],
  ])("changes nothing when it says: %s", async (message, env) => {
    await refused(message, { env });
    expect(cloudflare.calls.filter((each) => !each.startsWith("GET"))).toEqual([]);
  });

  test("creates D1 in the given region, and uploads no code after a failed migration", async () => {
    await refused("d1 migrations apply DB failed", { fault: { call: /0002_tokens/ }, flags: ["--location", "weur"] });
    expect(cloudflare.databases).toMatchObject([{ primary_location_hint: "weur" }]);
    expect(cloudflare.uploads).toBe(0);
  });

  test("keeps the first admin token when the upload's answer is lost", async () => {
    const fault = { call: /^PUT \/workers/, after: true };
    await refused("wrangler deploy failed", { fault, env: { SWARMDEX_GITHUB_PRIVATE_KEY: KEY } });
    expect(cloudflare.secrets).toEqual({ SWARMDEX_TOKEN: kept("admin-token"), SWARMDEX_GITHUB_PRIVATE_KEY: KEY });
    expect(statSync(keptFile("admin-token")).mode & 0o777).toBe(0o600);
  });

  test("says why it waits for an address, and keeps a new token when it gives up", async () => {
    const before = kept("admin-token");
    const gateway = await startGateway(url, () => 523);
    const { all, exitCode } = await deploy({ flags: ["--url", gateway.url, "--wait", "2", "--replace-token"] });
    expect(exitCode).toBe(1);
    expect(all).toContain("A new name needs DNS records and a certificate");
    expect(all).toContain(`The admin token is kept in ${keptFile("admin-token")}`);
    expect(kept("admin-token")).not.toBe(before);
    expect(cloudflare.secrets.SWARMDEX_TOKEN).toBe(kept("admin-token"));
  });

  test("goes on once the address answers, and fails if the smoke test does", async () => {
    let requests = 0;
    const gateway = await startGateway(url, (call) => (++requests < 3 || call === "POST /v1/swarms" ? 523 : null));
    const { all, exitCode } = await deploy({ flags: ["--url", gateway.url] });
    expect(all).toMatch(/Not yet: .* answered 523.*Dashboard: .*failed +chain.*its smoke test failed/s);
    expect(exitCode).toBe(1);
  });

  test("then finishes, and a runner with the printed token runs a swarm", async () => {
    const before = { ...cloudflare.secrets };
    const settings = { SWARMDEX_LEASE_SECONDS: "30", SWARMDEX_WEBHOOK_SECRET_ALERTS: KEY };
    const output = await deployed({ env: { ...settings, SWARMDEX_MISSPELT: "1" }, throughNpm: true });
    expect(output).toMatch(/ +chain +64 subtasks ran in a row.*ok +cleanup/s);
    expect(output).toContain("SWARMDEX_MISSPELT is not a setting");
    expect(cloudflare.secrets).toEqual({ ...before, ...settings });
    expect([cloudflare.databases.length, cloudflare.namespaces.length]).toEqual([1, 1]);
    expect(output).toContain("live at https://swarmdex.example.workers.dev\n");
    expect(output).toContain(`Dashboard: ${url}/`);
    expect(output).toContain(
      `SWARMDEX_URL=${url} SWARMDEX_TOKEN=$(cat ${keptFile("runner-token")}) node bin/swarmdex.js runner`,
    );
    expect(output).toContain(" runner --repo REPOSITORY_URL --executors claude,command\n");

    const admin = kept("admin-token");
    expect((await call("/v1/agents/implementer", admin)).status).toBe(200);
    expect((await call("/v1/agents", kept("runner-token"))).status).toBe(403);
    const env = { SWARMDEX_URL: url, SWARMDEX_TOKEN: kept("runner-token") };
    const runner = startCommand(["runner", "--dir", folder(), "--executors", "command"], { env });
    const { id } = await (await call("/v1/swarms", admin, { subtasks: [{ id: "a", run: "true" }] })).json();
    expect((await (await call(`/v1/swarms/${id}?wait=30`, admin)).json()).status).toBe("completed");
    await runner.stop();
  });

  test("leaves the admin token alone on another machine, in CI, and when secrets cannot be listed", async () => {
    const before = { ...cloudflare.secrets };
    await refused("this machine does not know it", { state: folder() });
    await refused("secret list failed", { state: folder(), fault: { call: /secrets/ } });
    await refused("agents/ is not", { state: folder(), env: { SWARMDEX_TOKEN: "w".repeat(64) } });
    const { token } = await (
      await call("/v1/tokens", before.SWARMDEX_TOKEN, { name: "ci", scopes: ["deploy"] })
    ).json();
    const state = folder();
    const output = await deployed({
      state,
      env: { CI: "true", SWARMDEX_TOKEN: token, SWARMDEX_GITHUB_PRIVATE_KEY: "" },
    });
    expect(output).toContain("The smoke test is skipped");
    await refused("is a scoped token", { env: { SWARMDEX_TOKEN: token }, flags: ["--replace-token"] });
    expect(readdirSync(state)).toEqual([]);
    expect(cloudflare.secrets).toEqual(before);
  });

  test("leaves the team's own agents alone, unless told to replace them", async () => {
    const env = { SWARMDEX_URL: url, SWARMDEX_TOKEN: kept("admin-token") };
    const statusOf = async (name) => (await call(`/v1/agents/${name}`, env.SWARMDEX_TOKEN)).status;
    const ours = folder({ "ours.md": "---\nname: ours\ndescription: Ours.\n---\nWork.\n" });
    expect((await swarmdex(["deploy", ours, "--replace"], { env })).exitCode).toBe(0);
    expect(await deployed()).toContain("holds your own agents, and stays");
    expect([await statusOf("ours"), await statusOf("implementer")]).toEqual([200, 404]);
    expect(await deployed({ flags: ["--replace-agents", "--no-smoke"] })).not.toContain("Smoke test");
    expect([await statusOf("ours"), await statusOf("implementer")]).toEqual([404, 200]);
    expect(await deployed()).not.toContain("holds your own agents");
  });

  test("replaces the admin token when told to, and keeps the runners' token", async () => {
    const [admin, runner] = [kept("admin-token"), kept("runner-token")];
    await deployed({ flags: ["--replace-token"] });
    expect((await call("/v1/agents", admin)).status).toBe(401);
    expect((await call("/v1/agents", kept("admin-token"))).status).toBe(200);
    expect(kept("runner-token")).toBe(runner);
  });
});
