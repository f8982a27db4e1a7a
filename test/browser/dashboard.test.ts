import { afterAll, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { ADMIN_TOKEN, startServer, subtaskOf } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";
import { launchChromium } from "./chromium.mjs";
import { MARKUP, openDashboard, PHONE } from "./page.ts";

const SECRET = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;

const [server, browser] = await Promise.all([startServer({ SWARMDEX_WEBHOOK_SECRET: SECRET }), launchChromium()]);
afterAll(() => Promise.all([browser.close(), server.stop()]));

const open = (route, options) => openDashboard(browser, server, route, options);

async function start(subtasks, plan, registration) {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool, ...registration });
  return { runner, swarm: await server.submit({ pool, subtasks, ...plan }) };
}
const mint = (scopes) => server.expectStatus(201, "POST", "/v1/tokens", { name: "viewer", scopes });

test("a new server says what to do on each empty page", async () => {
  const page = await open();
  expect(page.url()).not.toContain(ADMIN_TOKEN);
  await page.shows(/No swarms yet/);
  const empty = {
    Templates: /No template is deployed/,
    Runners: /No runner is registered/,
    Deliveries: /Nothing has come/,
  };
  for (const [name, text] of Object.entries(empty)) {
    await page.getByRole("link", { name, exact: true }).click();
    await page.shows(text);
  }
  await page.goto(`${server.url}/#/swarms/nothing`);
  await page.shows(/There is no swarm "nothing"/);
  expect((await fetch(server.url)).headers.get("content-security-policy")).toMatch(
    /default-src 'none'.*script-src 'self';/,
  );
});

test("a link, a sign-in and Escape count before the next frame is drawn", async () => {
  const withoutFrames = () => Object.assign(window, { requestAnimationFrame: () => 0, setTimeout: () => 0 }) && null;
  const early = await open(null, { token: null });
  await early.addInitScript(withoutFrames);
  await early.reload();
  await early.goto(`${server.url}/#token=${ADMIN_TOKEN}`);
  await early.getByRole("heading", { name: "Swarms", exact: true }).waitFor();
  await early.reload();
  await early.getByRole("link", { name: "Runners", exact: true }).click();
  await early.getByRole("heading", { name: "Runners", exact: true }).waitFor();

  const swarm = await server.submit({ pool: newPool(), subtasks: [task("a")] });
  const page = await open(`swarms/${swarm.id}`);
  await page.node("a").waitFor();
  const onAppearing = await page.node("a").evaluate(
    (node) =>
      new Promise((resolve) => {
        new MutationObserver((_, observer) => {
          if (!document.querySelector(".panel")) return;
          observer.disconnect();
          resolve(document.activeElement.className);
          dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
        }).observe(document.body, { childList: true, subtree: true });
        node.focus();
        node.click();
      }),
  );
  expect(onAppearing).toBe("panel");
  await page.locator(".panel").waitFor({ state: "detached" });
  await expect.poll(page.focused).toMatch(/^a\b/);
});

test("a token signs in, outlasts a reload, and is dropped once it is revoked", async () => {
  const { id, token } = await mint(["read"]);
  const page = await open(null, { token: null });
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.shows(/not valid/);
  await page.shoot("sign-in");
  await page.getByLabel("Token").fill(` ${token} `);
  await page.keyboard.press("Enter");
  await page.shows(/Needs a person/);
  await page.reload();
  await page.shows(/Needs a person/);
  await server.expectStatus(200, "DELETE", `/v1/tokens/${id}`);
  await page.shows(/may have been revoked/);
  await expect.poll(() => page.evaluate(() => localStorage.getItem("swarmdex.token"))).toBeNull();
});

