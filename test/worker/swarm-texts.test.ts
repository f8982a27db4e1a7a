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
