// A graph that follows what it finds: lists, conditions, and the ways in which a subtask does not run.
import { afterAll, describe, expect, test } from "vitest";
import { newPool, scriptedRunner, task } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { launchChromium } from "./chromium.mjs";
import { MARKUP, openDashboard, PHONE } from "./page.ts";

const [server, browser] = await Promise.all([startServer(), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const survey = { ...task("survey"), outputs: { packages: { type: "list" }, found: { type: "boolean" } } };
const migrate = {
  ...task("migrate", "survey"),
  instruction: "Migrate {{ item }}",
  for_each: "{{ outputs.survey.packages }}",
};
const report = { ...task("report", "survey"), when: "{{ outputs.survey.found }}" };

async function start(subtasks, { url, ...registration } = {}) {
  const pool = newPool();
  const git = url && { repos: [url], kinds: ["subtask", "resolve", "integrate", "publish"] };
  const runner = await scriptedRunner(server, { pool, protocol: 2, ...git, ...registration });
  const swarm = await server.submit({ pool, subtasks, ...(url && { repo: { url } }) });
  const find = async (packages, attempt = 1) =>
    runner.finish(await runner.got("survey", attempt), { outputs: { packages, found: false } });
  const post = (path, body) => server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/${path}`, body);
  return { runner, find, post, route: `swarms/${swarm.id}` };
}

const box = (page, id) => page.locator(`.node[href$="subtask=${id}"]`);
const says = (page, id, text) => page.shows(text, `.node[href$="subtask=${id}"]`);
const fits = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

describe.each([
  ["desktop", {}],
  ["phone", { ...PHONE, colorScheme: "dark" }],
])("on a %s", (look, screen) => {
  const open = (route) => openDashboard(browser, server, route, screen);

  test("a group grows live, opens, and drops the items of a list that is redone", async () => {
    const { runner, find, post, route } = await start([survey, migrate, report, task("tidy", "migrate")]);
    const page = await open(route);
    await says(page, "migrate", /list not known yet\s+each of survey.packages/);
    await says(page, "report", /not decided yet\s+runs when survey.found/);
    await page.shoot(`unknown-${look}`);

    await find(["api", MARKUP, "web"]);
    await runner.finish(await runner.got("migrate-1"));
    await says(page, "migrate", /3 items\s+2 running, 1 completed/);
    expect(await page.locator(".node").count()).toBe(4);
    await page.push("Items of migrate");
    await expect.poll(() => page.locator(".node.item").count()).toBe(3);
    expect(await page.locator(".timeline a[href*='migrate-']").count()).toBe(3);
    await page.shoot(`open-${look}`);
    expect(await fits(page)).toBe(true);

    await box(page, "migrate-2").click();
    await page.shows(`Item\n${MARKUP}`, ".panel");
    await page.keyboard.press("Escape");
    await box(page, "survey").click();
    await page.shows(`packages: ${JSON.stringify(["api", MARKUP, "web"])}`, ".panel");
    expect(await page.locator("main img, main b").count()).toBe(0);
    await page.keyboard.press("Escape");

    await post("retry", { redo: ["survey"] });
    await says(page, "migrate", /list not known yet/);
    expect(await page.locator("main a[href*='migrate-']").count()).toBe(0);
    await find(["cli"], 2);
    await says(page, "migrate", /1 item\s+1 running/);
    expect(await page.locator(".node.item").count()).toBe(1);
  });

  test("ruled out, skipped and rejected differ in words and in form", async () => {
    const held = (id) => ({ ...task(id, "survey"), approval: true });
    const { find, post, route } = await start([survey, report, held("lint"), held("deploy"), task("other")]);
    await find([]);
    await post("retry", { skip: ["lint"] });
    await post("subtasks/deploy/reject");
    const page = await open(route);
    await says(page, "report", /ruled out\s+runs when survey.found/);
    await says(page, "lint", /skipped by a person/);
    await says(page, "deploy", /rejected/);
    const signOf = (id) =>
      box(page, id)
        .locator(".state")
        .evaluate((state) => getComputedStyle(state, "::before").content);
    expect(new Set(await Promise.all(["report", "lint", "deploy", "survey"].map(signOf))).size).toBe(4);
    await box(page, "report").click();
    await page.shows(/ruled out.*Runs\s+when \{\{ outputs.survey.found \}\}/s, ".panel");
    await page.shoot(`causes-${look}`);
  });

  test("a group is approved below its list, and one item is retried and another skipped", async () => {
    const { runner, find, route } = await start([survey, { ...migrate, approval: true }, task("tidy", "migrate")]);
    await find(["api", MARKUP, "web"]);
    const page = await open(route);
    await page.shows(/The list has 3 items.*web\s+Approve/s, ".approval");
    expect(await page.locator(".found li").allTextContents()).toEqual(["api", MARKUP, "web"]);
    await page.shoot(`approval-${look}`);
    await page.push("Approve");

    await runner.finish(await runner.got("migrate-1"), { success: false, error: "Tests failed" });
    await says(page, "migrate", /2 running, 1 failed/);
    await box(page, "migrate").click();
    await page.shows(/migrate-1\s+api\s+failed/, ".items");
    await page.shoot(`items-${look}`);
    await page.push("1 failed", ".panel");
    await expect.poll(() => page.locator(".items li").count()).toBe(1);
    await page.locator(".items li a").click();
    await page.push("Retry", ".panel");
    await page.push("Retry", "dialog[open]");
    await runner.finish(await runner.got("migrate-1", 2));
    await runner.finish(await runner.got("migrate-3"));

    await page.goto(`${server.url}/#/${route}?subtask=migrate-2`);
    await page.push("Redo or skip", ".panel");
    await page.getByRole("checkbox", { name: "Go on without" }).check();
    await page.push("Redo or skip", "dialog[open]");
    await runner.got("tidy");
    await says(page, "migrate", /completed · 3 items\s+1 skipped, 2 completed/);
  });
});

