// Rounds of reporting against the local stand-in, on a clock that the test moves.
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { readReviews } from "../../worker/forge/events/reviews.ts";
import { isOwnText } from "../../worker/forge/markers.ts";
import { forgeNamed } from "../../worker/forge/registry.ts";
import { countWrite, newPace, nextWriteAt, openAt } from "../../worker/forge/report/pace.ts";
import { newReport } from "../../worker/forge/report/report.ts";
import { syncReport } from "../../worker/forge/report/sync.ts";
import { startGithub } from "../support/github.ts";

const forge = forgeNamed("github");
let github: Awaited<ReturnType<typeof startGithub>>;
beforeAll(async () => {
  github = await startGithub();
  vi.useFakeTimers({ toFake: ["Date"] });
  vi.stubGlobal("scheduler", { wait: async (ms) => vi.setSystemTime(Date.now() + ms) });
  vi.spyOn(console, "error").mockImplementation(() => {});
});
beforeEach(() => {
  github.recover();
  github.requests.length = 0;
});
afterAll(() => github.stop());

const writes = () => github.requests.filter(({ method }) => method !== "GET");
const task = (id, status, fields = {}) => ({ ...createSubTask({ id, instruction: id }), status, ...fields });
const done = (id, result, fields) => task(id, "completed", { result: { result, side_work: [] }, ...fields });
const WITH_BRANCH = { branch: "swarmdex/s1", commit: "c".repeat(40), subtasks: [done("fix", "Guarded the null")] };

function reported({ headStatus = false } = {}) {
  const repository = `acme/${crypto.randomUUID()}`;
  const pull_request = { base: "main", closes: 7, status: headStatus };
  const target = { repository, installation: null, issue: 7, sha: "b".repeat(40), pull_request };
  const swarm = {
    ...{ id: "s1", name: "Fix it", status: "running", reason: null, branch: null, completed_at: null, budget: null },
    ...{ created_at: new Date().toISOString(), counts: { completed: 0 }, subtasks: [task("fix", "running")] },
    stats: { cost_usd: 0.25, tokens: 1200, wall_time_ms: 5000 },
    verified: false,
    next_steps: [],
  };
  const kept = { report: newReport(), pace: newPace() };
  function round(change = {}) {
    Object.assign(swarm, change);
    const client = forge.open(github.settings, target);
    return syncReport({
      swarm,
      target,
      statusName: "swarmdex/fix",
      ownsStatus: true,
      ...kept,
      forge,
      api: client,
      save() {},
    });
  }
  async function settle(change) {
    let dueAt = await round(change);
    for (let rounds = 0; dueAt !== null; rounds++) {
      expect(rounds).toBeLessThan(30);
      vi.setSystemTime(Math.max(dueAt, Date.now()));
      dueAt = await round();
    }
  }
  const ending = (status, change) => ({
    status,
    completed_at: new Date().toISOString(),
    verified: swarm.verified === null ? null : status === "completed",
    ...change,
  });
  const end = (status, change) => settle(ending(status, change));
  return { ...github.repository(repository), ...kept, repository, round, settle, ending, end };
}

