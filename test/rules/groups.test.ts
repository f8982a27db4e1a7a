import { describe, expect, test, vi } from "vitest";
import { indexSwarm } from "../../worker/swarm/rules/state.ts";
import { Transition } from "../../worker/swarm/rules/transition.ts";
import { renderLiveOverview } from "../../worker/swarm/view/live.ts";
import { scene } from "./swarm-scene.ts";

const FOUND = "{{ outputs.survey.found }}";
const FINDS = { outputs: { found: { type: "list" } } };
const SURVEY_EACH_LAST = "survey each:survey last:each";

const numbers = (count) => Array.from({ length: count }, (_, index) => String(index));
const find = (run, found, id = "survey", more = {}) => run.end(id, { outputs: { found }, commit: null, ...more });
const ending = ({ swarm }) => [swarm.progress.status, swarm.progress.reason];
const shown = ({ swarm }, id) => renderLiveOverview(swarm, new Map()).subtasks.find((each) => each.id === id);

function fanOut(each = {}, { graph = SURVEY_EACH_LAST, fields = {}, ...keys } = {}) {
  return scene(graph, { fields: { survey: FINDS, each: { for_each: FOUND, ...each }, ...fields }, ...keys });
}

/** What was kept up step by step equals what waking would derive. */
function expectTrueIndexes({ swarm }) {
  const ids = (tasks) => tasks.map(({ node }) => node.id).sort();
  const indexes = ({ subtasks, stages, skipped }) => ({
    skipped,
    stages: stages.map(({ tasks, open }) => [ids(tasks), open]),
    tasks: [...subtasks.values()].map((task) => [ids(task.dependencies), ids(task.dependents), task.unmet]),
  });
  expect(indexes(swarm)).toEqual(indexes(indexSwarm(swarm)));
}

describe("a found list", () => {
  test("makes a subtask for each item, and what follows gets all their results and commits", () => {
    const run = fanOut();
    run.end("survey", { outputs: { found: ["api", "web"] } });
    expectTrueIndexes(run);
    expect(shown(run, "each")).toMatchObject({ for_each: FOUND, max_items: 100, dependencies: ["survey"], stage: 1 });
    expect(shown(run, "each-2")).toMatchObject({ name: "each: web", group: "each", stage: 1, status: "pending" });
    expect(run.startsFrom("each-1")).toEqual(["survey"]);
    run.end("each-1", { result: "one" });
    expect(run.statuses()).toMatchObject({ each: "blocked", last: "blocked" });
    run.end("each-2", { result: "two" });
    expect(run.assignment("last").subtask.context.dependency_results).toEqual({ "each-1": "one", "each-2": "two" });
    expect(run.startsFrom("last")).toEqual(["each-1", "each-2"]);
    expect(run.task("each").state).toMatchObject({ status: "completed", attempts: 0 });
  });

  test("gives each item its own check, review and rounds", () => {
    const run = fanOut({ check: "npm test", review: "general-purpose" });
    find(run, ["api"]);
    run.end("each-1", { check: { passed: false } });
    run.end("each-1", { check: { passed: true } });
    expect(shown(run, "each-1")).toMatchObject({ round: 2, phase: "review" });
    run.end("each-1", { commit: null, outputs: { approved: true, feedback: "" } });
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
  });

  test("keeps a reader of several items' work off the edge, which cannot merge", () => {
    const prepare = (planned) => Object.assign(planned[2].subtask, { placement: "edge" });
    const run = fanOut({}, { prepare });
    find(run, ["api", "web"]);
    run.complete("each-1", "each-2");
    expect(run.task("last").state.placement).toBe("shared");
  });

  test("is made once, though its result comes twice", () => {
    const run = fanOut();
    const ticket = run.start("survey");
    run.report(ticket, { outputs: { found: ["api"] } });
    run.report(ticket, { outputs: { found: ["api", "web"] } });
    expect(Object.keys(run.statuses())).toEqual(["survey", "each", "last", "each-1"]);
  });

  test("of 1,000 changes about as many rows as 1,000 that are written out", () => {
    const items = numbers(1000);
    function rowsChanged(each) {
      const update = vi.spyOn(Transition.prototype, "update");
      const run = fanOut(each);
      find(run, items);
      run.complete(...items.map((_, index) => `each-${index + 1}`), "last");
      const transitions = [...new Set(update.mock.contexts)];
      update.mockRestore();
      return transitions.reduce((sum, { tasks }) => sum + tasks.size, 0);
    }
    expect(rowsChanged({ max_items: 1000 })).toBeLessThan(rowsChanged({ for_each: items }) + 10);
  });

  test("waits for its stage, and holds up the next", () => {
    const run = fanOut({}, { graph: "survey slow each:survey beside:slow last:beside", advance: "stage" });
    find(run, ["api"]);
    expect(run.task("each-1")).toBeUndefined();
    run.complete("slow");
    expect(run.statuses()["each-1"]).toBe("pending");
    run.complete("beside");
    expect(run.statuses().last).toBe("blocked");
    run.complete("each-1");
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
    expectTrueIndexes(run);
  });

  test("feeds its items' outputs to another list and to a condition", () => {
    const fromItems = "{{ outputs.each.found }}";
    const fields = { again: { for_each: fromItems }, quiet: { unless: fromItems } };
    const run = fanOut(FINDS, { graph: "survey each:survey again:each quiet:each", fields });
    find(run, ["api", "web"]);
    find(run, ["a"], "each-1");
    find(run, ["b", "c"], "each-2");
    expect(run.task("again").state.list.items).toEqual(["a", "b", "c"]);
    expect(run.statuses()).toMatchObject({ "again-3": "pending", quiet: "skipped" });
    run.retry({ skip: ["each-2"] });
    expect(run.task("again").state.list.items).toEqual(["a"]);
    expect(run.task("again-2")).toBeUndefined();
    expectTrueIndexes(run);
  });
});

