// From a pull request's event to its comment and commit status.
import { createHmac } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { repository } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { until } from "../support/scripted-runner.ts";
import { subtaskOf } from "../support/server.ts";
import { pullRequest } from "../worker/github-events.ts";
import { done } from "./pinned.ts";
import { branchesOf, REVIEWER, startShipped, verdict } from "./shipped.ts";

const SECRET = "a-secret-for-tests";
const FINDING = "total.js:1 evaluates the query";
const FEEDBACK = "Parse the total as a number.";

async function review(securityFindings) {
  const repo = repository({ "total.js": "eval(query.total);\n" });
  const github = await startGithub();
  onTestFinished(github.stop);
  github.repository("acme/shop").roles.ada = "write";
  github.addPull("acme/shop", { number: 8, head: "feature", diff: "+eval(query.total);" });
  const settings = { ...github.settings, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET };
  const { server, script, waitFor } = await startShipped(repo, { settings });
  const summaries = script("Give the review, in under 400 words", verdict(false, FEEDBACK));
  const concernOf = (text) => /one concern: (\w+)/.exec(text.slice(text.indexOf("# Your task")))[1];
  const reviews = script(REVIEWER, (text) =>
    done("Read it", { findings: concernOf(text) === "security" ? securityFindings : [] }),
  );

  const event = pullRequest({ head: { sha: repo.base } });
  const payload = JSON.stringify({ ...event, repository: { ...event.repository, clone_url: repo.url } });
  const headers = {
    "x-github-event": "pull_request",
    "x-github-delivery": crypto.randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}`,
  };
  const { swarms } = await server.expectStatus(202, "POST", "/hooks/github", payload, { token: null, headers });
  const swarm = await waitFor({ id: swarms[0] });
  expect(swarm.status, swarm.reason).toBe("completed");
  expect(branchesOf(repo.url)).toBe("");
  expect(reviews.map(({ text }) => concernOf(text)).toSorted()).toEqual(["correctness", "security", "tests"]);
  expect(reviews[0].text).toContain("+eval(query.total);");
  expect(reviews[0].tools.toSorted()).toEqual(["Glob", "Grep", "Read"]);

  const { comments, statuses } = github.repository("acme/shop");
  const status = await until(() => statuses.find(({ state }) => state !== "pending"), 60_000);
  const comment = await until(() => comments.find(({ body }) => body.includes(": completed")), 60_000);
  return { swarm, summaries, status, comment: comment.body };
}

test("one reviewer's finding is summed up, and turns the commit red", async () => {
  const { summaries, status, comment } = await review([FINDING]);
  expect(summaries[0].text).toMatch(new RegExp(`<untrusted[^<]*${FINDING}`));
  expect(status.state).toBe("failure");
  expect(comment).toContain(FEEDBACK);
}, 180_000);

test("with no finding there is no summary, and the commit is green", async () => {
  const { swarm, summaries, status, comment } = await review([]);
  expect(summaries).toEqual([]);
  expect(subtaskOf(swarm, "summary").skipped_by).toBe("condition");
  expect(status.state).toBe("success");
  expect(comment).toMatch(/ruled out/i);
}, 180_000);