test("a swarm is followed live: graph, log, result, cost and critical path, with users' text as text", async () => {
  const subtasks = [
    { ...task("a"), instruction: MARKUP },
    task("b", "a"),
    task("constructor", "a"),
    task("d", "a", "b"),
  ];
  const { runner, swarm } = await start(subtasks, { name: MARKUP });
  const page = await open(`swarms/${swarm.id}`);
  await page.node("d").click();
  await page.shows(/Waiting for a, b/, ".panel");
  const [a, b, c, d] = await Promise.all(subtasks.map(({ id }) => page.node(id).boundingBox()));
  expect([a.x < b.x, b.x === c.x, c.x < d.x]).toEqual([true, true, true]);

  await page.node("a").click();
  const first = await runner.got("a");
  await runner.report({ logs: [{ attempt_id: first.attempt_id, text: `\x1b[31m${MARKUP}\n` }] });
  await page.shows(MARKUP, ".log");
  await runner.finish(first, { success: false, retryable: true, error: "The network was away" });
  await runner.finish(await runner.got("a", 2), { result: MARKUP, cost_usd: 1.25, changed_files: ["src/cart.js"] });
  await page.shows(/Result\s+<img.*Changed files\s+src\/cart.js/s, ".panel");
  await page.shoot("subtask");
  await page.locator(".attempt").first().click();
  await page.shows(/The network was away/, ".panel");
  for (const id of ["constructor", "b", "d"]) await runner.finish(await runner.got(id));
  await page.shows(/4\/4.*\$1\.25/s, ".figures");
  expect(await page.locator(".row.critical .cut").allInnerTexts()).toEqual(["a", "b", "d"]);
  expect([await page.locator("main :is(img, b)").count(), await page.title()]).toEqual([0, `${MARKUP} · swarmdex`]);
});

test("approve, reject, retry with a note and cancel reach the swarm", async () => {
  const { runner, swarm } = await start([
    { ...task("a"), approval: true },
    { ...task("b", "a"), approval: true },
  ]);
  const page = await open(`swarms/${swarm.id}`);
  await page.push("Approve");
  await runner.finish(await runner.got("a"), { success: false, error: "Tests failed" });
  await page.node("a").click();
  await page.push("Retry", ".panel");
  await page.getByLabel("A note to add").fill("Mind the tests");
  await page.shoot("retry");
  await page.push("Retry", "dialog[open]");
  const second = await runner.got("a", 2);
  expect(second.subtask.instruction).toMatch(/Mind the tests/);
  await runner.finish(second);
  await page.push("Reject");
  await page.push("Reject", "dialog[open]");
  expect(subtaskOf(await server.ended(swarm), "b").reason).toBe("Rejected by admin");
  await page.push("Retry", "main > .heading");
  await page.push("Retry", "dialog[open]");
  await page.push("Cancel swarm");
  await page.push("Cancel swarm", "dialog[open]");
  await page.shows(/Cancelled by admin/);

  await page.getByRole("link", { name: "Swarms" }).click();
  await page.getByRole("link", { name: "cancelled", exact: true }).click();
  await expect.poll(() => page.locator("tbody a").allInnerTexts()).toEqual([swarm.id]);
});

test("a failure far down a chain is one click away, and siblings stand in the plan's order", async () => {
  const chain = Array.from({ length: 20 }, (_, n) => (n ? task(`s${n}`, `s${n - 1}`) : task("s0")));
  const pool = newPool();
  await scriptedRunner(server, {
    pool,
    answer: ({ subtask }) => subtask.id === "s19" && { success: false, error: "Too far" },
  });
  const swarm = await server.ended(await server.submit({ pool, subtasks: [...chain, task("other")] }));
  const page = await open(`swarms/${swarm.id}`);
  expect((await page.node("s0").boundingBox()).y).toBeLessThan((await page.node("other").boundingBox()).y);
  await page.getByLabel("Failed subtasks").getByRole("link", { name: "s19" }).click();
  await page.shows(/Error\s+Too far/, ".panel");
  await page.shoot("chain");
});

test("a conflict is ended by dropping a completed subtask", async () => {
  const [pool, url] = [newPool(), "https://git.example/shop.git"];
  const answer = ({ kind, subtask, workspace }) =>
    kind === "integrate" && workspace.merge.length > 1
      ? { success: false, fault: "conflict", error: "Conflict in log.js" }
      : { commit: (kind === "subtask" ? subtask.id : "0").repeat(40), ref: "refs/swarmdex/work" };
  await scriptedRunner(server, { pool, answer, repos: [url], kinds: ["subtask", "resolve", "integrate", "publish"] });
  const swarm = await server.submit({ pool, repo: { url }, subtasks: [task("a"), task("b", "a"), task("c")] });
  const page = await open(`swarms/${swarm.id}?subtask=a`);
  await page.shows(/Conflict in log.js/);
  await page.locator(".panel").getByRole("button", { name: "Redo or skip" }).waitFor();
  await page.node("c").click();
  await page.push("Redo or skip", ".panel[aria-label=c]");
  await page.getByRole("checkbox", { name: "Go on without" }).check();
  await page.push("Redo or skip", "dialog[open]");
  await page.shows(/skipped/, ".node.skipped");
  await page.shows(/Skipped by admin/, ".panel");
  expect((await server.ended(swarm)).status).toBe("completed");
});

