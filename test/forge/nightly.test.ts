// Starts that no forge made, and their pull requests on a real Gitea.
import { afterAll, expect, test, vi } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { eventually, startGitea } from "./gitea.ts";

const SECRET = "a-secret-for-tests";
const gitea = await startGitea();
const owner = await gitea.user("acme");
const server = await startServer({
  SWARMDEX_GITEA_URL: gitea.url,
  SWARMDEX_GITEA_TOKEN: owner.token,
  SWARMDEX_GITEA_WEBHOOK_SECRET: SECRET,
});
const repo = await gitea.repository(owner, "shop", { source: "one\n" });
await repo.webhook(`${server.url}/hooks/gitea`, SECRET, ["issue_comment", "pull_request_comment"]);
const home = folder({ ".git-credentials": `${new URL("/", owner.remote(repo.fullName))}\n` });
git(home, "config", "--file", ".gitconfig", "credential.helper", "store");
const flags = ["--dir", folder(), "--repo", repo.cloneUrl, "--executors", "command"];
const runner = startCommand(["runner", ...flags], { env: { ...server.env, HOME: home } });
afterAll(() => runner.stop().then(() => Promise.all([server.stop(), gitea.stop()])));

const openPulls = () => owner.get(`${repo.route}/pulls?state=open`);
const head = (branch) => git(repo.checkout, "ls-remote", "origin", `refs/heads/${branch}`).split("\t")[0];
const ended = (id) =>
  eventually(async () => {
    const swarm = await server.get(`/v1/swarms/${id}`);
    expect(swarm.status).not.toBe("running");
    return swarm;
  });
const found = (probe) => vi.waitUntil(probe, { timeout: 120_000, interval: 200 });

async function deploy(fields, subtask = {}) {
  const template = {
    repo: { url: repo.cloneUrl },
    publish: { branch: "copy", history: "squash" },
    verify: "cmp source copy",
    subtasks: [{ id: "copy", run: "cp source copy", ...subtask }],
    ...fields,
  };
  const files = folder({ "swarms/copy.yaml": JSON.stringify(template) });
  const deployed = await swarmdex(["deploy", files], { env: server.env });
  expect(deployed.exitCode, deployed.stdout + deployed.stderr).toBe(0);
}

function pushTo(branch, files) {
  git(repo.checkout, "fetch", "origin");
  git(repo.checkout, "checkout", "-B", branch, `origin/${branch}`);
  return repo.push(files);
}

test("a schedule opens one pull request, adds to it while it is open, and keeps a person's commits", async () => {
  await deploy({ on: { schedule: "* * * * *" } });
  const tick = await found(async () => (await server.get("/v1/deliveries")).deliveries.find((each) => !each.pending));
  // Further runs are replays of that tick, each of the one before.
  const on = { schedule: "0 0 29 2 *" };
  await deploy({ on });
  let last = tick.id;
  async function runAgain() {
    const { id } = await server.expectStatus(202, "POST", `/v1/deliveries/${last}/replay`, { again: true });
    last = id;
    return found(async () => {
      const { pending, outcomes } = await server.get(`/v1/deliveries/${id}`);
      return !pending && outcomes[0].swarm;
    });
  }
  const { branch, commit } = await ended(tick.outcomes[0].swarm);
  const pull = await found(async () => (await openPulls())[0]);
  expect(pull).toMatchObject({ head: { ref: "swarmdex/copy", sha: commit }, base: { ref: "main" } });
  const thread = `${repo.route}/issues/${pull.number}/comments`;
  const shown = (text) => found(async () => (await owner.get(thread)).find(({ body }) => body.includes(text)));

  const byPerson = pushTo(branch, { note: "by hand\n" });
  pushTo("main", { other: "unrelated\n" });
  expect(await ended(await runAgain())).toMatchObject({ status: "completed", branch: null });
  expect(head(branch)).toBe(byPerson);

  const onMain = pushTo("main", { source: "two\n" });
  await deploy({ on }, { approval: true });
  const gated = await runAgain();
  await shown(`/swarmdex approve ${gated} copy`);
  await found(async () => (await server.get(`/v1/swarms/${gated}`)).base);
  const meanwhile = pushTo(branch, { note: "during the run\n" });
  await owner.api("POST", thread, { body: `/swarmdex approve ${gated} copy` });
  expect((await ended(gated)).reason).toContain("has commits that the merge");
  expect(head(branch)).toBe(meanwhile);
  await server.expectStatus(200, "POST", `/v1/swarms/${gated}/retry`, {});
  expect(await ended(gated)).toMatchObject({ status: "completed", verified: true, branch, commit: head(branch) });
  await shown("Updated [pull request");
  git(repo.checkout, "fetch", "origin");
  const history = git(repo.checkout, "rev-list", `origin/${branch}`).split("\n");
  expect(history).toEqual(expect.arrayContaining([commit, byPerson, meanwhile, onMain]));
  expect(git(repo.checkout, "show", `origin/${branch}:copy`)).toBe("two");
  expect(await openPulls()).toHaveLength(1);

  await deploy({ on });
  pushTo("main", { note: "on main\n" });
  expect((await ended(await runAgain())).reason).toMatch(
    /^Nothing was started.*conflicts with the default branch in note/,
  );

  await owner.api("PATCH", `${repo.route}/pulls/${pull.number}`, { state: "closed" });
  expect((await ended(await runAgain())).branch).toBe("swarmdex/copy-2");
  await found(async () => (await openPulls()).some(({ head }) => head.ref === "swarmdex/copy-2"));
});

test.each([
  ["release", "release", ["branch", "release"]],
  ["v1", "main", ["tag", "v1"]],
])("a start by name from %s opens a pull request into %s", async (ref, base, making) => {
  git(repo.checkout, ...making, repo.base);
  git(repo.checkout, "push", "origin", ref);
  await deploy({ repo: { url: repo.cloneUrl, ref } });
  const { id } = await server.expectStatus(201, "POST", "/v1/templates/copy/swarms", {});
  const { branch } = await ended(id);
  const pull = await found(async () => (await openPulls()).find(({ head }) => head.ref === branch));
  expect(pull.base.ref).toBe(base);
});

test("a plain plan opens a pull request only if it asks for one", async () => {
  const plan = { repo: { url: repo.cloneUrl }, subtasks: [{ id: "plain", run: "touch plain" }] };
  const submit = async (fields) =>
    ended((await server.expectStatus(201, "POST", "/v1/swarms", { ...plan, ...fields })).id);
  const silent = await submit({});
  const asking = await submit({ report: { pull_request: true } });
  await found(async () => (await openPulls()).some(({ head }) => head.ref === asking.branch));
  expect(silent.source).toBeNull();
  expect((await openPulls()).map(({ head }) => head.ref)).not.toContain(silent.branch);
  expect((await server.get(`/v1/swarms/${asking.id}/plan`)).report).toEqual({ pull_request: true });
});
