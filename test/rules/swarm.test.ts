// The swarm's rules, as statements. The simulation tries them together and under faults.
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../schema/limits.ts";
import { untoldEnds } from "../../worker/swarm/rules/end.ts";
import { scene } from "./swarm-scene.ts";

const PRICE = { changed_files: ["price"] };
const planOf = (...ids) => ({ commit: null, result: JSON.stringify(ids.map((id) => ({ id, instruction: "Edit" }))) });

describe("a retry", () => {
  test("with a note redoes completed work, and all that stands on it, and nothing else", () => {
    const s = scene("a b:a c:b other");
    s.complete("a", "b", "other");
    s.fail("c");
    s.retry({ notes: { a: "Use seven" } });
    expect(s.statuses()).toEqual({ a: "pending", b: "blocked", c: "blocked", other: "completed" });
    expect(s.startsFrom("a")).toEqual([]);
  });

  test("stops what runs on the dropped work, whose result then decides nothing", () => {
    const s = scene("a b:a");
    s.complete("a");
    const ticket = s.start("b");
    s.retry({ skip: ["a"] });
    expect(s.swarm.outbox.stop).toMatchObject([{ ticket }]);
    s.report(ticket, { cost_usd: 2 });
    expect([s.statuses().b, s.startsFrom("b"), s.swarm.progress.cost_usd]).toEqual(["pending", [], 2]);
  });

  test("that skips the unfinished still redoes one that it names", () => {
    const s = scene("a b");
    s.fail("a");
    s.fail("b");
    s.retry({ skip_unfinished: true, notes: { a: "Use seven" } });
    expect(s.statuses()).toEqual({ a: "pending", b: "skipped" });
  });

  test("gives a subtask that it skips no new dependency, whose work the merge would then leave out", () => {
    const s = scene("a b:a other");
    s.fail("a");
    s.retry({ skip: ["a"] });
    s.complete("b", "other");
    expect(s.retry({ skip: ["a"], after: { a: ["other"] } })).toMatchObject({ ok: false, status: 422 });
    expect(s.startsFrom("integrate")).toEqual(["b", "other"]);
  });

  test("refuses further dependencies that would make a subtask larger than its row", () => {
    const others = Array.from({ length: 40 }, (_, index) => String(index).padStart(128, "x"));
    const context = { metadata: { blob: "x".repeat(LIMITS.subtaskBytes - 2000) } };
    const s = scene(`a ${others.join(" ")}`, { fields: { a: { context } } });
    s.fail("a");
    expect(s.retry({ after: { a: others } }).detail).toMatch(/"a" is larger than the limit of 1.5 MiB/);
    expect(s.task("a").state).toMatchObject({ status: "failed", dependencies: [] });
    expect(s.retry({ after: { a: others.slice(0, 2) } })).toBe(null);
  });

  test("stops a merge that is under way", () => {
    const s = scene("a b");
    s.complete("a", "b");
    const ticket = s.start("integrate");
    s.retry({ skip: ["b"] });
    s.report(ticket, {});
    expect([s.swarm.progress.commit, s.startsFrom("integrate")]).toEqual([null, ["a"]]);
  });

  test("adds a note to the earlier ones, up to a limit", () => {
    const s = scene("a");
    s.retry({ notes: { a: "First" } });
    s.retry({ notes: { a: "Second" } });
    expect(s.feedback("a")).toBe("First\n\nSecond");
    const refusals = [1, 2, 3, 4].map(() => s.retry({ notes: { a: "x".repeat(16_384) } })?.code);
    expect(refusals).toEqual([undefined, undefined, undefined, "notes_too_long"]);
  });

  test("asks again for an approval that was given on top of other work", () => {
    const s = scene("a gate:a last:gate", { fields: { gate: { approval: true } } });
    s.complete("a");
    s.approve("gate");
    s.complete("gate");
    s.retry({ redo: ["a"] });
    s.complete("a");
    expect(s.task("gate").state).toMatchObject({ status: "blocked", waiting_for: { kind: "approval" } });
  });

  test("names no subtask once publishing has begun", () => {
    const s = scene("a");
    s.complete("a", "integrate");
    expect(s.retry({ skip: ["a"] }).code).toBe("already_verified");
    s.complete("publish");
    expect(s.retry({ skip: ["a"] }).code).toBe("nothing_to_retry");
  });

  test("refuses a cycle, an unknown subtask, and work that the budget cannot pay for", () => {
    const s = scene("a b:a c:b", { budget: { usd: 1, tokens: null } });
    s.end("a", { cost_usd: 1 });
    const requests = [{ after: { a: ["c"] } }, { after: { a: ["ghost"] } }, { skip: ["b"] }];
    expect(requests.map((each) => s.retry(each).code)).toEqual(["invalid_plan", "unknown_subtask", "budget_spent"]);
    expect(s.advice()).toEqual([{ budget: { usd: 2, tokens: null } }, { skip_unfinished: true }]);
    expect(s.retry({ skip_unfinished: true })).toBe(null);
    expect(s.startsFrom("integrate")).toEqual(["a"]);
  });
});

