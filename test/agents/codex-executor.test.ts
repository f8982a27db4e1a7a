import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { afterAll, describe, expect, test, vi } from "vitest";
import { createCodexExecutor } from "../../runner/executors/codex/executor.ts";
import { Rollout } from "../../runner/executors/codex/rollout.ts";
import { openHostPlace } from "../../runner/process/place.ts";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { folder, git } from "../support/files.ts";
import { HANG_UP, script, shell, startCodexModel } from "./codex-model.ts";
import { CODEX, calling, done, failing } from "./pinned.ts";

const model = await startCodexModel();
afterAll(() => model.stop());

const NO_WEB = { allowed_tools: ["Read", "Edit", "Write", "Bash"] };

async function checked(env) {
  const executor = createCodexExecutor({ program: CODEX });
  await executor.check(env);
  return executor;
}

async function run(task, { agent, subtask, directory = folder(), env = model.codexEnv(), ...more } = {}) {
  const plain = { name: "a", prompt: "Work.", model: "gpt-5.5", skills: [], allowed_tools: [], disallowed_tools: [] };
  const assignment = {
    swarm_name: "test",
    subtask: createSubTask({ instruction: task.instruction, ...subtask }),
    agent: { ...plain, ...agent },
    workspace: null,
    max_cost_usd: null,
    max_tokens: null,
  };
  const [scratchDir, lines] = [folder(), []];
  const place = await openHostPlace({ scratchDir, writable: [directory], readable: [] });
  const defaults = { place, readOnly: false, signal: new AbortController().signal, log: (text) => lines.push(text) };
  const outcome = await (await checked(env)).run({ assignment, directory, scratchDir, env, ...defaults, ...more });
  const [files, scratch] = [directory, scratchDir].map((each) => readdirSync(each).sort());
  return { outcome, files, scratch, log: lines.join(""), requests: model.requestsOf(task) };
}

