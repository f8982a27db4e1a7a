// `swarmdex dashboard`, over real local runs.
import { existsSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { launchChromium } from "./chromium.mjs";
import { openDashboard, PHONE } from "./page.ts";

const SLOW = { timeout: 300_000 };
const OPENING = { timeout: 90_000 };

const browser = await launchChromium();
afterAll(() => browser.close());

function setUp() {
  const options = { cwd: repository().checkout, env: { XDG_STATE_HOME: folder() }, noSandbox: true };
  const json = async (...args) => {
    const { stdout, stderr } = await swarmdex([...args, "--json"], options);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  };
  const run = (plan) => json("run", path.join(folder({ "s.json": JSON.stringify(plan) }), "s.json"));
  async function serve() {
    const command = startCommand(["dashboard"], options);
    const [, url, token] = await command.printed(/(http:\/\/127\.0\.0\.1:\d+)\/#token=(\S+)\n/);
    const call = (method, route, bearer = token) =>
      fetch(url + route, { method, headers: { authorization: `Bearer ${bearer}` } });
    return { command, url, token, call };
  }
  return { cwd: options.cwd, json, run, serve };
}

const reaches = (page, text) => expect.poll(() => page.locator("main").innerText(), OPENING).toMatch(text);

test("the page lists every run, and approving and retrying there set one going", SLOW, async () => {
  const { cwd, json, run, serve } = setUp();
  const marks = folder();
  const gated = { id: "ship", approval: true, run: `touch ${marks}/ran; test -e ${marks}/mended && echo done > ship` };
  const [held, , hub] = await Promise.all([
    run({ name: "Ledger", subtasks: [gated] }),
    run({ name: "Tidy", subtasks: [{ id: "a", run: "true" }] }),
    serve(),
  ]);
  expect((await hub.call("GET", "/v1/swarms", "wrong")).status).toBe(401);
  expect((await hub.call("POST", `/v1/swarms/${held.id}/subtasks/ship/approve`, "wrong")).status).toBe(401);
  expect((await hub.call("GET", "/v1/tokens")).status).toBe(404);
  expect((await fetch(hub.url)).headers.get("content-security-policy")).toMatch(/default-src 'none'/);
  const first = await (await hub.call("GET", "/v1/swarms?limit=1")).json();
  const second = await (await hub.call("GET", `/v1/swarms?limit=1&cursor=${first.next_cursor}`)).json();
  expect([...first.swarms, ...second.swarms].map(({ name }) => name).sort()).toEqual(["Ledger", "Tidy"]);

  const phone = await openDashboard(browser, hub, null, { token: hub.token, ...PHONE });
  await phone.shows(/Tidy\s+completed/);
  await phone.shows(/^Swarms$/, "header nav");
  await phone.shoot("local-phone");

  const page = await openDashboard(browser, hub, null, { token: hub.token });
  await page.getByRole("link", { name: "Needs a person" }).click();
  await page.shows(/^(?!.*Tidy).*Ledger\s.*needs a person/s);
  await page.getByRole("link", { name: "Ledger" }).click();
  await reaches(page, /Approve.*Command\s+touch/s);
  expect(existsSync(`${marks}/ran`)).toBe(false);
  await page.shoot("local-held");
  await page.push("Approve");
  await expect.poll(hub.command.output, OPENING).toContain("Ledger is failed");

  folder({ mended: "" }, marks);
  await page
    .getByRole("button", { name: /^Retry/ })
    .first()
    .click(OPENING);
  await page
    .locator("dialog[open]")
    .getByRole("button", { name: /^Retry/ })
    .click();
  await expect.poll(hub.command.output, OPENING).toContain("Ledger is completed");
  await phone.shows(/Ledger\s+completed/);
  const { branch } = await json("status", held.id);
  await reaches(page, branch);
  expect(git(cwd, "show", `${branch}:ship`).trim()).toBe("done");
  expect((await hub.command.stop("SIGINT")).exitCode).toBe(0);
});

test("Ctrl-C leaves a run that the page set going stopped, and `resume` finishes it", SLOW, async () => {
  const { json, run, serve } = setUp();
  const marks = folder();
  const slow = { id: "a", approval: true, run: `test -e ${marks}/began || { touch ${marks}/began; sleep 600; }` };
  const [{ id }, hub] = await Promise.all([run({ subtasks: [slow] }), serve()]);
  expect((await hub.call("POST", `/v1/swarms/${id}/subtasks/a/approve`)).status).toBe(200);
  await expect.poll(() => existsSync(`${marks}/began`), OPENING).toBe(true);
  expect((await hub.command.stop("SIGINT")).stderr).toContain(`swarmdex resume ${id}`);

  const next = await serve();
  const page = await openDashboard(browser, next, `swarms/${id}`, { token: next.token });
  await reaches(page, `Stopped: no command is at work on it. To go on: swarmdex resume ${id}`);
  expect((await json("resume", id)).status).toBe("completed");
  await reaches(page, /^(?!.*Stopped).*completed/s);
});
