// Which swarms are confined, and which runners get their work.
import { afterAll, expect, test } from "vitest";
import { ALL_LIMITS } from "../../schema/runner/executors.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const repo = { url: "https://example.com/acme/shop.git" };
const command = { id: "a", run: "true" };
const WITH_AN_AGENT = [
  { subtasks: [command, task("b")] },
  { goal: "Mend the totals" },
  { subtasks: [{ ...command, review: "general-purpose" }] },
  { repo, subtasks: [command], on_conflict: "resolve" },
  { repo, subtasks: [command], verify: "true", on_verify_failure: "repair" },
];
const preview = (plan) => server.expectStatus(200, "POST", "/v1/swarms/preview", plan);

test.for([
  ...WITH_AN_AGENT.map((plan) => [plan, true]),
  [{ subtasks: [command], sandbox: true }, true],
  [{ subtasks: [command] }, false],
  [{ subtasks: [command], sandbox: false }, false],
])("%j, its preview and its saved plan are confined: %s", async ([plan, confined]) => {
  const swarm = await server.submit({ ...plan, pool: newPool() });
  expect([swarm.confined, (await preview(plan)).confined]).toEqual([confined, confined]);
  if (plan.goal) return;
  expect((await preview(await server.get(`/v1/swarms/${swarm.id}/plan`))).confined).toBe(confined);
});

test.for(WITH_AN_AGENT)("%j cannot say `sandbox: false`", async (plan) => {
  const { detail } = await server.expectStatus(422, "POST", "/v1/swarms", { ...plan, sandbox: false });
  expect(detail).toContain("A swarm with an agent is always confined");
});

test("a template can ask for it, and cannot turn it off for a forge's events", async () => {
  const deploy = (fields) => {
    const files = { "swarms/lint.yaml": JSON.stringify({ subtasks: [command], ...fields }) };
    return swarmdex(["deploy", folder(files), "--strict"], { env: server.env });
  };
  for (const forge of ["github", "gitea"]) {
    const refused = await deploy({ sandbox: false, on: { [forge]: { event: "push" } } });
    expect(refused.stdout + refused.stderr).toContain("A swarm that a forge's event starts is always confined");
    expect(refused.exitCode).toBe(1);
  }
  await deploy({ sandbox: true });
  expect((await swarmdex(["run", "lint", "--dry-run", "--repo", repo.url], { env: server.env })).stdout).toContain(
    "It is confined",
  );
});

const CONFINING = [...ALL_LIMITS, "confined"];

test.for([
  ["a command", command, { claude: CONFINING }],
  ["an agent", task("a"), { claude: ALL_LIMITS, command: ["confined"] }],
  ["an agent's check", { ...task("a"), check: "true" }, { claude: CONFINING }],
  ["a read-only agent", { ...task("a"), needs_worktree: false }, { claude: ALL_LIMITS, other: ["confined"] }],
])("%s waits until the very executor that runs it confines", async ([, subtask, limits]) => {
  const abilities = { pool: newPool(), protocol: 2, executors: ["claude", "other", "command"] };
  const unfit = await scriptedRunner(server, { ...abilities, limits, confines: false });
  const swarm = await server.submit({ pool: abilities.pool, sandbox: true, subtasks: [subtask] });
  expect(swarm.reason).toContain('declares "confined" for the executors that this work needs');
  expect((await (await scriptedRunner(server, abilities)).got("a")).confined).toBe(true);
  expect(unfit.seen).toEqual([]);
});

test("a runner that confines nothing takes a person's commands, and a confined swarm's git steps", async () => {
  const pool = newPool();
  const runner = await scriptedRunner(server, {
    pool,
    confines: false,
    repos: [repo.url],
    kinds: ["subtask", "resolve"],
  });
  await server.submit({ pool, subtasks: [command] });
  await server.submit({ pool, repo, sandbox: true, subtasks: [command] });
  expect([(await runner.got("a")).confined, (await runner.got("resolve")).confined]).toEqual([false, false]);
});

test("the list of runners shows one that is unsandboxed", async () => {
  const pool = newPool();
  await scriptedRunner(server, { pool, name: "bare", unsandboxed: true });
  await scriptedRunner(server, { pool, name: "boxed" });
  const { stdout } = await swarmdex(["runners", "--pool", pool], { env: server.env });
  expect(stdout).toMatch(/bare .*unsandboxed/);
  expect(stdout).not.toMatch(/boxed .*unsandboxed/);
});

test.for([["--no-sandbox"], ["--allow-host", "example.com"], ["--allow-read", "/opt"]])(
  "%s is refused by a run on a server",
  async (flag) => {
    const { exitCode, stderr } = await swarmdex(["run", "--goal", "Mend it", ...flag], { env: server.env });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`${flag[0]} is for a local run`)]);
  },
);