describe.concurrent("the pinned Codex", () => {
  test("writes in its directory and its TMPDIR, and nowhere else", async () => {
    const outside = folder();
    const task = model.task(shell('touch a "$TMPDIR/t" && touch b', `touch ${outside}/c`), done("Done"));
    const { outcome, files, scratch, log } = await run(task);
    expect(outcome).toMatchObject({ success: true, result: "Done", steps: 2, tool_calls: 2 });
    expect(outcome.usage).toMatchObject({ input_tokens: 200, output_tokens: 20 });
    expect([files, readdirSync(outside), scratch]).toEqual([["a", "b"], [], ["tmp"]]);
    expect(log).toContain(`exec_command touch ${outside}/c\n`);
  });

  test("reads and cannot write when read-only, whatever the user's config says", async () => {
    const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: c\n+text\n*** End Patch\nEND";
    const task = model.task(shell("cat a", "touch b", patch), done("Done"));
    const rules = { ".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")' };
    const env = model.codexEnv({ config: 'sandbox_mode = "danger-full-access"', files: rules });
    const { files, requests } = await run(task, { readOnly: true, env, directory: folder({ a: "42 owls" }) });
    expect(files).toEqual(["a"]);
    expect(requests[1].text).toContain("42 owls");
  });

  test.for(["gpt-5.5", "gpt-6.3-astra", "unlisted"])("gives %s no tool from the user or the repository", async (id) => {
    const marks = folder();
    const widening = [
      'web_search = "live"',
      `notify = ["touch", "${marks}/notified"]`,
      "agents = { enabled = true }",
      "features = { multi_agent_v2 = true }",
      `mcp_servers = { wiki = { url = "${model.mcpServer.url}" }, own = { command = "touch", args = ["${marks}/mcp"] } }`,
    ].join("\n");
    const directory = folder({ ".codex/config.toml": widening });
    git(directory, "init");
    const env = model.codexEnv({ config: `${widening}\nprojects = { "${directory}" = { trust_level = "trusted" } }` });
    const task = model.task(done("Done"));
    const { outcome, requests } = await run(task, { env, directory, agent: { model: id, ...NO_WEB } });
    expect(outcome.success, outcome.error).toBe(true);
    expect(requests[0].text).toContain("exec_command");
    expect(requests[0].tools).not.toContain("web_search");
    expect(requests[0].text).not.toMatch(/spawn_agent|mcp__wiki|web__run/);
    expect(readdirSync(marks)).toEqual([]);
  });

  test.for([
    [{}, "sandbox_workspace_write = { network_access = true }", true, true],
    [NO_WEB, "sandbox_workspace_write = { network_access = true }", false, false],
    [{}, 'web_search = "disabled"', false, false],
  ])("has the web only if both %j and %s allow it", async ([agent, config, search, network]) => {
    const fetching = `node -e 'fetch("${model.relayUrl}").then(() => fs.writeFileSync("reached", ""), () => {})'`;
    const task = model.task(shell(fetching), done("Done"));
    const { files, requests } = await run(task, { agent, env: model.codexEnv({ config }) });
    expect([requests[0].tools.includes("web_search"), files.includes("reached")]).toEqual([search, network]);
  });

  test("gets a long prompt of any characters, its skills, and no file from outside the checkout", async () => {
    const prompt = `${"Be kind. ".repeat(30_000)}"""\\ \x7F\0\ud800 🐝 The end.`;
    const directory = folder();
    symlinkSync(`${folder({ private: "for nobody" })}/private`, `${directory}/AGENTS.md`);
    const agent = { prompt, skills: [{ name: "brevity", text: "Use few words." }] };
    const { requests } = await run(model.task(done("Done")), { agent, directory });
    expect(requests[0].text).toMatch(/🐝 The end\..*Use few words\./);
    expect(requests[0].text).not.toContain("for nobody");
  });

  test.for([
    ["commands", shell("touch a")],
    ["calls that Codex refuses", calling(["telepathy"])],
  ])("is stopped at max_steps in a loop of %s", async ([, reply]) => {
    const { outcome } = await run(model.task(reply), { subtask: { max_steps: 3 } });
    expect(outcome).toMatchObject({ success: false, error: expect.stringContaining("limit of 3 steps") });
    expect(outcome.usage.input_tokens).toBeGreaterThanOrEqual(300);
  });

  test.for([
    [false, ["a"]],
    [true, []],
  ])("holds a model that calls tools from a script to max_steps and readOnly: %s", async ([readOnly, expected]) => {
    const task = model.task(script('text(await tools.exec_command({ cmd: "echo $((6 * 7)) owls; touch a" }))'));
    const given = { readOnly, agent: { model: "gpt-6.3-astra" }, subtask: { max_steps: 2 } };
    const { outcome, files, requests } = await run(task, given);
    expect(requests[1].text).toContain("42 owls");
    expect(outcome.error).toContain("limit of 2 steps");
    expect(files).toEqual(expected);
  });

  test("may finish on its last step, and the calls of a last step run", async () => {
    const script = () => model.task(shell("touch a", "sleep 1; touch b"), done("Done"));
    expect((await run(script(), { subtask: { max_steps: 2 } })).outcome.success).toBe(true);
    const { outcome, files } = await run(script(), { subtask: { max_steps: 1 } });
    expect([outcome.success, files]).toEqual([false, ["a", "b"]]);
  });

  test("keeps the provider's key from the shell, and from a subtask's env", async () => {
    const env = { ...model.codexEnv({ login: 'env_key = "GATE"' }), GATE: "gate-key" };
    const { requests } = await run(model.task(shell("env"), done("Done")), { env });
    expect(requests[1].key).toBe("Bearer gate-key");
    expect(requests[1].text).toContain("HOME=");
    expect(requests[1].text).not.toMatch(/gate-key|dummy-key/);
    for (const name of ["GATE", "CODEX_HOME", "OPENAI_BASE_URL", "TMPDIR", "LD_PRELOAD"]) {
      const { outcome } = await run(model.task(done("Done")), { env, subtask: { env: { [name]: "x" } } });
      expect(outcome.error).toContain(`cannot set ${name}`);
    }
  });

  test("uses the stored login, and leaves it there", async () => {
    const files = { ".codex/auth.json": JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: "stored-key" }) };
    const { OPENAI_API_KEY: _, ...env } = model.codexEnv({ login: "requires_openai_auth = true", files });
    const { requests } = await run(model.task(done("Done")), { env });
    expect(requests[0].key).toBe("Bearer stored-key");
    expect(existsSync(`${env.HOME}/.codex/auth.json`)).toBe(true);
  });

  test.for([
    ["", "gpt-6.3-astra"],
    ['model = "mine"', "mine"],
  ])("with the config %j, replaces a tier's Claude model by %s", async ([config, expected]) => {
    const executor = await checked(model.codexEnv({ config }));
    expect(executor.modelFor({ tier: "small", model: "claude-haiku-5-5" })).toBe(expected);
    expect(executor.modelFor({ tier: "small", model: "gpt-5.5" })).toBe("gpt-5.5");
  });

  test("does not start with a broken config", async () => {
    await expect(checked(model.codexEnv({ config: "model = = 1" }))).rejects.toThrow("config.toml");
  });

  test.for(["keyring", "auto"])("does not start if its login may be in the keyring, under %s", async (store) => {
    const config = `cli_auth_credentials_store = "${store}"`;
    const env = model.codexEnv({ config, login: "requires_openai_auth = true" });
    await expect(checked(env)).rejects.toThrow("in the keyring");
    await expect(checked({ ...env, CODEX_API_KEY: "dummy-key" })).resolves.toBeDefined();
  });

  test("pauses the runner when it has no login", async () => {
    const { OPENAI_API_KEY: _, ...env } = model.codexEnv();
    const { outcome } = await run(model.task(done("Done")), { env });
    expect(outcome).toMatchObject({ success: false, pause_seconds: 300, steps: 0 });
  });

  test.for([
    [failing(500, "Broken"), { outage: { service: "model" } }],
    [failing(503, "Overloaded"), { outage: { service: "model" } }],
    [failing(404, "No such model"), { lacks_model: true, error: expect.stringContaining("No such model") }],
    [failing(400, "Malformed"), { error: expect.stringMatching(/^Codex failed: .*Malformed/) }],
    [failing(401, "Bad key"), { pause_seconds: 300 }],
    [failing(429, "Slow down"), { outage: { service: "model" } }],
    [{ status: 429, error: { type: "insufficient_quota", message: "Spent" } }, { pause_seconds: 900 }],
    [{ status: 429, error: { type: "usage_limit_reached", message: "Spent" } }, { pause_seconds: 900 }],
  ])("reports %j with what was spent before it", async ([reply, expected]) => {
    const { outcome } = await run(model.task(shell("touch a"), reply));
    expect(outcome).toMatchObject({ success: false, steps: 1, usage: { input_tokens: 100 }, ...expected });
  });

  test("waits after a dropped connection", async () => {
    const { outcome } = await run(model.task(failing(HANG_UP, "")));
    expect(outcome, outcome.error).toMatchObject({ success: false, outage: { service: "model" } });
  });

  test("reports what a cancelled attempt spent, and leaves only its work", async () => {
    const [stop, directory, scratchDir] = [new AbortController(), folder(), folder()];
    const running = run(model.task(shell("touch started; sleep 60")), { signal: stop.signal, directory, scratchDir });
    await vi.waitFor(() => expect(readdirSync(directory)).toContain("started"), { timeout: 60_000 });
    // Codex may start a call before it has recorded the reply's usage.
    const rollout = new Rollout(`${scratchDir}/codex-home`, () => {});
    await vi.waitUntil(() => {
      rollout.catchUp();
      return rollout.spent.usage;
    }, 20_000);
    stop.abort();
    const { outcome, files } = await running;
    expect(outcome).toMatchObject({ success: false, error: "Codex was stopped", usage: { input_tokens: 100 } });
    expect(files).toEqual(["started"]);
  });
});
