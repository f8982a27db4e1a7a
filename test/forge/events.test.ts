// What the real Gitea's webhooks start, and whom its API shows to be a writer.
import { createServer, request } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { startForgeCalls } from "../support/forge-calls.ts";
import { startServer } from "../support/server.ts";
import { eventually, startGitea } from "./gitea.ts";

const SECRET = "a-secret-for-tests";
const EVENTS = ["push", "create", "issues", "issue_comment", "pull_request", "release", "status"];
const SCOPES = ["write:issue", "write:repository", "read:user", "read:organization"];

const [gitea, calls] = await Promise.all([startGitea(), startForgeCalls()]);
const [owner, writer, reader] = [await gitea.user("owner"), await gitea.user("writer"), await gitea.user("reader")];
const bot = await gitea.user("swarmdex", SCOPES);
const settings = { SWARMDEX_GITEA_URL: gitea.url, SWARMDEX_GITEA_TOKEN: bot.token };
const server = await startServer({ ...settings, SWARMDEX_GITEA_WEBHOOK_SECRET: SECRET });
afterAll(() => Promise.all([server.stop(), gitea.stop(), calls.stop()]));

/** A repository with a project of its own, which has a template for each filter. Each says what `shown` gives. */
async function listen(name, filters, shown) {
  const repo = await gitea.repository(owner, name);
  for (const user of [bot, writer]) await repo.invite(user, "write");
  await repo.invite(reader, "read");
  const files = Object.entries(filters).map(([template, filter]) => [
    `swarms/${template}.yaml`,
    JSON.stringify({ on: { gitea: filter }, name: shown, subtasks: [{ id: "wait", run: "true" }] }),
  ]);
  const flags = [folder(Object.fromEntries(files)), "--layer", `project:${name}`];
  const deployed = await swarmdex(["deploy", ...flags], { env: server.env });
  expect(deployed.exitCode, deployed.stdout + deployed.stderr).toBe(0);
  await repo.webhook(`${server.url}/hooks/gitea?project=${name}`, SECRET, EVENTS);

  const deliveries = async () =>
    (await server.get("/v1/deliveries?limit=100")).deliveries.filter(({ project }) => project === name);
  return {
    ...repo,
    async openPull(head, title = "A change") {
      git(repo.checkout, "checkout", "-b", head);
      repo.push({ "a.txt": "one\ntwo\n" });
      await eventually(() => owner.get(`${repo.route}/branches/${head}`));
      return writer.api("POST", `${repo.route}/pulls`, { head, base: "main", title });
    },
    /** Waits for this many webhooks of a name, and for all to be decided. */
    settled: (event, count = 1) =>
      eventually(async () => {
        const all = await deliveries();
        expect(all.filter((each) => each.event === event).length).toBeGreaterThanOrEqual(count);
        expect(all.filter(({ pending }) => pending)).toEqual([]);
        return all;
      }),
    async started() {
      const ids = new Set((await deliveries()).flatMap(({ outcomes }) => outcomes.flatMap(({ swarm }) => swarm ?? [])));
      const swarms = await Promise.all([...ids].map((id) => server.get(`/v1/swarms/${id}`)));
      return swarms.map(({ source, name }) => `${source.template}: ${name}`).sort();
    },
  };
}

test("each label that is added or removed is one event, however Gitea reports it", async () => {
  const filters = {
    any: { event: "issues", label: "a" },
    added: { event: ["issues", "pull_request"], action: "labeled" },
    removed: { event: "issues", action: "unlabeled" },
  };
  const repo = await listen("labels", filters, "[{{ event.label.name }}]");
  const ids = [];
  for (const name of "abc") ids.push((await owner.api("POST", `${repo.route}/labels`, { name, color: "#000000" })).id);
  const [a, b, c] = ids;
  const labels = `${repo.route}/issues/1/labels`;

  await writer.api("POST", `${repo.route}/issues`, { title: "One", labels: [a] });
  await writer.api("POST", labels, { labels: [b] });
  await repo.settled("issue_label", 2);
  const first = await repo.started();
  expect(first.filter((each) => each.startsWith("any"))).toHaveLength(1);
  expect(first.filter((each) => !each.startsWith("any"))).toEqual(["added: [a]", "added: [b]"]);

  // Long enough for the last change to be another act. Gitea reports a replacement with no labels at all.
  await new Promise((resolve) => setTimeout(resolve, 12_000));
  await writer.api("PUT", labels, { labels: [a, c] });
  await repo.settled("issue_label", 3);
  expect(await repo.started()).toEqual([...first, "added: [c]", "removed: [b]"].sort());

  const { number } = await repo.openPull("labelled");
  await writer.api("POST", `${repo.route}/issues/${number}/labels`, { labels: [b] });
  await repo.settled("pull_request_label");
  expect(await repo.started()).toEqual([...first, "added: [b]", "added: [c]", "removed: [b]"].sort());
});

