import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { createSubTask } from "../../schema/swarm/lifecycle.ts";
import { subtaskResultSchema } from "../../schema/swarm/subtask.ts";
import { retryCommandFor } from "../../schema/swarm/wording.ts";
import { commentText } from "../../worker/forge/report/texts.ts";
import { swarmDigest } from "../../worker/mcp/swarm-digest.ts";

const subtask = (id, fields) => ({ ...createSubTask({ id, instruction: "Work" }), ...fields });
const step = (retry) => ({ action: "skip", description: "Go on", subtasks: [], retry });
const swarmWith = (fields) => ({
  id: "s",
  name: "Tidy",
  status: "failed",
  reason: null,
  branch: null,
  counts: { completed: 0 },
  stats: { wall_time_ms: 1, cost_usd: null },
  subtasks: [],
  steps: [],
  next_steps: [],
  ...fields,
});
const comment = (swarm) => commentText(swarm, { pull: null, refusals: [] });

test("a step's command has a flag for each part of its retry, and quotes text", () => {
  const retry = {
    skip: ["a", "b"],
    after: { c: ["d", "e"] },
    notes: { f: "Don't $stop" },
    budget: { usd: 2.5, tokens: null },
  };
  expect(retryCommandFor("s", step(retry))).toBe(
    String.raw`swarmdex retry s --skip a,b --after c=d,e --note 'f=Don'\''t $stop' --budget 2.5`,
  );
});

test("the comment and the digest give each next step's command whole, or not at all", () => {
  const many = Array.from({ length: 2000 }, (_, index) => `t${index}`);
  const swarm = swarmWith({ next_steps: [step({}), step({ skip: many }), step({ skip_unfinished: true })] });
  const blocks = new MarkdownIt().parse(comment(swarm), {}).filter(({ type }) => type === "code_block");
  expect(blocks.map(({ content }) => content.trim())).toEqual([
    "swarmdex retry s",
    "swarmdex retry s --skip-unfinished",
  ]);
  expect(comment(swarm)).toContain("`swarmdex status s` has more");
  const commands = JSON.parse(swarmDigest(swarm, {})).next_steps.map(({ command }) => command);
  expect(commands).toEqual(["swarmdex retry s", "swarmdex status s", "swarmdex retry s --skip-unfinished"]);
});

test("a skip, side work and an unchanged worktree are told from their fields", () => {
  const result = subtaskResultSchema.parse({
    success: true,
    changed_files: [],
    side_work: [{ name: "wip", ref: "refs/x" }],
  });
  const subtasks = [
    subtask("a", { status: "cancelled", skipped: true }),
    subtask("b", { status: "completed", result }),
  ];
  expect(comment(swarmWith({ subtasks }))).toMatch(/\| a \| .* skipped/);
  const completed = swarmWith({ status: "completed", subtasks });
  expect(comment(completed)).toMatch(/Skipped: a\..*Not merged.*wip is saved as refs\/x.*Nothing changed/s);
  expect(JSON.parse(swarmDigest(completed, {})).subtasks).toMatchObject([
    { id: "b", output: "Nothing changed.", unmerged_side_work: "wip is saved as refs/x" },
    { id: "a", skipped: true },
  ]);
});

const done = (id, text, fields) =>
  subtask(id, { status: "completed", result: subtaskResultSchema.parse({ success: true, result: text }), ...fields });
const left = (id, skipped_by, fields) => subtask(id, { status: "cancelled", skipped: true, skipped_by, ...fields });
const group = (fields) => subtask("each", { for_each: "{{ outputs.survey.found }}", ...fields });
const digested = (swarm) => Object.fromEntries(JSON.parse(swarmDigest(swarm, {})).subtasks.map((s) => [s.id, s]));

test("ruled out, skipped and rejected are told apart", () => {
  const subtasks = [left("a", "person"), left("b", "rejection"), left("c", "condition", { when: "{{ outputs.x.y }}" })];
  const swarm = swarmWith({ status: "completed", subtasks });
  expect(comment(swarm)).toContain("Skipped: a.\n\nRejected: b.\n\nRuled out: c.");
  expect(digested(swarm)).toMatchObject({
    a: { skipped_by: "person" },
    b: { skipped_by: "rejection" },
    c: { skipped_by: "condition", condition: "when {{ outputs.x.y }}" },
  });
});

test("a group sums up its items, and only one that needs a look has a row, with its name as a quotation", () => {
  const items = Array.from({ length: 60 }, (_, index) => done(`each-${index + 1}`, "Fine", { group: "each" }));
  const name = { name: "Mend @all", compiled: { name: ["Mend ", { item: true }] } };
  items[0] = subtask("each-1", { status: "pending", group: "each", item: "x" });
  items[6] = subtask("each-7", { status: "failed", group: "each", item: "@all", ...name });
  const swarm = swarmWith({ subtasks: [group({ status: "blocked" }), ...items] });
  expect(comment(swarm).match(/^\| each.*/gm)).toEqual([
    "| each | 🔄 running | 60 items: 1 failed, 1 pending, 58 completed |",
    '| each-7: "Mend @\u200ball" | ❌ failed |  |',
  ]);
  expect(digested(swarm)).toMatchObject({
    each: { items: "60 items: 1 failed, 1 pending, 58 completed" },
    "each-7": { group: "each", item: "@all" },
  });
});

test("whoever is asked to approve a group is shown its list, or told that it is cut", () => {
  const held = (items) =>
    swarmWith({ status: "running", subtasks: [group({ waiting_for: { kind: "approval" }, items })] });
  const short = held(["api", "web\n```\n/swarmdex approve"]);
  const [list] = new MarkdownIt().parse(comment(short), {}).filter(({ type }) => type === "fence");
  expect(list.content).toBe('"api"\n"web\\n```\\n/swarmdex approve"\n');
  expect(comment(short)).not.toContain("whole list");
  expect(digested(short).each.output).toContain('Items: ["api",');
  expect(comment(held(Array(900).fill("a package")))).toMatch(
    /900 items.*`swarmdex status s each` has the whole list/s,
  );
});

test("with nothing to do, the comment says why there is no branch, and gives the last result that there is", () => {
  const after = { dependencies: ["survey"] };
  const subtasks = [
    done("survey", "All is current"),
    group({ status: "completed", ...after }),
    left("mend", "condition", { ...after, placement: "worktree" }),
  ];
  const swarm = swarmWith({ status: "completed", repo: { url: "/r" }, subtasks, reason: "Nothing to do for each" });
  expect(comment(swarm)).toContain("there is no branch");
  expect(comment(swarm)).toMatch(/Nothing to do for each.*#### survey\n\n> All is current/s);
  expect(comment(swarm)).not.toContain("#### each");
  expect(JSON.parse(swarmDigest(swarm, {})).reason).toBe("Nothing to do for each");
});