describe("a skipped subtask", () => {
  test("stays skipped while the work before it is redone, and its dependents wait for that", () => {
    const s = scene("a b:a c:b");
    s.complete("a");
    s.fail("b");
    s.retry({ skip: ["b"] });
    s.complete("c");
    s.retry({ redo: ["a"] });
    expect(s.statuses()).toEqual({ a: "pending", b: "skipped", c: "blocked" });
    s.complete("a");
    expect([s.statuses().c, s.startsFrom("c")]).toEqual(["pending", ["a"]]);
  });

  test("passes on the failure of the work before it", () => {
    const s = scene("a b:a c:b");
    s.retry({ skip: ["b"] });
    s.fail("a");
    expect([s.swarm.progress.status, s.task("c").state.reason]).toEqual(["failed", 'Depends on "a", which failed']);
  });

  test("comes back when it is named to be redone", () => {
    const s = scene("a b:a");
    s.retry({ skip: ["a"] });
    s.retry({ redo: ["a"] });
    expect(s.statuses()).toEqual({ a: "pending", b: "blocked" });
  });

  test("may be one of 5,000 in a chain", () => {
    const ids = Array.from({ length: 5000 }, (_, index) => `t${index + 1}`);
    const s = scene(["t0", ...ids.map((id, index) => `${id}:t${index}`), "last:t5000"].join(" "));
    s.retry({ skip: ids });
    s.complete("t0");
    expect(s.startsFrom("last")).toEqual(["t0"]);
  });

  test("leaves nothing to verify if all the others are skipped too", () => {
    const s = scene("a", { verify: "make test" });
    s.end("a", { commit: null });
    s.fail("integrate", { fault: "verify" });
    s.retry(s.advice().at(-1));
    expect(s.swarm.progress).toMatchObject({ status: "completed", branch: null });
  });
});

