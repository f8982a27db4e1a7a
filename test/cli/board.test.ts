import { expect, test } from "vitest";
import { Board } from "../../cli/run/board.ts";
import { printable } from "../../cli/terminal.ts";

const subtasks = Array.from({ length: 10_000 }, (_, index) => ({ id: `t${index}`, stage: 0, status: "pending" }));
const event = (id, status, reason = null) => ({ type: "subtask", at: new Date().toISOString(), id, status, reason });

test.each([1, 3, 22])("10,000 subtasks fit in %i rows", (height) => {
  expect(new Board({ subtasks }, new Map()).lines(height)).toHaveLength(height);
});

test("what runs or failed is shown first, one harmless line each", () => {
  const board = new Board({ subtasks }, new Map());
  board.apply(event("t9000", "running"));
  board.apply(event("t9001", "failed", "one\n\x1b[2Jtwo"));
  expect(board.lines(3).map((line) => line.text)).toEqual([
    expect.stringContaining("t9000"),
    expect.stringMatching(/t9001 .* one two$/),
    expect.stringContaining("1 running, 1 failed, 9998 pending"),
  ]);
});

test("text from outside cannot steer the terminal", () => {
  expect(printable("a\x1b[31mb\x1b]52;c;eA==\x07c\b\u202E\r\n\td")).toBe("abc\uFFFD\uFFFD\n\td");
});

test("subtasks that are added on the way stand in their stage, between the git steps", () => {
  const board = new Board({ subtasks: [{ id: "plan", stage: 0, status: "completed" }] }, new Map([["plan", "Plan"]]));
  for (const kind of ["resolve", "integrate"]) board.apply({ ...event(null, "completed"), type: "step", kind });
  board.add([
    { id: "repair-1", stage: 2, agent: "repairer" },
    { id: "edit", stage: 1, agent: "implementer" },
  ]);
  board.apply(event("edit", "running"));
  expect(board.lines(9).map((line) => line.text)).toEqual(
    [
      /^git +✓ \(resolve\)/,
      /^stage 0 +✓ plan +Plan/,
      /^stage 1 +● edit +implementer/,
      /^stage 2 +· repair-1 +repairer/,
      /^git +✓ \(integrate\)/,
      /1 running, 1 blocked, 1 completed/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a withdrawn subtask leaves the board and can come back, stages move, and a skip reads as one", () => {
  const board = new Board({ subtasks: subtasks.slice(0, 3) }, new Map());
  const shown = () =>
    board
      .lines(9)
      .map((line) => line.text)
      .join("\n");
  board.apply({ type: "subtask_withdrawn", id: "t0" });
  board.apply({ ...event("t1", "cancelled"), skipped: true });
  board.refresh([{ id: "t2", stage: 1 }]);
  expect(shown()).toMatch(/^stage 0 +↷ t1.*\nstage 1 +○ t2.*\n.* 1 pending, 1 skipped$/);
  board.add([{ id: "t0", stage: 2, agent: "Explore" }]);
  board.apply(event("t0", "paused"));
  expect(shown()).toMatch(/stage 2 +\? t0 +Explore.*\n.* 1 paused, 1 pending, 1 skipped$/);
});

test("a row names its round and why it was sent back, and one that asks comes first", () => {
  const board = new Board({ subtasks }, new Map());
  const shown = () => board.lines(2).map((line) => line.text);
  board.apply(event("t7", "running"));
  board.apply({ ...event("t7", "pending", "The check failed"), round: 2 });
  board.apply({ ...event("t7", "running"), round: 2 });
  expect(shown()[0]).toMatch(/● t7 .* round 2 +The check failed$/);
  board.apply({ ...event("t7", "pending"), round: 2, phase: "review" });
  board.apply({ ...event("t7", "running"), round: 2, phase: "review" });
  expect(shown()[0]).toMatch(/ round 2 review$/);
  board.apply(event("t9", "blocked"));
  board.refresh([{ id: "t9", stage: 0, waiting_for: { kind: "answer" } }]);
  expect(shown()).toEqual([
    expect.stringMatching(/\? t9 .* an answer$/),
    expect.stringContaining("1 asking, 1 running"),
  ]);
});

test("a running subtask's wait stays on its row through the events of others, until it is over", () => {
  const board = new Board({ subtasks: subtasks.slice(0, 2) }, new Map());
  const read = (reason) => board.refresh([{ id: "t0", stage: 0, status: "running", reason }]);
  board.apply(event("t0", "running"));
  read("Waiting for the git host");
  board.apply(event("t1", "running"));
  expect(board.lines(3)[0].text).toMatch(/t0 .*Waiting for the git host$/);
  read(null);
  expect(board.lines(3)[0].text).not.toMatch(/Waiting/);
});
