import { execa } from "execa";
import { afterAll, expect, test } from "vitest";
import { tokensIn } from "../../cli/catalog/tokenizer.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { CLAUDE, calling, saying, startModel } from "./pinned.ts";

const [server, model] = await Promise.all([startServer(), startModel()]);
afterAll(() => Promise.all([server.stop(), model.stop()]));

const agent = (name, header) => `---\nname: "${name}"\ndescription: "Feeds owls --- daily"\n${header}\n---\nKeep owls.`;
const catalog = folder({
  "keeper.md": agent("Owl Keeper", "allowed-tools: Read, Bash(git log:*)\nmodel: haiku\nskills: [Calm Hands]"),
  "mute.md": agent("mute", "tools: []"),
  "banned.md": agent("banned", "disallowed_tools: bash"),
  "colon.md": agent("zoo:vet", "tools: Read"),
  "calm/SKILL.md": "---\nname: Calm Hands\ndescription: Stays calm\n---\nMove slowly.",
});
await swarmdex(["deploy", catalog, "--strict"], { env: server.env });

async function claude(cwd, { instruction }, ...args) {
  // Otherwise it hides MCP tools from the model until it searches for them.
  const options = { cwd, env: { ...model.env(), ENABLE_TOOL_SEARCH: "false" }, extendEnv: false, input: instruction };
  const fixed = ["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"];
  const { stdout } = await execa(CLAUDE, [...fixed, "--permission-mode", "dontAsk", ...args], options);
  return stdout.split("\n").map((line) => JSON.parse(line));
}

test("Claude Code finds an agent, reads it and starts a swarm", async () => {
  const plan = { name: "feeding", subtasks: [{ agent: "Owl Keeper", instruction: "Feed them" }] };
  const task = model.task(
    calling(["mcp__dex__search_agents", { query: "owls" }], ["mcp__dex__get_agent", { name: "Owl Keeper" }]),
    calling(["mcp__dex__start_swarm", plan]),
    saying("Started"),
  );
  const dex = { type: "http", url: `${server.url}/mcp`, headers: { Authorization: `Bearer ${ADMIN_TOKEN}` } };
  await claude(folder(), task, "--mcp-config", JSON.stringify({ mcpServers: { dex } }), "--allowedTools", "mcp__dex");
  expect(task.requests[0].tools.filter((name) => name.startsWith("mcp__dex__"))).toHaveLength(12);
  expect(task.requests[1].text).toContain("- mute: Feeds owls");
  expect(task.requests[1].text).toContain("Move slowly.");
  const swarm = await until(async () => (await server.get("/v1/swarms")).swarms[0]);
  expect(swarm.name).toBe("feeding");
  expect(task.requests[2].text).toContain(swarm.id);
});

test("the server adds under 1,500 tokens to Claude Code's first request", async () => {
  const swarmdex = { type: "http", url: `${server.url}/mcp`, headers: { Authorization: `Bearer ${ADMIN_TOKEN}` } };
  const tokensWith = async (mcpServers) => {
    const task = model.task(saying("Hello"));
    await claude(folder(), task, "--mcp-config", JSON.stringify({ mcpServers }));
    const [{ text, offered }] = task.requests;
    return tokensIn(text) + tokensIn(JSON.stringify(offered));
  };
  const added = (await tokensWith({ swarmdex })) - (await tokensWith({}));
  expect(added).toBeGreaterThan(500);
  expect(added).toBeLessThan(1500);
});

test("Claude Code loads pulled agents with their limits, model and skills", async () => {
  const cwd = folder();
  expect((await swarmdex(["pull"], { cwd, env: server.env })).exitCode).toBe(0);
  const [keeper, mute, banned] = [model.task(saying("Fed")), model.task(saying("Fed")), model.task(saying("Fed"))];
  const spawn = (subagent_type, { instruction }) => [
    "Agent",
    { subagent_type, description: "Feed", prompt: instruction, run_in_background: false },
  ];
  const lead = model.task(
    calling(spawn("Owl Keeper", keeper), spawn("mute", mute), spawn("banned", banned)),
    saying("Done"),
  );
  const events = await claude(cwd, lead);
  expect(events.find(({ subtype }) => subtype === "init").agents).toContainEqual(expect.stringMatching(/^zoo-vet-/));
  expect(keeper.requests[0].tools.toSorted()).toEqual(["Bash", "Read"]);
  expect(keeper.requests[0]).toMatchObject({ model: expect.stringContaining("haiku") });
  expect(keeper.requests[0].text).toContain("Move slowly.");
  expect(mute.requests[0].tools).toEqual([]);
  expect(banned.requests[0].tools).toContain("Read");
  expect(banned.requests[0].tools).not.toContain("Bash");
});
