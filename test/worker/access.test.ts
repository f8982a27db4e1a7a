import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { confining } from "../support/confining.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(() => server.stop());

const mint = (scopes, pools, by) => server.expectStatus(201, "POST", "/v1/tokens", { name: "t", scopes, pools }, by);
const revoke = ({ id }, by) => server.expectStatus(200, "DELETE", `/v1/tokens/${id}`, undefined, by);
const statusOf = async (by, method, route, body) => (await server.call(method, route, body, by)).status;
const runnersOf = async (pool) => (await server.get(`/v1/runners?pool=${pool}`)).runners;

/** A route that is not named here fails the test, unless it is a GET, which must then need `read`. */
const SCOPES = [
  [/ \/v1\/(tokens|github|gitea)/, "admin"],
  [/^(PUT|DELETE) \/v1\/layers\/x\/source/, "admin"],
  [/ \/v1\/whoami/, "any"],
  [/ \/v1\/runners\/x\/(reports|socket|attempts\/x\/files\/x)$/, "a runner's own token"],
  [/^(POST|DELETE) \/v1\/runners/, "runner"],
  [/^POST \/hooks\//, "a signature"],
  [/^POST .*\/preview$/, "read"],
  [/^POST \/v1\/(swarms|templates|deliveries)/, "submit"],
  [/^(POST|PUT) \/v1\/(texts|skill-folders|layers|triggers)/, "deploy"],
  [/^GET /, "read"],
];

test("each route opens to its scope and to admin, and to nothing else", async () => {
  const tokens = {};
  for (const scope of ["read", "submit", "deploy", "runner", "admin"]) tokens[scope] = await mint([scope]);
  const { credentials } = await scriptedRunner(server, { pool: newPool() });
  const { paths } = await server.get("/v1/openapi.json");
  const { "/readyz": _open, ...guarded } = paths;
  const routes = Object.entries(guarded).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => [method.toUpperCase(), path.replace(/\{.*?\}/g, "x")]),
  );
  expect(routes.length).toBeGreaterThan(20);
  for (const route of routes) {
    const [, needed] = SCOPES.find(([pattern]) => pattern.test(route.join(" ")));
    for (const stranger of [{ token: null }, { token: `sdx_${"0".repeat(64)}` }, credentials]) {
      expect(await statusOf(stranger, ...route), `${route}`).toBe(401);
    }
    for (const [scope, token] of Object.entries(tokens)) {
      const allowed = scope === needed || scope === "admin" || needed === "any" ? [200, 404, 422] : [403];
      expect(needed in tokens || needed === "any" ? allowed : [401], `${scope} ${route}`).toContain(
        await statusOf(token, ...route),
      );
    }
  }
});

test("pools narrow a token, even an admin's", async () => {
  const [own, other] = [newPool(), newPool()];
  const narrow = await mint(["admin"], [own]);
  const plan = (pool) => ({ pool, subtasks: [task("a")] });
  const [mine, theirs] = [await server.submit(plan(own)), await server.submit(plan(other))];
  const { credentials } = await scriptedRunner(server, { pool: other });
  for (const request of [
    ["POST", "/v1/swarms", plan(other)],
    ["POST", "/v1/swarms", plan(null)],
    ["GET", `/v1/swarms/${theirs.id}`],
    ["GET", `/v1/swarms/${theirs.id}/events`],
    ["POST", `/v1/swarms/${theirs.id}/cancel`],
    ["POST", "/v1/runners", { name: "r", executors: [], pool: other }],
    ["DELETE", `/v1/runners/${credentials.id}`],
    ["GET", `/v1/runners?pool=${other}`],
    ["POST", "/v1/texts/missing", {}],
  ]) {
    expect(await statusOf(narrow, ...request), `${request}`).toBe(403);
  }
  await until(async () => (await server.get("/v1/subtasks")).subtasks.length >= 2);
  const seen = async (what) => (await server.call("GET", `/v1/${what}`, undefined, narrow)).json[what];
  expect((await seen("swarms")).map(({ id }) => id)).toEqual([mine.id]);
  expect((await seen("subtasks")).map(({ swarm_id }) => swarm_id)).toEqual([mine.id]);
  expect(await seen("runners")).toEqual([]);
});

