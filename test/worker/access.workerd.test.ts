import { env } from "cloudflare:workers";
import { expect, onTestFinished, test, vi } from "vitest";
import worker from "../../worker/index.ts";
import { whyUncallable } from "../../worker/webhooks/outbound-url.ts";

async function call(method, route, body, { token = env.SWARMDEX_TOKEN, ...changes } = {}) {
  const sent = typeof body === "string" || body instanceof ReadableStream ? body : JSON.stringify(body);
  const headers = { authorization: `Bearer ${token}` };
  const request = new Request(`https://swarmdex.example${route}`, { method, headers, body: sent });
  const response = await worker.fetch(request, { ...env, ...changes });
  return { ...(await response.json()), status: response.status, retryAfter: response.headers.get("retry-after") };
}

const mint = (...scopes) => call("POST", "/v1/tokens", { name: "t", scopes });
const register = (pool, options) => call("POST", "/v1/runners", { name: "r", executors: [], pool }, options);
const task = { instruction: "x" };

test("D1 holds no token", async () => {
  const { id, token } = await mint("read");
  const stored = JSON.stringify((await env.DB.prepare("SELECT * FROM tokens").all()).results);
  expect(stored).toContain(id);
  expect(stored).not.toContain(token.slice(4));
});

test("without D1 a token gets 503, while the admin token and reports go on", async () => {
  const [{ token }, runner] = [await mint("read"), await register("outage")];
  const DB = {
    prepare() {
      throw new Error("D1 is away");
    },
  };
  const list = (as) => call("GET", "/v1/runners?pool=outage", undefined, { ...as, DB });
  expect(await list({ token })).toMatchObject({ status: 503, code: "tokens_unavailable", retryAfter: "1" });
  expect((await list()).status).toBe(200);
  expect((await call("POST", `/v1/runners/${runner.id}/reports`, {}, { token: runner.token, DB })).status).toBe(200);
});

test("each token has its own rate limit, and reports and the admin token have none", async () => {
  const [first, second, runner] = [await mint("read"), await mint("read"), await register("rate")];
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now());
  onTestFinished(() => clock.mockRestore());
  const send = (token, request = ["GET", "/v1/swarms", undefined]) =>
    call(...request, { token, SWARMDEX_REQUESTS_PER_SECOND: "2" });
  const thrice = async (...args) =>
    [await send(...args), await send(...args), await send(...args)].map(({ status }) => status);
  expect(await thrice(first.token)).toEqual([200, 200, 429]);
  expect(await send(first.token)).toMatchObject({ code: "rate_limited", retryAfter: "1" });
  expect(await thrice(second.token)).toEqual([200, 200, 429]);
  expect(await thrice(env.SWARMDEX_TOKEN)).toEqual([200, 200, 200]);
  expect(await thrice(runner.token, ["POST", `/v1/runners/${runner.id}/reports`, {}])).toEqual([200, 200, 200]);
  clock.mockReturnValue(Date.now() + 500);
  expect(await thrice(first.token)).toEqual([200, 429, 429]);
});

test.each([
  ["/v1/runners", { name: "late", executors: [], pool: "late" }],
  ["/v1/tokens", { name: "late", scopes: ["admin"] }],
])("a token that is revoked while its body is on the way to %s gains nothing", async (route, value) => {
  const { id, token } = await mint("admin");
  async function pull(controller) {
    await call("DELETE", `/v1/tokens/${id}`);
    controller.enqueue(new TextEncoder().encode(JSON.stringify(value)));
    controller.close();
  }
  expect((await call("POST", route, new ReadableStream({ pull }, { highWaterMark: 0 }), { token })).status).toBe(401);
  expect((await call("GET", "/v1/runners?pool=late")).runners).toEqual([]);
});

test("a large report with a wrong token is refused before it is parsed", async () => {
  const { id } = await register("wrong");
  expect((await call("POST", `/v1/runners/${id}/reports`, "x".repeat(100_000), { token: "wrong" })).status).toBe(401);
});