describe("a conflict", () => {
  function conflicted(keys) {
    const s = scene("shared cart:shared tidy:cart orders:shared docs:orders log:tidy,docs", keys);
    for (const id of ["shared", "cart", "orders"]) s.end(id, PRICE);
    for (const id of ["tidy", "docs"]) s.end(id, { changed_files: [id] });
    s.conflict("log", "tidy", "docs");
    return s;
  }

  test("blames those that changed the file on one side only, and offers each way out", () => {
    const s = conflicted();
    expect(s.swarm.progress.reason).toMatch(/Merge conflict in price between cart \(.*\) and orders \(/);
    const ways = [{ after: { orders: ["cart"] } }, { skip: ["orders"] }, { skip: ["cart"] }, { skip_unfinished: true }];
    expect(s.advice()).toEqual(ways);
  });

  test("blames a subtask whose list of files was cut, if no other changed the file", () => {
    const s = scene("codemod tidy:codemod orders");
    s.end("codemod", { changed_files: Array.from({ length: 500 }, (_, index) => `file${index}`) });
    s.end("tidy", { changed_files: ["notes"] });
    s.end("orders", PRICE);
    s.conflict("integrate", "tidy", "orders");
    expect(s.swarm.progress.reason).toMatch(/between codemod .* and orders/);
  });

  test("ends with both sides kept when one is redone on top of the other", () => {
    const s = conflicted();
    s.retry({ after: { orders: ["cart"] } });
    expect(s.startsFrom("orders")).toEqual(["shared", "cart"]);
    expect(["orders", "docs", "log"].map((id) => s.task(id).state.stage)).toEqual([2, 3, 4]);
    expect(s.statuses()).toMatchObject({ cart: "completed", tidy: "completed", docs: "blocked" });
  });

  test("is met once, however many subtasks merge the same work", () => {
    const s = scene("a b c:a,b d:b,a e:a", { on_conflict: "resolve" });
    s.complete("a", "b");
    s.conflict("c", "a", "b");
    expect(s.statuses()).toMatchObject({ c: "blocked", d: "blocked", e: "running" });
    s.complete("resolve-1");
    expect([s.statuses().d, s.task("d").state.attempts]).toEqual(["pending", 0]);
    expect(s.startsFrom("d")).toContain("resolve-1");
  });

  test("loses its resolver when a side is dropped", () => {
    const s = conflicted({ on_conflict: "resolve" });
    s.fail("resolve-1");
    expect(s.advice()).toContainEqual({ skip: ["orders"] });
    s.retry({ skip: ["orders"] });
    s.complete("docs");
    expect([s.task("resolve-1"), s.startsFrom("log")]).toEqual([undefined, ["tidy", "docs"]]);
    expect(s.swarm.progress.counts).toMatchObject({ cancelled: 1, failed: 0 });
  });

  test("gets its resolver under `advance: stage` too", () => {
    const s = conflicted({ on_conflict: "resolve", advance: "stage" });
    s.complete("resolve-1", "log");
    expect(s.startsFrom("integrate")).toEqual(["log"]);
  });
});

describe("a plan", () => {
  test("that is made again withdraws its subtasks, frees their ids and needs a new approval", () => {
    const s = scene("plan", { goal: "Tidy", approve_plan: true });
    s.end("plan", planOf("a", "b"));
    s.approve("plan");
    s.complete("a");
    s.retry({ notes: { plan: "Leave b alone" } });
    expect(s.statuses()).toEqual({ plan: "pending" });
    s.end("plan", planOf("a"));
    expect([s.statuses(), s.task("plan").state.waiting_for]).toEqual([
      { plan: "completed", a: "blocked" },
      { kind: "approval" },
    ]);
  });

  test("that is rejected can be asked for again, made again, or dropped", () => {
    const s = scene("plan", { goal: "Tidy", approve_plan: true });
    s.end("plan", planOf("a"));
    s.reject("plan");
    expect(s.advice()).toEqual([{}, { redo: ["plan"] }, { skip_unfinished: true }]);
  });
});

test("a base commit that cannot be found is not answered with advice to skip the work", () => {
  const s = scene("a b", { findsBase: false });
  s.fail("resolve");
  expect(s.advice()).toEqual([{}]);
});

test("a rejected subtask can be asked for again or skipped", () => {
  const s = scene("a b:a", { fields: { a: { approval: true } } });
  s.reject("a");
  expect(s.advice()).toEqual([{}, { skip: ["a"] }, { skip_unfinished: true }]);
});

test("a subtask leaves the edge if it has come to need a merge", () => {
  const atEdge = (planned) => Object.assign(planned[2].subtask, { placement: "edge" });
  const s = scene("a b look:a", { prepare: atEdge });
  s.retry({ after: { look: ["b"] } });
  s.complete("a", "b");
  const { placement, need } = s.task("look").state;
  expect([placement, s.swarm.config.needs[need].edge]).toEqual(["shared", false]);
});

test("a branch that has moved is merged and verified again, and no subtask runs twice", () => {
  const s = scene("a", { verify: "make test" });
  s.complete("a", "integrate");
  s.fail("publish", { fault: "branch_moved" });
  s.retry(s.advice()[0]);
  s.end("resolve", { commit: "f".repeat(40) });
  s.complete("integrate", "publish");
  expect([s.swarm.progress.status, s.swarm.progress.base, s.task("a").state.attempts]).toEqual([
    "completed",
    "f".repeat(40),
    1,
  ]);
});

test("a history stays bounded, and forgets no spend that D1 lacks", () => {
  const s = scene("a");
  const giveBack = () => s.fail("a", { pause_seconds: 0, cost_usd: 1, ref: "refs/swarmdex/a/b" });
  for (let count = 0; count < 30; count++) giveBack();
  expect(s.task("a").state.history).toHaveLength(30);
  s.swarm.outbox.recorded = s.swarm.progress.revision;
  giveBack();
  expect([s.task("a").state.history.length, s.swarm.progress.cost_usd]).toEqual([11, 31]);
});

test("each end is owed to `notify`, as it was, whatever the swarm has done since", () => {
  const s = scene("a", { notify: "https://hooks.example/" });
  s.fail("a");
  s.retry();
  s.cancel();
  expect(untoldEnds(s.swarm.outbox).map(({ progress }) => progress.status)).toEqual(["failed", "cancelled"]);
});
