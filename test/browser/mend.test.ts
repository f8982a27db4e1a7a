// From a failure to its fix, and what a swarm's page says of itself.
import { randomUUID } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { launchChromium } from "./chromium.mjs";
import { openDashboard, PHONE } from "./page.ts";

const [server, browser] = await Promise.all([startServer(), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const url = "https://git.example/shop.git";
const work = (digit) => ({ commit: digit.repeat(40), ref: "refs/swarmdex/work", changed_files: ["log.js"] });

async function start(plan) {
  const pool = newPool();
  const kinds = ["subtask", "resolve", "integrate", "publish"];
  const runner = await scriptedRunner(server, { pool, repos: [url], kinds });
  const swarm = await server.submit({ pool, repo: { url }, ...plan });
  await runner.finish(await runner.got("resolve"), work("0"));
  return { runner, swarm };
}

describe.each([
  ["desktop", {}],
  ["phone", { ...PHONE, colorScheme: "dark" }],
])("on a %s", (device, screen) => {
  const open = (route, options) => openDashboard(browser, server, route, { ...screen, ...options });
  const fits = (page) => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

  test("a conflict names its sides, and is ended from the merge's panel", async () => {
    const ids = [randomUUID(), randomUUID()];
    const subtasks = ["Orders", "Billing"].map((name, index) => ({ ...task(ids[index]), name }));
    const { runner, swarm } = await start({ subtasks });
    await runner.finish(await runner.got(ids[0]), work("a"));
    await runner.finish(await runner.got(ids[1]), work("b"));
    const conflict = { files: ["log.js"], ours: [work("a").commit], theirs: [work("b").commit] };
    await runner.finish(await runner.got("integrate"), { success: false, fault: "conflict", conflict });
    const page = await open(`swarms/${swarm.id}`);
    await page.shows(/between Orders .* and Billing .*Redo Billing on top of Orders/s);
    await page.shoot(`conflict-${device}`);
    await page.getByRole("link", { name: "Read the output" }).click();
    await page.shows(/between Orders .* and Billing/, ".panel");
    expect(await page.locator("main").innerText()).not.toMatch(new RegExp(ids.join("|")));
    await page.push("Go on without Billing", ".panel");
    await page.push("Skip", "dialog[open]");
    expect((await runner.got("integrate", 2)).workspace.merge).toEqual([work("a").commit]);
  });

  test("the output of a failed verify has no colour codes, and is still there after a retry", async () => {
    const { runner, swarm } = await start({ verify: "npm test", subtasks: [task("a")] });
    await runner.finish(await runner.got("a"), work("a"));
    const merge = await runner.got("integrate");
    const result = "\x1b[38:5:9mFAIL\x1b(B\x1b[m \x1b]8;;file:///cart\x1b\\cart.js\x1b]8;;\x07\n";
    await runner.report({ logs: [{ attempt_id: merge.attempt_id, text: result }] });
    await runner.finish(merge, { success: false, fault: "verify", error: "verify exited with 1", result });
    const page = await open(`swarms/${swarm.id}?step=integrate`);
    await page.shows(/^FAIL cart.js\s*$/, ".log");
    await page.shoot(`verify-${device}`);
    await page.push("Redo a, with a note that says how", ".panel");
    await page.push("Redo", "dialog[open]");
    await page.shows(/blocked.*Result\s+FAIL cart.js/s, ".panel");
    await runner.finish(await runner.got("a", 2), work("b"));
    await runner.finish(await runner.got("integrate", 2), { ...work("b"), result: "All pass" });
    await page.shows(/All pass/, ".panel");
    await page.locator(".attempt").first().click();
    await page.shows(/Result\s+FAIL cart.js/, ".panel");
  });

  test("a rejection offers to go on without it, and the skip box is clear the next time", async () => {
    const { runner, swarm } = await start({ subtasks: [{ ...task("a"), approval: true }, task("b"), task("c")] });
    await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/subtasks/a/reject`);
    await runner.finish(await runner.got("b"));
    const page = await open(`swarms/${swarm.id}`);
    await page.shows(/Go on without a/, ".next-steps");
    await page.goto(`${server.url}/#/swarms/${swarm.id}?subtask=b`);
    await page.push("Redo or skip", ".panel");
    const box = page.getByRole("checkbox", { name: "Go on without" });
    await box.check();
    await page.push("Redo or skip", "dialog[open]");
    await page.shows(/Skipped by admin/, ".panel");
    await page.push("Redo or skip", ".panel");
    expect(await box.isChecked()).toBe(false);
  });

  test("the ref of stopped or rescued work comes to an open panel, and to the page", async () => {
    const { runner, swarm } = await start({ subtasks: [task("a"), task("b")] });
    const [a, b] = [await runner.got("a"), await runner.got("b")];
    await runner.finish(b, { success: false, error: "The push was refused" });
    const page = await open(`swarms/${swarm.id}?subtask=a`);
    await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/cancel`);
    await page.shows(/cancelled/, ".panel");
    await runner.finish(a, { success: false, error: "Cancelled", ref: a.workspace.push_ref });
    await page.shows(new RegExp(`Saved work\\s+${a.workspace.push_ref}`), ".panel");
    await runner.finish(b, { success: false, rescued: true, ref: b.workspace.push_ref });
    await page.keyboard.press("Escape");
    await page.shows(`b attempt 1, rescued by its runner ${b.workspace.push_ref}`, ".saved-work");
    await page.shoot(`saved-${device}`);
    expect(await fits(page)).toBe(true);
  });

  test("a swarm gives its description, its hours, why it has no branch, and its own agent", async () => {
    const agents = folder({ "dba.md": "---\ndescription: The shop's own\n---\nTune it" });
    await swarmdex(["deploy", agents, "--layer", "project:shop"], { env: server.env });
    const subtasks = [{ ...task("a"), agent: "dba" }];
    const { runner, swarm } = await start({
      description: "Look for slow queries",
      project: "shop",
      user: "u1",
      subtasks,
    });
    await runner.finish(await runner.got("a"), { changed_files: [], execution_time_ms: 7_500_000 });
    const page = await open(`swarms/${swarm.id}`);
    await page.shows(/Look for slow queries.*Branch\s+None: no file changed/s);
    await page.shoot(`unchanged-${device}`);
    await page.node("a").click();
    await page.shows(/Took\s+2h05m/, ".panel");
    await page.getByRole("link", { name: "dba", exact: true }).click();
    await page.shows(/The shop's own/, ".panel");
    expect(page.url()).toMatch(/user=u1&project=shop/);
  });

  test("a token that only reads is offered no action", async () => {
    const subtasks = [task("a"), { ...task("b"), approval: true }, { ...task("c"), ask: true }];
    const pool = newPool();
    const runner = await scriptedRunner(server, { pool, protocol: 2 });
    const swarm = await server.submit({ pool, subtasks });
    await runner.finish(await runner.got("a"), { success: false, error: "Tests failed" });
    await runner.finish(await runner.got("c"), { success: false, question: "Which port?" });
    const { token } = await server.expectStatus(201, "POST", "/v1/tokens", { name: "viewer", scopes: ["read"] });
    const page = await open(`swarms/${swarm.id}?subtask=a`, { token });
    await page.shows(/Which port\?/);
    await page.shows(/Tests failed/, ".panel");
    await page.shoot(`reader-${device}`);
    const buttons = await page.locator("main button").allTextContents();
    expect(buttons.filter((label) => /Approve|Reject|Retry|Redo|Revise|Cancel|Answer|Go on/.test(label))).toEqual([]);
    expect(await page.locator("main textarea").count()).toBe(0);
  });
});