test("a pull request's life, its reviews and its comments have GitHub's names", async () => {
  const filters = {
    life: { event: "pull_request", action: ["synchronize", "ready_for_review"] },
    rejected: { event: "pull_request_review", match: { "review.state": "changes_requested" } },
    line: { event: "pull_request_review_comment", command: "/fix" },
    comment: { event: "issue_comment", command: "/fix" },
  };
  const shown = "{{ event.action }} {{ event.pull_request.head.ref }} {{ event.comment.line }}{{ event.review.body }}.";
  const repo = await listen("pulls", filters, shown);
  const { number } = await repo.openPull("topic", "WIP: A change");
  const pull = `${repo.route}/pulls/${number}`;
  await writer.api("PATCH", pull, { title: "A change" });
  const comments = [{ path: "a.txt", new_position: 2, body: "/fix" }];
  await owner.api("POST", `${pull}/reviews`, { event: "REQUEST_CHANGES", body: "No", comments });
  await reader.api("POST", `${pull}/reviews`, { event: "REQUEST_CHANGES", body: "A reader's", comments });
  for (const user of [reader, writer])
    await user.api("POST", `${repo.route}/issues/${number}/comments`, { body: "/fix" });
  repo.push({ "b.txt": "b" });
  await repo.settled("pull_request_review_comment", 2);
  await repo.settled("issue_comment", 2);
  await repo.settled("pull_request", 3);
  expect(await repo.started()).toEqual([
    "comment: created topic .",
    "life: ready_for_review topic .",
    "life: synchronize topic .",
    "line: created topic 2.",
    "rejected: submitted topic No.",
  ]);
});

test("a reader's code that came by AGit is never run, even at a writer's word", async () => {
  const filters = { any: { event: "pull_request" }, fix: { event: "issue_comment", command: "/fix" } };
  const repo = await listen("agit", filters, "Run");
  for (const message of ["One", "Two"]) {
    git(folder({ [message]: "x" }, repo.checkout), "add", "-A");
    git(repo.checkout, "commit", "-m", message);
    git(repo.checkout, "push", reader.remote(repo.fullName), "HEAD:refs/for/main/topic");
  }
  await writer.api("POST", `${repo.route}/issues/1/comments`, { body: "/fix" });
  await repo.settled("pull_request", 2);
  const reasons = (await repo.settled("issue_comment")).flatMap(({ outcomes }) => outcomes.map(({ reason }) => reason));
  expect(reasons).toEqual(Array(3).fill(expect.stringContaining("fork")));
});

test("a tag starts from its commit, and swarmdex's own doings start nothing", async () => {
  const filters = { all: { event: ["push", "issue_comment", "pull_request", "status"], allow: "anyone" } };
  const repo = await listen("own", filters, "{{ event.ref }}");
  const forge = calls.open("gitea", settings, repo.fullName);
  git(repo.checkout, "checkout", "-b", "swarmdex/one");
  const sha = repo.push({ "a.txt": "a" });
  git(repo.checkout, "push", "origin", "HEAD:refs/swarmdex/attempt");
  await eventually(() => owner.get(`${repo.route}/branches/swarmdex/one`));
  const body = "<!-- swarmdex:v1 nonce -->\nDone";
  const { number } = await forge.openPullRequest({ head: "swarmdex/one", base: "main", title: "Ours", body });
  await forge.editComment(await forge.postComment(number, body), `${body}!`);
  await forge.setStatus(sha, { context: "swarmdex/fix", state: "success", description: "" });
  git(repo.checkout, "tag", "-a", "-m", "One", "v1");
  git(repo.checkout, "push", "origin", "v1");
  await repo.settled("issue_comment", 2);
  await repo.settled("status");
  await repo.settled("create", 2);
  const deliveries = await repo.settled("push", 2);
  expect(await repo.started()).toEqual(["all: refs/tags/v1"]);
  const [{ swarm }] = deliveries.flatMap(({ outcomes }) => outcomes);
  expect((await server.get(`/v1/swarms/${swarm}`)).repo.ref).toBe(sha);
});