test("one comment follows the swarm to its pull request, with a second between writes", async () => {
  const { settle, end, comments, statuses, pulls } = reported();
  await settle();
  await settle({ subtasks: ["fix", "-x"].map((id) => task(id, "blocked", { waiting_for: { kind: "approval" } })) });
  expect(comments[0].body).toContain("/swarmdex approve s1 fix\n/swarmdex approve s1 -- -x");
  await end("failed", { subtasks: [task("fix", "failed", { result: { error: "2 tests fail" } })] });
  expect(comments[0].body).toContain("> 2 tests fail");
  await settle({ status: "running", completed_at: null });
  await end("completed", WITH_BRANCH);
  expect([comments.length, pulls.length, pulls[0].head.ref]).toEqual([1, 1, "swarmdex/s1"]);
  expect(comments[0].body).toContain(`Opened [pull request ${pulls[0].number}](${pulls[0].html_url})`);
  expect(pulls[0].body).toMatch(/Closes #7\..*> Guarded the null.*cost 0\.25 USD/s);
  expect([comments[0].body, pulls[0].body, `> ${pulls[0].body}`].map(isOwnText)).toEqual([true, true, false]);
  expect(statuses.map(({ state }) => state)).toEqual(["pending", "pending", "failure", "pending", "success"]);
  expect(Math.min(...writes().map(({ at }, index, all) => at - (all[index - 1]?.at ?? 0)))).toBe(1000);
});

test("writes keep to the limits of their own forge", () => {
  const [onGithub, onGitea] = [forge, forgeNamed("gitea")].map(({ writeLimits }) => {
    const pace = newPace();
    for (let write = 0; write < 500; write++) countWrite(pace, writeLimits, 5000);
    return [nextWriteAt(pace, writeLimits), openAt(pace, writeLimits, "news"), pace.writes.length];
  });
  expect(onGithub).toEqual([6000, 3_605_000, 500]);
  expect(onGitea).toEqual([5000, 0, 1]);
});

test("nothing is sent when nothing visible changed, and mere progress waits", async () => {
  const { round, settle, comments } = reported();
  await settle();
  const before = github.requests.length;
  expect(await round({ stats: { cost_usd: 0.25, tokens: 1200, wall_time_ms: 9000 } })).toBe(null);
  expect(await round({ subtasks: [done("fix", "")] })).toBeGreaterThan(Date.now());
  expect(github.requests.length).toBe(before);
  await settle();
  expect(comments[0].body).toContain("| fix | ✅ done |");
});

test("a read-only swarm shows its final results, and a branch with an open pull request gets no second", async () => {
  const [review, update] = [reported(), reported()];
  await review.end("completed", { subtasks: [done("a", "Notes"), done("sum", "Verdict", { dependencies: ["a"] })] });
  expect([/Notes/, /Verdict/].map((text) => text.test(review.comments[0].body))).toEqual([false, true]);
  github.addPull(update.repository, { head: WITH_BRANCH.branch, number: 8 });
  await update.end("completed", WITH_BRANCH);
  expect([review.pulls.length, update.pulls.length]).toEqual([0, 1]);
  expect(update.comments[0].body).toMatch(/Updated \[pull request 8\].*Guarded the null/s);
});

test("an outage, then answers lost after GitHub acted, lose and repeat nothing", async () => {
  const { end, comments, statuses, pulls } = reported();
  github.fail(/./, { times: 12 });
  github.fail(/POST .*pulls/, { acts: true, meanwhile: () => Object.assign(pulls[0], { state: "closed" }) });
  github.fail(/POST .*comments/, { acts: true });
  github.fail(/POST .*statuses/, { acts: true });
  await end("completed", WITH_BRANCH);
  expect([comments.length, statuses.length, pulls.length]).toEqual([1, 1, 1]);
  expect(comments[0].body).toContain("Opened [pull request");
});

test("a pull request's head gets one status, which never covers that of a newer swarm", async () => {
  const [first, late, failed] = [1, 2, 3].map(() => reported({ headStatus: true }));
  const onHead = ({ statuses }) => statuses.filter(({ sha }) => sha === WITH_BRANCH.commit).map(({ state }) => state);
  github.fail(/POST .*statuses\/c/, { acts: true });
  await first.end("completed", WITH_BRANCH);
  late.statuses.push({ sha: WITH_BRANCH.commit, context: "swarmdex/fix", state: "pending", description: "Swarm s2" });
  await late.end("completed", WITH_BRANCH);
  await failed.end("failed", WITH_BRANCH);
  expect([first, late, failed].map(onHead)).toEqual([["success"], ["pending"], []]);
  const before = github.requests.length;
  await first.settle();
  expect(github.requests.length).toBe(before);
});

test("a swarm without verify is never green, and says that nothing checked its branch", async () => {
  const [plain, retried] = [reported({ headStatus: true }), reported({ headStatus: true })];
  await plain.settle({ verified: null });
  await plain.end("completed", WITH_BRANCH);
  expect(plain.statuses).toEqual([]);
  for (const { body } of [plain.comments[0], plain.pulls[0]]) expect(body).toContain("Nothing checked it");

  await retried.end("failed", { verified: null });
  await retried.settle({ status: "running", completed_at: null });
  await retried.end("completed", WITH_BRANCH);
  expect(retried.statuses.map(({ state }) => state)).toEqual(["failure", "pending", "error"]);
  expect(retried.statuses.at(-1).description).toContain("has no verify");
});

test("a copy of the marker by someone else is not taken for the comment, even pages before it", async () => {
  const { end, comments } = reported();
  const other = (body, id) => ({ id, issue: 7, body, user: { id: 9, type: "User" } });
  const meanwhile = () => comments.unshift(...Array.from({ length: 150 }, (_, id) => other(comments[0].body, id)));
  github.fail(/POST .*comments/, { acts: true, meanwhile });
  await end("cancelled");
  expect([
    comments.length,
    writes()
      .findLast(({ method }) => method === "PATCH")
      .line.split("/")
      .at(-1),
  ]).toEqual([151, String(comments[150].id)]);
});

test("a deleted comment stays away until there is an outcome", async () => {
  const { settle, end, comments } = reported();
  await settle();
  comments.pop();
  await settle({ subtasks: [done("fix", "")] });
  expect(comments).toEqual([]);
  await end("completed", WITH_BRANCH);
  expect(comments.map(({ body }) => /: completed/.test(body))).toEqual([true]);
});

test("what GitHub refuses is given up, holds up nothing else, and is told where it can be", async () => {
  const [locked, unpermitted] = [reported(), reported()];
  const refusal = { status: 403, times: Infinity };
  github.fail(/POST .*comments/, { ...refusal, message: "Unable to create comment because issue is locked." });
  await locked.end("completed", WITH_BRANCH);
  expect(writes().filter(({ line }) => line.endsWith("comments"))).toHaveLength(4);
  expect(locked.report.failures.comment).toMatchObject({ message: expect.stringContaining("locked"), retryAt: null });
  expect([locked.pulls.length, locked.statuses[0].description]).toEqual([1, expect.stringContaining("refused")]);

  github.recover();
  const headers = { "x-accepted-github-permissions": "statuses=write" };
  github.fail(/POST .*statuses/, { ...refusal, message: "Resource not accessible by integration", headers });
  github.fail(/POST .*pulls/, { ...refusal, times: 1, message: "Resource not accessible by integration" });
  await unpermitted.round(unpermitted.ending("completed", WITH_BRANCH));
  expect(unpermitted.comments[0].body).toMatch(/branch swarmdex\/s1.*pull request was not opened.*403/s);
  await unpermitted.settle();
  expect(unpermitted.comments[0].body).toMatch(/Opened.*status was not set.*statuses=write/s);
});

const usedUp = () => ({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Date.now() / 1000 + 900) });

