import { afterAll, describe, expect, test, vi } from "vitest";
import { startRunner } from "../../runner/index.ts";
import { cleanEnv, folder, repository } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { launchChromium } from "./chromium.mjs";
import { MARKUP, openDashboard, PHONE } from "./page.ts";

vi.stubEnv("HOME", cleanEnv.HOME);

const [server, browser] = await Promise.all([startServer(), launchChromium()]);
const repo = repository({ "old.md": "Hello\n", "run me.sh": "true\n", "gone.txt": "-- a\n", "cart.js": "one\ntwo\n" });
const options = { serverUrl: server.url, token: ADMIN_TOKEN, name: "git", dir: folder(), listenPort: 0 };
const gitRunner = await startRunner({ ...options, repos: [repo.url], executors: ["command"], capacity: 2, log() {} });
afterAll(() => Promise.all([browser.close(), gitRunner.stop().then(server.stop)]));

const EDIT = `mv old.md new.md; chmod +x "run me.sh"; rm gone.txt; printf '\\0\\1' > logo.png
printf '%s\\n' '${MARKUP}' 'diff --git a/x b/x' 'if \u202e admin' > "één.html"; printf 'one\\n2' > cart.js; echo Edited`;
const submitToGit = (subtasks) => server.submit({ repo: { url: repo.url }, subtasks });
const edited = await submitToGit([
  { id: "edit", run: EDIT },
  { id: "look", run: "echo Looks fine", dependencies: ["edit"] },
  { id: "ship", run: "echo ./release.sh", dependencies: ["look"], approval: true },
]);
const large = await submitToGit([{ id: "a", run: "seq 150 | xargs touch; seq 100000 > long" }]);

async function start(subtasks, plan, registration) {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool, protocol: 2, ...registration });
  return { runner, swarm: await server.submit({ pool, subtasks, ...plan }) };
}
const held = (id) => ({ ...task(id), approval: true });
const assigned = (runner, id, round) =>
  until(() => runner.seen.find((each) => each.subtask.id === id && each.round === round));

test("an approval shows all of a command, also what an escape sequence would hide", async () => {
  const { swarm } = await start([{ id: "a", run: "true \u001b]0;touch hidden\u0007 \u202e", approval: true }]);
  const page = await openDashboard(browser, server, `swarms/${swarm.id}`);
  const shown = await page.getByLabel("Approval of").locator("pre").textContent();
  expect(shown).toBe("true \\u001b]0;touch hidden\\u0007 \\u202e");
});