test("no token creates, sees or revokes one wider than itself", async () => {
  const [narrow, everywhere, wider] = [
    await mint(["admin"], ["a", "b"]),
    await mint(["read"]),
    await mint(["read"], ["a", "c"]),
  ];
  for (const pools of [undefined, null, ["a", "c"]]) {
    expect(await statusOf(narrow, "POST", "/v1/tokens", { name: "t", scopes: ["read"], pools })).toBe(403);
  }
  for (const { id } of [everywhere, wider]) expect(await statusOf(narrow, "DELETE", `/v1/tokens/${id}`)).toBe(403);
  const child = await mint(["submit"], ["a"], narrow);
  const { json, text } = await server.call("GET", "/v1/tokens", undefined, narrow);
  expect(json.tokens.map(({ id }) => id)).toEqual([child.id, narrow.id]);
  expect(text).not.toMatch(/[\da-f]{64}/);
  await revoke(child, narrow);
});

test("revoking a token removes its runners and no others, and their work goes elsewhere", async () => {
  const [pool, token] = [newPool(), await mint(["runner"])];
  const first = await scriptedRunner(server, { pool, token: token.token });
  const swarm = await server.submit({ pool, subtasks: [task("a")] });
  const { attempt_id } = await first.got("a");
  const second = await scriptedRunner(server, { pool, answer: () => ({ result: "second" }) });

  const revoked = await revoke(token);
  expect(revoked.removed_runners).toEqual([first.credentials.id]);
  expect(await statusOf(token, "POST", "/v1/runners", { name: "again", executors: [], pool })).toBe(401);
  expect((await first.report({ results: [{ attempt_id, success: true, result: "first" }] })).status).toBe(401);
  expect((await server.ended(swarm)).subtasks[0].result.result).toBe("second");
  expect((await runnersOf(pool)).map(({ id }) => id)).toEqual([second.credentials.id]);
  expect(await revoke(token)).toEqual({ ...revoked, removed_runners: [] });
});

test("a token that expires is refused, its runners go, and their work goes elsewhere", async () => {
  const [pool, expires_at] = [newPool(), new Date(Date.now() + 5000).toISOString()];
  const token = await server.expectStatus(201, "POST", "/v1/tokens", { name: "t", scopes: ["runner"], expires_at });
  const first = await scriptedRunner(server, { pool, token: token.token });
  const swarm = await server.submit({ pool, subtasks: [task("a")] });
  await first.got("a");
  const second = await scriptedRunner(server, { pool, answer: () => ({ result: "second" }) });

  expect((await server.ended(swarm)).subtasks[0].result.result).toBe("second");
  expect((await first.report({})).status).toBe(401);
  expect((await runnersOf(pool)).map(({ id }) => id)).toEqual([second.credentials.id]);
  const { detail } = await server.expectStatus(401, "GET", "/v1/whoami", undefined, token);
  expect(detail).toBe(`The token expired at ${expires_at}`);
  expect((await server.get("/v1/tokens")).tokens.map(({ id }) => id)).not.toContain(token.id);
});

test("token create takes an expiry, and the list shows it with the last use", async () => {
  const run = (...args) => swarmdex(["token", ...args], { env: server.env });
  const create = (when) => run("create", "nightly", "--scopes", "read", "--expires", when);
  const { stdout: token } = await create("2999-01-31");
  await server.expectStatus(200, "GET", "/v1/whoami", undefined, { token });
  expect((await run("list")).stdout).toMatch(/nightly .* 2999-01-31T00:00Z +\d{4}-.*Z/);
  expect((await create("2999-02-30")).stderr).toContain("12h, 90d");
});

test("a token that has just read the catalog is refused there once it is revoked", async () => {
  const reader = await mint(["read"]);
  for (const _ of ["looked up", "remembered"]) expect(await statusOf(reader, "GET", "/v1/index")).toBe(200);
  await server.expectStatus(200, "DELETE", `/v1/tokens/${reader.id}`);
  expect(await statusOf(reader, "GET", "/v1/index")).toBe(401);
});

test("an open event stream tells a revoked token nothing more", async () => {
  const [kept, revoked] = [await mint(["read"]), await mint(["read"])];
  const { id } = await server.submit({ pool: newPool(), subtasks: [task("a")] });
  const listen = ({ token }) =>
    fetch(`${server.url}/v1/swarms/${id}/events`, { headers: { authorization: `Bearer ${token}` } });
  const streams = [await listen(kept), await listen(revoked)];
  await revoke(revoked);
  await sleep(1100);
  await server.expectStatus(200, "POST", `/v1/swarms/${id}/cancel`);
  expect(await streams[0].text()).toContain("cancelled");
  expect(await streams[1].text()).not.toContain("cancelled");
});

