// The shipped `review` template, from a pull request's event to its commit status.
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { scriptedRunner, until } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { pullRequest, SHA } from "./github-events.ts";

const SECRET = "a-secret-for-tests";

test("a review that does not approve turns the commit red, and its comment says why", async () => {
  const github = await startGithub();
  onTestFinished(github.stop);
  github.repository("acme/shop").roles.ada = "write";
  const server = await startServer({ ...github.settings, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET });
  onTestFinished(server.stop);
  const files = {
    "swarms/review.yaml": readFileSync(new URL("../../agents/swarms/review.yaml", import.meta.url), "utf8"),
    "reviewer.md": "---\nname: reviewer\ndescription: Reviews\n---\nReview it.",
  };
  const deployed = await swarmdex(["deploy", folder(files)], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);
  const event = pullRequest();
  github.addPull("acme/shop", { head: "feature", number: 8 });
  const outputs = { findings: ["total.js:1 reads null"], approved: false, feedback: "The total can be null" };
  const answer = ({ kind }) => (kind === "resolve" ? { commit: SHA } : { result: "One fault", outputs });
  const kinds = ["subtask", "resolve", "integrate", "publish"];
  await scriptedRunner(server, { protocol: 2, kinds, repos: [event.repository.clone_url], answer });

  const payload = JSON.stringify(event);
  const headers = {
    "x-github-event": "pull_request",
    "x-github-delivery": crypto.randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}`,
  };
  await server.expectStatus(202, "POST", "/hooks/github", payload, { token: null, headers });
  const { comments, statuses } = github.repository("acme/shop");
  const status = await until(() => statuses.find(({ state }) => state !== "pending"), 60_000);
  expect(status).toMatchObject({ sha: SHA, context: "swarmdex/review", state: "failure" });
  expect(status.description).toContain("summary gave approved: false");
  expect(comments[0].body).toContain(outputs.feedback);
}, 120_000);
