import { afterAll, expect, test } from "vitest";
import { commentText } from "../../worker/forge/report/texts.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const read = (swarm) => server.get(`/v1/swarms/${swarm.id}`);

test("a runner's wait shows in the API, in `status` and in a forge's comment, until it is over", async () => {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool });
  const swarm = await server.submit({ pool, subtasks: [task("a")] });
  const { attempt_id } = await runner.got("a");
  runner.silent = true;
  await runner.report({ active: [attempt_id], waiting: [{ attempt_id, service: "git", reason: "It answered 503" }] });
  await until(async () => (await read(swarm)).reason);

  const waiting = await read(swarm);
  expect(waiting.reason).toMatch(/^Waiting for the git host, until .* UTC at most\. .*: It answered 503$/);
  expect(subtaskOf(waiting, "a")).toMatchObject({ status: "running", reason: waiting.reason });
  expect(commentText(waiting, { pull: null, refusals: [] })).toContain("Waiting for the git host");
  expect((await swarmdex(["status", swarm.id], { env: server.env })).stdout).toContain(
    `Waiting (a): ${waiting.reason}`,
  );

  await runner.report({ active: [attempt_id] });
  await until(async () => (await read(swarm)).reason === null);
});

test("a throttled model uses none of the attempts of the work or of its review", async () => {
  const pool = newPool();
  const agents = folder({ "reviewer.md": "---\nname: reviewer\ndescription: Reviews work\n---\nReview it.\n" });
  const deployed = await swarmdex(["deploy", agents], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);
  const throttled = { success: false, error: "Overloaded", retryable: true, outage: { service: "model" } };
  const answers = [throttled, {}, throttled, { outputs: { approved: true, feedback: "Fine" } }];
  const runner = await scriptedRunner(server, { pool, protocol: 2, answer: () => answers.shift() });
  const swarm = await server.submit({ pool, subtasks: [{ ...task("a"), max_attempts: 1, review: "reviewer" }] });
  const ended = await server.ended(swarm);
  expect([ended.status, subtaskOf(ended, "a").attempts]).toEqual(["completed", 2]);
  expect(runner.seen.map(({ phase }) => phase)).toEqual(["work", "work", "review", "review"]);
});
