import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { MUTANTS } from "./mutants.mjs";
import { FAULTS } from "./world.ts";

const SCRIPT = fileURLToPath(new URL("simulate.mjs", import.meta.url));
const simulate = (...flags) => execa(process.execPath, [SCRIPT, ...flags], { reject: false });

const HAPPENINGS = [
  ...["swarm_completed", "swarm_failed", "swarm_cancelled", "swarm_reopened", "swarm_expired", "branch_published"],
  ...["lease_lost", "lease_returned", "lease_timed_out", "late_result_fenced", "kept_result_sent", "budget_spent"],
  ...["approve", "reject", "retry", "step_retry", "step_redo", "step_redo_after", "step_skip", "note_delivered"],
  ...["named_completed", "named_running", "named_in_running_swarm", "subtask_withdrawn"],
  ...["lasting_conflict", "lasting_throw", "outage_waited", "held_wait_shown"],
  ...["answer", "revise", "step_revise", "feedback_delivered", "accepted_in_later_round", "share_given"],
  ...["check_failed", "refused", "wrong_outputs", "question", "out_of_steps", "out_of_budget"].map(
    (how) => `judged_${how}`,
  ),
  ...["planned_added", "resolver_added", "repairer_added"],
];

/** Few swarms get as far as these. The seeds are fixed, and the floor leaves room for a change to the rules. */
const LIST_HAPPENINGS = [
  ...["", "_after_approval", "_in_stage", "_under_budget", "_again"].map((how) => `group_grew${how}`),
  ...["maker", "group", "item"].flatMap((what) => [`redo_of_${what}`, `skip_of_${what}`]),
  ...["group_completed", "empty_group_completed", "list_too_long", "ruled_out", "ruling_taken_back"],
  ...["item_delivered", "item_results_delivered", "item_skipped", "item_withdrawn", "item_withdrawn_with_commit"],
];

test("the invariants hold through 1,000 seeds, in which every fault occurs", { timeout: 300_000 }, async () => {
  const { stdout, stderr } = await simulate("--seeds", "1000", "--json");
  expect(stderr).toBe("");
  const { seeds, tally } = JSON.parse(stdout);
  expect(seeds).toBe(1000);
  expect([...Object.keys(FAULTS), ...HAPPENINGS].filter((name) => !(tally[name] >= 50))).toEqual([]);
  expect(LIST_HAPPENINGS.filter((name) => !(tally[name] >= 20))).toEqual([]);
});

test.each(Object.keys(MUTANTS))("the simulation fails without %s", async (safeguard) => {
  const { stderr, exitCode } = await simulate("--without", safeguard, "--json");
  expect(stderr).toMatch(/^Seed \d+ broke: /);
  expect(exitCode).toBe(1);
});

test("a failure prints a command that replays it, the same way each time", async () => {
  const { stderr } = await simulate("--without", "fencing");
  const flags = /npm run simulate -- (.*)/.exec(stderr)[1].split(" ");
  const [first, second] = await Promise.all([simulate(...flags), simulate(...flags)]);
  const upToFailure = ({ stdout }) => stdout.slice(0, stdout.indexOf(" (", stdout.indexOf("BROKEN")));
  expect(upToFailure(first)).toMatch(/webhook.*BROKEN/s);
  expect(upToFailure(second)).toBe(upToFailure(first));
  expect(stderr).toContain(upToFailure(first).split("BROKEN: ")[1]);
});
