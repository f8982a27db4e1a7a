import { createHash, randomBytes } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { SKILL_LIMITS } from "../../schema/catalog/skill-files.ts";
import { swarmdex } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const [server, open] = await Promise.all([startServer(), startServer({ SWARMDEX_PUBLIC_INDEX: "true" })]);
afterAll(() => Promise.all([server.stop(), open.stop()]));

const client = new Client(server.url, ADMIN_TOKEN);
const deploy = (project, dir, through = client) => deployDirectory(through, dir, { layer: `project:${project}` });
const defined = (name, header = "") => `---\nname: ${name}\ndescription: Fills forms.\n${header}\n---\nDo it.\n`;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const fetchAs = (url, token = ADMIN_TOKEN) =>
  fetch(url, { headers: token ? { authorization: `Bearer ${token}` } : {} });
const bytesAt = async (...request) => Buffer.from(await (await fetchAs(...request)).arrayBuffer());

const FILES = {
  "a b/100%25 #é.html": Buffer.from("<script>alert(1)</script>\r\n"),
  empty: Buffer.alloc(0),
  "logo.png": Buffer.from([0x89, 0, 0xff, 0xfe]),
  "scripts/fill.sh": Buffer.from("#!/bin/sh\n"),
};

function pdfSkill(more = {}) {
  const dir = folder({ "tone/SKILL.md": defined("tone", "api-key: hush"), "odd/SKILL.md": defined("Odd Name") });
  folder({ "SKILL.md": defined("pdf"), ...FILES, ...more }, path.join(dir, "pdf"));
  chmodSync(path.join(dir, "pdf/scripts/fill.sh"), 0o755);
  return dir;
}

test("each file comes back as it was, as a download, and only with a token", async () => {
  await deploy("whole", pdfSkill());
  const { files, file_count } = await client.skill("pdf", { project: "whole" });
  expect(file_count).toBe(4);
  expect(files.map((file) => file.path)).toEqual(Object.keys(FILES));
  for (const { path: name, url, ...facts } of files) {
    const bytes = FILES[name];
    expect(facts).toEqual({ size: bytes.length, executable: name.endsWith(".sh"), sha256: sha256(bytes) });
    expect(await bytesAt(url)).toEqual(bytes);
    expect(Buffer.from(await client.skillBytes("pdf", name, { project: "whole" }))).toEqual(bytes);
    expect((await fetchAs(url, null)).status).toBe(401);
  }
  expect(Object.fromEntries((await fetchAs(files[0].url)).headers)).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": expect.stringMatching(/^attachment/),
    "x-content-type-options": "nosniff",
  });
  await server.expectStatus(404, "GET", "/v1/skills/pdf/files/nothing?project=whole");

  await deploy("whole", pdfSkill({ "logo.png": "new" }));
  expect(await bytesAt(files[2].url)).toEqual(FILES["logo.png"]);
});

test("a skill of the largest size arrives, and a redeploy sends only what changed", { timeout: 120_000 }, async () => {
  const big = randomBytes(SKILL_LIMITS.bytes - 100);
  const dir = folder({ "a/SKILL.md": defined("a"), "a/big.bin": big, "a/note": "one" });
  await deploy("big", dir);
  expect(sha256(await client.skillBytes("a", "big.bin", { project: "big" }))).toBe(sha256(big));
  const { skills } = await server.get("/.well-known/agent-skills/index.json?project=big");
  expect(`sha256:${sha256(await bytesAt(skills[0].url))}`).toBe(skills[0].digest);

  const watched = new Client(server.url, ADMIN_TOKEN);
  const uploads = vi.spyOn(watched, "uploadTexts");
  expect((await deploy("big", dir, watched)).outcome).toBe("unchanged");
  writeFileSync(path.join(dir, "a/note"), "two");
  expect((await deploy("big", dir, watched)).outcome).toBe("published");
  expect(uploads.mock.calls).toEqual([[[btoa("two")]]]);
});

