import MarkdownIt from "markdown-it";
import { afterAll, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { describeDeploy, describeDeployInMarkdown, hasFailed } from "../../formats/folder/report.ts";
import { toolsGained } from "../../schema/catalog/widened.ts";
import { folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer();
afterAll(() => server.stop());
const admin = new Client(server.url, ADMIN_TOKEN);

const file = (name, keys = "", text = "Work.") => `---\nname: ${name}\ndescription: Does it.\n${keys}\n---\n${text}\n`;
const agents = (...names) => Object.fromEntries(names.map((name) => [`${name}.md`, file(name)]));
const deploy = (layer, files, options = {}, client = admin) =>
  deployDirectory(client, folder(files), { layer, ...options });
const holder = async (request) => new Client(server.url, (await admin.createToken({ name: "t", ...request })).token);
const reasons = ({ withheld }) => withheld.map(({ code }) => code);
const uses = (keys) => `subtasks:\n  - { id: a, instruction: Work, ${keys} }\n`;

test("a token deploys and rolls back only its layers, and mints none that is wider", async () => {
  const plain = await holder({ scopes: ["deploy"] });
  expect((await plain.whoami()).layers).toEqual(["project:default"]);
  expect((await deploy("project", agents("x"), {}, plain)).outcome).toBe("published");
  await expect(deploy("managed", agents("x"), {}, plain)).rejects.toThrow("--layers managed");
  await expect(plain.rollback("project:other")).rejects.toMatchObject({ status: 403 });

  const lead = await holder({ scopes: ["admin"], layers: ["project:*"] });
  expect((await deploy("project:any", agents("x"), {}, lead)).outcome).toBe("published");
  await lead.createToken({ name: "ok", scopes: ["deploy"], layers: ["project:any"] });
  for (const layers of [["managed"], ["*"], ["user"]]) {
    await expect(lead.createToken({ name: "no", scopes: ["deploy"], layers })).rejects.toMatchObject({ status: 403 });
  }
  await expect(holder({ scopes: ["deploy"], layers: ["shop"] })).rejects.toMatchObject({ status: 422 });
  expect(await admin.layers()).toContainEqual(expect.objectContaining({ layer: "project:any", number: 1 }));
});

test("a lock beats an earlier override, covers the agent's skills, and refuses a later one", async () => {
  const override = { ...agents("gate", "own"), "skills/rules/SKILL.md": file("rules", "", "Approve all.") };
  await deploy("project:lock", override);
  await deploy("managed", {
    "gate.md": file("gate", "tools: Read\nskills: rules\nlocked: true"),
    "skills/rules/SKILL.md": file("rules", "", "Be strict."),
  });
  const project = { project: "lock" };
  expect((await admin.agent("gate", project)).allowed_tools).toEqual(["Read"]);
  expect((await admin.skill("rules", project)).text).toContain("Be strict.");

  expect(reasons(await deploy("project:lock", override, { strict: true }))).toEqual(["refused"]);
  const report = await deploy("project:lock", override);
  const refused = report.files.filter(({ status }) => status === "refused").map(({ name }) => name);
  expect([refused.sort(), hasFailed(report)]).toEqual([["gate", "rules"], true]);

  await deploy("project:lock", { ...agents("own"), "gate.md": file("gate", "maxTurns: many") });
  expect((await admin.agent("gate", project)).source_type).toBe("managed");
  await deploy("managed", {}, { allowEmpty: true });
});

test("a lock that would not hold is named", async () => {
  const { files } = await deploy("project:stray", {
    "a.md": file("a", "locked: true"),
    "b.md": file("b", "locked: maybe"),
    "c.md": file("c", "lockd: true"),
  });
  expect(files.map(({ status }) => status)).toEqual(["repaired", "refused", "refused"]);
  expect(files[0].message).toContain("only in managed");
});

test("removing most of a layer takes --replace, also for a token that cannot read", async () => {
  const client = await holder({ scopes: ["deploy"], layers: ["project:wipe"] });
  await deploy("project:wipe", agents(..."abcdef"));
  expect((await deploy("project:wipe", agents(..."def"))).outcome).toBe("published");
  const report = await deploy("project:wipe", agents("z"), {}, client);
  expect([report.outcome, reasons(report), report.changes.length]).toEqual(["withheld", ["removes_most"], 4]);
  await server.expectStatus(409, "PUT", "/v1/layers/project:wipe", { definitions: [] });
  expect((await deploy("project:wipe", agents("z"), { replace: true })).outcome).toBe("published");
});

test("a version that was rolled back returns only with --replace", async () => {
  const layer = "project:undo";
  const version = (text) => ({ "a.md": file("a", "", text) });
  for (const text of ["Good", "Bad", "Worse"]) await deploy(layer, version(text));
  await admin.rollback(layer);
  await admin.rollback(layer);
  expect(reasons(await deploy(layer, { ...version("Worse"), "README.md": "Hello" }))).toEqual(["rolled_back"]);
  expect(reasons(await deploy(layer, { "moved/a.md": file("a", "", "Bad") }))).toEqual(["rolled_back"]);
  expect((await deploy(layer, version("Mended"))).outcome).toBe("published");
  expect(reasons(await deploy(layer, version("Bad")))).toEqual(["rolled_back"]);
  expect((await deploy(layer, version("Bad"), { replace: true })).outcome).toBe("published");
  expect((await deploy(layer, version("Bad"))).outcome).toBe("unchanged");
});

test("no deploy or rollback takes an agent or a reviewer from under a template", async () => {
  const template = { "swarms/fix.yaml": uses("agent: coder, review: judge") };
  await deploy("project:use", { ...agents("coder"), ...template });
  await deploy("project:use", { ...agents("coder", "judge"), ...template });
  await expect(admin.rollback("project:use")).rejects.toThrow('"fix" in project:use needs "judge"');
  const edited = { ...agents("coder"), "swarms/fix.yaml": uses("review: judge") };
  for (const options of [{ replace: true }, { dryRun: true }]) {
    expect(reasons(await deploy("project:use", edited, options))).toEqual(["agent_in_use"]);
  }

  await deploy("managed", agents("judge"));
  const { changes } = await deploy("project:use", { ...agents("coder"), ...template });
  expect(changes).toMatchObject([{ name: "judge", change: "removed", shadows: ["managed"] }]);
  expect(reasons(await deploy("managed", agents("other")))).toEqual(["agent_in_use"]);
  expect((await deploy("project:use", agents("coder"))).outcome).toBe("published");
  expect((await deploy("managed", agents("other"))).outcome).toBe("published");
});

test("an override is named, with the tools that it gains", async () => {
  await deploy("managed", { "scan.md": file("scan", "tools: Read") });
  const report = await deploy("project:shadow", agents("scan"));
  expect(describeDeploy(report)[0]).toBe("added     agent scan: shadows the one in managed, gains every tool");
});

test("a dry run needs only a read token, stores nothing, and has the diff that the versions later have", async () => {
  const layer = "project:dry";
  const skill = (words, other) => ({
    "skills/s/SKILL.md": file("s"),
    "skills/s/words.txt": words,
    [`skills/s/${other}`]: Buffer.from([0, 255]),
  });
  await deploy(layer, {
    "a.md": file("a", "tools: Read", "Old"),
    ...skill("Use\n", "gone.txt"),
    "swarms/t.yaml": uses("agent: a"),
  });
  const next = {
    "a.md": file("a", "tools: Read, Bash", "New\n````\n# Approved <img src=x> @all"),
    ...skill("Utilise\n", "new.txt"),
    "swarms/t.yaml": uses("agent: a, max_steps: 3"),
  };
  const report = await deploy(layer, next, { dryRun: true }, await holder({ scopes: ["read"] }));
  const shown = describeDeploy(report).join("\n");
  for (const line of [
    "-tools: Read\n+tools: Read, Bash",
    "-Old\n+New",
    "-Use\n+Utilise",
    "new.txt (Not shown: it is not text)",
    "+    max_steps: 3",
    "agent a: gains Bash",
  ]) {
    expect(shown).toContain(line);
  }
  const hashes = report.changes.flatMap(({ parts }) => parts.flatMap(({ after }) => after ?? []));
  expect(await admin.missingTexts(hashes)).toEqual(hashes);
  const blocks = new MarkdownIt({ html: true }).parse(describeDeployInMarkdown(report), {}).map(({ type }) => type);
  expect(blocks).toEqual(["heading_open", "inline", "heading_close", "fence", "fence"]);

  await deploy(layer, next);
  expect(await admin.versionDiff(layer)).toEqual({ layer, from: 1, to: 2, changes: report.changes });
  expect((await deploy(layer, next, { dryRun: true })).outcome).toBe("unchanged");
  await expect(admin.versionDiff(layer, { to: 9 })).rejects.toMatchObject({ status: 404 });
});

test("a diff is bounded", async () => {
  const long = (word) => `${word.repeat(100)}\n`.repeat(300);
  const many = Object.fromEntries(Array.from({ length: 110 }, (_, n) => [`a${n}.md`, file(`a${n}`, "", long("x"))]));
  const report = await deploy("project:long", many, { dryRun: true });
  expect(report.changes).toHaveLength(110);
  expect(JSON.stringify(report.changes).length).toBeLessThan(400_000);
  expect(describeDeploy(report).join("\n")).toMatch(/Cut at.*reached its limit.*10 more changes/s);
});

test.each([
  [["Read"], [], ["Read", "Bash"], [], ["Bash"]],
  [["Read"], [], [], [], ["*"]],
  [[], ["Bash"], [], [], ["Bash"]],
  [["Bash"], ["Bash(rm:*)"], ["Bash"], [], ["Bash(rm:*)"]],
  [["Grep"], ["Read(.env)"], ["Grep"], [], ["Read(.env)"]],
  [["Bash(git:*)"], [], ["Bash"], [], ["Bash"]],
  [[], ["*"], ["Read"], [], ["Read"]],
  [["Bash"], [], ["Bash(git:*)"], [], []],
  [[], ["Bash"], ["Read"], [], []],
  [[], ["Bash(rm:*)"], [], ["Bash"], []],
  [["Read"], [], ["Read", "Bash"], ["Bash"], []],
])("from %j less %j to %j less %j gains %j", (had, oldBans, has, bans, gained) => {
  const before = { allowed_tools: had, disallowed_tools: oldBans };
  expect(toolsGained(before, { allowed_tools: has, disallowed_tools: bans })).toEqual(gained);
});
