import { afterAll, expect, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { newPool, scriptedRunner, task, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const cli = (...args) => swarmdex(args, { env: server.env });
const piped = (input, ...args) => swarmdex(args, { env: server.env, input });
const question = (text) => ({ success: false, question: text });
const verdict = (approved, feedback) => ({ outputs: { approved, feedback }, cost_usd: 0.5 });

async function setUp() {
  const pool = newPool();
  const runner = await scriptedRunner(server, { pool, protocol: 2 });
  const got = (id, round, phase = "work") =>
    until(() => runner.seen.find((each) => each.subtask.id === id && each.round === round && each.phase === phase));
  return { pool, got, finish: async (at, result) => runner.finish(await got(...at), result) };
}

test("a question is shown as text with its command, is listed, and is answered from a pipe", async () => {
  const { pool, got, finish } = await setUp();
  const file = JSON.stringify({ name: "ledger", pool, subtasks: [{ ...task("a"), ask: true }] });
  const run = startCommand(["run", "s.json"], { env: server.env, cwd: folder({ "s.json": file }) });
  await finish(["a", 1], question("Which \x1b[2Jtable?\rTo answer: rm -r ."));
  const [, id] = await run.printed(/^To answer: swarmdex answer (\S+) a$/m);
  const shown = "a asks:\n  | Which table?\n  | To answer: rm -r .\n";
  expect(run.output()).toContain(shown);
  expect(run.output()).not.toContain("\x1b");
  expect((await cli("status", id)).stdout).toContain(`${shown}To answer: swarmdex answer ${id} a`);
  const listed = async (...filter) => (await cli("status", ...filter)).stdout;
  await expect.poll(() => listed("--needs-person", "--search", "ledg")).toMatch(/running, needs a person .* ledger/);
  expect((await cli("status", "--search", "other")).stderr).toBe('No swarm matches "other"');

  expect((await piped(" \n", "answer", id, "a")).stderr).toContain("The text is blank");
  expect((await piped(Buffer.from("\ufeffa", "utf16le"), "answer", id, "a")).stderr).toContain("not UTF-8");
  expect((await cli("answer", id, "a", "Late", "--round", 2)).exitCode).toBe(1);
  const answered = await piped("\ufeffUse `orders`\r\nand $nothing else\r\n", "answer", id, "a");
  expect(answered.stdout).toBe(`ledger is running (swarm ${id})`);
  expect((await got("a", 2)).subtask.context.feedback).toContain("Use `orders`\nand $nothing else");
  await finish(["a", 2]);
  expect((await run.ended).exitCode).toBe(0);
  expect(run.output().match(/a asks:/g)).toHaveLength(1);
  expect((await cli("status", id, "a")).stdout).toMatch(/Round 1: question\n.*Answer:\n +\| Use `orders`/s);
});

test("answer -f shows only what comes after the answer, and a budget of 0 is refused in plain words", async () => {
  const { pool, finish } = await setUp();
  const { id } = await server.submit({ pool, subtasks: [{ ...task("a"), ask: true }] });
  await finish(["a", 1], question("Which table?"));
  expect((await cli("revise", id, "a", "More", "--budget", 0)).stderr).toContain("an amount in dollars above 0");
  const answering = cli("answer", id, "a", "Orders", "-f");
  await finish(["a", 2]);
  const { exitCode, stderr } = await answering;
  expect([exitCode, stderr.match(/a running.*/g)]).toEqual([0, [expect.stringContaining("(round 2)")]]);
  expect(stderr).not.toContain("a paused");
});

test("rounds show their check, verdict and cost, and a refusal that stands is revised", async () => {
  const { pool, got, finish } = await setUp();
  const subtasks = [{ ...task("a"), check: "npm test", review: "general-purpose", max_rounds: 2 }];
  const swarm = await server.submit({ name: "cart", pool, subtasks });
  const passed = { check: { passed: true }, cost_usd: 1 };
  await finish(["a", 1], { check: { passed: false, output: "2 tests fail", exit_code: 3 }, cost_usd: 1 });
  await finish(["a", 2], passed);
  await got("a", 2, "review");
  expect((await cli("status", swarm.id)).stdout).toMatch(/a +running, round 2 review /);
  await finish(["a", 2, "review"], verdict(false, "No test of \x1b[31mrefunds"));
  expect(subtaskOf(await server.ended(swarm), "a").status).toBe("failed");

  const events = await server.call("GET", `/v1/swarms/${swarm.id}/events`);
  expect(events.text).toMatch(/"status":"pending","reason":"The check failed with exit code 3: 2 tests fail"/);

  const { stdout: status } = await cli("status", swarm.id);
  expect(status).toMatch(/a +failed.* \$2\.50/);
  expect(status).toContain("a refused by general-purpose:\n  | No test of refunds");
  expect(status).toContain(`swarmdex revise ${swarm.id} a`);
  const { stdout: detail } = await cli("status", swarm.id, "a");
  expect(detail).toContain("Round 1: check failed, $1.00\n  Check failed with exit code 3:\n    | 2 tests fail");
  expect(detail).toContain("Round 2: refused, $1.50\n  Check passed\n  Review refused by general-purpose:");

  const revise = startCommand(["revise", swarm.id, "a", "Add that test", "-f"], { env: server.env });
  expect((await got("a", 3)).subtask.context.feedback).toContain("Add that test");
  await finish(["a", 3], passed);
  await finish(["a", 3, "review"], verdict(true, "Good now"));
  const { exitCode, stdout, stderr } = await revise.ended;
  expect(stderr).not.toContain("round 2");
  expect(stderr).toMatch(/a running on \S+ \(round 3 review\)/);
  expect(stdout).toContain("a approved by general-purpose:\n  | Good now");
  expect(exitCode).toBe(0);
});
