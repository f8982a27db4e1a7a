import path from "node:path";
import { afterAll, beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { scriptedRunner } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { startOnTerminal } from "../support/terminal.ts";

const server = await startServer();
afterAll(server.stop);
const { env } = server;

const subtasks = [
  { id: "007", agent: "Explore", instruction: "Count the owls:\n- barn\n- tawny \u202E\x1b[2J", needs_worktree: false },
  { id: "tell", instruction: "Tell of them", dependencies: ["007"], needs_worktree: false },
];
const asked = [];
beforeEach(async () => {
  await scriptedRunner(server, {
    name: "planner",
    answer({ swarm_name, subtask }) {
      asked.push({ swarm_name, ...subtask });
      return { result: subtask.id === "plan" ? JSON.stringify({ subtasks }) : `Did ${subtask.id}` };
    },
  });
});
const ranIn = (name) => asked.filter((each) => each.swarm_name === name).map((each) => each.id);

test("a goal's plan is shown, held, saved as a file that runs, and approved", async () => {
  const run = startCommand(["run", "--goal", "Report on owls", "--approve-plan", "--budget", "2.5"], { env });
  const [, id] = await run.printed(/swarmdex approve (\S+) plan/);
  await run.printed(/007 added for Explore, after plan: Count the owls.*\n.*tell added for general-purpose, after 007/);
  expect(ranIn("Report on owls")).toEqual(["plan"]);

  const { stdout } = await swarmdex(["plan", id], { env });
  expect(parse(stdout)).toMatchObject({ description: "Report on owls", budget: { usd: 2.5 }, subtasks });
  expect([stdout.includes("\u202E"), stdout.includes("\x1b")]).toEqual([false, false]);
  expect(JSON.parse((await swarmdex(["plan", id, "--json"], { env })).stdout)).toEqual(parse(stdout));

  await swarmdex(["approve", id, "plan"], { env });
  expect(await run.ended).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("Did tell") });
  const again = await swarmdex(["run", path.join(folder({ "owls.yaml": stdout }), "owls.yaml")], { env });
  expect(again.exitCode, again.stderr).toBe(0);
  expect(ranIn("Report on owls")).toEqual(["plan", "007", "tell", "007", "tell"]);
});

test("on a terminal a held plan is shown, and approved in place", async () => {
  const run = startOnTerminal(["run", "--goal", "Ask me", "--approve-plan"], { env });
  await run.shows(/\| +instruction: Tell of them.*Approve the plan\?/s);
  expect([run.screen().includes("\u202E"), ranIn("Ask me")]).toEqual([false, ["plan"]]);
  run.type("yes\r");
  expect([await run.exitCode, ranIn("Ask me")], run.screen()).toEqual([0, ["plan", "007", "tell"]]);
});

test("--plan-only prints the plan and leaves nothing running", async () => {
  const { stdout, stderr, exitCode } = await swarmdex(["run", "--goal", "Only plan", "--plan-only"], { env });
  expect([exitCode, parse(stdout)], stderr).toMatchObject([0, { subtasks }]);
  const { status } = await server.get(`/v1/swarms/${/\(swarm (\S+)\)/.exec(stderr)[1]}`);
  expect([status, ranIn("Only plan")]).toEqual(["cancelled", ["plan"]]);
});

test("a goal whose plan is refused has none to save", async () => {
  const run = await swarmdex(["run", "--goal", "Too much", "--max-subtasks", 1, "--json"], { env });
  expect([run.exitCode, run.stderr]).toEqual([1, expect.stringContaining("max_subtasks, which is 1")]);
  expect(await swarmdex(["plan", JSON.parse(run.stdout).id], { env })).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringContaining("ended without a plan"),
  });
});

test("a deployed template plans from its goal", async () => {
  const template = "inputs: { bird: {} }\ngoal: Find every {{ inputs.bird }}";
  const deployed = await swarmdex(["deploy", folder({ "swarms/find.yaml": template })], { env });
  expect(deployed.exitCode, deployed.stdout + deployed.stderr).toBe(0);
  const run = await swarmdex(["run", "find", "--input", "bird=heron"], { env });
  expect(run.exitCode, run.stderr).toBe(0);
  expect(asked.find((each) => each.swarm_name === "find").instruction).toMatch(/## Goal\n\nFind every heron$/);
});

test("a local goal has the repository's own planner", async () => {
  const cwd = folder({ "agents/planner.md": "---\nname: planner\ndescription: Plans.\n---\nPlan.\n" });
  const { stdout, stderr } = await swarmdex(["run", "--goal", "Tidy", "--dry-run"], { cwd });
  expect(stdout, stderr).toMatch(/plan +planner /);
});

test.for([
  [[], /a swarm file, a template's name or --goal/],
  [["--goal", "fix", "it"], /needs quotes/],
  [["--goal", " "], /--goal.*It is blank/],
  [["--goal", "x", "--on-conflict", "ours"], /--on-conflict: .*resolve/],
  [["--goal", "x", "--max-subtasks", "0"], /--max-subtasks: /],
  [["--goal", "x", "--on-verify-failure", "repair"], /needs --verify/],
  [["job.yaml", "--plan-only"], /--plan-only needs a goal/],
  [["find", "--verify", "true"], /--verify cannot change the deployed template/, env],
])("run %j is refused", async ([args, cause, env]) => {
  const cwd = folder({ "job.yaml": "subtasks: [{ run: 'true' }]" });
  expect(await swarmdex(["run", ...args], { cwd, env })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(cause),
  });
});

test("a planner that misspells an output is told so, and its next plan follows the list", async () => {
  const survey = { id: "survey", instruction: "Look", needs_worktree: false, outputs: { birds: { type: "list" } } };
  const count = { id: "count", instruction: "Count {{ item }}", dependencies: ["survey"], needs_worktree: false };
  const seen = [];
  await scriptedRunner(server, {
    name: "lister",
    pool: "lists",
    protocol: 2,
    answer({ subtask, round }) {
      seen.push(subtask.instruction);
      if (subtask.id === "survey") return { outputs: { birds: ["owl", "wren"] } };
      const for_each = `{{ outputs.survey.${round === 1 ? "brids" : "birds"} }}`;
      return { result: subtask.id === "plan" ? JSON.stringify([survey, { ...count, for_each }]) : "Two" };
    },
  });
  const swarm = await server.ended(await server.submit({ goal: "Count the birds", pool: "lists" }));
  expect(swarm.status, swarm.reason).toBe("completed");
  expect(seen[1]).toContain('did you mean "birds"?');
  expect(
    seen
      .slice(3)
      .map((text) => text.split("\n")[0])
      .sort(),
  ).toEqual(["Count <untrusted>owl</untrusted>", "Count <untrusted>wren</untrusted>"]);
});
