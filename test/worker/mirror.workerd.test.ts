// Reads of the catalog far from D1. A "far" isolate is a fresh copy of the Worker's modules, with a cache of its own.
import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { sha256Hex } from "../../schema/hash.ts";
import { openCatalog } from "../../worker/catalog/spawn.ts";
import { MEMORY_BYTES, MemoryCache } from "../../worker/memory.ts";
import { LEASE_MS } from "../../worker/mirror/heads.ts";
import { breakD1, call, get, pass } from "../support/in-workerd.ts";

const mirror = () => env.MIRROR.getByName("mirror");
const mint = (more) => call(201, "POST", "/v1/tokens", { name: "t", scopes: ["read"], ...more });
const breakKvWrites = () =>
  vi.spyOn(Object.getPrototypeOf(env.CATALOG), "put").mockRejectedValue(new Error("KV is away"));

/** A round that the real alarm began before the last change can swallow the first wake, so there is a second. */
async function catchUp(seconds = 2) {
  const since = Date.now();
  const hasEndedRound = () => runInDurableObject(mirror(), (_, { storage }) => storage.kv.get("ended_at") >= since);
  await pass(seconds, mirror);
  await vi.waitUntil(hasEndedRound, { timeout: 30_000 });
  await pass(2, mirror);
}

async function deploy(layer, prompt) {
  const texts = [JSON.stringify({ description: `All about ${prompt}` }), prompt, btoa(prompt)];
  await call(200, "POST", "/v1/texts", { texts });
  const [header, body, part] = await Promise.all(texts.map((text) => sha256Hex(text)));
  const file = { path: "references/words.md", size: prompt.length, executable: false, sha256: body, parts: [part] };
  const { hashes } = await call(200, "POST", "/v1/skill-folders", { folders: [[file]] });
  const folder = { id: hashes[0], files: 1, bytes: file.size, archive: body };
  const shared = { description: "All", truncated: true, header, body };
  const limits = { allowed_tools: [], disallowed_tools: [], max_steps: null, needs_worktree: null };
  const name = layer.split(":")[0];
  const definitions = [
    { kind: "agent", name, path: "a.md", model: null, model_type: null, skills: ["rhyme"], ...shared, ...limits },
    { kind: "skill", name: "rhyme", path: "rhyme/SKILL.md", folder, ...shared },
  ];
  return call(200, "PUT", `/v1/layers/${layer}`, { commit: null, definitions, refused: [] });
}

// All are loaded before any object starts, since loading the modules again breaks the objects that are running.
const coldRoutes = [];
for (let n = 0; n < 8; n++) {
  vi.resetModules();
  const { catalogRoutes } = await import("../../worker/catalog/routes.ts");
  const { discoveryRoutes } = await import("../../worker/catalog/discovery.ts");
  const { problemResponse } = await import("../../worker/http/problem.ts");
  coldRoutes.push(catalogRoutes.route("/", discoveryRoutes).onError(problemResponse));
}
vi.resetModules();
await import("../../worker/index.ts");

function isolate({ sharesCache = false, ...changes } = {}) {
  const catalogRoutes = coldRoutes.pop();
  const queries = [];
  const DB = { prepare: (sql) => queries.push(sql) && env.DB.prepare(sql), batch: (all) => env.DB.batch(all) };
  const place = crypto.randomUUID();
  const MIRROR = { getByName: (name) => env.MIRROR.getByName(name), idFromName: () => place };
  const bindings = { ...env, DB, ...(!sharesCache && { MIRROR }), ...changes };
  async function read(route, token) {
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const response = await catalogRoutes.fetch(new Request(`https://swarmdex.example${route}`, { headers }), bindings);
    return { status: response.status, text: new TextDecoder().decode(await response.arrayBuffer()) };
  }
  return { read, queries };
}

/** A KV that a change has not reached. */
async function frozenKv() {
  const heads = await env.CATALOG.get("mirror/1/heads");
  return {
    get: async (key, options) => (key === "mirror/1/heads" ? heads : env.CATALOG.get(key, options)),
    put: (key, value) => env.CATALOG.put(key, value),
  };
}

