import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { folder } from "../support/files.ts";
import { scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";

export const SETTINGS = {
  SWARMDEX_WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 1).toString("base64")}`,
  // The longest there is: a release's ended swarms expire ten years after it was saved.
  SWARMDEX_RETENTION_DAYS: "3650",
  SWARMDEX_HISTORY_DAYS: "36500",
  // Answers name the model, and the default may change.
  SWARMDEX_MODEL_PRIMARY: "team-model",
};
export const KEYED = { headers: { "idempotency-key": "first" } };

const agent = (prompt) => `---\nname: reviewer\ndescription: Reviews a change\ntools: Read\n---\n${prompt}\n`;

async function deployTwice(server) {
  const client = new Client(server.url, ADMIN_TOKEN);
  for (const prompt of ["Review it.", "Review it, naïvely."]) {
    const files = {
      "agents/reviewer.md": agent(prompt),
      "skills/style/SKILL.md": "---\nname: style\ndescription: The house style\n---\nBe brief.\n",
      "swarms/alert.yaml": JSON.stringify({ on: { webhook: {} }, pool: "unserved", subtasks: [task("look")] }),
    };
    await deployDirectory(client, folder(files), { layer: "project:default" });
  }
}

async function deliver(server) {
  const body = '{"level":"high"}';
  const headers = signedHeaders(SETTINGS.SWARMDEX_WEBHOOK_SECRET, "alert-1", body);
  const { delivery } = await server.expectStatus(202, "POST", "/hooks/alert", body, { token: null, headers });
  await until(async () => !(await server.get(`/v1/deliveries/${delivery}`)).pending);
  return delivery;
}

/** Answers name the server in their links, and its port differs from run to run. */
export async function answersOf(server, routes) {
  const answers = {};
  for (const route of routes) answers[route] = await server.get(route);
  return JSON.parse(JSON.stringify(answers).replaceAll(server.url, ""));
}

/** Uses a server as a team would, and says what a later version must still find in it. */
export async function fill(server) {
  await deployTwice(server);
  const { token } = await server.expectStatus(201, "POST", "/v1/tokens", { name: "kept", scopes: ["read"] });
  const answer = ({ subtask }) => ({ success: subtask.id !== "broken", result: `Did ${subtask.id}`, cost_usd: 0.25 });
  const runner = await scriptedRunner(server, { answer });

  const plan = { subtasks: [{ ...task("a"), agent: "reviewer" }, task("b", "a")] };
  const completed = await server.ended(await server.expectStatus(201, "POST", "/v1/swarms", plan, KEYED));
  const failed = await server.ended(await server.submit({ subtasks: [task("broken"), task("after", "broken")] }));
  const waiting = await server.submit({ subtasks: [task("done"), { ...task("held", "done"), approval: true }] });
  await until(async () => (await server.get("/v1/subtasks?status=completed")).subtasks.length === 3);
  for (const status of ["completed", "failed"]) {
    await until(async () => (await server.get(`/v1/swarms?status=${status}`)).swarms.length === 1);
  }
  // Its port will be someone else's when the state is opened.
  await until(() => runner.active.size === 0);
  await server.expectStatus(204, "DELETE", `/v1/runners/${runner.credentials.id}`);
  const delivery = await deliver(server);

  const answers = await answersOf(server, [
    ...["/v1/agents/reviewer?include=file", "/v1/agents/reviewer/prompt", "/v1/skills", "/v1/templates"],
    ...["/v1/layers/project:default/versions", `/v1/deliveries/${delivery}`],
    ...[completed, failed, waiting].map(({ id }) => `/v1/swarms/${id}`),
    `/v1/swarms/${completed.id}/subtasks/b`,
    ...["/v1/swarms?status=completed", "/v1/swarms?status=failed", `/v1/subtasks?swarm=${completed.id}`],
  ]);
  // These go on with the clock.
  delete answers[`/v1/swarms/${waiting.id}`].stats;
  // This follows the built-in agents' wording too.
  delete answers["/v1/skills"].version;
  return { answers, token, plan, completed: completed.id, failed: failed.id, waiting: waiting.id };
}