const many = (count, item) => Array(count).fill(item);
const keys = (count, prefix) => Object.fromEntries(Array.from({ length: count }, (_, n) => [prefix + n, ""]));
const nested = (depth) =>
  `{"subtasks":[{"run":"x","context":{"metadata":{"a":${"[".repeat(depth)}${"]".repeat(depth)}}}}]}`;

test.each([
  ["100,000 subtasks", () => ({ subtasks: many(100_000, task) }), 422, /^subtasks: .* 10,000 subtasks$/],
  ["900,000 bad subtasks", () => ({ subtasks: many(900_000, 0) }), 422, /^subtasks: .* 10,000 subtasks$/],
  [
    "bad dependencies",
    () => ({ subtasks: [{ ...task, dependencies: many(900_000, null) }] }),
    422,
    /^subtasks\[0\].dependencies\[0\]: [^[]*$/,
  ],
  [
    "bad labels in every subtask",
    () => ({ subtasks: many(10_000, { ...task, labels: many(16, "") }) }),
    422,
    /and 13 more$/,
  ],
  ["bad variables", () => ({ subtasks: [{ ...task, env: keys(50_000, "-") }] }), 422, /environment variable$/],
  [
    "unknown keys",
    () => ({ subtasks: [task], ...keys(50_000, "k") }),
    422,
    /^Unrecognized keys.{1,4096}\[truncated\]$/s,
  ],
  ["two million objects", () => ({ subtasks: many(2_000_000, {}) }), 413, /1,000,000 values/],
  ["deep metadata", () => nested(100_000), 422, /64 levels/],
])("a plan with %s is refused by its first fault", async (_, body, status, detail) => {
  expect(await call("POST", "/v1/swarms", body())).toMatchObject({ status, detail: expect.stringMatching(detail) });
});

test("brackets and escapes in text are not nesting, and a large sound plan passes", async () => {
  for (const body of [nested(58), { subtasks: many(6000, { instruction: `\\"${"[".repeat(70)}\\` }) }]) {
    expect((await call("POST", "/v1/swarms/preview", body)).status).toBe(200);
  }
});

const preview = (repo) => call("POST", "/v1/swarms/preview", { repo, subtasks: [task] });

test.each([
  { url: "--upload-pack=hunter2" },
  { url: "ext::hunter2" },
  { url: "ssh://-oProxyCommand=hunter2/a" },
  { url: "git@example.com:-hunter2" },
  { url: "/srv/a.git", ref: "--output=hunter2" },
  { url: "/srv/a.git", ref: "+main:hunter2" },
  { url: "https://me:hunter2@example.com/a.git" },
  { url: "HTTPS://hunter2@example.com/a.git" },
  { url: "https://example.com/a.git?private_token=hunter2" },
  { url: "ssh://me:hunter2@example.com/a.git" },
  { url: "me:hunter2@example.com:a.git" },
])("the repository %j is refused and not repeated", async (repo) => {
  const answer = await preview(repo);
  expect(answer.status).toBe(422);
  expect(answer.detail).not.toContain("hunter2");
});

test.each(["git@example.com:a/b.git", "ssh://git@example.com:22/a.git", "https://example.com:8443/@a/b", "/srv/a@b:c"])(
  "the repository %s holds no credential",
  async (url) => expect((await preview({ url })).status).toBe(200),
);

test("a reported commit or ref cannot be an option", async () => {
  const { id, token } = await register("options");
  for (const field of ["commit", "ref"]) {
    const results = [{ attempt_id: "a", success: true, [field]: "--upload-pack=x" }];
    expect((await call("POST", `/v1/runners/${id}/reports`, { results }, { token })).status).toBe(422);
  }
});

test.each([
  ["https://runner.example.com/hook", true, true],
  ["https://runner.example.com.:8443/", true, true],
  ["http://runner.example.com/", false, false],
  ["https://me:pw@runner.example.com/", false, false],
  ["ftp://runner.example.com/", false, false],
  ...["127.0.0.1:9", "localhost", "LOCALHOST.", "[::1]", "2130706433", "0x7f.1"].map((host) => [
    `https://${host}/`,
    false,
    true,
  ]),
  ...[
    "10.0.0.1",
    "169.254.0.1",
    "192.0.2.1",
    "0",
    "[fd00::1]",
    "[::ffff:127.0.0.1]",
    "runner",
    "a.internal",
    "a.local.",
    "a.localhost",
  ].map((host) => [`https://${host}/`, false, false]),
])("the text %s is a runner's URL hosted: %s, under serve: %s", (url, hosted, local) => {
  expect([whyUncallable(url, "public") === null, whyUncallable(url, "loopback") === null]).toEqual([hosted, local]);
});

test.each([
  ...["127.0.0.1", "10.0.0.1", "172.31.0.1", "192.168.1.1", "100.64.0.1", "[fd00::1]", "runner", "a.internal"].map(
    (host) => [host, true],
  ),
  ...["172.32.0.1", "192.0.2.1", "169.254.0.1", "[fe80::1]", "0", "runner.example.com"].map((host) => [host, false]),
])("where a private network is allowed, the text http://%s/ is a runner's URL: %s", (host, allowed) => {
  expect(whyUncallable(`http://${host}/`, "private") === null).toBe(allowed);
});

test("last use costs one write a minute, and a write that fails does not fail the request", async () => {
  const { id, token } = await mint("read");
  const lastUse = async () => (await call("GET", "/v1/tokens")).tokens.find((each) => each.id === id).last_used_at;
  expect(await lastUse()).toBe(null);
  let [writes, isFull] = [0, false];
  const DB = {
    prepare(query) {
      if (query.startsWith("update")) writes += 1;
      if (query.startsWith("update") && isFull) throw new Error("D1 is full");
      return env.DB.prepare(query);
    },
  };
  async function useOften() {
    for (let i = 0; i < 5; i++) expect((await call("GET", "/v1/whoami", undefined, { token, DB })).status).toBe(200);
  }
  await useOften();
  const first = await vi.waitUntil(lastUse, 30_000);
  expect(writes).toBe(1);
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  isFull = true;
  await useOften();
  expect([writes, await lastUse()]).toEqual([2, first]);
});

test("a token with layers has a format that older Workers refuse, and one stored without keeps every layer", async () => {
  const { id, token } = await call("POST", "/v1/tokens", { name: "t", scopes: ["deploy"] });
  expect(await env.DB.prepare("SELECT format FROM tokens WHERE id = ?").bind(id).first("format")).toBe(3);
  await env.DB.prepare("UPDATE tokens SET layers = NULL, format = 1 WHERE id = ?").bind(id).run();
  expect(await call("GET", "/v1/whoami", undefined, { token })).toMatchObject({ layers: null });
});

test("an expiring token has a format that 0.1.0 refuses, and creates none that outlives it", async () => {
  const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString();
  const create = (expires_at, as) =>
    call("POST", "/v1/tokens", { name: "t", scopes: ["admin"], layers: ["*"], expires_at }, as);
  const formatOf = ({ id }) => env.DB.prepare("SELECT format FROM tokens WHERE id = ?").bind(id).first("format");
  const expiring = await create(inHours(2));
  expect([await formatOf(expiring), await formatOf(await create())]).toEqual([2, 1]);
  const statuses = [];
  for (const time of [inHours(1), inHours(3), null, inHours(-1), "soon"]) {
    statuses.push((await create(time, { token: expiring.token })).status);
  }
  expect(statuses).toEqual([201, 403, 403, 422, 422]);
});

test.each([
  ["https://swarmdex.example", undefined, "false", 405],
  ["https://swarmdex.example", "https://swarmdex.example", "false", 405],
  ["https://swarmdex.example", "https://other.example", "false", 403],
  ["https://swarmdex.example", "null", "false", 403],
  ["http://localhost:8787", "http://localhost:8787", "true", 405],
  ["http://localhost:8787", "http://localhost:3000", "true", 403],
  ["http://rebound.example:8787", "http://rebound.example:8787", "true", 403],
])("GET %s/mcp from the origin %s (local: %s) answers %i", async (url, origin, SWARMDEX_LOCAL, status) => {
  const headers = { authorization: `Bearer ${env.SWARMDEX_TOKEN}`, ...(origin && { origin }) };
  const response = await worker.fetch(new Request(`${url}/mcp`, { headers }), { ...env, SWARMDEX_LOCAL });
  expect(response.status).toBe(status);
});