test("a failure's next steps are buttons: a redo takes a note, and a skip finishes the swarm", async () => {
  const { runner, swarm } = await start([task("a"), task("b", "a"), task("c")]);
  const sideWork = [{ name: "stash@{0}", ref: "refs/swarmdex/work-stash-1" }];
  await runner.finish(await runner.got("c"), { result: "", changed_files: [], side_work: sideWork });
  await runner.finish(await runner.got("a"), { success: false, error: "Tests failed" });
  const page = await open(`swarms/${swarm.id}`);
  await page.shows(/Go on without a/, ".next-steps");
  await page.shoot("failed");
  await page.push("Redo a, with a note that says how");
  await page.getByRole("textbox", { name: "What should be different" }).fill("Mind the tests");
  await page.shoot("redo");
  await page.push("Redo", "dialog[open]");
  const second = await runner.got("a", 2);
  expect(second.subtask.instruction).toMatch(/Mind the tests/);
  await runner.finish(second, { success: false, error: "Still failing" });
  await server.ended(swarm);
  await page.shows(/Still failing/);
  await page.push("Go on without a");
  await page.push("Skip", "dialog[open]");
  await runner.finish(await runner.got("b"));
  await page.shows(/completed/, "main > .heading:first-child");
  expect(await page.locator(".next-steps").count()).toBe(0);
  await page.node("c").click();
  await page.shows(/Nothing changed.*Not merged.*stash@\{0\} is saved as refs/s, ".panel");
});

test("a redo on top of another subtask moves it in the graph", async () => {
  const { swarm } = await start([task("a"), task("b")]);
  const page = await open(`swarms/${swarm.id}`);
  const gap = async () => (await page.node("b").boundingBox()).x - (await page.node("a").boundingBox()).x;
  expect(await gap()).toBe(0);
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/retry`, { after: { b: ["a"] } });
  await expect.poll(gap).toBeGreaterThan(0);
});

test("a goal's plan is read before it is approved", async () => {
  const { runner, swarm } = await start(undefined, { goal: "Tidy the logs", approve_plan: true });
  const subtasks = [task("a"), { ...task("b", "a"), agent: "Explore" }];
  await runner.finish(await runner.got("plan"), { result: JSON.stringify({ subtasks }) });
  const page = await open(`swarms/${swarm.id}?subtask=plan`);
  await page.shows(/b · by Explore · after a\s+Work on b/, ".panel");
  await page.shoot("plan");
  await page.push("Approve", ".panel");
  expect((await runner.got("a")).subtask.instruction).toMatch(/Work on a/);
  await expect.poll(() => page.locator(".panel:focus").count()).toBe(1);
});

test("a refusal and an outage are shown, and the page recovers by itself", async () => {
  const swarm = await server.submit({ pool: newPool(), subtasks: [{ ...task("a"), approval: true }] });
  const page = await open(`swarms/${swarm.id}`);
  const json = { type: "about:blank", title: "Conflict", status: 409, code: "already_ended", detail: "Too late" };
  await page.route("**/approve*", (route) => route.fulfill({ status: 409, json }));
  await page.push("Approve");
  await page.shows(/Too late/);
  await server.restart(() => page.shows(/Cannot reach.*Stage 0/s));
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/subtasks/a/approve`);
  await page.shows(/^(?!.*Cannot reach).*No runner is registered/s);
});

