import { afterAll, describe, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";
import { launchChromium } from "./chromium.mjs";
import { openDashboard, PHONE } from "./page.ts";

const SECRET = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;
const [server, browser] = await Promise.all([startServer({ SWARMDEX_WEBHOOK_SECRET: SECRET }), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const admin = new Client(server.url, ADMIN_TOKEN);
const deploy = (layer, files) => deployDirectory(admin, folder(files), { layer });
const agent = "---\ndescription: Looks at code.\n---\nLook.\n";
const REPO = "https://git.example.com/acme/shop.git";

await deploy("project", {
  "swarms/audit.yaml": `name: "audit {{ inputs.topic }}"
description: Audits one topic.
repo: { url: "${REPO}", ref: release }
inputs:
  topic: { description: What to look at }
  quoted: { type: boolean, default: "true" }
  word: { type: boolean, default: yes }
  ticket: { type: number, default: 9007199254740993 }
  build: { type: number, default: 1 }
subtasks:
  - id: look
    instruction: "{{ inputs.quoted }} {{ inputs.word }} {{ inputs.ticket }} {{ inputs.build }}"`,
  "swarms/page.yaml": "on: { webhook: {} }\nsubtasks: [{ run: date }]",
});

async function deliver(id) {
  const headers = signedHeaders(SECRET, id, "{}");
  return (await server.expectStatus(202, "POST", "/hooks/page", "{}", { token: null, headers })).delivery;
}

describe.each([
  ["desktop", {}],
  ["phone", { ...PHONE, colorScheme: "dark" }],
])("on a %s", (device, screen) => {
  const open = (route, options) => openDashboard(browser, server, route, { ...screen, ...options });
  async function look(page, name) {
    await page.shoot(`${device}-${name}`);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize().width);
  }
  async function startedSwarm(page) {
    await page.waitForURL(/#\/swarms\/\w+/);
    return page.url().split("/").at(-1);
  }

  test("a form outlasts Escape, refuses a blank, and sends each value as it is shown", async () => {
    const page = await open("templates?name=audit");
    await page.shows(/template's https:\S+shop\.git.*it is the template's release/s, ".panel");
    await page.getByLabel("topic").fill("   ");
    await page.keyboard.press("Escape");
    await page.shows(/Escape keeps what you have entered/, ".panel");
    await page.push("Start");
    await page.shows(/topic: Is required, but blank/, ".panel");
    await look(page, "form");

    await page.getByLabel("topic").fill("values");
    await page.getByLabel("build").fill("18446744073709551615");
    await page.locator("[name=ref]").fill("hotfix");
    await page.push("Start");
    const id = await startedSwarm(page);
    const { instruction } = await server.expectStatus(200, "GET", `/v1/swarms/${id}/subtasks/look`);
    expect(instruction).toMatch(/true.*true.*9007199254740993.*18446744073709551615/s);
    expect((await admin.swarm(id)).repo).toMatchObject({ url: REPO, ref: "hotfix" });
  });

  test("a Start whose answer is lost is found again, with the same values or others", async () => {
    const page = await open();
    async function loseAnswer(topic) {
      await page.goto(`${server.url}/#/templates?name=audit`);
      await page.route("**/v1/templates/audit/swarms", (route) => route.fetch().then(() => route.abort()));
      await page.getByLabel("topic").fill(topic);
      await page.push("Start");
      await page.shows(/safe to press Start again/, ".panel");
      await page.unrouteAll();
    }
    const started = async (topic) =>
      (await admin.swarms()).swarms.filter(({ name }) => name === `audit ${topic}`).map(({ id }) => id);

    await loseAnswer(`${device} same`);
    const button = page.getByRole("button", { name: "Start" });
    const { y, height } = await button.boundingBox();
    expect(y + height).toBeLessThanOrEqual(page.viewportSize().height);
    await look(page, "lost");
    await page.push("Start");
    const same = await startedSwarm(page);
    await expect.poll(() => started(`${device} same`)).toEqual([same]);

    await loseAnswer(`${device} first`);
    await page.getByLabel("topic").fill(`${device} second`);
    await page.push("Start");
    const first = await page.getByRole("link", { name: "a swarm" }).getAttribute("href");
    await expect.poll(() => started(`${device} first`)).toEqual([first.split("/").at(-1)]);
    await page.push("Start");
    expect((await admin.swarm(await startedSwarm(page))).name).toBe(`audit ${device} second`);
  });

  test("the filter follows Back, reloads on Show, and names a mistyped layer", async () => {
    const project = `shop-${device}`;
    await deploy(`project:${project}`, { "scout.md": agent });
    const page = await open(`agents?project=${project}`);
    const box = page.getByLabel("Project layer");
    await box.fill(`shpo-${device}`);
    await box.press("Enter");
    await page.shows(`Nothing was ever deployed to project "shpo-${device}" (did you mean "${project}"?)`);
    await look(page, "mistyped");
    await page.goBack();
    await page.shows(/^(?!.*Nothing was ever).*scout/s);
    expect(await box.inputValue()).toBe(project);

    await deploy(`project:${project}`, { "scout.md": agent, "newcomer.md": agent });
    await page.push("Show");
    await page.shows(/newcomer/);
    await page.goto(`${server.url}/#/templates?name=adit`);
    await page.shows(/no template named "adit"/);
  });

  test("an open delivery updates, and its replay is marked", async () => {
    const id = await deliver(device);
    const page = await open();
    const asPending = async (route) => {
      const delivery = await (await route.fetch()).json();
      await route.fulfill({ json: { ...delivery, pending: true, outcomes: [] } });
    };
    await page.route(`**/v1/deliveries/${id}`, asPending, { times: 1 });
    await page.goto(`${server.url}/#/deliveries?id=${id}`);
    await page.shows(/Still being tried/, ".panel");
    await page.shows(/started\s+page/, ".panel");
    await page.push("Replay");
    await page.push("Replay", "dialog[open]");
    await page.shows(new RegExp(`Replay of\\s+Delivery ${id}`), ".panel");
    await look(page, "replay");
    await page.keyboard.press("Escape");
    await page.locator(".panel").waitFor({ state: "detached" });
    await page.shows(new RegExp(`replay\\s+webhook, delivery \\d+, a replay of ${id}`));
    await look(page, "deliveries");
  });

  test("events that the log has yet to take are counted", async () => {
    const page = await open();
    const json = { deliveries: [], next_cursor: null, kept: 2 };
    await page.route(/\/v1\/deliveries(\?|$)/, (route) => route.fulfill({ json }));
    await page.goto(`${server.url}/#/deliveries`);
    await page.shows(/yet to take 2 kept events/, ".notice");
  });

  test("a token that only reads is offered no Start and no Replay", async () => {
    const { token } = await admin.createToken({ name: "viewer", scopes: ["read"] });
    const page = await open("templates?name=audit", { token });
    await page.shows(/Required\s+What to look at.*the submit scope/s, ".panel");
    await look(page, "read-only");
    await page.goto(`${server.url}/#/deliveries?id=${await deliver(`${device}-read`)}`);
    await page.shows(/Payload/, ".panel");
    expect(await page.getByRole("button", { name: /Start|Replay/ }).count()).toBe(0);
  });

  test("a runner that is unfit says why", async () => {
    const runner = await scriptedRunner(server, { pool: newPool(), labels: ["linux", "gpu"], repos: [REPO] });
    runner.silent = true;
    await runner.report({ unfit: `Its disk has 120 MiB free, and work needs 1 GiB. Free some in /var/lib/${device}` });
    const page = await open("runners");
    await page.shows(new RegExp(`paused\\s+Its disk has 120 MiB free.*${device}`));
    await look(page, "runners");
  });
});