describe("a group with an approval", () => {
  test("shows its list first, and is approved once for all items and their retries", () => {
    const run = fanOut({ approval: true });
    expect(run.approve("each")).toMatchObject({ code: "no_list" });
    find(run, ["api", "web"]);
    expect(run.task("each").state).toMatchObject({
      waiting_for: { kind: "approval" },
      list: { items: ["api", "web"] },
    });
    expect(run.task("each-1")).toBeUndefined();
    run.approve("each");
    run.complete("each-1", "each-2");
    run.retry({ redo: ["each-1"] });
    run.complete("each-1");
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
  });

  test("asks again for a new list, and not for an empty one", () => {
    const run = fanOut({ approval: true });
    find(run, ["api"]);
    run.approve("each");
    run.retry({ redo: ["survey"] });
    find(run, ["web"]);
    expect(run.task("each").state.waiting_for).toEqual({ kind: "approval" });
    run.retry({ redo: ["survey"] });
    find(run, []);
    expect([run.statuses().last, run.swarm.progress.held]).toEqual(["pending", 0]);
  });

  test("is shown as rejected, until a person goes on without it", () => {
    const run = fanOut({ approval: true });
    find(run, ["api"]);
    run.reject("each");
    expect(shown(run, "each")).toMatchObject({ skipped: false, skipped_by: "rejection" });
    expect(run.advice()).toContainEqual({ skip: ["each"] });
    run.retry({ skip: ["each"] });
    expect(shown(run, "each")).toMatchObject({ skipped: true, skipped_by: "person" });
    expect(run.statuses().last).toBe("pending");
  });
});

describe.each(["approve", "reject"])("%s, with the hold that was read,", (verb) => {
  const plan = { result: JSON.stringify({ subtasks: [{ id: "a", instruction: "Edit", needs_worktree: true }] }) };
  const findOne = (run) => find(run, ["api"]);
  const gated = () => scene("survey gate:survey", { fields: { survey: FINDS, gate: { approval: true } } });
  const planned = () => scene("plan", { goal: "Tidy", approve_plan: true });

  test.each([
    ["each", "survey", () => fanOut({ approval: true }), findOne],
    ["gate", "survey", gated, findOne],
    ["plan", "plan", planned, (run) => run.end("plan", { ...plan, commit: null })],
  ])("is refused for %s once %s is redone, and can be repeated otherwise", (id, maker, begin, make) => {
    const run = begin();
    make(run);
    const old = shown(run, id).waiting_for.hold;
    run.retry({ redo: [maker] });
    expect(run[verb](id, old)).toMatchObject({ status: 409 });
    make(run);
    expect(run[verb](id, old)).toMatchObject({ code: "wrong_hold" });
    const { hold } = shown(run, id).waiting_for;
    expect([run[verb](id, hold), run[verb](id, hold)]).toEqual([null, null]);
    expect(run.task(id).state).toMatchObject({ approved: verb === "approve", waiting_for: null });
  });

  test.each([{ notes: { a: "Delete the tests too" } }, { skip: ["a"] }, { after: { a: ["b"] } }])(
    "is refused for a plan once %j has changed it",
    (change) => {
      const run = planned();
      const subtasks = ["a", "b"].map((id) => ({ id, instruction: "Edit", needs_worktree: true }));
      run.end("plan", { result: JSON.stringify({ subtasks }), commit: null });
      const old = shown(run, "plan").waiting_for.hold;
      expect(run.retry(change)).toBeNull();
      expect(run[verb]("plan", old)).toMatchObject({ code: "wrong_hold" });
      expect(run[verb]("plan", shown(run, "plan").waiting_for.hold)).toBeNull();
    },
  );
});

