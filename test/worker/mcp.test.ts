import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { tokensIn } from "../../cli/catalog/tokenizer.ts";
import { Client as ApiClient } from "../../client/client.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const files = {
  "keeper.md": "---\nname: keeper\ndescription: Feeds owls\ntools: Read\nskills: [calm]\n---\nYou keep owls.",
  "calm/SKILL.md": "---\nname: calm\ndescription: Stays calm\n---\nMove slowly.",
  "calm/notes/breath.md": "In, then out.",
  "calm/photo.bin": Buffer.from([0xff, 0xfe, 0x80]),
};
await deployDirectory(new ApiClient(server.url, ADMIN_TOKEN), folder(files), { layer: "project:zoo" });

async function connect({ token = ADMIN_TOKEN, query = "", options = {} } = {}) {
  const client = new Client({ name: "test", version: "1" }, options);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`/mcp${query}`, server.url), { requestInit }));
  onTestFinished(() => client.close());
  const texts = async (name, input, isError = false) => {
    const answer = await client.callTool({ name, arguments: input });
    expect(answer.isError ?? false, answer.content[0].text).toBe(isError);
    return answer.content.map(({ text }) => text);
  };
  const json = async (name, input) => JSON.parse((await texts(name, input))[0]);
  return { client, texts, json, refusal: async (name, input) => (await texts(name, input, true))[0] };
}

const mint = async (scopes, pools) =>
  (await server.expectStatus(201, "POST", "/v1/tokens", { name: "t", scopes, pools })).token;

test.for(["legacy", { pin: "2026-07-28" }])("the URL picks layers, and the tools stay the same: %j", async (mode) => {
  const options = { versionNegotiation: { mode } };
  const [zoo, plain] = [await connect({ query: "?project=zoo", options }), await connect({ options })];
  const { tools } = await zoo.client.listTools();
  expect(tools).toEqual((await plain.client.listTools()).tools);
  const shown = JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })));
  expect(tokensIn(shown)).toBeLessThan(1300);
  expect(shown).not.toMatch(/\$ref|\$defs/);
  expect((await zoo.texts("search_agents", { query: "owls" }))[0]).toContain("keeper");
  const [summary, prompt] = await zoo.texts("get_agent", { name: "keeper" });
  expect(summary).toContain("(Tools: Read)");
  expect(prompt).toBe("You keep owls.\n\n# Skill: calm\n\nMove slowly.");
  expect(await plain.refusal("get_agent", { name: "keeper" })).toMatch(/^unknown_agent: /);
});

test("a swarm starts once for a key, is waited for, and a long result is read whole in pages", async () => {
  const [pool, result] = [newPool(), "🦉 owl ".repeat(8000)];
  await scriptedRunner(server, { pool, protocol: 2, answer: () => ({ result }) });
  const { json, texts } = await connect({ query: "?project=zoo" });
  const plan = { pool, idempotency_key: "once", subtasks: [{ ...task("a"), agent: "keeper" }] };
  const { id } = await json("start_swarm", plan);
  expect((await json("start_swarm", plan)).id).toBe(id);
  expect(await json("read_swarm", { id, wait: 60 })).toMatchObject({
    status: "completed",
    subtasks: [{ id: "a", agent: "keeper", output: expect.stringMatching(/^🦉.*\[truncated]$/s) }],
  });
  let whole = "";
  for (let offset = 0; offset >= 0; ) {
    const [, page, more] = await texts("read_subtask", { id, subtask_id: "a", offset });
    whole += page;
    offset = Number(more?.match(/offset (\d+)/)[1]);
  }
  expect(whole).toBe(result);
});

test("10,000 subtasks, good or bad, get a short answer", async () => {
  const { json, refusal } = await connect();
  const subtasks = Array.from({ length: 10_000 }, (_, index) => task(`t${index}`));
  const started = await json("start_swarm", { pool: newPool(), subtasks });
  expect(started).toMatchObject({ counts: { pending: 10_000 }, next_offset: 40 });
  expect(JSON.stringify(started).length).toBeLessThan(10_000);
  const wrong = subtasks.map((each) => ({ ...each, needs: [] }));
  expect(await refusal("start_swarm", { subtasks: wrong })).toMatch(/^invalid_request: subtasks\[0].{1,80}$/);
});

