import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { getBlob, putBlob } from "../../worker/catalog/blobs.ts";
import { encodeManifest } from "../../worker/catalog/manifest.ts";
import { publish } from "../../worker/catalog/publish.ts";
import { readAgent, readTaggedIndex } from "../../worker/catalog/read.ts";
import { openCatalog, spawnAgent } from "../../worker/catalog/spawn.ts";
import { makePack, readPackedText, storePack } from "../../worker/catalog/texts.ts";

const lagging = { ...env, CATALOG: { get: async () => null } };
const offline = { ...env, CATALOG: undefined, DB: undefined };

async function deploy(project, prompt, { on = env, commit = null, skillText = "Pair the lines." } = {}) {
  const pack = await makePack(["{}", prompt, skillText]);
  await storePack(on, pack);
  const [header, body, skill] = pack.refs.map(({ id }) => id);
  const shared = { description: "Writes.", truncated: false, header };
  const limits = { allowed_tools: ["Read"], disallowed_tools: [], max_steps: 5, needs_worktree: null };
  const poet = { kind: "agent", name: "poet", path: "poet.md", model: "haiku", model_type: null, skills: ["rhyme"] };
  const definitions = [
    { ...poet, ...shared, ...limits, body },
    { kind: "skill", name: "rhyme", path: "rhyme/SKILL.md", ...shared, body: skill },
  ];
  return publish(on, `project:${project}`, { commit, definitions, refused: [] }, "admin");
}

async function history(project) {
  const query = env.DB.prepare("SELECT * FROM catalog_versions WHERE layer = ? ORDER BY sequence");
  return (await query.bind(`project:${project}`).all()).results;
}

test("a pinned agent holds no text, outlives later deploys, and spawns without I/O once warm", async () => {
  const { version } = await deploy("pin", "First wording.");
  const catalog = await openCatalog(env, { user: null, project: "pin" });
  expect(catalog.version).toBe(version);
  expect(catalog.pin("nobody")).toBeUndefined();
  const stored = JSON.stringify(catalog.pin("poet"));
  expect(stored).not.toMatch(/wording|Pair/);
  await deploy("pin", "Second wording.");
  const agent = await spawnAgent({ ...env, DB: undefined }, JSON.parse(stored));
  expect(agent).toEqual({
    name: "poet",
    prompt: "First wording.",
    model: "claude-haiku-5-5",
    tier: "small",
    allowed_tools: ["Read"],
    disallowed_tools: [],
    skills: [{ name: "rhyme", text: "Pair the lines." }],
  });
  expect(await spawnAgent(offline, JSON.parse(stored))).toEqual(agent);
});

test("a version that KV has not reached is read from D1", async () => {
  await deploy("lag", "Fresh é 🐝.");
  const catalog = await openCatalog(lagging, { user: null, project: "lag" });
  expect((await spawnAgent(lagging, catalog.pin("poet"))).prompt).toBe("Fresh é 🐝.");
});

test("a value larger than a D1 row is kept in parts, split between characters", async () => {
  const content = `x${"🐝".repeat(600_000)}`;
  const id = await putBlob(env, new TextEncoder().encode(content));
  expect(new TextDecoder().decode(await getBlob(lagging, id)) === content).toBe(true);
  const largest = "SELECT max(length(CAST(content AS BLOB))) AS bytes FROM catalog_blobs";
  expect(await env.DB.prepare(largest).first("bytes")).toBeLessThan(2_000_000);
});

test.each([
  { format: 1, entries: [] },
  { format: 2, entries: [{ name: "é🐝" }, { name: "\ud800\n" }], refused: [{ name: "a", path: "a.md" }] },
])("a manifest is encoded as JSON.stringify would, since its hash names a version", (manifest) => {
  expect(new TextDecoder().decode(encodeManifest(manifest))).toBe(JSON.stringify(manifest));
});

test("a pinned built-in prompt is in storage, for a later Worker that words it otherwise", async () => {
  const pinned = (await openCatalog(env, { user: null, project: null })).pin("Explore");
  expect(await readPackedText(env, pinned.prompt)).toMatch(/^You find things/);
});

test("many spawns at once share one read", async () => {
  await deploy("crowd", "For a crowd.");
  const pinned = (await openCatalog(env, { user: null, project: "crowd" })).pin("poet");
  const keys = [];
  const counting = { ...env, CATALOG: { get: (key, options) => keys.push(key) && env.CATALOG.get(key, options) } };
  await Promise.all(Array.from({ length: 100 }, () => spawnAgent(counting, { ...pinned, skills: [] })));
  expect(keys).toHaveLength(1);
});

test("a version records its commit, and an unchanged tree writes nothing", async () => {
  await deploy("same", "Steady.", { commit: "a".repeat(40) });
  const again = await deploy("same", "Steady.", { on: { ...env, CATALOG: undefined }, commit: "b".repeat(40) });
  expect(again.changed).toBe(false);
  expect(await history("same")).toMatchObject([{ sequence: 1, commit: "a".repeat(40) }]);
});

test("deploys at once each get their own place in the history", async () => {
  const answers = await Promise.all([1, 2, 3, 4, 5].map((n) => deploy("race", `Wording ${n}.`)));
  const recorded = (await history("race")).map(({ manifest }) => manifest.slice(0, 16));
  expect(recorded.sort()).toEqual(answers.map(({ layer_version }) => layer_version).sort());
});

afterEach(() => vi.restoreAllMocks());

test("while KV is stale, a reader gets one whole version at every moment of a deploy", async () => {
  const stale = { ...env, CATALOG: { get: async () => null, put: async () => {} } };
  const release = (n) => deploy("mix", `Version ${n}`, { on: stale, skillText: `Version ${n}` });
  const read = () => readAgent(stale, { project: "mix" }, "poet");
  await release(1);
  const seen = [await read()];
  for (const n of [2, 3]) {
    let isDone = false;
    const deploying = release(n).finally(() => {
      isDone = true;
    });
    // A timer, since a loop of local queries never lets workerd attend to the deploy's other I/O.
    while (!isDone) seen.push((await Promise.all([read(), scheduler.wait(1)]))[0]);
    await deploying;
    seen.push(await read());
  }
  for (const { prompt, skills } of seen) expect(skills[0].text).toBe(prompt);
  const prompts = seen.map(({ prompt }) => prompt);
  expect(prompts).toEqual(prompts.toSorted());
  expect([...new Set(prompts)]).toEqual(["Version 1", "Version 2", "Version 3"]);
});

test("a warm index read uses no binding, and neither renders nor hashes", async () => {
  await deploy("warm", "Steady.");
  // Once a second a read looks in KV again.
  vi.spyOn(Date, "now").mockReturnValue(Date.now());
  const first = await readTaggedIndex(env, { project: "warm" });
  const digest = vi.spyOn(crypto.subtle, "digest");
  const touched = vi.fn();
  expect(await readTaggedIndex(new Proxy({}, { get: touched }), { project: "warm" })).toBe(first);
  expect([touched.mock.calls.length, digest.mock.calls.length]).toEqual([0, 0]);
});