test("agents are searched and read, a template is started, and deliveries and runners are listed", async () => {
  const agent = (description) => `---\ndescription: ${description}\n---\nPrompt ${MARKUP}`;
  const template = `on: { webhook: {} }
inputs: { topic: { default: x, description: What about }, files: { default: [a] }, deep: { default: true } }
subtasks: [{ id: s, for_each: "{{ inputs.files }}", instruction: "Study {{ item }} for {{ inputs.topic }}, {{ inputs.deep }}" }]`;
  const layers = {
    managed: { "dba.md": agent("Old") },
    project: { "dba.md": agent("Tunes Postgres queries"), "swarms/study.yaml": template },
  };
  for (const [layer, files] of Object.entries(layers)) {
    const deployed = await swarmdex(["deploy", folder(files), "--layer", layer], { env: server.env });
    expect(deployed.exitCode, deployed.stdout).toBe(0);
  }
  const page = await open("agents");
  await page.getByLabel("Search").fill("slow postgres query");
  await page.keyboard.press("Enter");
  await page.shows(/^\s*dba.*project over managed.*claude-sonnet\S+\s+\d+\s+≈ \d+/s, "tbody");
  await page.getByRole("link", { name: "dba" }).click();
  await page.shows(`Prompt ${MARKUP}`, ".panel");
  await page.shoot("agents");

  const runner = await scriptedRunner(server, { name: "laptop", capacity: 8 });
  await page.goto(`${server.url}/#/templates?name=study`);
  await page.getByLabel("topic").fill("speed");
  await page.getByLabel("files").fill("a, b\nc\n");
  await page.getByLabel("deep").uncheck();
  await page.shoot("template");
  await page.push("Start");
  await expect.poll(() => page.locator(".node.running").count()).toBe(2);
  expect((await until(() => runner.seen[0])).subtask.instruction).toMatch(/a, b.*speed.*false/s);

  await page.goto(`${server.url}/#/runners`);
  await page.shows(/laptop.*ready\s+2\/8/s);
  await page.shoot("runners");

  const body = JSON.stringify({ note: MARKUP });
  const headers = signedHeaders(SECRET, "one", body);
  await server.expectStatus(202, "POST", "/hooks/study", body, { token: null, headers });
  await page.goto(`${server.url}/#/deliveries`);
  await page.locator("tbody a").first().click();
  await page.shows(/started.*"note": "<img/s, ".panel");
  await page.push("Replay");
  await page.push("Replay", "dialog[open]");
  await page.shows(/repeat.*started/s, "tbody");
  await page.shoot("deliveries");
});

test("a thousand subtasks keep the page small, and the keyboard reaches them all", async () => {
  const wide = Array.from({ length: 1000 }, (_, n) => task(`t${n}`, "first"));
  const pool = newPool();
  await scriptedRunner(server, { pool, answer: () => ({}) });
  const subtasks = [task("first"), ...wide, task("last", ...wide.map(({ id }) => id))];
  const page = await open(`swarms/${(await server.submit({ pool, subtasks })).id}`);
  await page.shows(/1,002\/1,002/);
  expect(await page.locator("main *").count()).toBeLessThan(600);
  await page.shoot("thousand");

  await page.node("first").focus();
  for (const key of ["ArrowRight", ...Array(40).fill("ArrowDown")]) await page.keyboard.press(key);
  expect(await page.focused()).toMatch(/^t40\b/);
  await page.keyboard.press("Enter");
  await page.shows(/Work on t40/, ".panel");
  await page.keyboard.press("Escape");
  await expect.poll(page.focused).toMatch(/^t40\s+completed · /);
  await page.keyboard.press("Tab");
  expect(await page.evaluate(() => document.activeElement.className)).toMatch(/^row/);
  await page.locator(".graph").evaluate((box) => box.scrollTo(0, box.scrollHeight));
  await page.node("t999").click();
  await page.shows(/Work on t999/, ".panel");
});

test("each page fits a phone, and the theme follows the system until one is chosen", async () => {
  const { swarm } = await start([task("a"), task("b", "a"), { ...task("c"), approval: true }], {
    name: "x".repeat(200),
  });
  const page = await open(null, { ...PHONE, colorScheme: "dark" });
  const routes = [
    "swarms",
    `swarms/${swarm.id}`,
    `swarms/${swarm.id}?subtask=a`,
    "agents",
    "templates",
    "runners",
    "deliveries",
  ];
  for (const [index, route] of routes.entries()) {
    await page.goto(`${server.url}/#/${route}`);
    await page.reload();
    await page.locator("main :is(.card, .empty:not(.loading))").first().waitFor();
    await page.shows(/^(?!.*Loading)/s);
    await page.shoot(`phone-${index}`);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), route).toBe(PHONE.viewport.width);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await page.getByLabel("Theme").selectOption("light");
  await page.reload();
  await expect.poll(background).toBe("rgb(246, 247, 249)");
  expect(dark).toBe("rgb(15, 17, 23)");
});

const assigned = (runner, id, round, phase = "work") =>
  until(() => runner.seen.find((each) => each.subtask.id === id && each.round === round && each.phase === phase));