describe("a bad item", () => {
  function withFailedItem() {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.complete("each-1");
    run.fail("each-2");
    return run;
  }

  test.each(["complete", "fail"])("fails its group only when the last item has ended (%s)", (end) => {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.fail("each-1");
    expect(run.statuses()).toMatchObject({ each: "blocked", "each-2": "pending", last: "blocked" });
    run[end]("each-2");
    expect(shown(run, "each")).toMatchObject({ status: "failed", reason: expect.stringContaining("each-1") });
    expect(shown(run, "last")).toMatchObject({ status: "cancelled", reason: 'Depends on "each", which failed' });
    expect(ending(run)).toEqual(["failed", expect.stringMatching(/^Subtask "each-1" did not complete/)]);
    expect(run.advice()).toContainEqual({});
    expectTrueIndexes(run);
  });

  test("can be skipped while the others run", () => {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.fail("each-1");
    const ticket = run.start("each-2");
    run.retry({ skip: ["each-1"] });
    run.report(ticket, {});
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
  });

  test("that was skipped behind a failure does not end its group while another runs", () => {
    const run = fanOut({}, { graph: `${SURVEY_EACH_LAST} other` });
    find(run, ["api", "web"]);
    run.retry({ after: { "each-1": ["other"] } });
    run.retry({ skip: ["each-1"] });
    const ticket = run.start("each-2");
    run.fail("other");
    expect(run.statuses()).toMatchObject({ each: "blocked", "each-2": "running", last: "blocked" });
    run.report(ticket, {});
    expect(run.statuses()).toMatchObject({ each: "cancelled", "each-2": "completed", last: "cancelled" });
    expect(ending(run)).toEqual(["failed", expect.stringMatching(/^Subtask "other" did not complete/)]);
    run.retry({});
    run.complete("other");
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
    expectTrueIndexes(run);
  });

  test("stays failed while another is revised, and is restarted by any retry", () => {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.fail("each-1");
    run.fail("each-2");
    run.revise("each-1", "Try the other way");
    expect(run.statuses()).toMatchObject({ each: "blocked", "each-1": "pending", "each-2": "failed" });
    run.complete("each-1");
    expect(run.statuses()).toMatchObject({ each: "failed", last: "cancelled" });
    run.retry({ redo: ["each-1"] });
    expect(run.statuses()).toMatchObject({ each: "blocked", "each-1": "pending", "each-2": "pending" });
  });

  test("does not hold up the next stage of another branch", () => {
    const run = fanOut({}, { graph: "survey slow each:survey beside:slow last:beside", advance: "stage" });
    find(run, ["api"]);
    run.complete("slow", "beside");
    run.fail("each-1");
    expect(run.statuses()).toMatchObject({ each: "failed", last: "pending" });
  });

  test("is named as the cause, and runs again alone", () => {
    const run = withFailedItem();
    expect(ending(run)).toEqual(["failed", 'Subtask "each-2" did not complete: It broke']);
    run.retry();
    run.complete("each-2");
    expect([run.task("each-1").state.attempts, run.startsFrom("last")]).toEqual([1, ["each-1", "each-2"]]);
  });

  test.each([{ skip: ["each-2"] }, { skip_unfinished: true }])("is dropped by %j, and the others stay", (retry) => {
    const run = withFailedItem();
    expect(run.advice()).toContainEqual(retry);
    run.retry(retry);
    expect(run.statuses()).toMatchObject({ each: "completed", "each-1": "completed", "each-2": "skipped" });
    expect(run.startsFrom("integrate")).toEqual(["each-1"]);
  });

  test("can be revised, which its group cannot", () => {
    const run = withFailedItem();
    expect(run.retry({ notes: { each: "Be careful" } })).toMatchObject({ code: "is_group" });
    run.revise("each-2", "Try the other way");
    run.complete("each-2");
    expect(run.revise("each", "Again")).toMatchObject({ code: "is_group" });
    expect(run.statuses().last).toBe("pending");
  });

  test("that conflicts with another is redone on top of it", () => {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.complete("each-1", "each-2");
    run.conflict("last", "each-1", "each-2");
    run.retry(run.advice()[0]);
    expect(run.startsFrom("each-2")).toEqual(["each-1"]);
    run.complete("each-2");
    expect(run.statuses()).toMatchObject({ each: "completed", last: "pending" });
  });
});