test("in an organization only those who can write code are writers", async () => {
  const [triager, guest, other] = [await gitea.user("triager"), await gitea.user("guest"), await gitea.user("other")];
  await owner.api("POST", "/orgs", { username: "acme" });
  await owner.api("POST", "/orgs/acme/repos", { name: "web", auto_init: true, private: true });
  async function team(name, code, rest, ...members) {
    const units_map = { "repo.code": code, "repo.issues": rest, "repo.pulls": rest };
    const details = { name, permission: "read", includes_all_repositories: true, units_map };
    const { id } = await owner.api("POST", "/orgs/acme/teams", details);
    for (const { login } of members) await owner.api("PUT", `/teams/${id}/members/${login}`);
  }
  const invite = ({ login }, permission) => owner.api("PUT", `/repos/acme/web/collaborators/${login}`, { permission });
  const forge = calls.open("gitea", settings, "acme/web");
  const writers = async () => {
    const people = [owner, writer, guest, other, triager, reader].map(({ login }) => login);
    const answers = await Promise.all(people.map((login) => forge.permissionOf(login)));
    return people.filter((_, index) => answers[index] === "write");
  };

  await team("developers", "write", "write", bot, writer);
  await team("others", "write", "write", other);
  await invite(guest, "write");
  expect(await writers()).toEqual(["owner", "writer", "guest", "other"]);

  // Gitea now lists these two among the assignees as well, and hides who is in the teams that the token is not in.
  await team("triage", "read", "write", triager);
  await team("readers", "read", "read", reader);
  expect(await writers()).toEqual(["owner", "writer"]);
  expect(await forge.permissionOf("other")).toBe("unknown");
  await invite(bot, "admin");
  expect(await writers()).toEqual(["owner", "writer", "guest"]);
  await owner.api(
    "PUT",
    `/teams/${(await owner.get("/orgs/acme/teams")).find((each) => each.name === "Owners").id}/members/swarmdex`,
  );
  expect(await writers()).toEqual(["owner", "writer", "guest", "other"]);
  expect(await forge.permissionOf("triager")).toBe("read");
});

test("a Gitea under a sub-path is reached, and knows its repositories", async () => {
  const proxy = createServer((asked, answer) => {
    if (!asked.url.startsWith("/tools/git/")) return answer.writeHead(404).end();
    const { method, headers } = asked;
    const passed = request(gitea.url + asked.url.replace("/tools/git", ""), { method, headers });
    asked.pipe(passed).on("response", (given) => given.pipe(answer.writeHead(given.statusCode, given.headers)));
  });
  await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => proxy.close().closeAllConnections());
  const host = `http://127.0.0.1:${proxy.address().port}`;
  const repo = await gitea.repository(owner, "nested");
  await repo.invite(bot, "write");

  const forge = calls.open("gitea", { ...settings, SWARMDEX_GITEA_URL: `${host}/tools/git/` }, repo.fullName);
  expect(await forge.headOf("main")).toBe(repo.base);
  for (const url of [`${host}/tools/git/owner/nested.git`, "git@127.0.0.1:owner/nested.git"]) {
    expect(await forge.repositoryAt(url), url).toBe("owner/nested");
  }
  for (const url of [`${host}/owner/nested.git`, `${gitea.url}/tools/git/owner/nested.git`]) {
    expect(await forge.repositoryAt(url), url).toBeNull();
  }
});
