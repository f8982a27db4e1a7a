// Each kind of login, made up, with the pinned programs in the real sandbox.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { afterAll, describe, expect, test, vi } from "vitest";
import { createClaudeExecutor } from "../../runner/executors/claude/executor.ts";
import { createCodexExecutor } from "../../runner/executors/codex/executor.ts";
import { openHostPlace } from "../../runner/process/place.ts";
import { surveyMachine } from "../../runner/sandbox/machine.ts";
import { openSandbox } from "../../runner/sandbox/place.ts";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { folder } from "../support/files.ts";
import { shell } from "./codex-model.ts";
import { startFront } from "./front.ts";
import { bash, CLAUDE, CODEX, calling, done, startModel } from "./pinned.ts";

const model = await startModel();
const front = await startFront(model.url);
const servers = [];
// The sandbox shows the tools in the runner's home, which a search would take long to read.
vi.stubEnv("HOME", folder());
vi.stubEnv("PATH", `${model.env().PATH}:/usr/bin`);
vi.stubEnv("RUSTUP_HOME", undefined);
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
  return Promise.all([model.stop(), front.stop()]);
});

// The programs' own files hold such words, and show in /tmp or the home if the checkout is there.
const LOOK = `{ env; grep --exclude-dir=node_modules -rsahoD skip '[m]arker-[a-z-]*' "$HOME" /tmp ../scratch /proc/[0-9]*/environ; echo end; } > seen`;
const json = JSON.stringify;

