import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { tokensIn } from "../../cli/catalog/tokenizer.ts";
import { Client } from "../../client/client.ts";
import { countLine, indexDefinitions } from "../../formats/folder/index-definitions.ts";
import { CATALOG_LIMITS } from "../../schema/catalog/catalog.ts";
import { CLOSING_TOKENS, renderIndex, summarize } from "../../schema/catalog/summary.ts";
import { sha256Hex } from "../../schema/hash.ts";
import { inKeepingOrder } from "../../worker/catalog/keeping-order.ts";
import { folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer({ SWARMDEX_PUBLIC_INDEX: "true" });
afterAll(server.stop);

const file = (name, description, prompt) => `---\nname: ${name}\ndescription: ${description}\n---\n${prompt}\n`;
const deploy = (layer, files) => deployDirectory(new Client(server.url, ADMIN_TOKEN), folder(files), { layer });
const anonymous = (route, headers, method = "GET") => server.call(method, route, undefined, { token: null, headers });
const defined = (name, description) => ({ kind: "agent", name, description, allowed_tools: [], disallowed_tools: [] });

test.each([
  ["Use this agent when you need to tune queries. It is fast.", "tune queries"],
  ["Use this agent PROACTIVELY when tests fail. Examples: <example>x</example>", "tests fail"],
  ["This agent should be used when the user asks to ship, e.g. on Friday. More.", "ship, e.g. on Friday"],
  ["MUST BE USED for Node.js upgrades\\n<example>x</example>", "Node.js upgrades"],
  ["User research lead. Interviews.", "User research lead"],
  ["Use this agent when you need to tune SQL, e.g. joins. Also more.", "tune SQL, e.g. joins"],
  ["Knows Node.js\nwell <example>Hi.</example>", "Knows Node.js well"],
  ["Use this agent when:\\n- tests fail\\n- builds break\\n\\nExamples:\\n<example>x", "tests fail; builds break"],
  ["Use this agent when you need to:\n\n1. Review\n2. Test", "Review; Test"],
  ["Reviews code\\n\\nUse when: merging", "Reviews code"],
  ["Reviews code.\\r\\nMore", "Reviews code"],
  ["Reviews code.\\\\n\\\\n<example>x", "Reviews code"],
  ['Answers \\"who?\\" fast', 'Answers "who?" fast'],
  ["Cleans C:\\new\\node and **/*.log", "Cleans C:\\new\\node and **/*.log"],
  ["**Use this agent when** tests fail.", "tests fail"],
  ["Use the code-reviewer agent when code changes.", "code changes"],
  ["Use this agent after writing code.", "after writing code"],
  ["word ".repeat(100), `${"word ".repeat(24).trim()}…`],
  ["审查代码。然后报告。", "审查代码"],
])("the summary of %j is %j", (description, summary) => {
  expect(summarize(description)).toBe(summary);
});

test("an index is never over its budget, in any script, counted or not", () => {
  const pieces = fc.constantFrom("<|endoftext|>", "👩‍👩‍👧", "審査", "/", "\n", " ", "word", ")");
  const text = fc.oneof(fc.string({ unit: "binary", size: "medium" }), fc.string({ unit: pieces }));
  const lists = fc.array(fc.tuple(text, text, fc.boolean()));
  const budgets = fc.integer({ min: CLOSING_TOKENS, max: 300 });
  const property = fc.property(lists, budgets, fc.constantFrom("short", "full"), (list, budget, detail) => {
    const agents = list.map(([name, description, isCounted]) => {
      const agent = defined(name, description);
      return isCounted ? { ...agent, line: countLine(agent, tokensIn) } : agent;
    });
    expect(tokensIn(renderIndex(agents, { total: agents.length, detail, budget }))).toBeLessThanOrEqual(budget);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
  expect(tokensIn(renderIndex([], { total: 999_999, detail: "short" }))).toBeLessThanOrEqual(CLOSING_TOKENS);
});

test("under a budget, the nearest and the most used agents take turns", () => {
  const layers = { managed: ["a", "b", "busy", "used"], project: ["p", "q", "r", "seen"] };
  const agents = Object.entries(layers).flatMap(([source_type, names]) =>
    names.map((name) => ({ entry: { name }, source_type })),
  );
  const order = (...used) =>
    inKeepingOrder(agents, { places: new Map(used.map((name, place) => [name, place])) }).map(
      ({ entry }) => entry.name,
    );
  expect(order()).toEqual(["p", "q", "r", "seen", "a", "b", "busy", "used"]);
  expect(order("busy", "gone", "used", "seen")).toEqual(["seen", "busy", "p", "used", "q", "r", "a", "b"]);
});

test("a line takes at most 30 tokens in any script", () => {
  for (const word of ["審査", "🐝", "проверка ", "check "]) {
    expect(countLine(defined("reviewer", word.repeat(200)), tokensIn).tokens.short).toBeLessThanOrEqual(30);
  }
});

test.each(["short", "full"])("the built-in agents' %s lines are counted exactly", async (detail) => {
  const route = `/v1/index?detail=${detail}`;
  const whole = await server.get(route);
  expect(await server.get(`${route}&budget=${tokensIn(whole)}`)).toBe(whole);
  expect(await server.get(`${route}&budget=${tokensIn(whole) - 1}`)).toMatch(/\n\(1 more not shown\)\n$/);
});

test("a definition with too many terms keeps its name and its rare words", () => {
  const filler = Array.from({ length: 990 }, (_, n) => `everywhere${n}`).join(" ");
  const [{ terms }] = indexDefinitions(
    [defined("poet", ""), defined("poet", "x")],
    ({ description }) => (description ? filler : `${filler} sonnet`),
    tokensIn,
  );
  expect(terms.length).toBeLessThanOrEqual(CATALOG_LIMITS.termBytes);
  expect(terms).toMatch(/^ poet:\w+ sonnet:/);
});

test("q ranks a name over a description over a prompt, in pages", async () => {
  await deploy("project:q", {
    "a.md": file("a", "Helps.", "Plans migrations of tables. 数据库迁移"),
    "b.md": file("b", "Migrates things.", "Résumé in C++."),
    "c.md": file("migration", "Helps.", "Go in C."),
    "skills/s/SKILL.md": file("s", "Helps.", "Migrating."),
  });
  const find = (q, more = "") => server.get(`/v1/agents?project=q&q=${encodeURIComponent(q)}${more}`);
  const names = async (...query) => (await find(...query)).agents.map(({ name }) => name).join();
  expect(await names("how do I migrate?")).toBe("migration,b,a");
  expect(await names("migrate", `&cursor=${(await find("migrate", "&limit=2")).next_cursor}`)).toBe("a");
  const found = await Promise.all(["数据库", "RESUME", "c++", "tabl", "the of", "a"].map((q) => names(q)));
  expect(found).toEqual(["a", "b", "b", "a", "", "a"]);
  expect(await server.get("/v1/index?project=q&q=tables")).toBe("- a: Helps\n(6 more not shown)\n");
  expect((await server.get("/v1/skills?project=q&q=migrate")).skills).toMatchObject([{ name: "s" }]);
});

test("a public index has CORS and cache headers, also on a 304 and an error", async () => {
  const { headers } = await anonymous("/v1/index");
  expect(Object.fromEntries(headers)).toMatchObject({ "cache-control": "public, max-age=60", vary: "authorization" });
  const answers = [
    await anonymous("/v1/index", { "if-none-match": headers.get("etag") }),
    await anonymous("/v1/agents/nobody"),
    await anonymous("/v1/agents", { origin: "https://a.example", "access-control-request-method": "GET" }, "OPTIONS"),
  ];
  expect(answers.map(({ status }) => status)).toEqual([304, 404, 204]);
  for (const answer of answers) expect(answer.headers.get("access-control-allow-origin")).toBe("*");
  expect((await server.call("GET", "/v1/index")).headers.get("cache-control")).toBe("private, no-cache");
});

test("a public index shows no user's layer, by name or by hash, and opens nothing else", async () => {
  await deploy("user", { "a.md": file("diary", "Private.", "Secret") });
  expect((await anonymous("/v1/index")).text).not.toContain("diary");
  for (const route of ["/v1/agents/diary/prompt", `/v1/texts/${await sha256Hex("Secret")}`]) {
    expect((await anonymous(route)).status).toBe(404);
    expect(await server.get(route)).toBe("Secret");
  }
  for (const route of ["/v1/index?user=default", "/v1/layers/project/versions", "/v1/swarms", "/v1/runners"]) {
    expect((await anonymous(route)).status, route).toBe(401);
  }
  expect((await anonymous("/v1/texts/missing", {}, "POST")).status).toBe(401);
});

test("a public link outlives the next deploy", async () => {
  await deploy("project:open", { "a.md": file("poet", "Writes.", "Old") });
  const { source } = (await anonymous("/v1/agents/poet?project=open")).json;
  await deploy("project:open", { "a.md": file("poet", "Writes.", "New") });
  expect((await anonymous(source.url.slice(server.url.length))).text).toBe("Old");
});

test("a template is not public, even just after the deploy that replaced it", async () => {
  const template = JSON.stringify({ subtasks: [{ run: "true", env: { KEY: "hush" } }] });
  const route = `/v1/texts/${await sha256Hex(template)}?project=chores`;
  await deploy("project:chores", { "swarms/chore.json": template });
  expect((await anonymous(route)).status).toBe(404);
  await deploy("project:chores", { "a.md": file("poet", "Writes.", "New") });
  expect([(await server.call("GET", route)).status, (await anonymous(route)).status]).toEqual([200, 404]);
});

test("a public index gives a whole header, which may hold keys, only to a token", async () => {
  const text = file("keyed", "Helps.\nmcpServers: {db: {env: {KEY: hush}}}", "Work.");
  await deploy("project:keys", { "a.md": text, "s/SKILL.md": text });
  for (const kind of ["agents", "skills"]) {
    const route = `/v1/${kind}/keyed?project=keys`;
    expect(await anonymous(route)).toMatchObject({ status: 200, text: expect.not.stringContaining("hush") });
    for (const query of ["include=file", "%69nclude=file", "include=&include=file"]) {
      expect((await anonymous(`${route}&${query}`)).status, query).toBe(401);
    }
    const { json, headers } = await server.call("GET", `${route}&include=file`);
    expect(json.file).toMatchObject({ header: { mcpServers: { db: { env: { KEY: "hush" } } } }, body: "Work." });
    expect(headers.get("cache-control")).toBe("private, no-cache");
    const hash = await sha256Hex(JSON.stringify(json.file.header));
    expect((await server.call("GET", `/v1/texts/${hash}`)).status).toBe(200);
    expect((await anonymous(`/v1/texts/${hash}?project=keys`)).status).toBe(404);
  }
});
