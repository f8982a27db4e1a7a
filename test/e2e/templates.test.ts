import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import { Client as McpClient, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { readDirectory } from "../../cli/catalog/read-directory.ts";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const deploy = (dir, project) =>
  deployDirectory(new Client(server.url, ADMIN_TOKEN), dir, { layer: `project:${project}` });
const greet = (pool = "default") => `pool: ${pool}
inputs:
  names: { type: list, description: Whom to greet }
  version: { type: string, default: 1.10 }
subtasks:
  - id: greet
    for_each: "{{ inputs.names }}"
    run: printf %s "$TEXT"
    env: { TEXT: "{{ item }} {{ inputs.version }}" }
`;

test("a file that cannot be a template is refused with its line, and an unknown agent gets a note", () => {
  const { files } = readDirectory(
    folder({
      "swarms/agent.json": '{"subtasks": [{"instruction": "x", "agent": "nobody"}]}',
      "swarms/bare.yaml": "name: {{ event.title }}\nsubtasks: [{ run: x }]",
      "swarms/cron.yml": "subtasks: [{ run: x }]\non:\n  schedule: nightly",
      "swarms/gitea.yaml": "subtasks: [{ run: x }]\non:\n  webhook:",
      "swarms/github.yaml": greet(),
    }),
  );
  expect(files.map(({ status, message }) => `${status}: ${message}`)).toEqual([
    expect.stringMatching(/^loaded: .*nobody/),
    expect.stringMatching(/^refused: Line 1: .*needs quotes/),
    expect.stringMatching(/^refused: Line 3: on.schedule/),
    expect.stringMatching(/^refused: \/hooks\/gitea takes/),
    expect.stringMatching(/^refused: No template may be named "github"/),
  ]);
});

test("a refused template keeps its last good definition, and a rollback brings back a deleted one", async () => {
  const names = async () => (await server.get("/v1/templates?project=kept")).templates.map(({ name }) => name);
  await deploy(folder({ "swarms/greet.yaml": greet(), "swarms/old.yaml": greet() }), "kept");
  const brokenNamesake = "---\nname: old\n---\nNo description.";
  await deploy(folder({ "swarms/greet.yaml": "[", "swarms/new.yaml": greet(), "old.md": brokenNamesake }), "kept");
  expect(await names()).toEqual(["greet", "new"]);
  await server.expectStatus(200, "POST", "/v1/layers/project:kept/rollback", {});
  expect(await names()).toEqual(["greet", "old"]);
});

test("the server refuses an unsafe template that no CLI has checked", async () => {
  const text = JSON.stringify({ subtasks: [{ run: "echo {{ event.title }}" }] });
  await server.expectStatus(200, "POST", "/v1/texts", { texts: [text] });
  const hash = createHash("sha256").update(text).digest("hex");
  const fields = { name: "x", path: "swarms/x.yaml", description: "", truncated: false, header: hash, body: hash };
  const release = { definitions: [{ kind: "template", ...fields }] };
  expect((await server.expectStatus(422, "PUT", "/v1/layers/project:raw", release)).code).toBe("invalid_template");
});

test("a template starts by name from the API, MCP and the command line", async () => {
  const pool = newPool();
  await scriptedRunner(server, { pool, answer: () => ({}) });
  await deploy(folder({ "swarms/greet.yaml": greet(pool) }), "named");
  const route = "/v1/templates/greet/swarms?project=named";
  expect((await server.expectStatus(422, "POST", route)).detail).toMatch(/"names" is required: Whom/);
  expect((await server.expectStatus(422, "POST", route, { inputs: { nmes: "a" } })).detail).toMatch(/names, version/);
  await server.expectStatus(404, "POST", "/v1/templates/greet/swarms");
  const request = ["POST", route, { inputs: { names: ["a"] } }, { headers: { "idempotency-key": "once" } }];
  const first = await server.expectStatus(201, ...request);
  expect(first).toMatchObject({ name: "greet", source: { template: "greet", trigger: "api" } });
  expect((await server.expectStatus(200, ...request)).id).toBe(first.id);

  const mcp = new McpClient({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL("/mcp?project=named", server.url), { requestInit }));
  onTestFinished(() => mcp.close());
  const call = async (name, input) => JSON.parse((await mcp.callTool({ name, arguments: input })).content[0].text);
  expect((await call("list_templates", {})).inputs.names.type).toBe("list");
  const { id } = await call("start_template", { name: "greet", inputs: { names: ["m"] } });
  expect((await server.ended({ id })).subtasks[0].env.TEXT).toBe("m 1.10");

  const inputs = ["--input", "names=a,b=c", "--input", "names=d"];
  const { stdout } = await swarmdex(["run", "greet", "--project", "named", "--json", ...inputs], { env: server.env });
  expect(JSON.parse(stdout).subtasks.map(({ env }) => env.TEXT)).toEqual(["a,b=c 1.10", "d 1.10"]);
});

test("without a server, a name is looked for in agents/swarms, and an input stays text", async () => {
  const cwd = folder({ "agents/swarms/greet.yaml": greet() });
  const { stdout } = await swarmdex(["run", "greet", "--json", "--input", "names=$(echo x), b"], { cwd });
  expect(JSON.parse(stdout).subtasks.map(({ result }) => result.result)).toEqual(["$(echo x) 1.10", "b 1.10"]);
});

test("the shipped templates deploy cleanly, none has a schedule, and no reviewer can write", async () => {
  const { files } = await deploy(fileURLToPath(new URL("../../agents", import.meta.url)), "shipped");
  expect(files.filter(({ status, message }) => status !== "loaded" || message)).toEqual([]);
  const { templates } = await server.get("/v1/templates?project=shipped");
  expect(templates.map(({ name, triggers }) => [name, ...triggers].join())).toEqual([
    "fix,github,gitea",
    "migrate",
    "nightly",
    "review,github,gitea",
    "update-dependencies",
  ]);
  const { subtasks } = await server.expectStatus(200, "POST", "/v1/templates/review/preview?project=shipped");
  expect(subtasks.map(({ stage, placement }) => `${stage} ${placement}`).join()).toBe(
    "0 shared,0 shared,0 shared,1 shared",
  );
});
