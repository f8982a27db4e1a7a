import { afterAll, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { startServer } from "../support/server.ts";

const agent = (name, more = "") => `---\nname: ${name}\ndescription: Does things.\n${more}---\nDo them.\n`;
const { url, checkout } = repository({
  ".claude/agents/scout.md": agent("scout"),
  "many/a.md": agent("a"),
  "many/b.md": agent("b"),
  "many/c.md": agent("c"),
  "faulty/good.md": agent("good"),
  "faulty/bad.md": agent("bad", "disallowedTools: Wrte\n"),
});
// The address is only read: nothing here fetches from it.
git(checkout, "remote", "add", "origin", "https://me:hunter2@github.com/acme/shop.git");

const github = await startGithub({ gitDir: url });
const server = await startServer({ ...github.settings, SWARMDEX_PUBLIC_URL: "https://swarmdex.example.com" });
afterAll(() => Promise.all([server.stop(), github.stop()]));

const run = (args, cwd = checkout) => swarmdex(args, { cwd, env: server.env });
const routeOf = (layer) => `/v1/layers/${layer}/source`;

test("it connects the checkout's origin, reports the first deploy and the webhook, and can be undone", async () => {
  const connected = await run(["connect"]);
  expect(connected.exitCode, connected.stdout + connected.stderr).toBe(0);
  expect(connected.stdout).toContain("project:default follows acme/shop@main:.claude on GitHub");
  expect(connected.stdout).toMatch(/added +agent scout\nDeployed from \w{12}: 1 loaded/);
  expect(connected.stdout).toContain("https://swarmdex.example.com/hooks/github");
  expect(connected.stdout).toContain("The server has no SWARMDEX_GITHUB_WEBHOOK_SECRET");
  expect((await run(["layers"])).stdout).toMatch(/project:default +github +acme\/shop@main:\.claude +deploy/);
  const shown = JSON.parse((await run(["connect", "--show", "--json"], folder())).stdout);
  expect(shown.last_deploy.commit).toBe(git(checkout, "rev-parse", "HEAD"));

  expect((await run(["connect", "--remove"])).exitCode).toBe(0);
  expect((await server.expectStatus(404, "GET", routeOf("project"))).code).toBe("no_source");
  expect((await server.get("/v1/agents/scout")).source_type).toBe("project");
});

test("a refused file, a missing folder and a withheld deploy each exit 1, and --replace lifts the last", async () => {
  const connect = (...args) => run(["connect", "--layer", "project:web", ...args]);
  const fails = (pattern) => ({ exitCode: 1, stdout: expect.stringMatching(pattern) });
  expect(await connect("./faulty/")).toMatchObject(fails(/refused +.*bad\.md/));
  expect(await connect("nowhere")).toMatchObject(fails(/failed +.*nowhere/));
  expect((await connect("many")).exitCode).toBe(0);
  expect(await connect(".claude")).toMatchObject(fails(/withheld[\s\S]*--replace/));
  expect(await connect(".claude", "--replace")).toMatchObject({ exitCode: 0 });
});

test("only an admin token that has the layer changes its source, and no other makes the server read", async () => {
  const mint = async (scopes, layers) => server.expectStatus(201, "POST", "/v1/tokens", { name: "t", scopes, layers });
  const [deployer, otherAdmin, admin] = [
    await mint(["read", "deploy"], ["user:kim"]),
    await mint(["admin"], ["project:*"]),
    await mint(["admin"], ["user:kim"]),
  ];
  const body = { repository: "acme/private", path: "many" };
  for (const { token } of [deployer, otherAdmin]) {
    await server.expectStatus(403, "PUT", routeOf("user:kim"), body, { token });
    await server.expectStatus(403, "DELETE", routeOf("user:kim"), undefined, { token });
  }
  expect(github.requests.filter(({ line }) => line.includes("acme/private"))).toEqual([]);
  await server.expectStatus(200, "PUT", routeOf("user:kim"), body, admin);
  expect(await server.expectStatus(200, "GET", routeOf("user:kim"), undefined, deployer)).toMatchObject(body);
});

test.each([
  [{ branch: "mian" }, 'no branch "mian"'],
  [{ branch: "refs/tags/v1" }, "Expected a branch"],
  [{ path: "../agents" }, "inside the repository"],
  [{ repository: "shop" }, "owner/name"],
  [{ repository: "https://me:hunter2@git.example.com/acme/shop.git" }, "git.example.com/acme/shop is no repository"],
  [{ forge: "gitea" }, "cannot read the repository"],
])("%j is refused, and the source that works stays", async (slip, message) => {
  const good = { repository: "acme/shop", branch: "main", path: "many" };
  await server.expectStatus(200, "PUT", routeOf("project:kept"), good);
  const { detail } = await server.expectStatus(422, "PUT", routeOf("project:kept"), { ...good, ...slip });
  expect(detail).toContain(message);
  expect(detail).not.toContain("hunter2");
  expect(await server.get(routeOf("project:kept"))).toMatchObject(good);
});

test("it guesses no repository, and takes the forge's default branch whichever is checked out", async () => {
  expect((await run(["connect"], folder())).stderr).toContain("--repo");
  git(url, "branch", "trunk", "main");
  github.repository("acme/old").defaultBranch = "trunk";
  const other = repository().checkout;
  git(other, "remote", "add", "origin", "git@github.com:acme/old.git");
  const { stdout } = await run(["connect", "many", "--layer", "project:old"], other);
  expect(stdout).toContain("project:old follows acme/old@trunk:many");
});