test("a question is found from the list and answered once, and a draft outlasts all that happens meanwhile", async () => {
  const subtasks = [{ ...task("a"), ask: true }, { ...task("b"), ask: true }, task("c")];
  const { runner, swarm } = await start(subtasks, { name: "Move the ledger" }, { protocol: 2 });
  const ask = async (id, round, question) =>
    runner.finish(await assigned(runner, id, round), { success: false, question });
  await ask("b", 1, `Which table?\n${MARKUP}`);
  const page = await open();
  await page.getByRole("link", { name: "Needs a person" }).click();
  await page.getByRole("searchbox").fill("ledger");
  await page.keyboard.press("Enter");
  await expect
    .poll(() => page.locator("tbody tr").allInnerTexts())
    .toEqual([expect.stringMatching(/ledger\s+needs a person/)]);
  await page.shoot("needs-a-person");
  await page.getByRole("link", { name: "Move the ledger" }).click();

  const [formOfA, formOfB] = ["a", "b"].map((id) => page.getByRole("form", { name: `Question from ${id}` }));
  await formOfB.getByLabel("Your answer").fill("Use orders");
  await runner.finish(await runner.got("c"));
  await ask("a", 1, "May I drop the old column?");
  await formOfA.waitFor();
  await page.keyboard.type(", please");
  expect(await formOfB.locator(".asked").innerText()).toBe(`Which table?\n${MARKUP}`);
  await page.shoot("questions");
  const sent = [];
  page.on("request", (request) => request.url().endsWith("/answer") && sent.push(request.postDataJSON()));
  await formOfB.getByRole("button").evaluate((button) => [button.click(), button.click()]);
  await formOfB.waitFor({ state: "detached" });
  expect(sent).toEqual([{ text: "Use orders, please", round: 1 }]);
  expect((await assigned(runner, "b", 2)).subtask.context.feedback).toContain("Use orders, please");
  await page.shows(/running · round 2/, ".graph");

  await formOfA.getByLabel("Your answer").fill("Yes");
  await server.expectStatus(200, "POST", `/v1/swarms/${swarm.id}/subtasks/a/answer`, { text: "No" });
  await ask("a", 2, "May I drop the whole table?");
  await page.shows(/whole table.*old column.*no longer open/s);
  const drafts = await formOfA.locator("textarea").evaluateAll((boxes) => boxes.map((box) => box.value));
  expect(drafts).toEqual(["", "Yes"]);
});

test("each round shows its check, verdict, diff and cost, and a refusal that stands is revised", async () => {
  const url = "https://git.example/shop.git";
  const subtasks = [
    { ...task("a"), needs_worktree: true, check: "npm test", review: "general-purpose", max_rounds: 2 },
  ];
  const kinds = ["subtask", "resolve", "integrate", "publish"];
  const { runner, swarm } = await start(subtasks, { repo: { url } }, { protocol: 2, repos: [url], kinds });
  await runner.finish(await until(() => runner.seen[0]), { commit: "0".repeat(40) });
  const work = async (round, check) => {
    const saved = { commit: String(round).repeat(40), ref: `refs/swarmdex/${round}`, diff: `+try ${round}\n` };
    await runner.finish(await assigned(runner, "a", round), { ...saved, result: "Added refunds", check, cost_usd: 1 });
  };
  const page = await open(`swarms/${swarm.id}?subtask=a`);
  await work(1, { passed: false, exit_code: 3, output: MARKUP });
  await work(2, { passed: true });
  const review = await assigned(runner, "a", 2, "review");
  await page.shows(/running · round 2 review/, ".graph");
  await runner.finish(review, { outputs: { approved: false, feedback: "No test of refunds" }, cost_usd: 0.5 });

  const [first, second] = [".round >> nth=0", ".round >> nth=1"];
  await page.shows(
    /refused\s+\$1\.50.*Check passed.*refused by general-purpose\s+No test of refunds.*\+try 2/s,
    second,
  );
  if (!(await page.locator(first).evaluate((round) => round.open))) await page.locator(`${first} >> summary`).click();
  await page.shows(/check failed\s+\$1\.00.*exit code 3\s+<img.*\+try 1/s, first);
  await page.shows(/\$2\.50/, ".timeline");
  await page.shoot("rounds");

  await page.push("Revise a, from its saved work");
  await page.getByRole("textbox", { name: "What should change" }).fill("Add that test");
  await page.shoot("revise");
  await page.push("Revise", "dialog[open]");
  expect((await assigned(runner, "a", 3)).subtask.context.feedback).toContain("Add that test");
  await page.shows(/A person's feedback\s+Add that test/, second);
});
