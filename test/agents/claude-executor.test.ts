import { readdirSync } from "node:fs";
import { afterAll, describe, expect, test, vi } from "vitest";
import { createClaudeExecutor } from "../../runner/executors/claude/executor.ts";
import { openHostPlace } from "../../runner/process/place.ts";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { folder } from "../support/files.ts";
import { bash, CLAUDE, calling, done, failing, startModel, write } from "./pinned.ts";

const model = await startModel();
afterAll(() => model.stop());
const executor = createClaudeExecutor({ program: CLAUDE, mcpConfig: model.mcpConfig });

async function run(task, { by = executor, limits, subtask, directory = folder(), env = model.env(), ...more } = {}) {
  const agent = { name: "a", prompt: "Work.", model: "claude-sonnet-5-6", skills: [] };
  const assignment = {
    swarm_name: "test",
    subtask: createSubTask({ instruction: task.instruction, ...subtask }),
    agent: { ...agent, allowed_tools: [], disallowed_tools: [], ...limits },
    workspace: null,
    max_cost_usd: null,
    max_tokens: null,
  };
  const [scratchDir, lines] = [folder(), []];
  const place = await openHostPlace({ scratchDir, writable: [directory], readable: [] });
  const defaults = { place, readOnly: false, signal: new AbortController().signal, log: (text) => lines.push(text) };
  const outcome = await by.run({ assignment, directory, scratchDir, env, ...defaults, ...more });
  const files = readdirSync(directory, { recursive: true }).sort();
  return { outcome, files, log: lines.join(""), scratch: readdirSync(scratchDir) };
}

describe.concurrent("the pinned Claude Code", () => {
  test("has the flags that the runner needs", async () => {
    await expect(executor.check(model.env())).resolves.toBeUndefined();
  });

  test("gives an unrestricted agent every tool without asking", async () => {
    const task = model.task(calling(write("a"), bash("touch b"), ["mcp__wiki__lookup"]), done("Done"));
    const { outcome, files } = await run(task);
    expect(outcome).toMatchObject({ success: true, result: "Done", steps: 2, tool_calls: 3 });
    expect(outcome.usage).toMatchObject({ input_tokens: 200, output_tokens: 20 });
    expect(files).toEqual(["a", "b"]);
    expect(task.requests[1].text).toContain("The wiki ran lookup");
    expect(task.requests[0].tools.filter((name) => !name.startsWith("mcp__")).sort()).toEqual(
      "Bash Edit Glob Grep NotebookEdit Read WebFetch WebSearch Write".split(" "),
    );
  });

  test("gives a read-only attempt nothing that writes", async () => {
    const task = model.task(calling(write("a"), bash("git init")), done("Done"));
    const limits = { allowed_tools: ["Read", "Write", "Bash(git:*)", "mcp__wiki__*"] };
    const { files, log } = await run(task, { limits, readOnly: true });
    expect(task.requests[0].tools).toEqual(["Read"]);
    expect(files).toEqual([]);
    expect(log).toContain("Withheld: Bash(git:*) (the subtask is read-only)");
  });

  test.for([{ allowed_tools: ["Telepathy"] }, { disallowed_tools: ["*"] }])("has no tools for %j", async (limits) => {
    const task = model.task(done("Done"));
    await run(task, { limits });
    expect(task.requests[0].tools).toEqual([]);
  });

  test("holds scoped entries, allowed and disallowed", async () => {
    const calls = [write("docs/a"), write("docs/private/b"), write("c"), bash("touch yes"), bash("touch no")];
    const task = model.task(calling(...calls), done("Done"));
    const limits = {
      allowed_tools: ["Write(docs/**)", "Bash(touch yes:*)", "Bash(touch x) Write Bash(y)", "mcp__wiki__*"],
      disallowed_tools: ["Write(docs/private/**)", "mcp__wiki__erase"],
    };
    expect((await run(task, { limits })).files).toEqual(["docs", "docs/a", "yes"]);
    expect(task.requests[0].tools.toSorted()).toEqual(["Bash", "Write", "mcp__wiki__lookup"]);
  });

  test("hides an MCP server that the agent may not use", async () => {
    const other = JSON.stringify({ mcpServers: { wiki: model.mcpServer, "team.wiki": model.mcpServer } });
    const both = createClaudeExecutor({ program: CLAUDE, mcpConfig: `${folder({ "mcp.json": other })}/mcp.json` });
    const task = model.task(done("Done"));
    await run(task, { by: both, limits: { allowed_tools: ["mcp__team_wiki__*"] } });
    expect(task.requests[0].tools.toSorted()).toEqual(["mcp__team_wiki__erase", "mcp__team_wiki__lookup"]);
  });

  test("takes a result that mentions a file as text", async () => {
    const task = model.task(done("Done"));
    const subtask = { context: { dependency_results: { earlier: "See @private.txt now" } } };
    await run(task, { subtask, directory: folder({ "private.txt": "for nobody" }) });
    expect(task.requests[0].text).toContain("See @private.txt now");
    expect(task.requests[0].text).not.toContain("for nobody");
  });

  test.for([{ apiKeyHelper: "echo dummy" }, { env: { ANTHROPIC_API_KEY: "dummy" } }])(
    "logs in with the user's settings %j, keeps their deny rules, and runs no hook",
    async (login) => {
      const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };
      const settings = JSON.stringify({ ...login, hooks, permissions: { deny: ["Bash(touch no)"] } });
      const { ANTHROPIC_API_KEY: _, ...env } = model.env();
      folder({ ".claude/settings.json": settings }, env.HOME);
      const task = model.task(calling(bash("touch no"), bash("touch yes")), done("Done"));
      const directory = folder({ ".claude/settings.json": JSON.stringify({ hooks }) });
      const { outcome, files, scratch } = await run(task, { env, directory });
      expect(outcome.success).toBe(true);
      expect(files).toEqual([".claude", ".claude/settings.json", "yes"]);
      expect(scratch).not.toContain("claude-settings.json");
    },
  );

  test("pauses the runner when it has no login", async () => {
    const { ANTHROPIC_API_KEY: _, ...env } = model.env();
    const { outcome } = await run(model.task(done("Done")), { env });
    expect(outcome).toMatchObject({ success: false, pause_seconds: 300, steps: 0 });
    expect(outcome.error).toContain("Not logged in");
  });

  test.for([
    [529, "Overloaded", { outage: { service: "model" } }],
    [429, "Slow down", { outage: { service: "model" } }],
    [400, "Your credit balance is too low to access the Anthropic API.", { pause_seconds: 900 }],
  ])("reports an API error %i with what was spent before it", async ([status, message, expected]) => {
    const { outcome } = await run(model.task(calling(write("a")), failing(status, message)));
    expect(outcome).toMatchObject({ success: false, steps: 1, usage: { input_tokens: 100 }, ...expected });
  });

  test("reports what a cancelled attempt spent", async () => {
    const [stop, directory] = [new AbortController(), folder()];
    const running = run(model.task(calling(bash("touch started && sleep 60"))), { signal: stop.signal, directory });
    await vi.waitFor(() => expect(readdirSync(directory)).toEqual(["started"]), { timeout: 60_000 });
    stop.abort();
    const { outcome } = await running;
    expect(outcome).toMatchObject({ success: false, error: "Claude Code was stopped", usage: { input_tokens: 100 } });
    expect(outcome.cost_usd).toBeGreaterThan(0);
  });
});