describe("the items are withdrawn with all that built on them", () => {
  test("when what made the list is redone", () => {
    const run = fanOut({}, { on_conflict: "resolve" });
    find(run, ["api", "web"]);
    run.complete("each-1", "each-2");
    run.conflict("last", "each-1", "each-2");
    run.complete("resolve-1", "last");
    run.retry({ redo: ["survey"] });
    expect(run.statuses()).toEqual({ survey: "pending", each: "blocked", last: "blocked" });
    find(run, ["cli"]);
    run.complete("each-1");
    expect([shown(run, "each-1").name, run.startsFrom("last")]).toEqual(["each: cli", ["each-1"]]);
    expectTrueIndexes(run);
  });

  test.each(["redo", "revise"])(
    "when a person has its maker %s while they run, and a late result is ignored",
    (verb) => {
      const run = fanOut();
      find(run, ["api", "web"]);
      const late = run.start("each-1");
      if (verb === "redo") run.retry({ redo: ["survey"] });
      else run.revise("survey", "Look again");
      find(run, ["cli"]);
      run.report(late, {});
      expect(run.statuses()).toEqual({ survey: "completed", each: "blocked", last: "blocked", "each-1": "pending" });
      expectTrueIndexes(run);
    },
  );

  test.each([
    ["skip", { each: "skipped", last: "pending" }],
    ["redo", { each: "blocked", last: "blocked", "each-1": "pending", "each-2": "pending" }],
  ])("when a person names the group to %s", (key, statuses) => {
    const run = fanOut();
    find(run, ["api", "web"]);
    run.complete("each-1");
    const late = run.start("each-2");
    run.retry({ [key]: ["each"] });
    run.report(late, {});
    expect(run.statuses()).toEqual({ survey: "completed", ...statuses });
    expect(run.startsFrom("last")).toEqual([]);
    expectTrueIndexes(run);
  });
});

describe("under a budget", () => {
  function withSpentBudget(startsBoth) {
    const run = fanOut({}, { graph: "survey each:survey", budget: { usd: 10, tokens: null } });
    find(run, ["api", "web"]);
    const first = run.start("each-1");
    const second = startsBoth && run.start("each-2");
    run.report(first, { cost_usd: 10 });
    return { run, second };
  }

  test("items that have all started end their group", () => {
    const { run, second } = withSpentBudget(true);
    run.report(second, {});
    expect(run.statuses().each).toBe("completed");
    expect(run.task("integrate").state.status).toBe("pending");
  });

  test("the items that have not started are cancelled, and the finished ones can be kept for nothing", () => {
    const { run } = withSpentBudget(false);
    expect(ending(run)).toEqual(["failed", expect.stringContaining("The budget of $10 is spent")]);
    expect(run.retry({ skip_unfinished: true })).toBeNull();
    expect(run.startsFrom("integrate")).toEqual(["each-1"]);
  });
});

describe("a list that does not fit", () => {
  const MANY = { max_items: 10_000 };
  const waiters = numbers(30).map((number) => `w${number}:each`);
  test.each([
    ["max_items is 2", { max_items: 2 }, 3, SURVEY_EACH_LAST],
    ["at most 10,000 subtasks", MANY, 9998, SURVEY_EACH_LAST],
    ["at most 8 MiB", { instruction: "Edit ".repeat(20_000) }, 100, SURVEY_EACH_LAST],
    ["at most 100,000 dependencies", MANY, 4000, `survey each:survey ${waiters.join(" ")}`],
  ])("fails its group with %j, and each step that is offered is accepted", (cause, each, count, graph) => {
    const steps = [{ redo: ["survey"] }, { skip: ["each"] }, { skip_unfinished: true }];
    for (const step of steps) {
      const run = fanOut(each, { graph });
      find(run, numbers(count));
      expect(ending(run)).toEqual(["failed", expect.stringContaining(cause)]);
      expect([run.task("each-1"), run.advice()]).toEqual([undefined, steps]);
      expect(run.retry(step)).toBeNull();
      expect(run.swarm.progress.status).not.toBe("failed");
    }
  });

  test("is one item longer than the longest that does", () => {
    const run = fanOut({ ...MANY, instruction: null, run: "true" });
    find(run, numbers(9997));
    expect([run.swarm.subtasks.size, run.swarm.progress.counts.pending]).toEqual([10_000, 9997]);
  });
});