test("a runner's token speaks only for its own attempts, logs and results", async () => {
  const pool = newPool();
  const holder = await scriptedRunner(server, { pool, name: "same" });
  const swarm = await server.submit({ pool, subtasks: [task("a")] });
  const assignment = await holder.got("a");
  const { attempt_id } = assignment;
  const elsewhere = newPool();
  // A pool drops tickets that it has not reached yet, which would hide a fault here.
  const namesake = await scriptedRunner(server, { pool: elsewhere, name: "same", answer: () => ({}) });
  await server.ended(await server.submit({ pool: elsewhere, subtasks: [task("a"), task("b")] }));
  const results = [{ attempt_id, success: false, error: "forged", cost_usd: 9 }];
  const forged = { logs: [{ attempt_id, text: "forged" }], results };
  for (const other of [await scriptedRunner(server, { pool }), namesake]) {
    expect((await other.report({ active: [attempt_id] })).json.cancel).toEqual([attempt_id]);
    await other.report(forged);
    expect(await statusOf(other.credentials, "POST", `/v1/runners/${holder.credentials.id}/reports`, forged)).toBe(401);
  }
  await holder.finish(assignment, { result: "true" });
  expect(await server.ended(swarm)).toMatchObject({ status: "completed", stats: { cost_usd: null } });
  expect((await server.get(`/v1/swarms/${swarm.id}/attempts/${attempt_id}/log`)).text).toBe("");
});

test("a runner's name is replaced or removed only by its token or an admin", async () => {
  const [pool, owner, other] = [newPool(), await mint(["runner"]), await mint(["runner"])];
  const registration = ["POST", "/v1/runners", { name: "box", executors: [], pool }];
  const first = await server.expectStatus(201, ...registration, owner);
  const [removal, report] = [
    ["DELETE", `/v1/runners/${first.id}`],
    ["POST", `/v1/runners/${first.id}/reports`, {}],
  ];
  expect([await statusOf(other, ...registration), await statusOf(other, ...removal)]).toEqual([403, 403]);
  const second = await server.expectStatus(201, ...registration, owner);
  expect([await statusOf(first, ...report), await statusOf(second, ...report)]).toEqual([401, 200]);
  expect([await statusOf(owner, ...removal), await statusOf(second, ...report)]).toEqual([204, 401]);
  await server.expectStatus(201, ...registration, other);
  await server.expectStatus(204, ...removal);
});

test("a webhook's redirect is not followed", async () => {
  const asked = new Set();
  const hook = http.createServer((request, response) => {
    asked.add(request.url);
    response.writeHead(307, { location: "/moved" }).end();
  });
  await once(hook.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => hook.close().closeAllConnections());
  const [pool, url] = [newPool(), `http://127.0.0.1:${hook.address().port}/hook`];
  await server.expectStatus(201, "POST", "/v1/runners", confining({ name: "r", executors: ["claude"], pool, url }));
  await server.submit({ pool, subtasks: [task("a")] });
  expect(await until(async () => (await runnersOf(pool))[0].reason)).toContain("307");
  expect([...asked]).toEqual(["/hook"]);
});

test("a body past its limit is refused although it has no length and never ends", async () => {
  const headers = { authorization: `Bearer ${server.env.SWARMDEX_TOKEN}` };
  const request = http.request(`${server.url}/v1/swarms`, { method: "POST", headers }).on("error", () => {});
  onTestFinished(() => void request.destroy());
  request.write(`{"name":"${"x".repeat(9 * 1024 * 1024)}`);
  expect((await once(request, "response"))[0].statusCode).toBe(413);
});

test("the command manages tokens and runners, and says what a run needs", async () => {
  const cli = (args, env) => swarmdex(args.split(" "), { env: { ...server.env, ...env }, cwd });
  const cwd = folder({ "plan.yaml": "subtasks: [{ run: echo }]" });
  const pool = newPool();
  const { credentials } = await scriptedRunner(server, { pool });
  const created = await cli(`token create ci --scopes submit --pools ${pool}`);
  expect(created.stdout).toMatch(/^sdx_\w+$/);
  expect(created.stderr).toContain('needs the "read" scope too');
  const [run, tokens, runners] = await Promise.all([
    cli("run plan.yaml", { SWARMDEX_TOKEN: created.stdout }),
    cli("token list --json"),
    cli(`runners --pool ${pool}`),
  ]);
  expect(run).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('"read" to preview and follow') });
  expect(runners.stdout).toMatch(new RegExp(`${credentials.id} +0/100 .* ready`));
  const [token] = JSON.parse(tokens.stdout).tokens;
  expect(token).toMatchObject({ name: "ci", scopes: ["submit"], pools: [pool] });
  const [revoked, removed] = await Promise.all([
    cli(`token revoke ${token.id}`),
    cli(`runners remove ${credentials.id} --json`),
  ]);
  expect(revoked.stdout).toBe(`Revoked the token ci (${token.id})`);
  expect(JSON.parse(removed.stdout)).toEqual({ removed: credentials.id });
  expect(await runnersOf(pool)).toEqual([]);
});
