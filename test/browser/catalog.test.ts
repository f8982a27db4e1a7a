import { readFileSync } from "node:fs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { folder, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { launchChromium } from "./chromium.mjs";
import { MARKUP, openDashboard, PHONE } from "./page.ts";

const [server, browser] = await Promise.all([startServer(), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const admin = new Client(server.url, ADMIN_TOKEN);
const open = (route, options) => openDashboard(browser, server, route, options);
const deploy = (layer, files) => deployDirectory(admin, folder(files), { layer });
const agent = (header, prompt) => `---\ndescription: Looks at code.\n${header}\n---\n${prompt}\n`;
const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();

async function deployTwice(layer) {
  await deploy(layer, { "scout.md": agent("tools: Read", "Look."), "old.md": agent("tools: Read", "Old.") });
  await deploy(layer, { "scout.md": agent("tools: Read, Bash", `Run ${MARKUP}`) });
}

test("a layer's versions are compared, and a rollback says what it changes and asks first", async () => {
  const page = await open("layers");
  await page.shows(/No layer is deployed/);
  await deployTwice("project:shop");
  await page.reload();
  await page.shows(/project:shop\s+2/);
  await page.shoot("layers");
  await follow(page, "project:shop");
  await follow(page, "Version 2");
  await page.shows(/changed\s+agent scout\s+Gains Bash.*-Look\..*removed\s+agent old/s, ".panel");
  await page.shows(`+Run ${MARKUP}`, ".panel");
  await page.shoot("layer-diff");
  await page.getByLabel("Since version").fill("0");
  await page.push("Compare");
  await page.shows(/added\s+agent scout/, ".panel");

  await follow(page, "Version 1");
  await page.push("Roll back to version 1");
  await page.shows(/added\s+agent old/, "dialog");
  await page.shoot("rollback");
  await page.push("Back", "dialog");
  expect((await admin.versions("project:shop")).versions).toHaveLength(2);
  await page.push("Roll back to version 1");
  await page.push("Roll back", "dialog");
  await page.shows(/Version 3\s+current\s+A rollback to 1/);
  expect(await admin.prompt("scout", { project: "shop" })).toBe("Look.");
  await page.shows(/^(?!.*Roll back)/s, ".panel");
});

test.each([
  [{ scopes: ["read"] }, 0],
  [{ scopes: ["read", "deploy"], layers: ["project:other"] }, 0],
  [{ scopes: ["read", "deploy"], layers: ["project:*"] }, 1],
])("a token with %j is offered %i rollbacks", async (rights, offers) => {
  const { id, token } = await admin.createToken({ name: "viewer", ...rights });
  const layer = `project:p${id.replace(/[^a-z\d]/gi, "").toLowerCase()}`;
  await deployTwice(layer);
  const page = await open(`layers?layer=${layer}&version=1`, { token });
  const asked = page.waitForResponse("**/v1/whoami");
  await page.reload();
  await asked;
  await page.shows(/added\s+agent scout/, ".panel");
  // A further comparison gives an offer the time to appear.
  await page.getByLabel("Since version").fill("1");
  await page.push("Compare");
  await page.shows(/No definition differs/, ".panel");
  await expect.poll(() => page.getByRole("button", { name: /Roll back/ }).count()).toBe(offers);
});

test("a locked agent leads to its skill, whose files are read as text and downloaded whole", async () => {
  const logo = Buffer.from([0, 255, 128, 10]);
  await deploy("managed", {
    "gate.md": agent("locked: true\nskills: style", "Check."),
    "skills/style/SKILL.md": "---\nname: style\ndescription: House style.\n---\nRead references/words.html.\n",
    "skills/style/references/words.html": MARKUP,
    "skills/style/logo.bin": logo,
  });
  const page = await open("agents?q=gate&name=gate");
  await page.shows(/managed\s+locked/);
  await follow(page, "style");
  await page.shows(/style.*managed\s+2 files, 54 bytes/s);
  await follow(page, "references/words.html");
  await page.shows(MARKUP, ".panel");
  await page.shoot("skill");
  await follow(page, "logo.bin");
  await page.shows(/A binary file/, ".panel");
  const [download] = await Promise.all([page.waitForEvent("download"), page.push("Download")]);
  expect([download.suggestedFilename(), readFileSync(await download.path())]).toEqual(["logo.bin", logo]);
});

test("an agent's runs are shown in the list, and for each version of its prompt", async () => {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool });
  for (const [id, result] of Object.entries({
    first: { cost_usd: 0.25 },
    second: { success: false, error: "No", cost_usd: 1 },
  })) {
    await deploy("project:used", { "counted.md": agent("tools: Read", `The ${id} prompt.`) });
    const subtasks = [{ ...task(id), agent: "counted", max_attempts: 1 }];
    const swarm = await server.submit({ pool, project: "used", subtasks });
    await runner.finish(await runner.got(id), result);
    await server.ended(swarm);
  }
  await until(async () => (await admin.agentUsage("counted")).runs === 2);
  const page = await open("agents?project=used");
  await page.shows(/2 runs, 1 failed\s+\$1\.25/);
  await page.shoot("usage-list");
  await follow(page, "counted");
  await page.shows(/project:used\s+1\s+1\s+\$1\.00.*project:used\s+1\s+0\s+\$0\.25/s, ".panel");
  await page.shoot("usage");
});

test("the catalog's pages fit a phone", async () => {
  await deployTwice("project:phone");
  const page = await open(null, PHONE);
  for (const [index, route] of ["layers", "layers?layer=project:phone&version=2", "skills", "agents"].entries()) {
    await page.goto(`${server.url}/#/${route}`);
    await page.reload();
    await page.locator("main :is(.card, .empty:not(.loading))").first().waitFor();
    await page.shows(/^(?!.*Loading)/s);
    await page.shoot(`phone-catalog-${index}`);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), route).toBe(PHONE.viewport.width);
  }
});

test("a connected layer shows its source, and why its last deploy left a file out", async () => {
  const { url } = repository({
    "agents/scout.md": agent("tools: Read", "Look."),
    "agents/bad.md": agent("disallowedTools: Wrte", "Write."),
  });
  const github = await startGithub({ gitDir: url });
  const own = await startServer(github.settings);
  onTestFinished(() => Promise.all([own.stop(), github.stop()]));
  const client = new Client(own.url, ADMIN_TOKEN);
  await client.connectLayer("project:shop", { repository: "acme/shop" });
  await until(async () => !(await client.layerSource("project:shop")).deploying);

  const page = await openDashboard(browser, own, "layers");
  await page.shows(/Sources.*project:shop\s+GitHub\s+acme\/shop@main:agents\s+files refused/s);
  await page.getByRole("link", { name: "project:shop" }).last().click();
  await page.shows(/Refused files.*bad\.md.*What it changed\s+added\s+agent scout/s);
  await page.shoot("layer-source");
});