test.each([
  ["retry-after", () => ({ status: 403, headers: { "retry-after": "30" } }), [30]],
  ["the primary limit", () => ({ status: 403, message: "API rate limit exceeded", headers: usedUp() }), [900]],
  ["a secondary limit, met thrice", () => ({ status: 429, times: 3 }), [60, 120, 240]],
])("nothing at all is sent during the pause for %s", async (_, fault, seconds) => {
  const { settle, comments, statuses } = reported();
  github.fail(/POST/, fault());
  await settle();
  const gaps = github.requests.map(({ at }, index, all) => Math.round((at - all[index - 1]?.at) / 1000));
  expect(gaps[1]).toBe(seconds[0]);
  expect(gaps.filter((gap) => gap > 1)).toEqual(seconds);
  expect([comments.length, statuses.length]).toEqual([1, 1]);
});

test("near the hourly limit progress gives way to outcomes, and at it all waits", async () => {
  const { round, settle, ending, pace, comments } = reported();
  await settle();
  const start = Date.now();
  pace.writes = Array(489).fill(start);
  vi.setSystemTime(start + 600_000);
  expect(await round({ subtasks: [done("fix", "")] })).toBe(start + 3_600_000);
  expect(await round(ending("cancelled"))).toBe(start + 3_600_000);
  expect([writes().length, comments[0].body]).toEqual([3, expect.stringContaining(": cancelled")]);
});

test.each(["completed", "failed"])("a huge %s swarm fits GitHub's size limits", async (status) => {
  const { end, report, comments } = reported();
  const [name, text] = ["|😀".repeat(128), "@\n".repeat(20_000)];
  const fields = {
    name: "|".repeat(256),
    reason: "|".repeat(500),
    result: { side_work: [], result: text, error: text },
  };
  const subtasks = Array.from({ length: 300 }, (_, index) => task(`t${index}`, status, fields));
  await end(status, { ...WITH_BRANCH, name, reason: name + text, subtasks });
  expect([report.failures, comments.length]).toEqual([{}, 1]);
});

function reviewsOf(place, number, allow = ["write"]) {
  const client = forge.open(github.settings, place);
  return readReviews(client, number, allow, (login) => client.permissionOf(login));
}