async function everyRead(project) {
  const { version } = await deploy(`project:${project}`, `Old ${project}`);
  await deploy(`project:${project}`, `New ${project}`);
  const routes = [
    "index",
    "agents",
    "agents/project",
    "agents/project/prompt",
    "agents/project/spawn",
    "skills",
    "skills/rhyme",
    "skills/rhyme/files/references%2Fwords.md",
    "skills/rhyme/SKILL.md",
    "skills/rhyme/archive.zip",
  ];
  return [
    ...routes.flatMap((route) => [
      `/v1/${route}?project=${project}`,
      `/v1/${route}?project=${project}&version=${version}`,
    ]),
    `/.well-known/agent-skills/index.json?project=${project}`,
    `/v1/agents/project?project=${project}&include=file`,
    `/v1/index?project=${project}&budget=30`,
    "/v1/index?project=never-deployed&user=nobody",
    `/v1/texts/${await sha256Hex(`Old ${project}`)}?project=${project}`,
  ];
}

test("no read queries D1, cold or warm, with any kind of token or none", async () => {
  const routes = await everyRead("count");
  const expiring = await mint({ expires_at: new Date(Date.now() + 86_400_000).toISOString() });
  const [plain, deployer] = [await mint(), await mint({ scopes: ["read", "deploy"] })];
  await catchUp();
  const { read, queries } = isolate({ SWARMDEX_PUBLIC_INDEX: "true" });
  for (const token of [plain.token, expiring.token, deployer.token, env.SWARMDEX_TOKEN, undefined]) {
    for (const route of routes.filter((each) => token || !/user=|include=/.test(each))) {
      expect((await read(route, token)).status, route).toBe(200);
    }
    await pass(140, mirror);
  }
  expect(queries).toEqual([]);
  const { tokens } = await get("/v1/tokens");
  expect(tokens.find(({ id }) => id === plain.id).last_used_at).not.toBe(null);
});

test("a cold isolate reads while D1 is down, also past the lease, and still refuses what it should", async () => {
  const routes = await everyRead("outage");
  const brief = await mint({ expires_at: new Date(Date.now() + 200_000).toISOString() });
  const [{ token }, submitter] = [await mint(), await mint({ scopes: ["submit"] })];
  await catchUp();
  breakD1();
  await pass(3600);
  const { read } = isolate();
  for (const route of routes) expect((await read(route, token)).status, route).toBe(200);
  expect((await read("/v1/index", brief.token)).status).toBe(401);
  expect((await read("/v1/index", submitter.token)).status).toBe(503);
});

test("a revocation holds here at once, and far away by the end of the lease even if KV takes no write", async () => {
  const { id, token } = await mint();
  await catchUp();
  const { read } = isolate();
  await call(200, "GET", "/v1/index", undefined, { token });
  const broken = breakKvWrites();
  await call(200, "DELETE", `/v1/tokens/${id}`);
  await call(401, "GET", "/v1/index", undefined, { token });
  await catchUp();
  expect((await read("/v1/index", token)).status).toBe(200);
  await pass(LEASE_MS / 1000 - 2, mirror);
  expect((await read("/v1/index", token)).status).toBe(401);
  broken.mockRestore();
  await pass(10, mirror);
  expect(await env.CATALOG.get("mirror/1/heads")).not.toContain(id);
});

test("a change that only D1 has, as after a kill or from 0.1.0, reaches KV by itself", async () => {
  const { id, token } = await mint();
  const newer = await mint();
  await deploy("project:source", "Arrives");
  await catchUp(10);
  await env.DB.batch([
    env.DB.prepare("UPDATE tokens SET revoked_at = 1 WHERE id = ?").bind(id),
    env.DB.prepare("UPDATE tokens SET format = 99 WHERE id = ?").bind(newer.id),
    env.DB.prepare(`INSERT INTO catalog_versions (layer, sequence, manifest, created_by, created_at)
      SELECT 'project:unannounced', 1, manifest, 'admin', 0 FROM catalog_versions WHERE layer = 'project:source'`),
  ]);
  await pass(150, mirror);
  const { read, queries } = isolate();
  expect((await read("/v1/agents/project/prompt?project=unannounced", env.SWARMDEX_TOKEN)).text).toBe("Arrives");
  expect(queries).toEqual([]);
  expect((await read("/v1/index", token)).status).toBe(401);
  expect((await read("/v1/index", newer.token)).status).toBe(500);
});