async function listen(server) {
  servers.push(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function run(executor, id, task, { variables, files, confined = true, readOnly = false, agent }) {
  const { ANTHROPIC_API_KEY: _, ...base } = model.env();
  const env = { ...base, ANTHROPIC_BASE_URL: front.url, HOME: folder(files), ...variables };
  const state = folder({ "work/a": "", "scratch/a": "" });
  const [directory, scratchDir, lines] = [`${state}/work`, `${state}/scratch`, []];
  const log = (text) => lines.push(text);
  const folders = { scratchDir, writable: [directory], readable: [] };
  const settings = { hidden: [state], allowRead: [], allowHosts: [], passEnv: [] };
  const place = await (confined ? openSandbox(surveyMachine(settings), folders, { log }) : openHostPlace(folders));
  const assignment = {
    swarm_name: "test",
    subtask: createSubTask({ instruction: task.instruction }),
    agent: { name: "a", prompt: "Work.", model: id, skills: [], allowed_tools: [], disallowed_tools: [], ...agent },
    workspace: null,
    max_cost_usd: null,
    max_tokens: null,
  };
  try {
    await executor.check(env, { place, directory, scratchDir });
    const signal = new AbortController().signal;
    const outcome = await executor.run({ assignment, place, directory, scratchDir, env, readOnly, signal, log });
    const seen = existsSync(`${directory}/seen`) ? readFileSync(`${directory}/seen`, "utf8") : null;
    return { outcome, seen, home: env.HOME, log: lines.join(""), requests: front.requestsOf(task) };
  } finally {
    await place.close();
  }
}

function expectKeptOut({ outcome, seen, requests }, headers) {
  expect(outcome.success, outcome.error).toBe(true);
  expect(requests[0].headers).toMatchObject(headers);
  expect(json(requests[0].headers)).not.toContain("placeholder");
  expect(seen).toMatch(/HOME=.*end\n$/s);
  expect(seen).not.toContain("marker-");
  expect(seen).not.toContain("swarmdex-placeholder-");
}

describe.concurrent("Claude Code", () => {
  const claude = (given, task = model.task(calling(bash(LOOK)), done("Done"))) =>
    run(createClaudeExecutor({ program: CLAUDE, mcpConfig: given.mcpConfig }), "claude-sonnet-5-6", task, given);
  const settings = (value) => ({ ".claude/settings.json": json(value) });
  const subscription = (expiresAt) => {
    const tokens = { accessToken: "marker-access", refreshToken: "marker-refresh" };
    const claudeAiOauth = { ...tokens, expiresAt, scopes: ["user:inference", "user:profile"] };
    return { ".claude/.credentials.json": json({ claudeAiOauth }) };
  };
  const asSubscriber = (token) => ({
    authorization: `Bearer ${token}`,
    "anthropic-beta": expect.stringMatching(/oauth/),
  });

  test.for([
    [
      "a gateway's token and headers",
      { variables: { ANTHROPIC_AUTH_TOKEN: "marker-token", ANTHROPIC_CUSTOM_HEADERS: "X-Gate: marker-a: b\r\nX-B:c" } },
      { authorization: "Bearer marker-token", "x-gate": "marker-a: b", "x-b": "c" },
    ],
    [
      "apiKeyHelper",
      { files: { ...settings({ apiKeyHelper: "cat ~/key" }), key: "marker-helped\n" } },
      { authorization: "Bearer marker-helped", "x-api-key": "marker-helped" },
    ],
    [
      "a Console login",
      { files: { ".claude.json": json({ primaryApiKey: "marker-key" }) } },
      { "x-api-key": "marker-key" },
    ],
    ["a long-lived token", { variables: { CLAUDE_CODE_OAUTH_TOKEN: "marker-oauth" } }, asSubscriber("marker-oauth")],
    ["a subscription", { files: subscription(Date.now() + 3_600_000) }, asSubscriber("marker-access")],
    [
      "a Foundry key",
      {
        variables: { CLAUDE_CODE_USE_FOUNDRY: "1", ANTHROPIC_FOUNDRY_BASE_URL: front.url },
        files: settings({ env: { ANTHROPIC_FOUNDRY_API_KEY: "marker-foundry", AZURE_CLIENT_SECRET: "marker-azure" } }),
      },
      { "x-api-key": "marker-foundry" },
    ],
  ])("logs in with %s, and does not hold it", async ([, given, headers]) =>
    expectKeptOut(await claude(given), headers),
  );

  test("has a subscription that is about to end renewed outside", async () => {
    // A proxy of the test's own plays the login's host.
    const certificates = folder();
    const request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -addext".split(" ");
    execFileSync("openssl", [...request, "subjectAltName=DNS:platform.claude.com"], {
      cwd: certificates,
      stdio: "ignore",
    });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(`${certificates}/${name}`));
    const renewed = {
      access_token: "marker-new",
      refresh_token: "marker-next",
      expires_in: 3600,
      scope: "user:inference",
    };
    const host = createTlsServer({ key, cert }, (_request, response) => response.end(json(renewed)));
    const proxy = createServer().on("connect", (_request, socket) => {
      socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
      host.emit("connection", socket);
    });
    const variables = { HTTPS_PROXY: await listen(proxy), NODE_EXTRA_CA_CERTS: `${certificates}/cert` };
    const result = await claude({ variables, files: subscription(Date.now() + 60_000) });
    expectKeptOut(result, asSubscriber("marker-new"));
    expect(readFileSync(`${result.home}/.claude/.credentials.json`, "utf8")).toContain("marker-next");
  });

  test.for([
    [
      "/model/",
      { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_BEDROCK_BASE_URL: front.url, AWS_REGION: "us-east-1" },
      { env: { AWS_BEARER_TOKEN_BEDROCK: "marker-cloud", AWS_EC2_METADATA_DISABLED: "true" } },
    ],
    [
      "/projects/p/",
      { CLAUDE_CODE_USE_VERTEX: "1", ANTHROPIC_VERTEX_BASE_URL: front.url, ANTHROPIC_VERTEX_PROJECT_ID: "p" },
      { apiKeyHelper: "echo marker-cloud", env: { CLAUDE_CODE_SKIP_VERTEX_AUTH: "1" } },
    ],
  ])("reaches a cloud's %s with its token", async ([path, variables, saved]) => {
    const { requests } = await claude({ variables, files: settings(saved) });
    expect(requests[0]).toMatchObject({
      url: expect.stringContaining(path),
      headers: { authorization: "Bearer marker-cloud" },
    });
  });

  test.for(["BEDROCK", "VERTEX", "FOUNDRY"])("does not start with a %s login that it would hold", async (cloud) => {
    await expect(claude({ variables: { [`CLAUDE_CODE_USE_${cloud}`]: "1" } })).rejects.toThrow(
      /kept out.*Set \w+.*--no-sandbox/,
    );
  });

  test("without a sandbox, keeps a login that it holds from the shell's variables", async () => {
    const files = settings({
      proxyAuthHelper: "true",
      env: { ANTHROPIC_API_KEY: "marker-key", AWS_PROFILE: "marker-aws" },
    });
    const task = model.task(calling(bash("{ env; echo end; } > seen")), done("Done"));
    expectKeptOut(await claude({ files, confined: false }, task), { "x-api-key": "marker-key" });
  });

  test("pauses the runner when there is no login at all", async () => {
    const { outcome, requests } = await claude({});
    expect(outcome).toMatchObject({ pause_seconds: 300, error: expect.stringContaining("has no working login") });
    expect(requests).toEqual([]);
  });

  test("pauses the runner when apiKeyHelper fails", async () => {
    const { outcome } = await claude({ files: settings({ apiKeyHelper: "echo locked >&2; exit 1" }) });
    expect(outcome).toMatchObject({
      pause_seconds: 300,
      error: expect.stringContaining("apiKeyHelper gave no key: locked"),
    });
  });

  test("starts an MCP server's script, and sends WebFetch through the proxy", async () => {
    const script = `${folder({ "server.sh": "echo started > seen" })}/server.sh`;
    const mcpServers = { own: { command: "sh", args: [script] }, wiki: model.mcpServer };
    const refused = createServer().listen(0, "127.0.0.2");
    servers.push(refused);
    await once(refused, "listening");
    const fetching = ["WebFetch", { url: `https://127.0.0.2:${refused.address().port}/`, prompt: "Read it" }];
    const task = model.task(calling(fetching, ["mcp__wiki__lookup"]), done("Done"));
    const mcpConfig = `${folder({ "mcp.json": json({ mcpServers }) })}/mcp.json`;
    const { seen, log } = await claude({ mcpConfig, variables: { ANTHROPIC_API_KEY: "marker-key" } }, task);
    expect(seen).toBe("started\n");
    expect(task.requests[1].text).toContain("The wiki ran lookup");
    expect(log).toContain("--allow-host 127.0.0.2");
  });
});

describe.concurrent("Codex", () => {
  const codex = (given, task = model.task(shell(LOOK), done("Done"))) =>
    run(createCodexExecutor({ program: CODEX }), "gpt-5.5", task, given);
  const config = (text) => ({
    ".codex/config.toml": `chatgpt_base_url = "${front.url}"\nanalytics = { enabled = false }\n${text}`,
  });
  const openai = config(`openai_base_url = "${front.url}/v1"`);
  const provider = (keys) =>
    config(`model_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "${front.url}/v1"\n${keys}`);
  const jwt = (claims) => `e30.${Buffer.from(json(claims)).toString("base64url")}.marker-signature`;
  const inSeconds = (seconds) => jwt({ exp: Math.round(Date.now() / 1000) + seconds });
  const chatgpt = (access_token, store = "file") => {
    const id_token = jwt({
      "https://api.openai.com/auth": { chatgpt_account_id: "account", chatgpt_plan_type: "plus" },
    });
    const tokens = { id_token, access_token, refresh_token: "marker-refresh", account_id: "account" };
    const settings = config(`openai_base_url = "${front.url}/v1"\ncli_auth_credentials_store = "${store}"`);
    return { ...settings, ".codex/auth.json": json({ auth_mode: "chatgpt", tokens, last_refresh: new Date() }) };
  };
  const access = inSeconds(3600);
  const withKey = { files: openai, variables: { CODEX_API_KEY: "marker-key" } };

  test.for([
    ["CODEX_API_KEY", withKey, { authorization: "Bearer marker-key" }],
    ["ChatGPT", { files: chatgpt(access) }, { authorization: `Bearer ${access}`, "chatgpt-account-id": "account" }],
    [
      "a provider's token and headers",
      {
        files: provider(
          'experimental_bearer_token = "marker-token"\nhttp_headers = { A = "marker-a" }\nenv_http_headers = { B = "GATE" }',
        ),
        variables: { GATE: "marker-b" },
      },
      { authorization: "Bearer marker-token", a: "marker-a", b: "marker-b" },
    ],
    [
      "a provider's command",
      { files: { ...provider('auth = { command = "sh", args = ["-c", "cat ~/key"] }'), key: "marker-helped\n" } },
      { authorization: "Bearer marker-helped" },
    ],
  ])("logs in with %s, and does not hold it", async ([, given, headers]) => expectKeptOut(await codex(given), headers));

  test.for(["file", "auto"])("has a ChatGPT login that is about to end renewed outside, under %s", async (store) => {
    const renewed = { access_token: inSeconds(7200), refresh_token: "marker-next" };
    const host = await listen(createServer((_request, response) => response.end(json(renewed))));
    const result = await codex({
      files: chatgpt(inSeconds(60), store),
      variables: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: host },
    });
    expectKeptOut(result, { authorization: `Bearer ${renewed.access_token}` });
    expect(readFileSync(`${result.home}/.codex/auth.json`, "utf8")).toContain("marker-next");
  });

  test("keeps its own limits inside the sandbox, and resumes there", async () => {
    const reach = `node -e 'fetch(process.env.HTTP_PROXY).then(() => console.log(6 * 7, "reached"), () => console.log(6 * 7, "cut off"))'`;
    const task = model.task(shell(`${reach}; echo > seen`), { content: "No outcome" }, done("Done"));
    const { outcome, seen } = await codex({ ...withKey, readOnly: true }, task);
    expect(outcome).toMatchObject({ success: true, steps: 3, tried_to_write: true });
    expect(seen).toBeNull();
    expect(task.requests[1].text).toContain("42 cut off");
  });
});
