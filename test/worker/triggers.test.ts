import { createHmac, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";
import { comment, issue, pullRequest, push, SHA } from "./github-events.ts";

const GITHUB_SECRET = "a secret for GitHub";
const [SECRET, OTHER_SECRET] = [1, 2].map((byte) => `whsec_${Buffer.alloc(32, byte).toString("base64")}`);

/** By number: a pull request, or a function that answers for it. */
const pulls = new Map();
const github = createServer(async (request, response) => {
  if (request.url.endsWith("/permission")) {
    return response.writeHead(200, { "content-type": "application/json" }).end('{"permission":"write"}');
  }
  const pull = pulls.get(Number(/pulls\/(\d+)/.exec(request.url)?.[1]));
  const found = typeof pull === "function" ? await pull() : pull;
  if (request.headers.accept.includes("diff")) return response.end("+the diff");
  response.writeHead(typeof found === "number" ? found : found ? 200 : 404, { "content-type": "application/json" });
  response.end(JSON.stringify(found ?? {}));
});
await new Promise((resolve) => github.listen(0, "127.0.0.1", resolve));
const server = await startServer({
  SWARMDEX_GITHUB_WEBHOOK_SECRET: GITHUB_SECRET,
  SWARMDEX_WEBHOOK_SECRET: SECRET,
  SWARMDEX_WEBHOOK_SECRET_ALERTS: OTHER_SECRET,
  SWARMDEX_GITHUB_TOKEN: "token",
  SWARMDEX_GITHUB_API_URL: `http://127.0.0.1:${github.address().port}`,
});
afterAll(() => server.stop().finally(() => github.close()));

const FIX = { on: { github: { event: "issue_comment", command: "/fix" } } };

/** A project of its own. No runner comes, so its swarms stay running. */
async function project(templates, name = randomUUID()) {
  const subtasks = [{ id: "work", instruction: "Fix {{ event.issue.title }}" }];
  const files = Object.entries(templates).map(([file, fields]) => [
    `swarms/${file}.yaml`,
    JSON.stringify({ subtasks, report: { comment: false, status: false }, ...fields }),
  ]);
  const client = new Client(server.url, ADMIN_TOKEN);
  const report = await deployDirectory(client, folder(Object.fromEntries(files)), { layer: `project:${name}` });
  expect(report.files.filter(({ status }) => status !== "loaded")).toEqual([]);
  const post = (route, body, headers) => server.hook(`${route}?project=${name}`, body, headers);
  function send(event, payload, { id = randomUUID(), secret = GITHUB_SECRET } = {}) {
    const body = typeof payload === "string" ? payload : JSON.stringify(payload);
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    return post("/hooks/github", body, {
      "x-github-event": event,
      "x-github-delivery": id,
      "x-hub-signature-256": signature,
    });
  }
  function hook(template, body = "{}", { id = randomUUID(), secret = SECRET, at = new Date() } = {}) {
    return post(`/hooks/${template}`, body, signedHeaders(secret, id, body, at));
  }
  return { name, send, hook, deliver: async (...request) => (await send(...request)).json };
}

const swarm = (id) => server.get(`/v1/swarms/${id}`);
const settled = (id) =>
  vi.waitUntil(() => server.get(`/v1/deliveries/${id}`).then((each) => !each.pending && each), { timeout: 30_000 });

test("one event starts one swarm per template, however often and by whichever hook it comes", async () => {
  const { name, send, deliver } = await project({ fix: FIX, also: FIX });
  const [id, event] = [randomUUID(), comment()];
  expect((await send("issue_comment", event, { id, secret: "wrong" })).status).toBe(401);
  const answers = await Promise.all(Array.from({ length: 20 }, () => deliver("issue_comment", event, { id })));
  const { swarms } = answers[0];
  expect(swarms).toHaveLength(2);
  expect(await swarm(swarms[0])).toMatchObject({ created_by: "github:ada", source: { trigger: "github" } });
  await project({ fix: { ...FIX, description: "Changed" } }, name);
  const fromApp = { ...event, installation: { id: 9 }, repository: { ...event.repository, stargazers_count: 3 } };
  answers.push(await deliver("issue_comment", fromApp));
  answers.push(await deliver("issue_comment", `${new URLSearchParams({ payload: JSON.stringify(event) })}`));
  for (const each of answers) expect(each.swarms.toSorted()).toEqual(swarms.toSorted());
  const outcomes = (await Promise.all(answers.map((each) => settled(each.delivery)))).flatMap((each) => each.outcomes);
  expect(outcomes.filter(({ status }) => status === "started")).toHaveLength(2);
});

test("an issue that is opened with labels starts one swarm, or one for each label if only labels are heard", async () => {
  const on = (filter) => ({ on: { github: { event: "issues", allow: "member", ...filter } } });
  const { deliver } = await project({ once: on({ label: ["a", "b"] }), each: on({ action: "labeled" }) });
  const send = async (action, label, second) => {
    const times = { created_at: "2026-01-01T00:00:00Z", updated_at: `2026-01-01T00:00:${second}Z` };
    const { delivery } = await deliver("issues", issue({ action, label, labels: [{ name: "a" }], ...times }));
    const { outcomes } = await settled(delivery);
    return outcomes
      .filter(({ status }) => status === "started")
      .map(({ template }) => template)
      .toSorted();
  };
  expect(await send("labeled", "a", "02")).toEqual(["each", "once"]);
  expect(await send("opened", undefined, "01")).toEqual([]);
  expect(await send("labeled", "b", "02")).toEqual(["each"]);
  expect(await send("labeled", "b", "50")).toEqual(["each", "once"]);
});

test("a bad request gets a 4xx that names the cause, and a ping starts nothing", async () => {
  const { send } = await project({ fix: FIX });
  const statuses = [];
  for (const body of ["{", "[]", "[".repeat(1e5), " ".repeat(6e6)]) statuses.push((await send("push", body)).json.code);
  expect(statuses).toEqual(["invalid_json", "invalid_json", "too_deep", "too_large"]);
  expect((await send("ping", {})).json).toMatchObject({ swarms: [], ignored: expect.stringContaining("ping") });
});

test("a webhook is known by its id, and needs its template's secret and a fresh timestamp", async () => {
  const alerts = { on: { webhook: { secret: "SWARMDEX_WEBHOOK_SECRET_ALERTS" } } };
  const unset = { on: { webhook: { secret: "SWARMDEX_WEBHOOK_SECRET_UNSET" } } };
  const { hook } = await project({ any: { on: { webhook: {} } }, alerts, unset, fix: FIX });
  const refused = [hook("alerts"), hook("unset"), hook("any", "{}", { at: new Date(Date.now() - 600_000) })];
  expect((await Promise.all([...refused, hook("fix")])).map(({ status }) => status)).toEqual([401, 401, 401, 404]);
  const large = JSON.stringify({ text: "é".repeat(1_500_000) });
  const { delivery } = (await hook("alerts", large, { secret: OTHER_SECRET })).json;
  expect(JSON.stringify((await settled(delivery)).payload) === large).toBe(true);
  const ids = [];
  for (const id of ["a", "a", "b"]) ids.push(...(await hook("any", "{}", { id })).json.swarms);
  expect(ids.map((id) => id === ids[0])).toEqual([true, true, false]);
});

test("a comment on a pull request continues swarmdex's branch, builds on another, and never runs a fork", async () => {
  const subtasks = [{ id: "work", instruction: "Fix {{ event.pull_request.head.ref }} {{ event.diff }}" }];
  const { name, deliver } = await project({ fix: { ...FIX, subtasks } });
  async function trial(head) {
    pulls.set(7, pullRequest({ head }).pull_request);
    const body = { trigger: "github", event: "issue_comment", project: name, payload: comment({ onPull: 7 }) };
    return (await server.expectStatus(200, "POST", "/v1/triggers/test", body)).templates[0];
  }
  const own = (await trial({ ref: "swarmdex/1" })).start;
  expect(own.plan.repo).toMatchObject({ ref: SHA, branch: "swarmdex/1" });
  expect(own.plan.subtasks[0].instruction).toContain("+the diff");
  const other = (await trial({ ref: "feature" })).start;
  expect([other.plan.repo.branch, other.source.github.pull_request]).toEqual([
    undefined,
    { base: "feature", closes: null, status: false },
  ]);
  expect((await trial({ repo: null })).reason).toContain("fork");
  // The hook's answer waits only briefly for the look-up that finds the fork.
  const { delivery } = await deliver("issue_comment", comment({ onPull: 7 }));
  expect((await settled(delivery)).outcomes).toMatchObject([
    { status: "ignored", swarm: null, reason: expect.stringContaining("fork") },
  ]);
});

test("a look-up that hangs does not hold the answer, and is tried again after a restart", async () => {
  const { deliver } = await project({ fix: FIX });
  pulls.set(8, () => new Promise(() => {}));
  const { swarms, delivery } = await deliver("issue_comment", comment({ onPull: 8 }));
  expect((await server.get(`/v1/deliveries/${delivery}`)).pending).toBe(true);
  const answers = [502];
  await server.restart(async () => pulls.set(8, () => answers.pop() ?? pullRequest().pull_request));
  expect((await settled(delivery)).outcomes).toMatchObject([{ status: "started", swarm: swarms[0] }]);
  expect((await swarm(swarms[0])).status).toBe("running");
});

test("a newer event cancels the older swarm of its key, and never the reverse", async () => {
  const { deliver } = await project({ review: { on: { github: { event: "push" } }, concurrency: "{{ event.ref }}" } });
  const [first, elsewhere, third, late] = [
    await deliver("push", push({ at: 1 })),
    await deliver("push", push({ at: 1, ref: "refs/heads/other" })),
    await deliver("push", push({ at: 3 })),
    await deliver("push", push({ at: 2 })),
  ];
  expect(late.ignored).toContain(third.swarms[0]);
  const replayed = await server.expectStatus(202, "POST", `/v1/deliveries/${first.delivery}/replay`, { again: true });
  expect(replayed.outcomes).toMatchObject([{ status: "ignored" }]);
  const statuses = await Promise.all(
    [first, elsewhere, third].map(async (each) => (await swarm(each.swarms[0])).status),
  );
  expect(statuses).toEqual(["cancelled", "running", "running"]);
});

test("a start by name shares its key with events, unless the key reads the event", async () => {
  const { name, deliver } = await project({
    ship: { on: { github: { event: "push" } }, inputs: { to: { default: "live" } }, concurrency: "{{ inputs.to }}" },
    review: { concurrency: "review {{ event.number }}" },
  });
  const repo = { url: "git@git.example.com:acme/shop.git" };
  async function start(template, body, key = randomUUID()) {
    const route = `/v1/templates/${template}/swarms?project=${name}`;
    return (await server.call("POST", route, { repo, ...body }, { headers: { "idempotency-key": key } })).json.id;
  }
  const replaced = [...(await deliver("push", push())).swarms, await start("ship", {}, name)];
  const kept = [
    await start("ship"),
    await start("ship", { inputs: { to: "staging" } }),
    await start("ship", { repo: { url: "https://git.example.com/acme/other.git" } }),
    await start("review"),
    await start("review"),
  ];
  expect(await start("ship", {}, name)).toBe(replaced[1]);
  const statuses = await Promise.all([...replaced, ...kept].map(async (id) => (await swarm(id)).status));
  expect(statuses).toEqual(["cancelled", "cancelled", ...kept.map(() => "running")]);
});

test("the hourly cap holds under a burst, and what it refused can be replayed", async () => {
  const { name, deliver } = await project({ fix: { ...FIX, max_starts_per_hour: 2 } });
  const answers = await Promise.all(Array.from({ length: 5 }, () => deliver("issue_comment", comment())));
  expect(answers.flatMap(({ swarms }) => swarms)).toHaveLength(2);
  const { delivery, ignored } = answers.find((each) => each.ignored);
  expect(ignored).toContain("max_starts_per_hour");
  const byName = { repo: { url: "/some/repository" } };
  expect((await server.call("POST", `/v1/templates/fix/swarms?project=${name}`, byName)).json.code).toBe(
    "too_many_starts",
  );
  await project({ fix: FIX }, name);
  const run = async (...args) => (await swarmdex(["deliveries", ...args], { env: server.env })).stdout;
  expect(await run("replay", delivery)).toMatch(/github:ada +fix +started/);
  expect(await run()).toMatch(/fix +refused +The template/);
});

test("trigger test says what would start or why nothing, and starts nothing", async () => {
  const { name } = await project({
    fix: FIX,
    other: { on: { github: { event: "issue_comment", command: "/review" } } },
  });
  const newest = async () => [
    await server.get("/v1/deliveries?limit=1"),
    (await server.get("/v1/swarms")).swarms.length,
  ];
  const before = await newest();
  const file = path.join(folder({ "event.json": `\uFEFF${JSON.stringify(comment())}` }), "event.json");
  const args = ["trigger", "test", file, "--event", "issue_comment", "--project", name];
  const { stdout } = await swarmdex(args, { env: server.env });
  expect(stdout).toMatch(/^fix: would start.*^other: would not start. No line begins with \/review/ms);
  expect(await newest()).toEqual(before);
});

test("every example payload of GitHub's is accepted and decided", { timeout: 180_000 }, async () => {
  const events = createRequire(import.meta.url)("@octokit/webhooks-examples");
  const filters = events
    .filter(({ name }) => name !== "ping" && name !== "delete")
    .map(({ name, examples }) => {
      const actions = [...new Set(examples.flatMap(({ action }) => action ?? []))];
      return { event: name, allow: "anyone", ...(actions.length > 0 && { action: actions }) };
    });
  const { send } = await project({ all: { on: { github: filters }, max_starts_per_hour: 1000 } });
  for (const { issue, repository } of events.flatMap(({ examples }) => examples)) {
    if (issue?.pull_request) pulls.set(issue.number, pullRequest({ head: { repo: repository } }).pull_request);
  }
  for (const { name, examples } of events) {
    for (const { status, text } of await Promise.all(examples.map((each) => send(name, each)))) {
      expect(status, `${name}: ${text}`).toBe(202);
    }
  }
  const total = events.flatMap(({ examples }) => examples).length;
  await vi.waitFor(async () => {
    const { deliveries } = await server.get(`/v1/deliveries?limit=${total}`);
    expect(deliveries.filter(({ pending }) => pending)).toEqual([]);
    const outcomes = deliveries.flatMap((each) => each.outcomes);
    expect(outcomes.filter(({ status }) => status === "refused")).toEqual([]);
    expect(outcomes.filter(({ status }) => status === "started").length).toBeGreaterThan(total / 2);
  }, 90_000);
});

test("commands that a forge's event starts are confined, also in a replay and in their saved plan", async () => {
  const subtasks = [{ id: "work", run: "true" }];
  const { deliver, hook } = await project({ lint: { ...FIX, subtasks }, alert: { on: { webhook: {} }, subtasks } });
  const first = await deliver("issue_comment", comment());
  await settled(first.delivery);
  const replayed = await server.expectStatus(202, "POST", `/v1/deliveries/${first.delivery}/replay`, { again: true });
  const ids = [...first.swarms, ...replayed.outcomes.flatMap((outcome) => outcome.swarm ?? [])];
  expect(new Set(ids).size).toBe(2);
  for (const id of ids) {
    expect((await swarm(id)).confined).toBe(true);
    expect((await server.get(`/v1/swarms/${id}/plan`)).sandbox).toBe(true);
  }
  expect((await swarm((await hook("alert")).json.swarms[0])).confined).toBe(false);
});

test("a signed message is good for the first hook that it reaches, and for no other", async () => {
  const templates = { alerts: { on: { webhook: {} } }, release: { on: { webhook: {} } } };
  const [here, there] = [await project(templates), await project(templates)];
  const message = { id: randomUUID(), at: new Date() };
  const { swarms } = (await here.hook("alerts", "{}", message)).json;
  expect(swarms).toHaveLength(1);
  await server.restart();
  for (const refused of [await here.hook("release", "{}", message), await there.hook("alerts", "{}", message)]) {
    expect([refused.status, refused.json.detail]).toEqual([401, expect.stringContaining("another hook")]);
  }
  expect((await here.hook("alerts", "{}", message)).json.swarms).toEqual(swarms);
  expect((await here.hook("release")).json.swarms).toHaveLength(1);

  const astray = { id: randomUUID(), at: new Date() };
  expect((await here.hook("gone", "{}", astray)).status).toBe(404);
  expect((await here.hook("release", "{}", astray)).status).toBe(401);
});
