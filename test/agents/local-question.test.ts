import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startOnTerminal } from "../support/terminal.ts";
import { CLAUDE, calling, done, ending, startModel, write } from "./pinned.ts";

const model = await startModel();
afterAll(() => model.stop());

/** A script is chosen by the first task whose text is in the request, so the answer selects the second round's. */
function setUp() {
  const answered = model.task(done("Used the table"));
  const asking = model.task(calling(write("draft.md")), ending({ status: "question", result: "Which table?" }));
  const subtasks = [
    { id: "a", instruction: asking.instruction, needs_worktree: true, ask: true },
    { id: "b", run: "sleep 2; echo B > b" },
  ];
  const file = path.join(folder({ "s.json": JSON.stringify({ subtasks }) }), "s.json");
  const env = model.env();
  env.PATH += `${path.delimiter}${path.dirname(CLAUDE)}`;
  return { answered, file, env, cwd: repository().checkout };
}

test("a local run with no terminal finishes what it can, leaves, and goes on with the answer", async () => {
  const { answered, file, env, cwd } = setUp();
  const left = await swarmdex(["run", file, "--json"], { env, cwd });
  const { id, subtasks } = JSON.parse(left.stdout);
  expect(left.stderr).toContain(`a asks:\n  | Which table?\nTo answer: swarmdex answer ${id} a`);
  expect([left.exitCode, subtasks[1].status]).toEqual([75, "completed"]);

  const ended = await swarmdex(["answer", id, "a", answered.instruction, "--json"], { env, cwd });
  expect(ended.exitCode, ended.stderr).toBe(0);
  const { branch } = JSON.parse(ended.stdout);
  expect([git(cwd, "show", `${branch}:draft.md`), git(cwd, "show", `${branch}:b`)]).toEqual(["text", "B"]);
});

test("a local run on a terminal asks in place, and takes a pasted answer whole", async () => {
  const { answered, file, env, cwd } = setUp();
  const run = startOnTerminal(["run", file], { env, cwd });
  await run.shows(/\| Which table\?\s+Your answer.*> /s);
  run.type(`${answered.instruction}\r\rAnd keep the index\r\r`);
  expect(await run.exitCode, run.screen()).toBe(0);
  expect(answered.requests[0].text).toContain(`${answered.instruction}\n\nAnd keep the index`);
  expect(git(cwd, "show", `${run.screen().match(/Branch (\S+)/)[1]}:draft.md`)).toBe("text");
});
