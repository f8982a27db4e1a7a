// The commands about swarms, with no server.
import { existsSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";

const SLOW = { timeout: 240_000 };
const file = (plan) => path.join(folder({ "s.json": JSON.stringify(plan) }), "s.json");

function setUp(settings = {}) {
  const options = { cwd: repository().checkout, env: { XDG_STATE_HOME: folder(), ...settings } };
  const cli = (...args) => swarmdex(args, options);
  async function json(...args) {
    const { stdout, stderr, exitCode } = await cli(...args, "--json");
    expect(stdout, stderr).not.toBe("");
    return { ...JSON.parse(stdout), exitCode, stderr };
  }
  return { ...options, cli, json, start: (...args) => startCommand(args, options) };
}

test("a run is held, read, approved, fails, and is retried, and prune spares it until then", SLOW, async () => {
  const { cli, json, cwd, env } = setUp();
  const marks = folder();
  const subtasks = [
    { id: "a", run: `echo . >> ${marks}/a; echo added > a` },
    { id: "b", dependencies: ["a"], approval: true, run: `echo trouble; test -e ${marks}/mended` },
  ];
  const { id, exitCode, stderr } = await json("run", file({ name: "Ledger", subtasks }));
  expect([exitCode, stderr]).toEqual([75, expect.stringContaining(`swarmdex approve ${id} b`)]);
  const short = id.slice(0, 8);

  expect((await cli("status", "--needs-person", "--search", "ledg")).stdout).toMatch(
    /running, needs a person .*Ledger/,
  );
  expect((await json("status", "--status", "failed")).swarms).toEqual([]);
  expect((await swarmdex(["status", id], { env, cwd: repository().checkout })).stderr).toContain("no local run");
  expect((await cli("status", short)).stdout).toContain(`swarmdex approve ${id} b`);
  expect((await cli("diff", short, "a")).stdout).toContain("+added");
  expect((await json("plan", short)).subtasks).toMatchObject(subtasks);
  const checkedOut = await json("checkout", short, "a", "--dir", path.join(folder(), "work"));
  expect(readFileSync(path.join(checkedOut.path, "a"), "utf8")).toBe("added\n");

  const { hold } = (await json("status", short, "b")).waiting_for;
  expect((await cli("approve", short, "b", "--hold", String(hold + 1))).exitCode).toBe(1);
  const approved = await json("approve", short, "b", "--hold", String(hold));
  expect([approved.exitCode, approved.status]).toEqual([1, "failed"]);
  expect(approved.stderr).toContain("b running");
  expect(approved.stderr).not.toContain("a running");
  expect((await cli("logs", short, "b")).stdout).toContain("trouble");
  expect(await json("prune", "--repo", ".", id)).toMatchObject({ removed: [], kept: [{ reason: "local" }] });

  folder({ mended: "" }, marks);
  const { branch, exitCode: retried } = await json("retry", short);
  expect([retried, git(cwd, "show", `${branch}:a`), readFileSync(`${marks}/a`, "utf8")]).toEqual([0, "added", ".\n"]);

  expect(await json("prune", "--repo", ".", id)).toMatchObject({ removed: [{ reason: "named" }], kept: [] });
});

test("a killed run shows as stopped, is resumed, and is cancelled from another command", SLOW, async () => {
  const { cli, json, start } = setUp();
  const marks = folder();
  const run = start("run", file({ subtasks: [{ id: "a", run: `touch ${marks}/began; sleep 100` }] }));
  const began = () => expect.poll(() => existsSync(`${marks}/began`), { timeout: 90_000 }).toBe(true);
  await began();
  await run.stop("SIGKILL");
  rmSync(`${marks}/began`);

  const { stopped } = await json("status");
  const [id] = stopped;
  expect((await cli("status")).stdout).toMatch(new RegExp(`${id} +stopped`));
  expect((await cli("status", id)).stdout).toContain(`swarmdex resume ${id}`);
  expect((await cli("logs", id, "a", "-f")).stderr).toContain("nothing to follow");
  expect((await cli("approve", id, "nobody")).exitCode).toBe(1);
  expect(existsSync(`${marks}/began`)).toBe(false);

  const resumed = start("resume", id, "--json");
  await began();
  expect((await json("status")).stopped).toEqual([]);
  expect((await json("cancel", id)).status).toBe("cancelled");
  const { exitCode, stdout } = await resumed.ended;
  expect([exitCode, JSON.parse(stdout).status]).toEqual([1, "cancelled"]);
});

test("a question is answered later, work is revised and rejected, and spend adds the runs up", SLOW, async () => {
  const model = new LLMock({ port: 0, host: "127.0.0.1" });
  const replies = [{ status: "question", result: "Which table?" }];
  model.on({ predicate: () => true }, () => ({
    toolCalls: [{ name: "finish", arguments: JSON.stringify(replies.shift() ?? { status: "done", result: "Done" }) }],
    usage: { input_tokens: 1000, output_tokens: 100 },
  }));
  await model.start();
  onTestFinished(() => model.stop());
  const { json } = setUp({ SWARMDEX_MODEL_API_KEY: "sk-a-key-for-tests", SWARMDEX_MODEL_BASE_URL: model.url });
  const subtasks = [
    { id: "a", instruction: "Look", needs_worktree: false, ask: true },
    { id: "b", instruction: "Tell", needs_worktree: false, dependencies: ["a"], approval: true },
  ];
  const plan = file({ repo: null, subtasks });

  const { id, exitCode, stderr } = await json("run", plan);
  expect([exitCode, stderr]).toEqual([75, expect.stringContaining(`swarmdex answer ${id} a`)]);
  const heldAfter = (round) => ({ exitCode: 75, subtasks: [{ round, status: "completed" }, { status: "blocked" }] });
  expect(await json("answer", id, "a", "Orders")).toMatchObject(heldAfter(2));
  expect(await json("revise", id, "a", "Again")).toMatchObject(heldAfter(3));
  const rejected = await json("reject", id, "b");
  expect(rejected).toMatchObject({ exitCode: 1, subtasks: [{ status: "completed" }, { status: "cancelled" }] });
  const other = await json("run", plan);

  const total = { cost_usd: expect.closeTo(rejected.stats.cost_usd + other.stats.cost_usd, 6), tokens: 4400 };
  expect(await json("spend")).toMatchObject({ total, by_agent: [{ name: "general-purpose", ...total }] });
});