test("with no copy in KV, a reader asks D1 once and wakes the mirror", async () => {
  const { token } = await mint();
  await catchUp(10);
  await runInDurableObject(mirror(), (_, { storage }) => storage.kv.delete("revision"));
  await env.CATALOG.delete("mirror/1/heads");
  await pass(2);
  const { read, queries } = isolate();
  expect((await read("/v1/index", token)).status).toBe(200);
  const asked = queries.length;
  await catchUp();
  expect((await read("/v1/index", token)).status).toBe(200);
  expect(queries).toHaveLength(asked);
  expect(await env.CATALOG.get("mirror/1/heads")).toContain(await sha256Hex(token));
});

test("while KV lags, a deployer's data centre, a new swarm, a new token and a given version are all current", async () => {
  await deploy("project:lag", "Before");
  await catchUp();
  const CATALOG = await frozenKv();
  const { version } = await deploy("project:lag", "After");
  const { token } = await mint();
  const route = "/v1/agents/project/prompt?project=lag";
  expect(await get(route)).toBe("After");
  expect((await isolate({ CATALOG, sharesCache: true }).read(route, token)).text).toBe("After");
  expect((await openCatalog({ ...env, CATALOG }, { user: null, project: "lag" })).version).toBe(version);
  const { read } = isolate({ CATALOG });
  expect((await read(route, token)).text).toBe("Before");
  expect((await read(`${route}&version=${version}`, token)).text).toBe("After");
  await pass(3);
  expect((await read(route, token)).text, "an older copy came later").toBe("After");
});

test("a burst of changes writes no key twice in a second, and KV ends with the last", async () => {
  const put = Object.getPrototypeOf(env.CATALOG).put;
  const times = [];
  vi.spyOn(Object.getPrototypeOf(env.CATALOG), "put").mockImplementation(function (key, value) {
    if (key === "mirror/1/heads") times.push(Date.now());
    return put.call(this, key, value);
  });
  let last = null;
  for (let n = 0; n < 8; n++) {
    last = await mint();
    await runDurableObjectAlarm(mirror());
    await pass(0.3);
  }
  await catchUp();
  expect(times.length).toBeGreaterThan(1);
  for (const [n, time] of times.slice(1).entries()) expect(time - times[n]).toBeGreaterThan(1000);
  expect(await env.CATALOG.get("mirror/1/heads")).toContain(last.id);
});

test("each version that a list gave can be read again, through deploys to several layers and a rollback", async () => {
  const list = (more = "") => get(`/v1/agents?user=ann&project=past${more}`);
  const lists = [await list()];
  for (const [n, layer] of ["project:past", "managed", "user:ann", "project:past", "managed"].entries()) {
    await deploy(layer, `Wording ${n}`);
    lists.push(await list());
  }
  await call(200, "POST", "/v1/layers/project:past/rollback", {});
  for (const each of lists) expect(await list(`&version=${each.version}`)).toEqual(each);
  expect((await call(404, "GET", `/v1/agents?version=${lists[4].version}`)).code).toBe("unknown_version");
  expect((await call(422, "GET", "/v1/index?version=latest")).detail).toContain("that a list gave");
});

test("without a token, a version shows no user's layer, writes nothing, and ends soon after it is replaced", async () => {
  await deploy("user:default", "Private");
  await deploy("project:open", "By mistake");
  await catchUp();
  const { read, queries } = isolate({ SWARMDEX_PUBLIC_INDEX: "true" });
  const { version } = JSON.parse((await read("/v1/agents?project=open")).text);
  const withUser = (await get("/v1/agents?project=open")).version;
  await deploy("project:open", "Corrected");
  await pass(10, mirror);
  const at = (name, given) => read(`/v1/agents/${name}/prompt?project=open&version=${given}`);
  expect((await at("project", version)).text).toBe("By mistake");
  expect([(await at("user", version)).status, (await at("user", withUser)).status]).toEqual([404, 404]);
  const fileAt = (given) => read(`/v1/skills/rhyme/files/references%2Fwords.md?project=open&version=${given}`);
  expect([(await fileAt(version)).text, (await fileAt(withUser)).status]).toEqual(["By mistake", 404]);
  await pass(600, mirror);
  expect(JSON.parse((await at("project", version)).text).code).toBe("unknown_version");
  expect(queries.filter((sql) => !/^select/i.test(sql))).toEqual([]);
});

test("caches of different kinds share one budget", () => {
  const [first, second] = [1, 2].map(() => new MemoryCache(() => MEMORY_BYTES / 4));
  for (const cache of [first, second]) for (const key of ["a", "b"]) cache.set(key, key);
  expect([first.get("a"), first.get("b"), second.get("a"), second.get("b")]).toEqual([undefined, "b", "a", "b"]);
});
