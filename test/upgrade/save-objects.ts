// Stops the writer's server while the edge is in a conversation with a model and the reporter owes GitHub an edit.
import { createHmac } from "node:crypto";
import path from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { task, until } from "../support/scripted-runner.ts";
import { issue } from "../worker/github-events.ts";
import { startWriterServer, WRITER_BIN } from "./archives.ts";
import { copyState } from "./state-files.ts";

const WEBHOOK_SECRET = "a-secret-for-tests";
export const USAGE = { input_tokens: 1000, output_tokens: 100 };
export const REPOSITORY = "acme/shop";

/** The scripted GitHub and model, and the settings of a server that uses them. */
export async function startServices(reply) {
  const shop = repository({ "cart.js": "export const total = 41;\n" });
  // The repository is made anew each time, so its commit has another id than the one that was saved.
  const github = await startGithub({ gitDir: shop.url, onlyCommit: shop.base, shaOf: () => shop.base });
  const model = new LLMock({ port: 0, host: "127.0.0.1" });
  model.on({ predicate: () => true }, reply);
  await model.start();
  onTestFinished(() => {
    github.stop();
    void model.stop();
  });
  const settings = {
    ...github.settings,
    SWARMDEX_GITHUB_WEBHOOK_SECRET: WEBHOOK_SECRET,
    SWARMDEX_MODEL_API_KEY: "sk-a-key-for-tests",
    SWARMDEX_MODEL_BASE_URL: model.url,
    SWARMDEX_RETENTION_DAYS: "3650",
    SWARMDEX_HISTORY_DAYS: "36500",
  };
  return { github, settings };
}

export async function saveObjects(dir) {
  let questions = 0;
  const { github, settings } = await startServices(() => {
    questions += 1;
    if (questions > 1) return new Promise(() => {});
    return { toolCalls: [{ name: "Read", arguments: JSON.stringify({ file_path: "cart.js" }) }], usage: USAGE };
  });
  const stateDir = folder();
  const server = await startWriterServer(settings, stateDir);
  try {
    const reported = await oweAnEdit(server, github);
    const look = { id: "look", instruction: "Find the total", needs_worktree: false };
    const edge = await server.submit({ repo: { url: `https://github.com/${REPOSITORY}.git` }, subtasks: [look] });
    await until(() => questions === 2);
    await server.halt();
    copyState(stateDir, path.join(dir, "state"));
    return { edge: edge.id, reported, comments: github.repository(REPOSITORY).comments };
  } finally {
    await server.stop();
  }
}

/** An issue starts a swarm, which gets its comment. The swarm is then cancelled while GitHub refuses every edit. */
async function oweAnEdit(server, github) {
  const template = { on: { github: { event: "issues" } }, pool: "unserved", subtasks: [task("fix")] };
  const templates = folder({ "swarms/fix.yaml": JSON.stringify(template) });
  const deployed = await swarmdex(["deploy", templates], { env: server.env, script: WRITER_BIN });
  expect(deployed.exitCode, deployed.stdout + deployed.stderr).toBe(0);

  github.repository(REPOSITORY).roles.ada = "write";
  const payload = JSON.stringify(issue());
  const headers = {
    "x-github-event": "issues",
    "x-github-delivery": "first",
    "x-hub-signature-256": `sha256=${createHmac("sha256", WEBHOOK_SECRET).update(payload).digest("hex")}`,
  };
  const { swarms } = await server.expectStatus(202, "POST", "/hooks/github", payload, { token: null, headers });
  const [id] = swarms;
  await until(async () => (await server.call("GET", `/v1/swarms/${id}/github`)).json.comment);

  github.fail(/^PATCH/, { times: Number.POSITIVE_INFINITY });
  await server.expectStatus(200, "POST", `/v1/swarms/${id}/cancel`);
  await until(async () => (await server.get(`/v1/swarms/${id}/github`)).problems.length > 0);
  return id;
}
