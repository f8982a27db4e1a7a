// A push deploys a connected layer, and a pull request gets the dry run: real git, workerd and the GitHub stand-in.
import { createHmac, randomBytes, randomUUID } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { chmodSync, symlinkSync } from "node:fs";
import path from "node:path";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { folder, git, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const SECRET = "a secret for GitHub";
const { url: gitDir, checkout, base } = repository();
const github = await startGithub({ gitDir, shaOf: (branch) => git(gitDir, "rev-parse", branch) });
/** The process of the server that was started last. */
let host = null;
subscribe("child_process", ({ process: child }) => {
  child.once("spawn", () => {
    if (child.spawnargs.some((arg) => arg.endsWith("workerd-host.js"))) host = child;
  });
});
const server = await startServer({ ...github.settings, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET });
const admin = new Client(server.url, ADMIN_TOKEN);
afterEach(() => github.recover());
afterAll(() => server.stop().finally(() => github.stop()));

const LFS_POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 12345\n`;
const file = (name, text = "Work.", keys = "") => `---\nname: ${name}\ndescription: Does it.\n${keys}\n---\n${text}\n`;
const agents = (...names) => Object.fromEntries(names.map((name) => [`agents/${name}.md`, file(name)]));
const eventually = (check) => vi.waitFor(check, { timeout: 50_000, interval: 100 });

function commit(branch, files, { from = branch, prepare = () => {} } = {}) {
  git(checkout, "checkout", "-q", "-B", branch, from);
  folder(files, checkout);
  git(checkout, "add", "-A");
  prepare();
  git(checkout, "commit", "-q", "--allow-empty", "-m", "Change");
  git(checkout, "push", "-q", "-f", gitDir, branch);
  return git(checkout, "rev-parse", "HEAD");
}

function send(event, payload) {
  const body = JSON.stringify({ sender: { login: "maintainer", type: "User" }, ...payload });
  const headers = {
    "x-github-event": event,
    "x-github-delivery": randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`,
  };
  return server.call("POST", "/hooks/github", body, { token: null, headers });
}

/** A project, a repository's name and a branch of its own. */
function project(files, options = {}) {
  const name = `p${randomUUID().slice(0, 8)}`;
  const [layer, full_name] = [`project:${name}`, `acme/${name}`];
  const first = commit(name, files, { from: base, ...options });
  const forge = github.repository(full_name);
  const statusOf = (sha) =>
    eventually(() => {
      const status = forge.statuses.findLast((each) => each.sha === sha);
      expect(status).toBeDefined();
      return status;
    });
  const settled = () =>
    eventually(async () => {
      const source = await admin.layerSource(layer);
      expect(source.deploying).toBe(false);
      return source.last_deploy;
    });
  const announce = (after) => send("push", { ref: `refs/heads/${name}`, after, repository: { full_name } });
  return {
    ...{ name, layer, full_name, first, forge, statusOf, settled, announce },
    async connect(request = {}) {
      await admin.connectLayer(layer, { repository: full_name, branch: name, ...request });
      return settled();
    },
    async push(files, options) {
      const sha = commit(name, files, options);
      await announce(sha);
      return statusOf(sha);
    },
    prompt: (agent) => server.get(`/v1/agents/${agent}/prompt?project=${name}`),
    propose(files, fields = {}) {
      const head = fields.head ?? `${name}-${randomUUID()}`;
      commit(head, files, { from: fields.start ?? name });
      const touched = Object.keys(files).map((filename) => ({ filename }));
      const pull = github.addPull(full_name, { head, base: name, files: touched, ...fields });
      const changed = (action) => send("pull_request", { action, pull_request: pull, repository: { full_name } });
      return { pull, head, changed };
    },
    says: (text) => eventually(() => expect(forge.comments.map(({ body }) => body).join()).toContain(text)),
  };
}

