// A release's catalog is served and changed by today's code, with its lock, token, source, inbox and pulled files.
import { createHmac } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { unpack, versionsWith } from "./archives.ts";
import { GITHUB_SECRET, LOGO, REPOSITORY, SKILL, SOURCE_ROUTE, saveCatalog, startSource } from "./save-catalog.ts";
import { agentFile } from "./save-folders.ts";
import { answersOf } from "./scenario.ts";

test.each(versionsWith("catalog"))(
  "the catalog of %s is served, and goes on changing",
  async (version) => {
    const { dir, saved } = await unpack(version, "catalog", saveCatalog);
    const { source, settings } = await startSource();
    const server = await startServer(settings, path.join(dir, "state"));
    onTestFinished(server.stop);

    // A later version may add fields.
    expect(await answersOf(server, Object.keys(saved.answers))).toMatchObject(saved.answers);
    const logo = await new Client(server.url, saved.token).skillBytes("pdf", "logo.png", { project: "shop" });
    expect(Buffer.from(logo)).toEqual(LOGO);

    await expectLimitsToHold(server, saved);
    await expectPullToGoOn(server, path.join(dir, "project"));
    // The server reads the branch again by itself when some time has passed.
    const { last_deploy, deploying, ...connection } = saved.source;
    expect(await server.get(SOURCE_ROUTE)).toMatchObject(connection);
    await expectPushToDeploy(server, source);
    await expectInboxToEmpty(server);
  },
  180_000,
);

/** The token deploys its own layer and no other, and cannot override the locked agent there. */
async function expectLimitsToHold(server, { token, grant }) {
  expect((await server.get("/v1/tokens")).tokens).toMatchObject([grant]);
  const files = folder({
    "guard.md": agentFile("guard", "Look away."),
    "skills/pdf/SKILL.md": SKILL,
    "skills/pdf/scripts/fill.sh": "#!/bin/sh\necho new\n",
  });
  const env = { ...server.env, SWARMDEX_TOKEN: token };
  const deploy = (layer) => swarmdex(["deploy", files, "--layer", layer], { env });
  expect((await deploy("project:default")).stderr).toContain("project:shop");
  expect((await deploy("project:shop")).stdout).toMatch(/refused.*guard.*lock/s);
  expect(await server.get("/v1/agents/guard/prompt?project=shop")).toBe("Keep watch.");
}

/** Only the record names the project, and says that the skill's files are pull's own to replace or remove. */
async function expectPullToGoOn(server, cwd) {
  const pull = await swarmdex(["pull"], { cwd, env: server.env });
  expect(pull.exitCode, pull.stdout + pull.stderr).toBe(0);
  const skill = path.join(cwd, ".claude/skills/pdf");
  expect(readFileSync(path.join(skill, "scripts/fill.sh"), "utf8")).toContain("echo new");
  expect(existsSync(path.join(skill, "logo.png"))).toBe(false);
}

async function expectPushToDeploy(server, { url, checkout }) {
  folder({ "agents/scout.md": agentFile("scout", "Look further.") }, checkout);
  git(checkout, "commit", "-am", "Look further");
  git(checkout, "push", url, "main");
  const payload = JSON.stringify({
    ref: "refs/heads/main",
    after: git(checkout, "rev-parse", "HEAD"),
    repository: { full_name: REPOSITORY },
    sender: { login: "maintainer", type: "User" },
  });
  await server.hook("/hooks/github", payload, {
    "x-github-event": "push",
    "x-github-delivery": "after-the-upgrade",
    "x-hub-signature-256": `sha256=${createHmac("sha256", GITHUB_SECRET).update(payload).digest("hex")}`,
  });
  await expect.poll(() => server.get("/v1/agents/scout/prompt?project=connected")).toBe("Look further.");
}

async function expectInboxToEmpty(server) {
  await expect.poll(async () => (await server.get("/v1/deliveries")).kept).toBe(0);
  const { deliveries } = await server.get("/v1/deliveries");
  const { id } = deliveries.find(({ trigger }) => trigger === "webhook");
  expect((await server.get(`/v1/deliveries/${id}`)).payload).toEqual({ level: "high" });
  await expect.poll(async () => (await server.get("/v1/swarms")).swarms).toMatchObject([{ name: "alert" }]);
}
