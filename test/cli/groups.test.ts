// How the board, the plain log and `status` draw a found list.
import { expect, test, vi } from "vitest";
import { taskTable } from "../../cli/inspect/task-table.ts";
import { Board } from "../../cli/run/board.ts";
import { follow } from "../../cli/run/follow.ts";
import { plainProgress } from "../../cli/run/progress.ts";
import { printJson } from "../../cli/terminal.ts";

const at = "2026-01-01T00:00:00.000Z";
const task = (id, fields = {}) => ({ id, name: id, stage: 1, status: "blocked", attempts: 0, group: null, ...fields });
const group = task("each", { for_each: "{{ outputs.survey.found }}", max_items: 1000 });
const itemsOf = (count) =>
  Array.from({ length: count }, (_, index) =>
    task(`each-${index + 1}`, { group: "each", name: `each: p${index + 1}` }),
  );
const event = (id, status, fields = {}) => ({ type: "subtask", at, id, status, reason: null, ...fields });
const withdrawal = ({ id }) => ({ type: "subtask_withdrawn", at, id });
const textOf = (board, height = 40) => board.lines(height).map((line) => line.text);

async function written(stream, act) {
  const chunks = [];
  const spy = vi.spyOn(stream, "write").mockImplementation((text) => chunks.push(text));
  try {
    await act();
  } finally {
    spy.mockRestore();
  }
  return chunks.join("").trimEnd();
}

test("a group of 1,000 is a row of counts, with its failed and running items under it until they are withdrawn", () => {
  const board = new Board({ subtasks: [group, task("last", { stage: 2 })] }, new Map());
  const unknown = expect.stringContaining("for each of {{ outputs.survey.found }} (not known yet, at most 1,000)");
  expect(textOf(board)[0]).toEqual(unknown);

  const items = itemsOf(1000);
  items[999].name = "each: a\x1b]0;title\x07\r\x9b2Jb";
  board.add(items);
  for (const { id } of items.slice(0, 900)) board.apply(event(id, "completed"));
  for (const { id } of items.slice(900)) board.apply(event(id, "running"));
  board.apply(event("each-1000", "failed", { reason: "Exit code 1" }));
  const lines = textOf(board);
  expect(lines).toHaveLength(13);
  expect(lines[0]).toMatch(/● each .*1,000 items: 99 running, 1 failed, 900 completed$/);
  expect(lines[1]).toMatch(/ ✗ each-1000 +a b +0.0s +Exit code 1$/);
  expect(lines[2]).toMatch(/ ● each-901 +p901/);
  expect(textOf(board, 2)[0]).toContain("1,000 items");

  for (const item of items) board.apply(withdrawal(item));
  board.apply(event("each", "blocked"));
  expect(textOf(board)).toEqual([unknown, expect.stringContaining("last"), expect.stringContaining("2 blocked")]);
});

test("ruled out, skipped by a person and rejected are told apart", () => {
  const subtasks = [
    task("a", { status: "cancelled", skipped: true, skipped_by: "condition", when: "{{ outputs.s.x }}" }),
    task("b", { status: "cancelled", skipped: true, skipped_by: "person" }),
    task("c", { status: "cancelled", skipped: false, skipped_by: "rejection" }),
  ];
  const told = /a .*ruled out.*when {{ outputs.s.x }}\n.*b .*skipped by a person.*\n.*c .*rejected/;
  expect(textOf(new Board({ subtasks }, new Map())).join("\n")).toMatch(told);
  expect(taskTable({ id: "s", subtasks, steps: [] }, false)).toMatch(told);
});

test("status counts the items that need no look, and lists them on request", () => {
  const items = itemsOf(1000).map((item) => ({ ...item, status: item.id === "each-7" ? "failed" : "completed" }));
  const swarm = { id: "s", subtasks: [{ ...group, status: "failed" }, ...items], steps: [] };
  expect(taskTable(swarm, false).split("\n").slice(1)).toEqual([
    expect.stringMatching(/each +failed .*1,000 items: 1 failed, 999 completed$/),
    expect.stringMatching(/each-7 +failed .*p7$/),
    "999 items not shown. To list all: swarmdex status s --all",
  ]);
  expect(taskTable(swarm, true).split("\n")).toHaveLength(1002);
});

test.each(["completed", "failed"])("the plain log of 1,000 items that end %s stays short", async (status) => {
  const progress = plainProgress({}, { id: "s", created_at: at, subtasks: [group] });
  const items = itemsOf(1000);
  const log = await written(process.stderr, async () => {
    await progress.added(items, at);
    for (const { id } of items) {
      progress.event(event(id, "running"));
      progress.event(event(id, id === "each-7" ? "failed" : status));
    }
    for (const item of items) progress.event(withdrawal(item));
  });
  expect(log).toMatch(/each has 1,000 items: p1, .* and 995 more\n.*each-7 \(p7\) failed.*its items are withdrawn$/s);
  expect(log.split("\n").length).toBeLessThan(35);
});

test("events of items that are withdrawn by now take one read, and not one each", async () => {
  const items = itemsOf(1000);
  const overview = { status: "completed", created_at: at, stats: { wall_time_ms: 1 }, subtasks: [group] };
  const client = {
    async *watch() {
      for (const { id } of items) yield { event: event(id, "cancelled") };
      yield { event: { type: "swarm", at, status: "completed" } };
    },
    overview: vi.fn(async () => overview),
    swarm: async () => overview,
  };
  const progress = { event() {}, added() {}, refresh() {} };
  await follow(client, overview, progress, { interrupted: new AbortController().signal }, () => false);
  expect(client.overview).toHaveBeenCalledTimes(2);
});

test("JSON has no control character, and is the same value", async () => {
  const item = "a\x1b[2J\x9b2J\x7f\u202Eb\r\n";
  const json = await written(process.stdout, () => printJson(item));
  expect(json).toMatch(/^[ -~]+$/);
  expect(JSON.parse(json)).toBe(item);
});
