// A graph that follows what it finds, as the command shows it with no server.
import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, repository } from "../support/files.ts";
import { startOnTerminal } from "../support/terminal.ts";

const SLOW = { timeout: 240_000 };
const EACH = {
  id: "each",
  dependencies: ["survey"],
  for_each: "{{ outputs.survey.found }}",
  env: { ITEM: "{{ item }}" },
  run: 'test "$ITEM" != bad',
};
const MEND = { id: "mend", dependencies: ["survey"], when: "{{ outputs.survey.found }}", run: "touch mended" };

function setUp(found, others) {
  const foundFile = path.join(folder(), "found");
  const find = (list) => writeFileSync(foundFile, JSON.stringify({ found: list }));
  find(found);
  const survey = { id: "survey", run: `cat ${foundFile} > "$SWARMDEX_OUTPUTS"`, outputs: { found: { type: "list" } } };
  const agents = folder({ "swarms/job.json": JSON.stringify({ subtasks: [survey, ...others] }, null, 1) });
  const options = { cwd: repository().checkout, env: { XDG_STATE_HOME: folder() } };
  return {
    agents,
    file: path.join(agents, "swarms/job.json"),
    find,
    options,
    cli: (...args) => swarmdex(args, options),
  };
}

const idIn = (text) => text.match(/\(swarm ([^)]+)\)/)[1];

test("a dry run and check mark what only a run can tell", SLOW, async () => {
  const last = { id: "last", dependencies: ["each"], env: { ALL: "{{ outputs.survey.found }}" }, run: "true" };
  const { agents, file, cli } = setUp([], [{ ...EACH, max_items: 7 }, MEND, last]);
  for (const { stdout, stderr } of [await cli("run", file, "--dry-run"), await cli("check", agents)]) {
    expect(stdout, stderr).toMatch(/each .*for each of {{ outputs.survey.found }} \(not known yet, at most 7\)/);
    expect(stdout).toMatch(/mend .*runs when {{ outputs.survey.found }}\n +last .*reads {{ outputs.survey.found }}/);
  }
});

test("a swarm with nothing to do exits 0, and says why there is no branch", SLOW, async () => {
  const { file, cli } = setUp([], [EACH, MEND]);
  const { exitCode, stdout, stderr } = await cli("run", file);
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toMatch(/mend ruled out: it runs when .*outputs.survey.found/);
  expect(stdout).toMatch(
    /Nothing to do for "each" \(also: mend\)\. Its list is empty.*Ruled out: mend.*there is no branch/s,
  );
});

test("a bad item is named, a redone list replaces the items, and one item is skipped", SLOW, async () => {
  const { file, find, cli } = setUp(["api", "bad"], [EACH]);
  const first = await cli("run", file);
  const id = idIn(first.stderr);
  expect([first.exitCode, first.stderr]).toEqual([1, expect.stringContaining("each has 2 items: api, bad")]);
  expect(first.stdout).toContain("each-2 (bad) failed");

  find(["bad", "web", "docs"]);
  const redone = await cli("retry", id, "--redo", "survey");
  expect(redone.stderr).toMatch(/each: its items are withdrawn.*each has 3 items: bad, web, docs/s);
  expect(redone.stdout).toContain(`swarmdex retry ${id} --skip each-1`);

  const skipped = await cli("retry", id, "--skip", "each-1");
  expect([skipped.exitCode, skipped.stdout]).toEqual([0, expect.stringContaining("Skipped by a person: each-1 (bad)")]);
  expect((await cli("status", id, "--all")).stdout).toMatch(/3 items: 1 skipped by a person, 2 completed\n.*each-1 /);
});

test("an approval shows the list first, with nothing in it that steers the terminal", SLOW, async () => {
  const { file, options } = setUp(["api", "a\x1b]0;hidden\x07\x9b2J\nb"], [{ ...EACH, approval: true }]);
  const run = startOnTerminal(["run", file], options);
  await run.shows(/Approve each\?/);
  expect(run.screen()).toContain(String.raw`| each-2  "a\u001b]0;hidden\u0007\u009b2J\nb"`);
  run.type("y\r");
  expect(await run.exitCode, run.screen()).toBe(0);
  expect(run.screen()).toContain("2 items: 2 completed");
  for (const control of ["\x1b]", "\x07", "\x9b"]) expect(run.screen()).not.toContain(control);
});