describe.each([
  ["desktop", {}],
  ["phone", { ...PHONE, hasTouch: true, colorScheme: "dark" }],
])("on a %s", (width, device) => {
  async function open(swarm, query = "") {
    const page = await openDashboard(browser, server, `swarms/${swarm.id}${query}`, device);
    const posts = [];
    page.on(
      "request",
      (request) => request.method() === "POST" && posts.push(new URL(request.url()).pathname.split("/subtasks/")[1]),
    );
    async function fits(name) {
      await page.shoot(`decide-${name}-${width}`);
      const overflows = (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length;
      expect(await page.locator("html, .panel").evaluateAll(overflows)).toBe(0);
    }
    return Object.assign(page, { posts, fits });
  }

  test("the second click of a double click, and a held Enter, do nothing", async () => {
    const { swarm } = await start(["a", "b", "c"].map(held));
    const page = await open(swarm);
    const button = (id, name) => page.getByLabel(`Approval of ${id}`).getByRole("button", { name });
    const place = await button("a", "Approve").boundingBox();
    await page.mouse.click(place.x + 5, place.y + 5);
    await button("a", "Approve").waitFor({ state: "detached" });
    const next = await button("b", "Approve").boundingBox();
    await page.mouse.move(next.x + 5, next.y + 5);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    await button("b", "Reject").focus();
    await page.keyboard.down("Enter");
    await page.locator("dialog[open] .primary").focus();
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await page.push("Back", "dialog[open]");
    await button("c", "Approve").dblclick();
    await button("c", "Approve").waitFor({ state: "detached" });
    expect(page.posts).toEqual(["a/approve", "c/approve"]);
  });

  test.runIf(device.hasTouch)("a double tap counts once", async () => {
    const { swarm } = await start(["a", "b"].map(held));
    const page = await open(swarm);
    const summary = page.getByLabel("Approval of b").locator("summary");
    await summary.scrollIntoViewIfNeeded();
    const { x, y } = await summary.boundingBox();
    const input = await page.context().newCDPSession(page);
    // Their times are given, so that they are a double tap on a slow machine too.
    const now = Date.now() / 1000;
    for (const timestamp of [now, now + 0.15]) {
      await input.send("Input.dispatchTouchEvent", {
        type: "touchStart",
        timestamp,
        touchPoints: [{ x: x + 20, y: y + 8 }],
      });
      await input.send("Input.dispatchTouchEvent", { type: "touchEnd", timestamp: timestamp + 0.05, touchPoints: [] });
    }
    await page.shows(/Work on b/);
    expect(await summary.evaluate((element) => element.parentElement.open)).toBe(true);
  });

  test("an approval shows what it starts, and the results and diffs before it, as text", async () => {
    const page = await open(edited);
    await page.shows(/Command\s+echo .\/release.sh.*Looks fine.*Edited.*6 files.*admin/s, ".approval");
    const files = await page.locator(".diff-file > summary, p.diff-file").allInnerTexts();
    expect(files.map((text) => text.replace(/\s+/g, " "))).toEqual([
      "cart.js +1 −1",
      "gone.txt deleted +0 −1",
      "logo.png new, binary",
      "new.md renamed from old.md",
      "run me.sh executable",
      "één.html new +3 −0",
    ]);
    const added = await page.locator(".diff-code-insert").allInnerTexts();
    expect(added).toEqual(["2", MARKUP, "diff --git a/x b/x", "if <U+202E> admin"]);
    await page.shows(/line break at the end of the file is missing/);
    await page.locator(".diff-files").scrollIntoViewIfNeeded();
    await page.fits("approval");
    await page.getByLabel("Approval of ship").getByRole("link").click();
    await page.shows(/The work before it.*renamed from old.md/s, ".panel");
  });

  test("a large diff is drawn in portions, and says where it and the list of files are cut", async () => {
    await server.ended(large);
    const page = await open(large);
    await page.getByText("All that the swarm changed").click();
    await page.shows(/cut at 256 KiB.*Before the cut: 151 files.*50 of 151 files/s, ".swarm-diff");
    await page.push("Show more files");
    await page.push("Show more files");
    await page.shows(/long\s+new, cut here.*300 of [\d,]+ lines/s, ".swarm-diff");
    await page.push("Show more lines");
    await expect.poll(() => page.locator(".diff-line").count()).toBe(599);
    await page.fits("large");
    await page.node("a").click();
    await page.shows(/The list stops at 100 files.*cut at 256 KiB/s, ".panel");
  });

  test("the last of many approvals and questions is reached, and other reasons stay in sight", async () => {
    const ids = (prefix, length) => Array.from({ length }, (_, n) => `${prefix}${n}`);
    const asking = ids("q", 6);
    const { runner, swarm } = await start([
      ...ids("h", 12).map(held),
      ...asking.map((id) => ({ ...task(id), ask: true })),
    ]);
    for (const id of asking) await runner.finish(await runner.got(id), { success: false, question: `Why ${id}?` });
    const page = await open(swarm);
    await page.shows(/5 of 6 questions.*5 of 12 approvals/s);
    await page.fits("many");
    await page.push("Show more questions");
    await page.getByLabel("Question from q5").getByLabel("Your answer").fill("Because");
    await page.push("Answer", "[aria-label='Question from q5']");
    expect((await assigned(runner, "q5", 2)).subtask.context.feedback).toContain("Because");
    await page.push("Show more approvals");
    await page.push("Show more approvals");
    await page.push("Approve", "[aria-label='Approval of h11']");
    await runner.got("h11");

    const stuck = await server.submit({ pool: newPool(), subtasks: [held("a"), task("b")] });
    await page.goto(`${server.url}/#/swarms/${stuck.id}`);
    await page.shows(/No runner is registered.*a waits for approval/s);
    const busy = await start([held("a"), task("b"), task("c")], {}, { capacity: 1 });
    await busy.runner.got("b");
    await page.goto(`${server.url}/#/swarms/${busy.swarm.id}`);
    await expect
      .poll(() => page.locator("main > .notice").allInnerTexts())
      .toEqual(["Waiting for approval of a", expect.stringMatching(/busy|slot|full/)]);
  });

  test("a plan is read and approved on the swarm's page", async () => {
    const { runner, swarm } = await start(undefined, { goal: "Tidy the logs", approve_plan: true });
    const result = JSON.stringify({ subtasks: [task("a"), task("b", "a")] });
    await runner.finish(await runner.got("plan"), { result });
    const page = await open(swarm);
    await page.shows(/b · after a\s+Work on b/, ".approval");
    await page.fits("plan");
    await page.push("Approve");
    expect((await runner.got("a")).subtask.instruction).toMatch(/Work on a/);
  });

  test("each round has its own diff and cost, and the swarm their sum beside its budget", async () => {
    const url = "https://git.example/shop.git";
    const { runner, swarm } = await start(
      [{ ...task("a"), needs_worktree: true, check: "npm test", max_rounds: 2 }],
      { repo: { url }, budget: { usd: 10 } },
      { repos: [url], kinds: ["subtask", "resolve", "integrate", "publish"] },
    );
    await runner.finish(await until(() => runner.seen[0]), { commit: "0".repeat(40) });
    for (const round of [1, 2]) {
      const diff = `diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-was\n+try ${round}\n`;
      const saved = { commit: String(round).repeat(40), ref: `refs/swarmdex/${round}`, diff };
      const check = { passed: round === 2 };
      await runner.finish(await assigned(runner, "a", round), { ...saved, check, cost_usd: round + 0.25 });
    }
    const page = await open(swarm);
    await page.shows(/\$3\.50 of \$10/, ".figures");
    await page.node("a").click();
    await page.shows(/accepted\s+\$2\.25.*Check passed.*try 2/s, ".round >> nth=1");
    await page.locator(".round > summary").first().press("Enter");
    await page.shows(/check failed\s+\$1\.25.*try 1/s, ".round >> nth=0");
    await page.shows(/Total cost\s+\$3\.50/, ".panel");
    await page.fits("rounds");
  });
});

test("what stands beside Approve follows a note, and a plan that was revised while the page was cut off", async () => {
  const noted = (await start([held("a")])).swarm;
  const page = await openDashboard(browser, server, `swarms/${noted.id}?subtask=a`);
  await page.shows(/Work on a/, ".approval");
  await page.shows(/Work on a/, ".panel");
  await server.expectStatus(200, "POST", `/v1/swarms/${noted.id}/retry`, { notes: { a: "Drop the table too" } });
  await page.shows(/Drop the table too/, ".approval");
  await page.shows(/Drop the table too/, ".panel");

  const { runner, swarm } = await start(undefined, { goal: "Tidy the logs", approve_plan: true });
  const planOf = (id) => ({ result: JSON.stringify({ subtasks: [task(id)] }) });
  await runner.finish(await runner.got("plan"), planOf("old"));
  await page.goto(`${server.url}/#/swarms/${swarm.id}`);
  await page.shows(/Work on old/, ".approval");
  await page.route("**/v1/**", (route) => route.abort());
  await page.shows(/Cannot reach/);
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/retry`, { notes: { plan: "Think again" } });
  await runner.finish(await runner.got("plan", 2), planOf("new"));
  await page.unrouteAll();
  await page.shows(/Work on new/, ".approval");
});
