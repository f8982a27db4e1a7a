// A runner that cannot run one model keeps its other work.
import { afterAll, beforeAll, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const RARE = "claude-opus-5-6";
const server = await startServer({ SWARMDEX_LEASE_SECONDS: "6" });
afterAll(server.stop);

beforeAll(async () => {
  const file = (name, model) => `---\nname: ${name}\ndescription: An agent\nmodel: ${model}\n---\nWork.`;
  const agents = folder({ "rare.md": file("rare", RARE), "plain.md": file("plain", "haiku") });
  const deployed = await swarmdex(["deploy", agents], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);
});

const job = (id, agent) => ({ id, agent, instruction: "Count the owls", max_attempts: 1 });
const lacking = { success: false, error: "No such model", pause_seconds: 900, pause_model: RARE, lacks_model: true };
const onRare = (result) => (assignment) => (assignment.agent.model === RARE ? result : {});
const reasonOf = async ({ id }) => (await server.get(`/v1/swarms/${id}`)).reason;

test("work on a model that one runner lacks goes to another, and the rest stays", async () => {
  const pool = newPool();
  const poor = await scriptedRunner(server, { pool, answer: onRare(lacking) });
  const first = await server.submit({ pool, subtasks: [job("a", "plain")] });
  await server.ended(first);
  // This one may have the model, and is busy.
  const busy = await scriptedRunner(server, { pool, capacity: 1, labels: ["own"] });
  await server.submit({ pool, subtasks: [{ ...job("long", "plain"), labels: ["own"] }] });
  const long = await busy.got("long");

  const swarm = await server.submit({ pool, subtasks: [job("b", "rare")] });
  const { reason } = await until(async () => {
    const { runners } = await server.get(`/v1/runners?pool=${pool}`);
    return runners.find((each) => each.state === "ready" && each.reason);
  });
  expect(reason).toMatch(/takes no work on claude-opus-5-6 until .*No such model/);
  expect((await server.ended(await server.submit({ pool, subtasks: [job("c", "plain")] }))).status).toBe("completed");
  await busy.finish(long);
  await busy.finish(await busy.got("b"));
  expect(subtaskOf(await server.ended(swarm), "b")).toMatchObject({ status: "completed", attempts: 1 });
  expect(poor.seen.map(({ subtask }) => subtask.id)).toEqual(["a", "b", "c"]);
});

test("a model that no runner has fails each of its subtasks at once, with the cause", async () => {
  const pool = newPool();
  for (const _ of [1, 2]) await scriptedRunner(server, { pool, capacity: 1, answer: onRare(lacking) });
  for (const _ of [1, 2]) {
    const swarm = await server.ended(await server.submit({ pool, subtasks: [job("a", "rare")] }));
    expect(swarm.status).toBe("failed");
    expect(subtaskOf(swarm, "a").result.error).toContain(`No runner that could take this has the model ${RARE}`);
  }
});

test("one model's quota holds its work until the pause ends, even on the only runner", async () => {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool });
  const swarm = await server.submit({ pool, subtasks: [job("a", "rare")] });
  await runner.finish(await runner.got("a"), { success: false, error: "Spent", pause_seconds: 4, pause_model: RARE });
  await until(async () => /No runner can run the model claude-opus-5-6 now.*Spent/.test(await reasonOf(swarm)));
  await runner.finish(await until(() => runner.seen[1]));
  expect((await server.ended(swarm)).status).toBe("completed");
});