test("a group of 1,000 opens by keyboard, and only what is in view is drawn", async () => {
  const { runner, find, route } = await start([survey, { ...migrate, max_items: 1000 }], { capacity: 2 });
  await find(Array.from({ length: 1000 }, (_, index) => `package-${index + 1}`));
  await runner.got("migrate-1");
  const page = await openDashboard(browser, server, route);
  await says(page, "migrate", /1,000 items/);
  await box(page, "survey").focus();
  await page.keyboard.press("ArrowRight");
  await expect.poll(page.focused).toMatch(/1,000 items/);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.locator(".toggle[aria-expanded=true]").waitFor();
  await page.keyboard.press("ArrowDown");
  await page.locator(".node.item:focus").waitFor();
  await page.keyboard.press("Enter");
  await page.shows(/Item\s+package-1\b/, ".panel");
  await page.keyboard.press("Escape");

  await page.locator(".graph").evaluate((graph) => graph.scrollTo(0, graph.scrollHeight));
  await box(page, "migrate-1000").click();
  await page.shows(/Item\s+package-1000/, ".panel");
  expect(await page.locator(".node").count()).toBeLessThan(50);
  await page.locator(".panel").getByRole("link", { name: "migrate", exact: true }).first().click();
  await page.shows(/50 of 1,000 items/, ".items");
  await page.shoot("thousand");
});

test("a swarm in which all was ruled out says why it has no branch, and gives no speed-up", async () => {
  const subtasks = [survey, report, migrate];
  const { runner, find, route } = await start(subtasks, { url: "https://git.example/shop.git" });
  await runner.finish(await runner.got("resolve"), { commit: "0".repeat(40), ref: "refs/swarmdex/base" });
  await find([]);
  const page = await openDashboard(browser, server, route);
  await page.shows(/Nothing to do.*report.*Ruled out.*Branch\s+None/s);
  await says(page, "migrate", /no items/);
  await page.shoot("no-branch");
  expect(await page.locator(".figures").innerText()).not.toMatch(/Speed-up/);
});

test("a log says that it is cut once it is", async () => {
  const { runner, route } = await start([task("a")]);
  const { attempt_id } = await runner.got("a");
  const write = (text) => runner.report({ logs: [{ attempt_id, text }] });
  // The server keeps less than the page does, so the page must have read the first half before the second comes.
  const half = `${"x".repeat(99)}\n`.repeat(1600);
  await write(`The start\n${half}`);
  const page = await openDashboard(browser, server, `${route}?subtask=a`);
  await page.shows(/The start/, ".log");
  expect(await page.locator(".panel").innerText()).not.toMatch(/is cut/);
  await write(`${half}The end\n`);
  await page.shows(/This log is cut: only its last 300,000 characters.*The end/s, ".panel");
  expect(await page.locator(".log").innerText()).not.toMatch(/The start/);
});