test("a commit gives the very version that the command makes of its checkout", { timeout: 90_000 }, async () => {
  const picture = randomBytes(2_500_000);
  const files = {
    ...agents("plain"),
    "agents/windows.md": `\uFEFF${file("windows", "Grüße").replaceAll("\n", "\r\n")}`,
    "agents/latin.md": Buffer.from(file("latin", "Grüße"), "latin1"),
    "agents/wide.md": Buffer.from(`\uFEFF${file("wide")}`, "utf16le"),
    "agents/pointer.md": LFS_POINTER,
    "agents/ünï code/empty.md": "",
    "agents/swarms/one.yaml": "subtasks:\n  - { id: a, instruction: Work }\n",
    "agents/skills/draw/SKILL.md": file("draw"),
    "agents/skills/draw/run.sh": "#!/bin/sh\n",
    "agents/skills/draw/.env": "KEY=secret\n",
    "agents/skills/draw/assets/picture.png": picture,
    "agents/skills/heavy/SKILL.md": file("heavy"),
    "agents/skills/heavy/model.bin": LFS_POINTER,
    "agents-old/other.md": file("other"),
  };
  function prepare() {
    chmodSync(path.join(checkout, "agents/skills/draw/run.sh"), 0o755);
    symlinkSync("../agents-old/other.md", path.join(checkout, "agents/link.md"));
    git(checkout, "add", "-A");
  }
  const shop = project(files, { prepare });
  const deploy = await shop.connect();
  expect(deploy).toMatchObject({ outcome: "deployed", commit: shop.first, loaded: 4 });
  const refused = ["latin.md", "pointer.md", "skills/heavy/SKILL.md", "wide.md"];
  expect(deploy.refused.map(({ path }) => path)).toEqual(refused);
  expect(deploy.refused[2].message).toContain("model.bin is a Git LFS pointer");
  expect(await shop.statusOf(shop.first)).toMatchObject({ state: "failure", context: `swarmdex/deploy/${shop.layer}` });
  const bytes = await admin.skillBytes("draw", "assets/picture.png", { project: shop.name });
  expect(picture.equals(bytes)).toBe(true);

  const again = await deployDirectory(admin, path.join(checkout, "agents"), { layer: shop.layer });
  expect(again.outcome).toBe("unchanged");
});

test("a push fetches only what changed, and a late one ends at the newest commit", { timeout: 90_000 }, async () => {
  // Each takes a request of its own, and together they take more than one step.
  const pictures = Array.from({ length: 40 }, (_, n) => [`agents/s/${n}.png`, Buffer.from([0, 255, n])]);
  const shop = project({ ...agents("a", "b"), "agents/s/SKILL.md": file("s"), ...Object.fromEntries(pictures) });
  expect(await shop.connect()).toMatchObject({ outcome: "deployed", loaded: 3 });
  await shop.statusOf(shop.first);

  const late = commit(shop.name, { "agents/a.md": file("a", "Second.") });
  const before = github.requests.length;
  const status = await shop.push({ "agents/a.md": file("a", "Third.") });
  expect(status).toMatchObject({ state: "success", description: expect.stringContaining(`Deployed ${shop.layer}`) });
  expect(github.requests.slice(before).filter(({ line }) => /graphql|blobs/.test(line))).toHaveLength(1);

  await shop.announce(late);
  expect(await shop.settled()).toMatchObject({ outcome: "deployed", commit: status.sha });
  expect(await shop.prompt("a")).toBe("Third.");

  await admin.disconnectLayer(shop.layer);
  await shop.announce(commit(shop.name, { "agents/a.md": file("a", "Fourth.") }));
  expect(await shop.prompt("a")).toBe("Third.");
  expect(shop.forge.statuses).toHaveLength(2);
});

