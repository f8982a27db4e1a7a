// Fills the catalog of the writer's server, pulls from it, and stops it with an event in its inbox.
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { task, until } from "../support/scripted-runner.ts";
import { signedHeaders } from "../support/signed-headers.ts";
import { startWriterServer, WRITER_BIN } from "./archives.ts";
import { agentFile } from "./save-folders.ts";
import { answersOf, SETTINGS } from "./scenario.ts";
import { copyState, databasesUnder, filesUnder } from "./state-files.ts";

export const GITHUB_SECRET = "a-secret-for-tests";
export const REPOSITORY = "acme/agents";
export const SOURCE_ROUTE = "/v1/layers/project:connected/source";
export const LOGO = Buffer.from([0x89, 0, 0xff, 13, 10]);
export const SKILL = agentFile("pdf", "Fill the form.");

/** The scripted GitHub with the connected repository, and the settings of a server that uses it. */
export async function startSource() {
  const source = repository({ "agents/scout.md": agentFile("scout", "Look around.") });
  const github = await startGithub({ gitDir: source.url, shaOf: (branch) => git(source.url, "rev-parse", branch) });
  onTestFinished(() => github.stop());
  const settings = {
    ...SETTINGS,
    ...github.settings,
    SWARMDEX_GITHUB_WEBHOOK_SECRET: GITHUB_SECRET,
    // Stored links then name no port of this machine.
    SWARMDEX_PUBLIC_URL: "https://swarmdex.example",
  };
  return { source, settings };
}

export async function saveCatalog(dir) {
  const { settings } = await startSource();
  const stateDir = folder();
  const server = await startWriterServer(settings, stateDir);
  try {
    await server.expectStatus(200, "PUT", SOURCE_ROUTE, { repository: REPOSITORY, branch: "main", path: "agents" });
    await until(async () => (await server.get(SOURCE_ROUTE)).last_deploy);
    const grant = { name: "shop", scopes: ["read", "deploy"], layers: ["project:shop"] };
    const expires_at = "2200-01-01T00:00:00.000Z";
    const { token, id } = await server.expectStatus(201, "POST", "/v1/tokens", { ...grant, expires_at });
    const firstVersion = await deployLayers(server);
    const project = path.join(dir, "project");
    mkdirSync(project);
    await run(server, ["pull", "--project", "shop", "pdf"], project);

    const answers = await answersOf(server, [
      ...["/v1/skills/pdf?project=shop", "/v1/agents/guard?project=shop", "/v1/agents/scout?project=connected"],
      ...["/v1/layers/project:shop/versions", `/v1/agents/clerk/prompt?project=shop&version=${firstVersion}`],
    ]);
    const source = await server.get(SOURCE_ROUTE);
    await untilMirrored(stateDir);
    await leaveEventInInbox(server, stateDir, path.join(dir, "state"));
    return { answers, source, token, grant: { id, ...grant, expires_at } };
  } finally {
    await server.stop();
  }
}

async function run(server, args, cwd) {
  const ended = await swarmdex(args, { env: server.env, script: WRITER_BIN, cwd });
  expect(ended.exitCode, ended.stdout + ended.stderr).toBe(0);
}

/** Gives the catalog's version before the last deploy. */
async function deployLayers(server) {
  const managed = folder({
    "guard.md": "---\nname: guard\ndescription: Does a job\nlocked: true\n---\nKeep watch.\n",
    "swarms/alert.yaml": JSON.stringify({ on: { webhook: {} }, pool: "unserved", subtasks: [task("look")] }),
  });
  await run(server, ["deploy", managed, "--layer", "managed"]);

  const shop = folder({
    "clerk.md": agentFile("clerk", "Old work."),
    "skills/pdf/SKILL.md": SKILL,
    "skills/pdf/logo.png": LOGO,
    "skills/pdf/scripts/fill.sh": "#!/bin/sh\n",
  });
  chmodSync(path.join(shop, "skills/pdf/scripts/fill.sh"), 0o755);
  await run(server, ["deploy", shop, "--layer", "project:shop"]);
  const { headers } = await server.call("GET", "/v1/index?project=shop");
  folder({ "clerk.md": agentFile("clerk", "New work.") }, shop);
  await run(server, ["deploy", shop, "--layer", "project:shop"]);
  return headers.get("catalog-version");
}

/** Miniflare keeps each value of KV in a file. The mirror's last write is the history of the shop's two versions. */
function untilMirrored(stateDir) {
  const values = () => filesUnder(path.join(stateDir, "kv/CATALOG/blobs")).map((file) => readFileSync(file, "utf8"));
  return expect.poll(values).toContainEqual(expect.stringMatching(/^\[\{"position":\d+,"sequence":2,/));
}

/** The inbox takes an event only while the trigger object is out of order, so that object's file is damaged meanwhile. */
async function leaveEventInInbox(server, stateDir, destination) {
  const triggers = "do/-TriggerObject";
  const whole = folder();
  await server.restart(() => {
    copyState(path.join(stateDir, triggers), whole);
    rmSync(path.join(stateDir, triggers), { recursive: true });
    cpSync(whole, path.join(stateDir, triggers), { recursive: true });
    const objects = databasesUnder(path.join(stateDir, triggers)).filter((file) => !file.endsWith("metadata.sqlite"));
    for (const file of objects) writeFileSync(file, "This is no database.");
  });
  const body = '{"level":"high"}';
  const headers = signedHeaders(SETTINGS.SWARMDEX_WEBHOOK_SECRET, "alert-1", body);
  const answer = await server.call("POST", "/hooks/alert", body, { token: null, headers });
  expect(answer.json, answer.text).toMatchObject({ swarms: [], delivery: null });
  await server.halt();
  rmSync(path.join(stateDir, triggers), { recursive: true });
  cpSync(whole, path.join(stateDir, triggers), { recursive: true });
  copyState(stateDir, destination);
}