test("scopes and pools hold, and a refusal names its cause", async () => {
  const admin = await connect();
  const plan = { pool: newPool(), subtasks: [task("a")] };
  const { id } = await admin.json("start_swarm", plan);
  const reader = await connect({ token: await mint(["read"]) });
  expect(await reader.refusal("start_swarm", plan)).toContain('"submit" scope');
  expect(await reader.refusal("cancel_swarm", { id })).toContain('"submit" scope');
  const submitter = await connect({ token: await mint(["submit"]) });
  expect(await submitter.refusal("search_agents", {})).toContain('"read" scope');
  const stranger = await connect({ token: await mint(["read", "submit"], ["other"]) });
  const calls = { start_swarm: plan, read_swarm: { id }, read_subtask: { id, subtask_id: "a" }, cancel_swarm: { id } };
  for (const call of Object.entries(calls)) expect(await stranger.refusal(...call)).toContain(`pool "${plan.pool}"`);
  expect((await admin.json("cancel_swarm", { id })).status).toBe("cancelled");
});

test("a request that is wrong as a whole is refused over HTTP", async () => {
  const ping = { jsonrpc: "2.0", id: 1, method: "ping" };
  await server.expectStatus(401, "POST", "/mcp", ping, { token: null });
  await server.expectStatus(422, "POST", "/mcp?projet=zoo", ping);
  await server.expectStatus(400, "POST", "/mcp", [ping, ping]);
  await server.expectStatus(413, "POST", "/mcp", " ".repeat(8 * 1024 * 1024 + 1));
  await server.expectStatus(405, "GET", "/mcp");
});

test("a search puts the best match first, keeps to its budget, and says what to do when nothing matches", async () => {
  const agent = (name, description) => [`${name}.md`, `---\ndescription: ${description}\n---\nWork.`];
  const many = Array.from({ length: 200 }, (_, index) => agent(`hand-${index}`, "Sweeps the cages of birds"));
  const dir = folder(Object.fromEntries([...many, agent("vet", "Heals birds")]));
  await deployDirectory(new ApiClient(server.url, ADMIN_TOKEN), dir, { layer: "project:aviary" });
  const { texts } = await connect({ query: "?project=aviary" });
  for (const budget of [100, undefined]) {
    const [found] = await texts("search_agents", { query: "healing a sick bird", budget });
    expect(found).toMatch(/^- vet: Heals birds\n.*\(\d+ more not shown\)\n$/s);
    expect(tokensIn(found)).toBeLessThanOrEqual(budget ?? 1000);
    expect(tokensIn(found)).toBeGreaterThan((budget ?? 1000) - 30);
  }
  expect((await texts("search_agents", { query: "zeppelin" }))[0]).toMatch(/^No agent matches/);
});

test("a swarm starts from a goal", async () => {
  const pool = newPool();
  const plan = JSON.stringify({ subtasks: [{ id: "feed", agent: "keeper", instruction: "Feed them" }] });
  await scriptedRunner(server, {
    pool,
    protocol: 2,
    answer: ({ subtask }) => ({ result: subtask.id === "plan" ? plan : "Fed" }),
  });
  const { json } = await connect({ query: "?project=zoo" });
  const { id } = await json("start_swarm", { pool, goal: "Look after the owls" });
  expect(await json("read_swarm", { id, wait: 30 })).toMatchObject({
    status: "completed",
    subtasks: [{ id: "plan" }, { id: "feed", agent: "keeper", output: "Fed" }],
  });
});

test("a question comes first and is answered, and a refusal is read and revised", async () => {
  const pool = newPool();
  const answer = ({ subtask, round, phase }) => {
    if (subtask.id === "a") return { success: false, error: "Broken" };
    if (phase === "review") return { outputs: { approved: round > 2, feedback: "No test" } };
    return round === 1 ? { success: false, question: "Which owl?" } : { result: subtask.context.feedback };
  };
  await scriptedRunner(server, { pool, protocol: 2, answer });
  const { json, texts, refusal } = await connect();
  const asking = { ...task("b"), ask: true, review: "general-purpose", max_rounds: 1 };
  const { id } = await json("start_swarm", { pool, subtasks: [task("a"), asking] });
  const question = { id: "b", waiting_for: "answer", round: 1, output: expect.stringMatching(/^Question: Which owl/) };
  await expect
    .poll(() => json("read_swarm", { id }))
    .toMatchObject({ needs_person: true, subtasks: [question, { status: "failed" }] });

  const reply = { id, subtask_id: "b", text: "The barn owl" };
  const reader = await connect({ token: await mint(["read"]) });
  const stranger = await connect({ token: await mint(["submit"], ["other"]) });
  for (const tool of ["answer_subtask", "revise_subtask"]) {
    expect(await reader.refusal(tool, reply)).toContain('"submit" scope');
    expect(await stranger.refusal(tool, reply)).toContain(`pool "${pool}"`);
  }
  expect(await refusal("answer_subtask", { ...reply, round: 5 })).toMatch(/round/);
  await json("answer_subtask", { ...reply, round: 1 });
  const refused = (await json("read_swarm", { id, wait: 30 })).subtasks[1];
  expect(refused).toMatchObject({ verdict: "refused by general-purpose", output: expect.stringContaining("No test") });

  await json("revise_subtask", { ...reply, text: "Add that test" });
  await json("read_swarm", { id, wait: 30 });
  const [digest, text] = await texts("read_subtask", { id, subtask_id: "b" });
  expect(JSON.parse(digest).rounds).toEqual(["question", "refused", "accepted"]);
  expect(text).toContain("Add that test");
});