test("a refused file, a wipe and an undone rollback are as from the command", { timeout: 90_000 }, async () => {
  const shop = project(agents("a", "b", "c", "d"));
  await shop.connect();
  const broken = await shop.push({ "agents/a.md": Buffer.from(file("a", "é"), "latin1") });
  expect(broken).toMatchObject({ state: "failure", description: expect.stringContaining("a.md: The file is not") });
  expect(await shop.prompt("a")).toBe("Work.");

  await shop.push({ "agents/a.md": file("a", "Bad idea.") });
  await server.expectStatus(200, "POST", `/v1/layers/${shop.layer}/rollback`, {});
  expect(await shop.push({ "notes.txt": "Elsewhere" })).toMatchObject({ state: "failure" });
  expect(await shop.settled()).toMatchObject({ outcome: "withheld", withheld: [{ code: "rolled_back" }] });

  await shop.push({}, { prepare: () => git(checkout, "rm", "agents/b.md", "agents/c.md", "agents/d.md") });
  expect(await shop.settled()).toMatchObject({ outcome: "withheld", withheld: [{ code: "removes_most" }] });
  expect(await shop.prompt("b")).toBe("Work.");
  expect(await shop.connect({ replace: true })).toMatchObject({ outcome: "deployed", loaded: 1 });
});

test("a submodule or a missing folder deploys nothing, and the commit says why", { timeout: 90_000 }, async () => {
  const shop = project(agents("a"));
  await shop.connect();
  const prepare = () => git(checkout, "update-index", "--add", "--cacheinfo", `160000,${base},agents/shared`);
  const status = await shop.push({ "agents/a.md": file("a", "New.") }, { prepare });
  expect(status).toMatchObject({ state: "error", description: expect.stringContaining("submodule") });
  const gone = await shop.push({}, { prepare: () => git(checkout, "rm", "-r", "agents") });
  expect(gone).toMatchObject({ state: "error", description: expect.stringContaining("There is no folder agents") });
  expect(await shop.prompt("a")).toBe("Work.");
});

test("a deploy outlasts an outage of the forge and a restart of the server", { timeout: 90_000 }, async () => {
  const shop = project(agents("a"));
  await shop.connect();
  github.fail(/graphql/, { times: Number.POSITIVE_INFINITY });
  const sha = commit(shop.name, { "agents/a.md": file("a", "New.") });
  await shop.announce(sha);
  await eventually(async () => {
    const { deploying, last_deploy } = await admin.layerSource(shop.layer);
    expect([deploying, last_deploy.error]).toEqual([true, expect.stringContaining("502")]);
  });
  await server.restart(async () => github.recover());
  expect(await shop.statusOf(sha)).toMatchObject({ state: "success" });
  expect(await shop.prompt("a")).toBe("New.");
});

/** Kills the server once the forge has carried out such a request and before it answers, and starts it again. */
async function killedDuring(request, cause) {
  await new Promise((resolve) => {
    const meanwhile = () => caused.then(() => resolve(process.kill(-host.pid, "SIGKILL")));
    github.fail(request, { acts: true, meanwhile });
    const caused = cause();
  });
  await server.restart();
}

test("a kill in the middle of a step loses no deploy, and doubles no comment", { timeout: 120_000 }, async () => {
  const shop = project(agents("a"));
  await shop.connect();
  await shop.statusOf(shop.first);
  const sha = commit(shop.name, { "agents/a.md": file("a", "New.") });
  await killedDuring(/graphql/, () => shop.announce(sha));
  expect(await shop.statusOf(sha)).toMatchObject({ state: "success" });
  expect(await shop.prompt("a")).toBe("New.");

  const { changed } = shop.propose(agents("b"));
  await killedDuring(/POST .*comments/, () => changed("opened"));
  await eventually(() => expect(github.requests.at(-1).line).toMatch(/PATCH .*comments/));
  expect(shop.forge.comments).toHaveLength(1);
});

