import { afterAll, describe, expect, test } from "vitest";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { newPool, task } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { launchChromium } from "./chromium.mjs";
import { openDashboard, PHONE } from "./page.ts";

const TOKEN = "an+admin/token&with=signs%-0123456789abcdef";

const [server, browser] = await Promise.all([startServer({ SWARMDEX_TOKEN: TOKEN }), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const admin = new Client(server.url, TOKEN);
const pool = newPool();
for (let number = 0; number <= 100; number++) {
  const repo = { url: `https://git.example/acme/${number % 50 === 0 ? "ledger" : "shop"}.git` };
  await admin.submit({ name: `job ${number}`, pool, repo, subtasks: [task("a")] });
}

test("`swarmdex dashboard` prints a link that signs in to the server", async () => {
  const link = (token) => swarmdex(["dashboard"], { env: { SWARMDEX_URL: server.url, SWARMDEX_TOKEN: token } });
  expect(await link("wrong")).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringMatching(/not valid/) });
  const page = await openDashboard(browser, server, null, { token: null });
  await page.goto((await link(TOKEN)).stdout);
  await page.shows(/job 100/);
});

describe.each([
  ["desktop", {}],
  ["phone", PHONE],
])("on a %s", (device, options) => {
  const open = (token = TOKEN) => openDashboard(browser, server, null, { token, ...options });
  const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();

  test("a link's token may have a plus, and a bad link leaves the sign-in as it was", async () => {
    const page = await open();
    const { token: runnerToken } = await admin.createToken({ name: "machine", scopes: ["runner"] });
    for (const [bad, why] of [
      ["wrong", /not valid/],
      [runnerToken, /lacks the "read" scope/],
    ]) {
      await page.goto(`${server.url}/#token=${bad}`);
      await page.shows(why);
      await page.shows(/link was not used.*still signed in.*job 100/s);
      expect(page.url()).toBe(`${server.url}/#/swarms`);
    }
    await page.shoot(`bad-link-${device}`);
    await page.reload();
    await page.shows(/Start a template.*job 100/s);
  });

  test("tabs agree on the token and the theme, and each says which token it is", async () => {
    const { token } = await admin.createToken({ name: "night watch", scopes: ["read"], pools: [pool] });
    const first = await open();
    await first.shows(/admin/, ".account");
    const second = await first.context().newPage();
    await second.goto(`${server.url}/#token=${token}`);
    await second.getByLabel("Theme").selectOption("dark");
    await expect.poll(() => first.getByLabel("Theme").inputValue()).toBe("dark");
    await first.shows(/night watch.*read-only/s, ".account");
    await first.locator(".account summary").press("Enter");
    await first.shows(new RegExp(`Scopes\\s+read\\s+Pools\\s+${pool}`), ".account");
    await first.shows(/^(?!.*Start a template).*job 100/s);
    await first.shoot(`account-${device}`);
    await first.push("Sign out", "header");
    await second.getByRole("heading", { name: "Sign in" }).waitFor();
  });

  test("a page whose requests hang says so, and recovers by itself", async () => {
    const page = await open();
    await page.clock.install();
    await page.reload();
    await page.shows(/job 100/);
    let isHanging = true;
    await page.route("**/v1/swarms?*", (route) => (isHanging ? undefined : route.continue()));
    const isStaleAfter = async (ms) => {
      await page.clock.runFor(ms);
      return page.getByText("this page may be out of date").isVisible();
    };
    await expect.poll(() => isStaleAfter(2000)).toBe(true);
    await page.shows(/job 100/);
    await page.shoot(`stale-${device}`);
    isHanging = false;
    await expect.poll(() => isStaleAfter(3000)).toBe(false);
  });

  test("the list pages both ways, keeps its place on Back, and narrows to a repository", async () => {
    const page = await open();
    await follow(page, "Next page");
    await page.shows(/job 50\b/);
    await follow(page, "Next page");
    await page.shows(/job 0\b/);
    await follow(page, "Previous page");
    const row = page.getByRole("link", { name: "job 10", exact: true });
    await row.scrollIntoViewIfNeeded();
    const scroll = await page.evaluate(() => scrollY);
    expect(scroll).toBeGreaterThan(500);
    await row.click();
    await page.getByRole("heading", { name: "job 10" }).waitFor();
    await page.goBack();
    await expect.poll(() => page.evaluate(() => scrollY)).toBe(scroll);
    expect(await page.focused()).toBe("job 10");

    await follow(page, "acme/ledger");
    await expect.poll(() => page.locator("td:first-child a").allInnerTexts()).toEqual(["job 100", "job 50", "job 0"]);
    expect(await page.getByRole("searchbox").inputValue()).toBe("https://git.example/acme/ledger.git");
    await page.shoot(`list-${device}`);
    await page.goBack();
    await expect.poll(() => page.getByRole("searchbox").inputValue()).toBe("");
  });
});