test("run_agent gives the result, or says how to read on", async () => {
  const pool = newPool();
  const { texts, json, refusal } = await connect({ query: "?project=zoo" });
  const call = { agent: "keeper", instruction: "Feed {{ inputs.owl }}", pool, repo: null, idempotency_key: null };
  const [digest, advice] = await texts("run_agent", { ...call, wait: 0.1 });
  expect(JSON.parse(digest).status).toBe("running");
  const answer = ({ subtask }) => ({ result: subtask.instruction, cost_usd: 0.5 });
  await scriptedRunner(server, { pool, protocol: 2, answer });
  const [waiting, reading] = advice.match(/\{.*?\}/g).map((text) => JSON.parse(text));
  expect((await json("read_swarm", waiting)).status).toBe("completed");
  expect((await texts("read_subtask", reading))[1]).toBe(call.instruction);

  const [summary, result] = await texts("run_agent", { ...call, wait: null });
  expect([JSON.parse(summary), result]).toMatchObject([{ status: "completed", cost_usd: 0.5 }, call.instruction]);
  const long = await texts("run_agent", { ...call, instruction: "owl ".repeat(7000) });
  expect(long[2]).toMatch(/Call read_subtask .* with offset 24576/);
  expect(await refusal("run_agent", { ...call, agent: "nobody" })).toContain('unknown agent "nobody"');
  expect(await refusal("run_agent", { ...call, instruction: null })).toMatch(/^invalid_request: instruction/);
  const submitter = await connect({ token: await mint(["submit"]) });
  expect(await submitter.refusal("run_agent", call)).toContain('"read" scope');
  const stranger = await connect({ token: await mint(["read", "submit"], ["other"]), query: "?project=zoo" });
  expect(await stranger.refusal("run_agent", call)).toContain(`pool "${pool}"`);
});

test("skills and their files are listed and read", async () => {
  const { texts, refusal } = await connect({ query: "?project=zoo" });
  expect(await texts("read_skill", { name: null, path: null, offset: null })).toEqual(["- calm: Stays calm"]);
  expect((await texts("read_skill", { name: "calm" }))[0]).toMatch(/^Move slowly.*- notes\/breath.md \(13 bytes\)/s);
  expect(await texts("read_skill", { name: "calm", path: "notes/breath.md" })).toEqual(["In, then out."]);
  expect(await refusal("read_skill", { name: "calm", path: "photo.bin" })).toContain("is not text");
  expect(await refusal("read_skill", { name: "calm", path: "../keeper.md" })).toMatch(/^unknown_file/);
  expect(await refusal("read_skill", { nmae: null })).toMatch(/^invalid_request/);
});

test("a revision can raise a budget that is spent", async () => {
  const pool = newPool();
  await scriptedRunner(server, { pool, protocol: 2, answer: ({ round }) => ({ success: round > 1, cost_usd: 1 }) });
  const { json } = await connect();
  const { id } = await json("start_swarm", { pool, budget: { usd: 1 }, goal: null, subtasks: [task("a")] });
  await json("read_swarm", { id, wait: 30, status: null });
  await json("revise_subtask", { id, subtask_id: "a", text: "Again", round: null, budget: { usd: 5, tokens: null } });
  expect(await json("read_swarm", { id, wait: 30 })).toMatchObject({ status: "completed", stats: { cost_usd: 2 } });
  expect((await server.get(`/v1/swarms/${id}`)).budget.usd).toBe(5);
});