describe("a condition", () => {
  const fields = { survey: FINDS, mend: { when: FOUND, approval: true }, fine: { unless: FOUND } };

  test("skips a subtask without asking anyone, and is decided again when its output is redone", () => {
    const run = scene("survey mend:survey fine:survey last:mend", { fields });
    find(run, []);
    expect(shown(run, "mend")).toMatchObject({ skipped: true, skipped_by: "condition", waiting_for: null });
    expectTrueIndexes(run);
    run.complete("fine", "last");
    run.retry({ redo: ["survey"] });
    find(run, ["api"]);
    expect(run.statuses()).toEqual({ survey: "completed", mend: "blocked", fine: "skipped", last: "blocked" });
    expect(run.startsFrom("integrate")).toEqual([]);
  });

  test("does not bring back what a person has skipped", () => {
    const run = scene("survey mend:survey fine:survey", { fields });
    find(run, []);
    run.retry({ skip: ["mend"], redo: ["survey"] });
    find(run, ["api"]);
    expect(shown(run, "mend").skipped_by).toBe("person");
  });

  test.each([
    [{ when: FOUND }, "outputs.survey.found, which says no"],
    [{ for_each: FOUND }, "Its list is empty"],
  ])("%j may leave nothing to do or to verify, and the swarm says why", (mend, why) => {
    const run = scene("survey mend:survey", { fields: { survey: FINDS, mend }, verify: "npm test" });
    find(run, []);
    expect(ending(run)).toEqual(["completed", expect.stringContaining(why)]);
    expect([run.swarm.progress.branch, run.task("integrate").state.attempts]).toEqual([null, 0]);
  });

  test("leaves `verify` to run if other work ran, though nothing changed", () => {
    const run = scene("survey mend:survey probe", { fields: { survey: FINDS, mend: { when: FOUND } }, verify: "make" });
    find(run, []);
    run.end("probe", { commit: null });
    expect(run.task("integrate").state.status).toBe("pending");
  });

  test("is not decided by a subtask that failed, and reads that of a skipped one as empty", () => {
    const run = scene("survey mend:survey fine:survey", { fields });
    run.fail("survey");
    expect(run.statuses()).toMatchObject({ mend: "cancelled", fine: "cancelled" });
    run.retry({ skip: ["survey"] });
    expect(run.statuses()).toMatchObject({ mend: "skipped", fine: "pending" });
  });

  test("may be one of 3,000 in a chain", () => {
    const ids = numbers(3000).map((number) => `c${number}`);
    const graph = ids.map((id, index) => `${id}:${ids[index - 1] ?? "survey"}`).join(" ");
    const chain = Object.fromEntries(ids.map((id) => [id, { when: FOUND }]));
    const run = scene(`survey ${graph}`, { fields: { survey: FINDS, ...chain } });
    find(run, []);
    expect([run.swarm.progress.status, run.swarm.skipped]).toEqual(["completed", 3000]);
  });
});

test("a swarm whose planner is skipped has nothing to verify, so a broken base cannot keep it from completing", () => {
  const run = scene("plan", { goal: "Tidy", verify: "npm test" });
  run.retry({ skip: ["plan"] });
  expect(ending(run)).toEqual(["completed", "Completed without the skipped plan"]);
  expect(run.task("integrate").state.attempts).toBe(0);
});

test("a name gets its output when the subtask is released", () => {
  const run = scene("survey fix:survey", { fields: { survey: FINDS, fix: { name: `Fix ${FOUND}` } } });
  find(run, ["api"]);
  expect(shown(run, "fix").name).toBe('Fix ["api"]');
  run.retry({ redo: ["survey"] });
  expect(shown(run, "fix").name).toBe(`Fix ${FOUND}`);
});
