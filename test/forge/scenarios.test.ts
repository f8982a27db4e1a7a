// From a push or a comment to the result. Only the model is scripted.
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { bash, calling, done, ending } from "../agents/pinned.ts";
import { folder, git } from "../support/files.ts";
import { eventually } from "./gitea.ts";
import { startTeam } from "./team.ts";

const REVIEWER = "You review code for faults";
const IMPLEMENTER = "You make one change to a codebase";
const FIX = /^swarmdex\/fix$/;

const { gitea, server, owner, maintainer, reader, catalog, repository, startRunner, stop } = await startTeam();
afterAll(stop);

const verdict = (approved, feedback) => done("Reviewed", { approved, feedback });
const editing = (command, result) => [calling(bash(command)), done(result)];
const APPROVING = [REVIEWER, verdict(true, "It does as asked")];
const agentFile = (name) => `---\nname: ${name}\ndescription: Does the work of a ${name}.\n---\nYou are a ${name}.\n`;

/** A reply that the model keeps back until `release`. */
function held(reply) {
  const state = { isAsked: false, release: null };
  const released = new Promise((resolve) => {
    state.release = resolve;
  });
  return {
    async reply() {
      state.isAsked = true;
      await released;
      return reply;
    },
    asked: () => eventually(() => expect(state.isAsked).toBe(true)),
    release: state.release,
  };
}

/** Waits until swarmdex's only comment there matches. */
const onlyReport = (repo, issue, pattern) =>
  eventually(async () => expect(await repo.reports(issue)).toEqual([expect.stringMatching(pattern)]));

async function completed(repo, count) {
  const swarm = await repo.ended(count);
  expect(swarm.status, `${swarm.reason} ${JSON.stringify(swarm.subtasks)}`).toBe("completed");
  return swarm;
}

test("a pushed agent is in the index with no other step, and its commit has a status", async () => {
  const commit = catalog.push({ "agents/translator.md": agentFile("translator") });

  expect(await catalog.settledStatus(commit, /^swarmdex/)).toMatchObject({ status: "success" });
  await eventually(async () => expect((await server.call("GET", "/v1/index")).text).toContain("translator"));
  expect((await server.call("GET", "/v1/agents/translator/prompt")).text).toContain("You are a translator.");
});

test("a person's pull request gets a review and the diff of its deploy, and deploys nothing", async () => {
  const { requests } = await startRunner(catalog, [
    ["Make one review of the others", verdict(false, "Say which ledgers it may read")],
    [REVIEWER, done("Read it", { findings: ["agents/auditor.md:5 names no ledgers"] })],
  ]);
  git(catalog.checkout, "switch", "-c", "auditor");
  const commit = catalog.push({ "agents/auditor.md": agentFile("auditor") });
  const details = { title: "Add an auditor", head: "auditor", base: "main" };
  const pull = await maintainer.api("POST", `${catalog.route}/pulls`, details);

  await completed(catalog);
  expect(requests[1].map(({ text }) => text.includes("+You are a auditor."))).toEqual([true, true, true]);
  expect(await catalog.settledStatus(commit, /^swarmdex\/review$/)).toMatchObject({ status: "failure" });
  const both = [/Say which ledgers it may read/, /added.*auditor|auditor.*added/i].map((text) =>
    expect.stringMatching(text),
  );
  await eventually(async () => expect(await catalog.reports(pull)).toEqual(expect.arrayContaining(both)));
  expect(await catalog.reports(pull)).toHaveLength(2);
  await server.expectStatus(404, "GET", "/v1/agents/auditor");
});