test("a push cannot override a locked agent, and its other files are deployed", { timeout: 90_000 }, async () => {
  await deployDirectory(admin, folder({ "gate.md": file("gate", "Refuse.", "locked: true") }), { layer: "managed" });
  const shop = project(agents("a"));
  await shop.connect();
  const status = await shop.push(agents("gate", "b"));
  expect(status).toMatchObject({ state: "failure", description: expect.stringContaining("gate.md") });
  expect(await shop.settled()).toMatchObject({ outcome: "deployed", refused: [{ path: "gate.md" }] });
  expect([await shop.prompt("gate"), await shop.prompt("b")]).toEqual(["Refuse.", "Work."]);
});

test("a push with no webhook is found, and a branch that stands is left alone", { timeout: 90_000 }, async () => {
  const polling = await startServer({ ...github.settings, SWARMDEX_SOURCE_POLL_SECONDS: "1" });
  onTestFinished(() => polling.stop());
  const client = new Client(polling.url, ADMIN_TOKEN);
  const shop = project(agents("a"));
  const prompt = () => polling.get(`/v1/agents/a/prompt?project=${shop.name}`);
  await client.connectLayer(shop.layer, { repository: shop.full_name, branch: shop.name });
  await shop.statusOf(shop.first);
  github.fail(/GET .*commits/);
  await shop.statusOf(commit(shop.name, { "agents/a.md": file("a", "Unannounced.") }));
  expect(await prompt()).toBe("Unannounced.");

  await deployDirectory(client, folder({ "a.md": file("a", "By hand.") }), { layer: shop.layer });
  const before = github.requests.length;
  await eventually(() => expect(github.requests.length).toBeGreaterThan(before + 1));
  expect(github.requests.slice(before).filter(({ line }) => !line.includes("/commits/"))).toEqual([]);
  expect(await prompt()).toBe("By hand.");
  expect((await client.layerSource(shop.layer)).deploying).toBe(false);
});

test("a pull request has one comment with its own changes, and deploys nothing", { timeout: 90_000 }, async () => {
  const shop = project(agents("a", "b"));
  await shop.connect();
  await shop.push({ "agents/b.md": file("b", "Newer than the pull request.") });
  await shop.propose({ "src/main.js": "" }).changed("opened");

  const hostile = "```\n@everyone <img src=x>\n/fix";
  const { pull, head, changed } = shop.propose(
    { "agents/a.md": file("a", hostile) },
    { from: "eve/fork", start: shop.first },
  );
  github.fail(/POST .*comments/, { acts: true });
  await changed("opened");
  await shop.says("+@everyone");
  const [{ body }] = shop.forge.comments;
  expect(body).toMatch(/````diff\n.*\+@everyone.*\n````/s);
  expect(body).not.toContain("agent b");

  commit(head, { "agents/a.md": file("a", "Kinder.") });
  await changed("synchronize");
  await shop.says("+Kinder.");
  pull.files = [];
  await changed("synchronize");
  await shop.says("no longer changes");
  expect(shop.forge.comments.map(({ issue }) => issue)).toEqual([pull.number]);
  expect(await shop.prompt("a")).toBe("Work.");
});

test("a fork is not shown what the layer has from elsewhere", { timeout: 90_000 }, async () => {
  const shop = project(agents("a"));
  await shop.connect();
  await deployDirectory(admin, folder({ "hidden.md": file("hidden", "Private words.") }), { layer: shop.layer });
  await shop.propose(agents("b"), { from: "eve/fork" }).changed("opened");
  await shop.says("A fork is shown no diff");
  expect(shop.forge.comments[0].body).not.toMatch(/hidden|Private/);
});

test("a folder of many packs is stored over several steps, and a larger one is refused", {
  timeout: 180_000,
}, async () => {
  const skill = (name) => ({
    [`agents/${name}/SKILL.md`]: file(name),
    [`agents/${name}/a.bin`]: randomBytes(8_500_000),
  });
  const shop = project({ ...skill("one"), ...skill("two") });
  expect(await shop.connect()).toMatchObject({ outcome: "deployed", loaded: 2 });
  expect(await shop.push(skill("three"))).toMatchObject({ state: "error" });
  expect((await shop.settled()).error).toContain("A push deploys at most 3,000 files and 24 M");
});