test("reviews are those of writers, or of whom `allow` names, and strangers cannot crowd a writer out", async () => {
  const place = { repository: "acme/crowd", installation: null };
  const by = (login, author_association) => ({ user: { login }, author_association, body: "Hm", state: "COMMENTED" });
  const strangers = Array.from({ length: 100 }, (_, index) => by(`stranger${index}`, "NONE"));
  const reviews = [
    by("private", "NONE"),
    by("gone", "NONE"),
    ...strangers,
    by("reader", "MEMBER"),
    by("ana", "MEMBER"),
  ];
  Object.assign(github.repository(place.repository).roles, { private: "admin", gone: null, ana: "write" });
  const { number } = github.addPull(place.repository, { head: "topic", reviews });
  const authors = async (allow) => (await reviewsOf(place, number, allow)).match(/(?<=Review by )\w+/g).sort();
  expect(await authors(["write"])).toEqual(["ana", "private"]);
  expect(github.requests.filter(({ line }) => line.includes("crowd/collaborators"))).toHaveLength(20);
  expect(await reviewsOf(place, number)).toContain("84 more people are left out");
  expect(await authors(["member"])).toEqual(["ana", "reader"]);
  expect(await authors(["write", "@reader"])).toEqual(["ana", "private", "reader"]);
  github.fail(/permission/);
  await expect(reviewsOf(place, number)).rejects.toMatchObject({ retryable: true });
});

test("a look-up gives trusted reviews from every page and a bounded diff", async () => {
  const place = { repository: "acme/shop", installation: null };
  const by = (author_association, body, fields) => ({ user: { login: "ana" }, author_association, body, ...fields });
  const reviews = [
    by("OWNER", "Needs a test", { state: "CHANGES_REQUESTED" }),
    by("OWNER", "Draft", { state: "PENDING" }),
  ];
  const comments = [
    by("OWNER", "Rename", { path: "a.js", line: 3 }),
    ...Array(120).fill(by("NONE", "Stranger", { path: "b.js" })),
  ];
  const pull = github.addPull(place.repository, { head: "topic", reviews, comments, diff: "é".repeat(200_000) });
  const client = forge.open(github.settings, place);
  const lookUp = async () => ({
    pull_request: await client.readPullRequest(pull.number),
    reviews: await reviewsOf(place, pull.number),
    diff: await client.readDiff(pull.number, 150 * 1024),
  });
  const found = await lookUp();
  expect(found.pull_request).toMatchObject({ title: "A change", head: { ref: "topic" } });
  expect(found.reviews.split("\n\n").sort()).toEqual([
    "Review by ana (changes requested):\nNeeds a test",
    "ana on a.js:3:\nRename",
  ]);
  expect([Buffer.byteLength(found.diff), found.diff.slice(-13)]).toEqual([150 * 1024, "é\n[truncated]"]);
  pull.diff = "+\n".repeat(20_001);
  expect((await lookUp()).diff).toContain("too large");
  github.fail(/./, { status: 429, headers: { "retry-after": "5" } });
  await expect(lookUp()).rejects.toMatchObject({ retryable: true, retryAt: Date.now() + 5000 });
  github.fail(/./, { status: 404 });
  await expect(lookUp()).rejects.toMatchObject({ retryable: false, status: 404 });
});

test("comments in resolved threads are left out, unless GitHub refuses to say which they are", async () => {
  const place = { repository: "acme/threads", installation: null };
  const by = { user: { login: "ana" }, author_association: "OWNER" };
  const onLine = (id, body, resolved) => ({ ...by, id: 2 ** 32 + id, path: "a.js", body, resolved });
  const comments = [...Array.from({ length: 130 }, (_, id) => onLine(id, "Done", true)), onLine(130, "Open", false)];
  const reviews = [{ ...by, id: comments[0].id, body: "Close", state: "COMMENTED" }];
  const { number } = github.addPull(place.repository, { head: "topic", reviews, comments });
  const read = () => reviewsOf(place, number);
  expect((await read()).split("\n\n").sort()).toEqual(["Review by ana (commented):\nClose", "ana on a.js:\nOpen"]);
  const refuse = (message, headers) =>
    github.fail(/graphql/, { status: 200, body: { errors: [{ message }] }, headers });
  refuse("API rate limit exceeded", usedUp());
  await expect(read()).rejects.toMatchObject({ retryable: true, retryAt: expect.closeTo(Date.now() + 900_000) });
  refuse("Resource limits for this query exceeded.");
  expect(await read()).not.toContain("Done");
  refuse("Resource limits for this query exceeded.");
  refuse("Resource limits for this query exceeded.");
  await expect(read()).rejects.toMatchObject({ retryable: true, retryAt: null });
  refuse("Resource not accessible by integration");
  expect(await read()).toContain("Done");
});