test("a public index lists skills whose digests hold", async () => {
  const admin = new Client(open.url, ADMIN_TOKEN);
  await deploy("default", pdfSkill(), admin);
  await deployDirectory(admin, folder({ "own/SKILL.md": defined("own"), "own/x": "x" }), { layer: "user" });
  const route = "/.well-known/agent-skills/index.json";
  await server.expectStatus(401, "GET", route, undefined, { token: null });
  await open.expectStatus(404, "GET", "/v1/skills/own/files/x", undefined, { token: null });
  const { json, headers } = await open.call("GET", route, undefined, { token: null });
  expect(headers.get("access-control-allow-origin")).toBe("*");
  expect(json.skills.map(({ name, type }) => `${name} ${type}`)).toEqual(["pdf archive", "tone skill-md"]);
  const [archive, text] = await Promise.all(json.skills.map(({ url }) => bytesAt(url, null)));
  expect(json.skills.map(({ digest }) => digest)).toEqual([archive, text].map((bytes) => `sha256:${sha256(bytes)}`));
  expect(String(text)).toBe('---\nname: "tone"\ndescription: "Fills forms."\n---\n\nDo it.\n');
  // Digests of these bytes are stored, so they must never change.
  expect(sha256(archive)).toBe("32ab85b6dffd791e748086dd82d52124ad2502113c5590ec5cd3773479b330cd");
});

test("the server refuses a list that could leave its folder, or that understates a size", async () => {
  await client.uploadTexts([btoa("0123456789")]);
  const file = { path: "a", size: 10, executable: false, sha256: sha256("0123456789") };
  const send = (status, ...changes) => {
    const files = changes.map((change) => ({ ...file, parts: [sha256(btoa("0123456789"))], ...change }));
    return server.expectStatus(status, "POST", "/v1/skill-folders", { folders: [files] });
  };
  await send(200, {});
  await send(422, { path: "../a" });
  await send(422, { path: "a\\b" });
  await send(422, {}, { path: "A" });
  await send(422, { size: 1 });
  await send(422, { parts: [sha256("absent")] });
});

test("a text that was never checked as a list cannot be published as one", async () => {
  const list = JSON.stringify({ format: 1, files: [{ path: "../a", size: 0, parts: [] }] });
  await client.uploadTexts(["{}", list]);
  const skill = { kind: "skill", name: "a", path: "a/SKILL.md", description: "A", truncated: false };
  const folder = { id: sha256(list), files: 1, bytes: 0, archive: sha256("") };
  const definitions = [{ ...skill, header: sha256("{}"), body: sha256("{}"), folder }];
  await server.expectStatus(422, "PUT", "/v1/layers/project:unchecked", { definitions });
});

test("a header or a body that was never uploaded is named as missing, and cannot be published", async () => {
  await client.uploadTexts(["{}"]);
  const [stored, one, other] = ["{}", "one absent", "other absent"].map((text) => sha256(text));
  expect(await client.missingTexts([other, stored, one])).toEqual([other, one]);
  const skill = { kind: "skill", name: "a", path: "a/SKILL.md", description: "A", truncated: false };
  const publish = (status, texts) =>
    server.expectStatus(status, "PUT", "/v1/layers/project:absent", { definitions: [{ ...skill, ...texts }] });
  await publish(422, { header: one, body: stored });
  await publish(422, { header: stored, body: one });
  await publish(200, { header: stored, body: stored });
});

test("a changed file of a skill is no longer the commit", async () => {
  const { checkout, base } = repository({ "a/SKILL.md": defined("a"), "a/run.sh": "one" });
  expect((await deploy("git", checkout)).commit).toBe(base);
  writeFileSync(path.join(checkout, "a/run.sh"), "two");
  expect((await deploy("git", checkout)).commit).toBeNull();
});

test("a skill that only a person may start is listed, and the deploy says that no agent gets it", async () => {
  const dir = folder({
    "a.md": defined("a", "skills: ship"),
    "ship/SKILL.md": defined("ship", "disable-model-invocation: true"),
  });
  const { files } = await deploy("manual", dir);
  expect(files.map(({ message }) => /disable-model-invocation/.test(message))).toEqual([true, true]);
  const { stdout } = await swarmdex(["skills", "forms", "--project", "manual"], { env: server.env });
  expect(stdout).toMatch(/ship +project +0 +\(not for agents\) Fills forms/);
});