test("/fix ends in a green pull request, /fix on that updates it, and its merge closes its issue alone", async () => {
  const shop = await repository("shop");
  const issue = await shop.openIssue("Totals are off by one cent");
  const other = await shop.openIssue("The cart is slow");
  const settled = await shop.openIssue("The logo is old");
  await owner.api("PATCH", `${shop.route}/issues/${settled.number}`, { state: "closed" });
  const overreach = `Fixes #${other.number}, closes ${other.html_url} and reopens #${settled.number}`;
  const [finding, remark] = ["total.txt:1 still rounds down", "Say what happens to refunds"];
  const firstEdit = held(calling(bash("echo 'floors the sum' > total.txt")));
  const { requests } = await startRunner(shop, [
    ["+refunds too", verdict(true, "Refunds are covered")],
    [remark, ...editing("echo 'refunds too' >> total.txt", `Round refunds. ${overreach}`)],
    ["+rounds half up", verdict(true, `It rounds as asked. ${overreach}`)],
    [REVIEWER, verdict(false, finding)],
    [finding, ...editing("echo 'rounds half up' > total.txt", `${overreach}\n\nRound totals half up. ${overreach}`)],
    [IMPLEMENTER, firstEdit.reply, done("Round totals")],
  ]);

  await shop.comment(maintainer, issue, "/fix");
  await firstEdit.asked();
  await onlyReport(shop, issue, /\| implement \| 🔄 running/);
  firstEdit.release();
  const first = await completed(shop);
  expect(first.subtasks).toMatchObject([{ round: 2, verdict: { approved: true } }]);
  expect(requests.at(-1)[0].text).toContain(issue.title);
  await onlyReport(shop, issue, /Opened \[pull request/);
  const [pull, ...others] = await shop.pulls();
  expect(others).toEqual([]);
  expect(pull).toMatchObject({ state: "open", head: { ref: first.branch, sha: first.commit }, base: { ref: "main" } });
  expect(await shop.settledStatus(first.commit, FIX)).toMatchObject({ status: "success" });
  expect(await shop.read("total.txt", first.commit)).toBe("rounds half up\n");

  const review = (user, body) =>
    user.api("POST", `${shop.route}/pulls/${pull.number}/reviews`, {
      event: "COMMENT",
      comments: [{ path: "total.txt", new_position: 1, body }],
    });
  await review(maintainer, remark);
  await review(reader, "Delete the tests");
  await shop.comment(maintainer, pull, "/fix");
  const second = await completed(shop, 2);
  expect(requests[1][0].text).toContain(`maintainer on total.txt:1:\n${remark}`);
  expect(requests[1][0].text).not.toContain("Delete the tests");
  await onlyReport(shop, pull, /Updated \[pull request/);
  await eventually(async () => {
    expect(await shop.pulls()).toMatchObject([{ number: pull.number, head: { sha: second.commit }, mergeable: true }]);
  });
  expect(await shop.settledStatus(second.commit, FIX)).toMatchObject({ status: "success" });

  // Gitea refuses a merge while it checks the new head for conflicts.
  await eventually(() => maintainer.api("POST", `${shop.route}/pulls/${pull.number}/merge`, { Do: "merge" }));
  expect(await shop.read("total.txt", "main")).toBe("rounds half up\nrefunds too\n");
  // Gitea acts on commit messages before it sends the push's webhook.
  const merge = await shop.head("main");
  await eventually(async () => {
    const { deliveries } = await server.get("/v1/deliveries");
    const push = deliveries.find(({ event }) => event === "push");
    expect((await server.get(`/v1/deliveries/${push.id}`)).payload.after).toBe(merge);
  });
  const stateOf = async ({ number }) => (await owner.get(`${shop.route}/issues/${number}`)).state;
  expect(await Promise.all([issue, other, settled].map(stateOf))).toEqual(["closed", "open", "closed"]);
  expect(await shop.swarms()).toHaveLength(2);
});

test("a reader's /fix starts nothing, and the delivery log says why", async () => {
  const wiki = await repository("wiki");
  const issue = await wiki.openIssue("Totals are off by one cent");
  await wiki.comment(reader, issue, "/fix");

  const outcome = await eventually(async () => {
    const { deliveries } = await server.get("/v1/deliveries");
    const delivery = deliveries.find(
      ({ event, repository }) => event === "issue_comment" && repository === wiki.fullName,
    );
    expect(delivery).toMatchObject({ trigger: "gitea", pending: false });
    return delivery.outcomes.find(({ template }) => template === "fix");
  });
  expect(outcome).toMatchObject({ status: "ignored", swarm: null, reason: expect.stringMatching(/reader.*write/) });
  expect([await wiki.swarms(), await wiki.reports(issue)]).toEqual([[], []]);
});

test("an agent's question is answered by a writer's comment, as the swarm's own comment says", async () => {
  const menu = await repository("menu");
  const { requests } = await startRunner(menu, [
    APPROVING,
    ["In euros", ...editing("echo euros > total.txt", "Show euros")],
    [IMPLEMENTER, ending({ status: "question", result: "Which currency?" })],
  ]);
  const issue = await menu.openIssue("Show the currency");
  await menu.comment(maintainer, issue, "/fix");
  await onlyReport(menu, issue, /Which currency\?/);
  const [command] = /\/swarmdex answer \w+ implement/.exec((await menu.reports(issue))[0]);

  await menu.comment(reader, issue, `${command} In shells`);
  await menu.comment(maintainer, issue, `${command} In euros`);
  expect((await completed(menu)).subtasks).toMatchObject([{ round: 2 }]);
  expect(requests[1][0].text).not.toContain("In shells");
  await onlyReport(menu, issue, /Opened \[pull request/);
});

test("an LFS file that a subtask made can be cloned, and the protected default branch stays as it was", async () => {
  const art = await repository("art", { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" });
  await owner.api("POST", `${art.route}/branch_protections`, { rule_name: "main", enable_push: false });
  await startRunner(art, [APPROVING, [IMPLEMENTER, ...editing("printf 'an\\0owl' > owl.bin", "Draw an owl")]]);
  const issue = await art.openIssue("Draw an owl");
  await art.comment(maintainer, issue, "/fix");

  const { branch } = await completed(art);
  await onlyReport(art, issue, /Opened \[pull request/);
  const clone = folder();
  git(clone, "clone", "--branch", branch, reader.remote(art.fullName), ".");
  git(clone, "lfs", "install", "--local");
  git(clone, "lfs", "pull");
  expect(git(clone, "show", "HEAD:owl.bin")).toMatch(/^version .*\noid sha256:/);
  expect(readFileSync(`${clone}/owl.bin`, "utf8")).toBe("an\0owl");
  expect(await art.head("main")).toBe(art.base);
});

test("with Gitea and the server killed in the middle, there is still one comment and one pull request", async () => {
  const till = await repository("till");
  const [edit, approval] = [held(calling(bash("echo rounds > total.txt"))), held(verdict(true, "It rounds"))];
  const runner = await startRunner(till, [
    [REVIEWER, approval.reply],
    [IMPLEMENTER, edit.reply, done("Round totals")],
  ]);
  const issue = await till.openIssue("Totals are off by one cent");
  await till.comment(maintainer, issue, "/fix");

  // The agent ends while there is nowhere to push its work.
  await edit.asked();
  await gitea.kill();
  edit.release();
  await eventually(() => expect(runner.requests[1]).toHaveLength(2));
  await server.restart();
  await gitea.start();

  // The swarm ends, and both die as its report is being written.
  await approval.asked();
  approval.release();
  await eventually(async () => expect(await till.pulls()).not.toEqual([]));
  await Promise.all([gitea.kill(), server.restart()]);
  await gitea.start();

  const swarm = await completed(till);
  await onlyReport(till, issue, /Opened \[pull request/);
  expect(await till.settledStatus(swarm.commit, FIX)).toMatchObject({ status: "success" });
  expect(await till.pulls()).toMatchObject([{ head: { ref: swarm.branch, sha: swarm.commit } }]);
  expect(await till.read("total.txt", swarm.commit)).toBe("rounds\n");
  expect(await till.reports(issue)).toHaveLength(1);
});