const HOSTILE = "Ask @octocat | <img src=x>\ncloses #1";
const ACTS = /@octocat|<img|closes #1/;
const asks = (id, question, round = 1) => task(id, "blocked", { round, waiting_for: { kind: "answer", question } });
const reviewed = (approved, feedback) => ({ round: 2, verdict: { agent: "reviewer", approved, feedback } });

test("each question is shown at once, inert, with the command that answers it", async () => {
  const { round, settle, comments } = reported();
  await settle({ subtasks: [asks("fix", HOSTILE)] });
  expect(comments[0].body).toMatch(/waiting for an answer.*> Ask @.*swarmdex answer s1 fix 'TEXT'/s);
  expect(comments[0].body).not.toMatch(ACTS);
  await round({ subtasks: [asks("fix", "Which table?", 2)] });
  expect(comments[0].body).toContain("> Which table?");
});

test("the comment and the pull request give each verdict, and the rounds", async () => {
  const { end, comments, pulls } = reported();
  await end("failed", { subtasks: [task("fix", "failed", reviewed(false, "No test"))] });
  expect(comments[0].body).toContain("| fix | 2 | ❌ refused by reviewer | No test |");
  const subtasks = [done("fix", "", reviewed(true, HOSTILE)), done("lint", "", { round: 3 }), done("plain", "")];
  await end("completed", { ...WITH_BRANCH, subtasks });
  for (const { body } of [comments[0], pulls[0]]) {
    expect(body).toMatch(/\| fix \| 2 \| ✅ approved by reviewer \| Ask .* \\\| .*\n\| lint \| 3 \| not reviewed/);
    expect(body).not.toMatch(ACTS);
    expect(body).not.toContain("| plain |");
  }
});

test("a comment with the most of everything fits", async () => {
  const { settle, comments } = reported();
  const long = "*".repeat(9000);
  const fields = { name: long, reason: long, round: 20, verdict: { agent: long, approved: false, feedback: long } };
  const pair = (_, n) => [task(`f${n}`, "failed", fields), { ...asks(`${n}`.repeat(64), long), ...fields }];
  await settle({ name: long, reason: long, subtasks: Array.from({ length: 50 }, pair).flat() });
  expect(comments[0].body.length).toBeLessThan(65_536);
});

test.each([
  ["success", "completed", { approved: true }],
  ["failure", "completed", { approved: false }],
  ["error", "completed", null],
  ["error", "cancelled", { approved: true }],
])("a status that follows an output is %s if its subtask is %s with %j", async (state, status, outputs) => {
  const { settle, end, statuses } = reported();
  await settle({ verified: null, source: { github: { status_from: { subtask: "sum", output: "approved" } } } });
  await end("completed", { subtasks: [task("sum", status, { result: { outputs, side_work: [] } })] });
  expect(statuses.map((each) => each.state)).toEqual(["pending", state]);
});

test("a swarm with nothing to do says so, and opens no pull request", async () => {
  const { end, comments, pulls } = reported();
  const subtasks = [
    done("survey", "All is current"),
    task("fix", "cancelled", { skipped: true, skipped_by: "condition", placement: "worktree" }),
  ];
  await end("completed", { repo: { url: "/r" }, subtasks, reason: "Nothing to do for fix" });
  expect(pulls).toEqual([]);
  expect(comments[0].body).toContain("Nothing to do for fix");
  expect(comments[0].body).toMatch(/there is no branch.*All is current/s);
});

test.each([
  ["success", "success", null, "condition"],
  ["failure", "failure", "condition", "condition"],
  ["error", undefined, null, "condition"],
  ["error", "success", "person", "condition"],
  ["error", "success", null, "person"],
])("the status is %s with if_ruled_out: %s, and skips by %s and %s", async (state, if_ruled_out, ...causes) => {
  const { settle, end, statuses } = reported();
  const status_from = { subtask: "sum", output: "approved", if_ruled_out };
  await settle({ verified: null, source: { github: { status_from } } });
  const skippedBy = (id, cause) => task(id, cause ? "cancelled" : "completed", { skipped: !!cause, skipped_by: cause });
  await end("completed", { subtasks: [skippedBy("look", causes[0]), skippedBy("sum", causes[1])] });
  expect(statuses.map((each) => each.state)).toEqual(["pending", state]);
});
