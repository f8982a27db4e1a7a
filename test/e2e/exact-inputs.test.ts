import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";

const SECRET = `whsec_${Buffer.alloc(32, 7).toString("base64")}`;
const ID = "1290384756102938475";

const server = await startServer({ SWARMDEX_WEBHOOK_SECRET: SECRET });
afterAll(server.stop);

const templates = {
  "swarms/show.yaml": `on: { webhook: {} }
inputs: { untyped: { default: 3.10 }, typed: { type: number, default: 1.50 } }
subtasks:
  - run: "true"
    env: { INPUTS: "{{ inputs.untyped }} {{ inputs.typed }}", EVENT: "{{ event.id }} {{ event.more }}" }`,
  "swarms/each.yaml": `inputs: { items: { default: [] } }
subtasks: [{ for_each: "{{ inputs.items }}", run: "true" }]`,
};
await deployDirectory(new Client(server.url, ADMIN_TOKEN), folder(templates), { layer: "project:default" });

const post = (route, body) => server.expectStatus(201, "POST", route, body);

test("a payload's numbers arrive as sent, and so does a saved delivery's in a trial", async () => {
  const body = `{"id":${ID},"more":{"version":3.10},"title":"a\u202e\u009b2J"}`;
  const { swarms, delivery } = (await server.hook("/hooks/show", body, signedHeaders(SECRET, "one", body))).json;
  const env = { INPUTS: "3.10 1.50", EVENT: `${ID} {"version":3.10}` };
  expect((await server.get(`/v1/swarms/${swarms[0]}`)).subtasks[0].env).toEqual(env);

  const saved = await swarmdex(["deliveries", "show", delivery, "--payload"], { env: server.env });
  expect(saved.stdout).toContain('"title": "a\\u202e\\u009b2J"');
  const file = path.join(folder({ "event.json": saved.stdout }), "event.json");
  const tried = await swarmdex(["trigger", "test", file, "--webhook", "show", "--json"], { env: server.env });
  expect(JSON.parse(tried.stdout).templates[0].start.plan.subtasks[0].env).toEqual(env);
});

test("inputs and metadata are not rounded, and a budget stays a number", async () => {
  const started = await post("/v1/templates/show/swarms", `{"inputs":{"untyped":${ID},"typed":3.10}}`);
  expect(started.subtasks[0].env.INPUTS).toBe(`${ID} 3.10`);
  const subtask = `{"run":"true","context":{"metadata":{"id":${ID},"share":0.50}}}`;
  const submitted = await post("/v1/swarms", `{"budget":{"usd":2.50},"subtasks":[${subtask}]}`);
  expect(submitted.subtasks[0].context.metadata).toEqual({ id: ID, share: 0.5 });
});

test("a saved plan keeps an input that looks like a placeholder", async () => {
  const { id } = await post("/v1/templates/show/swarms", { inputs: { untyped: "{{ inputs.x }}" } });
  const again = await post("/v1/swarms", await server.get(`/v1/swarms/${id}/plan`));
  expect(again.subtasks[0].env.INPUTS).toBe("{{ inputs.x }} 1.50");
});

test("a swarm whose only list is empty completes", async () => {
  const { stdout, stderr } = await swarmdex(["run", "each", "--json"], { env: server.env });
  expect(stdout, stderr).not.toBe("");
  expect(JSON.parse(stdout)).toMatchObject({ status: "completed", subtasks: [] });
});

test("a blank option is refused by name", async () => {
  const { exitCode, stderr } = await swarmdex(["run", "each", "--project", " "], { env: server.env });
  expect(exitCode).not.toBe(0);
  expect(stderr).toMatch(/--project.*blank/);
});
