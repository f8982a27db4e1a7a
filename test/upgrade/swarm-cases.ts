// A swarm at each kind of wait and end: how a release gets it there, and how it must go on after the upgrade.
// An archive holds the cases that existed when it was saved, so keep a case's name, plan and `before` as they are.
import { task } from "../support/scripted-runner.ts";

export const SETTINGS = {
  SWARMDEX_NOTIFY_SECRET: `whsec_${Buffer.alloc(32, 2).toString("base64")}`,
  SWARMDEX_RETENTION_DAYS: "3650",
  SWARMDEX_HISTORY_DAYS: "36500",
  SWARMDEX_MODEL_PRIMARY: "team-model",
  // Longer than a test, so that its runners need no heartbeat.
  SWARMDEX_LEASE_SECONDS: "600",
};

export const REPO = "https://git.example/shop.git";
export const ALL_KINDS = ["subtask", "resolve", "integrate", "publish"];

/** The kinds of work that each pool's runner takes before the upgrade. Afterwards each pool has one that takes all. */
export const POOLS = {
  default: ALL_KINDS,
  "no-integrate": ["subtask", "resolve"],
  "no-publish": ["subtask", "resolve", "integrate"],
  unserved: [],
};

const repo = { url: REPO };
const failure = (error, more) => ({ success: false, error, commit: null, ref: null, changed_files: null, ...more });
const planned = (...subtasks) => ({ result: JSON.stringify({ subtasks }) });
const held = (subtask) => ({ ...subtask, approval: true });

export const RUNNING = null;
export const PASSING_FAULT = failure("The network is down", { retryable: true });
export const NEW_PLAN = planned(task("x"), task("y", "x"));
const FIRST_PLAN = planned(task("a"), task("b", "a"));
const BROKEN = failure("It broke");
const CONFLICT = failure("Merge conflict in shared.txt", { fault: "conflict" });
const VERIFY_FAILED = failure("verify exited with 1", { fault: "verify", result: "2 tests fail" });
const CHECK_FAILED = { check: { passed: false, output: "1 test fails", exit_code: 1 } };
const QUESTION = failure(null, { question: "Euros or cents?" });
const REFUSED = { outputs: { approved: false, feedback: "Name the unit" } };
// The pause outlasts the stop of the server.
const OUTAGE = failure("Overloaded", { retryable: true, outage: { service: "model", retry_after_seconds: 15 } });
const SUCCEEDS = {};

const SIDES = [task("a"), task("b")];
const CHAIN = [task("a"), task("b", "a")];
const LONG_CHAIN = [...CHAIN, task("c", "b")];
const CHECKED = { ...task("a"), check: "npm test" };
const REVIEWED = { ...task("a"), review: "general-purpose" };
const FOUND_LIST = [
  { ...task("survey"), outputs: { found: { type: "list" } } },
  { ...task("each", "survey"), instruction: "Work on {{ item }}", for_each: "{{ outputs.survey.found }}" },
  task("last", "each"),
];
const FOUND = { outputs: { found: ["the cart", "the till"] } };

/**
 * - `before`: for a subtask or a git step, what each attempt reports before the upgrade. Any other attempt succeeds.
 * - `requests`: what a person asks before the upgrade, each after the statuses to wait for.
 * - `rests`: the statuses at which it is saved, of the swarm and of its subtasks and steps.
 * - `failsAtTheLastMoment`: what its running attempt reports just before the server stops.
 * - `resume`: the request that a person makes after the upgrade.
 * - `runs`: all the subtasks that then run, once for each round and review.
 * - `told`: words that a subtask's instruction or context must hold.
 * - `merges`: whose commits the final merge is given.
 */
export const CASES = {
  "a running attempt and its dependent": {
    plan: { repo, subtasks: LONG_CHAIN },
    before: { b: [RUNNING] },
    rests: { swarm: "running", b: "running", c: "blocked" },
    keepsLease: true,
    runs: ["c"],
    merges: ["c"],
  },
  "waiting for its stage": {
    plan: { advance: "stage", subtasks: [...SIDES, task("c", "a")] },
    before: { b: [RUNNING] },
    rests: { swarm: "running", a: "completed", b: "running", c: "blocked" },
    keepsLease: true,
    runs: ["c"],
  },
  "waiting for approval": {
    plan: { repo, subtasks: [task("a"), held(task("b", "a"))] },
    rests: { swarm: "running", a: "completed", b: "blocked" },
    resume: ["subtasks/b/approve"],
    runs: ["b"],
    merges: ["b"],
  },
  "waiting for its plan's approval": {
    plan: { goal: "Tidy the logs", approve_plan: true },
    before: { plan: [FIRST_PLAN] },
    rests: { swarm: "running", plan: "completed", a: "blocked" },
    resume: ["subtasks/plan/approve"],
    runs: ["a", "b"],
  },
  "a planner in its second round": {
    plan: { goal: "Tidy the logs" },
    before: { plan: [planned(task("a", "ghost")), RUNNING] },
    rests: { swarm: "running", plan: "running" },
    runs: ["plan", "x", "y"],
    told: { plan: "ghost" },
  },
  "waiting for a runner": {
    plan: { pool: "unserved", subtasks: CHAIN },
    rests: { swarm: "running", a: "pending" },
    runs: ["a", "b"],
  },
  "waiting for the base commit": {
    plan: { pool: "unserved", repo, subtasks: SIDES },
    rests: { swarm: "running", resolve: "pending" },
    runs: ["a", "b"],
    merges: ["a", "b"],
  },
  "in a back-off": {
    plan: { subtasks: [{ ...task("a"), max_attempts: 5 }] },
    // The third fault is reported just before the server stops, and its pause is seconds long.
    before: { a: [PASSING_FAULT, PASSING_FAULT, RUNNING] },
    rests: { swarm: "running", a: "running" },
    failsAtTheLastMoment: PASSING_FAULT,
    runs: ["a"],
  },
  "waiting for a resolver of the final merge": {
    plan: { repo, on_conflict: "resolve", subtasks: SIDES },
    before: { integrate: [CONFLICT], "resolve-1": [RUNNING] },
    rests: { swarm: "running", "resolve-1": "running" },
    runs: ["resolve-1"],
    told: { "resolve-1": "Work on b" },
    merges: ["resolve-1"],
  },
  "waiting for a resolver of a subtask's start": {
    plan: { repo, on_conflict: "resolve", subtasks: [...SIDES, task("c", "a", "b")] },
    before: { c: [CONFLICT], "resolve-1": [RUNNING] },
    rests: { swarm: "running", "resolve-1": "running", c: "blocked" },
    runs: ["c", "resolve-1"],
    merges: ["c"],
  },
  "waiting for a repairer": {
    plan: { repo, verify: "npm test", on_verify_failure: "repair", subtasks: SIDES },
    before: { integrate: [VERIFY_FAILED], "repair-1": [RUNNING] },
    rests: { swarm: "running", "repair-1": "running" },
    runs: ["repair-1"],
    told: { "repair-1": "2 tests fail" },
    merges: ["repair-1"],
  },
  "waiting to integrate": {
    plan: { pool: "no-integrate", repo, subtasks: SIDES },
    rests: { swarm: "running", integrate: "pending" },
    runs: [],
    merges: ["a", "b"],
  },
  "waiting to publish": {
    plan: { pool: "no-publish", repo, subtasks: SIDES },
    rests: { swarm: "running", publish: "pending" },
    runs: [],
  },
  "failed on a conflict in the final merge": {
    plan: { repo, subtasks: SIDES },
    before: { integrate: [CONFLICT] },
    rests: { swarm: "failed" },
    resume: ["retry", { skip: ["b"] }],
    runs: [],
    merges: ["a"],
  },
  "failed on verify": {
    plan: { repo, verify: "npm test", subtasks: SIDES },
    before: { integrate: [VERIFY_FAILED] },
    rests: { swarm: "failed" },
    resume: ["retry", { notes: { b: "Mind the tests" } }],
    runs: ["b"],
    told: { b: "Mind the tests" },
    merges: ["a", "b"],
  },
  "failed by its budget": {
    plan: { budget: { usd: 0.25 }, subtasks: CHAIN },
    rests: { swarm: "failed", b: "cancelled" },
    resume: ["retry", { budget: { usd: 5 } }],
    runs: ["b"],
  },
  "failed by a rejection": {
    plan: { subtasks: [task("a"), held(task("b", "a"))] },
    requests: [[{ a: "completed" }, "subtasks/b/reject"]],
    rests: { swarm: "failed" },
    resume: ["retry", { skip: ["b"] }],
    runs: [],
  },
  cancelled: {
    plan: { pool: "unserved", subtasks: CHAIN },
    requests: [[{ a: "pending" }, "cancel"]],
    rests: { swarm: "cancelled" },
    resume: ["retry"],
    runs: ["a", "b"],
  },
  "failed again with a note": {
    plan: { subtasks: CHAIN },
    before: { a: [BROKEN, BROKEN] },
    requests: [[{ swarm: "failed" }, "retry", { notes: { a: "The first note" } }]],
    rests: { swarm: "failed" },
    resume: ["retry"],
    runs: ["a", "b"],
    told: { a: "The first note" },
  },
  "failed after a skip": {
    plan: { repo, subtasks: LONG_CHAIN },
    before: { b: [BROKEN], c: [BROKEN] },
    requests: [[{ swarm: "failed" }, "retry", { skip: ["b"] }]],
    rests: { swarm: "failed", c: "failed" },
    resume: ["retry"],
    runs: ["c"],
    merges: ["c"],
  },
  "a completed goal": {
    plan: { repo, goal: "Tidy the logs" },
    before: { plan: [FIRST_PLAN] },
    rests: { swarm: "completed" },
    runs: [],
  },
  "an end that notify has not been told": {
    plan: { subtasks: [task("a")] },
    notifies: true,
    rests: { swarm: "completed" },
    runs: [],
  },

  // The release refused these retries, or lost something by them.
  "failed on a conflict at a subtask's start": {
    plan: { repo, subtasks: [...SIDES, task("c", "a", "b")] },
    before: { c: [CONFLICT] },
    rests: { swarm: "failed" },
    resume: ["retry", { skip: ["b"] }],
    runs: ["c"],
    merges: ["c"],
  },
  "failed after a skip, with the work before it to redo": {
    plan: { repo, subtasks: LONG_CHAIN },
    before: { b: [BROKEN], c: [BROKEN] },
    requests: [[{ swarm: "failed" }, "retry", { skip: ["b"] }]],
    rests: { swarm: "failed", c: "failed" },
    resume: ["retry", { notes: { a: "Another way" } }],
    runs: ["a", "c"],
    told: { a: "Another way" },
  },
  "failed with a note, and given a second": {
    plan: { subtasks: [task("a")] },
    before: { a: [BROKEN, BROKEN] },
    requests: [[{ swarm: "failed" }, "retry", { notes: { a: "The first note" } }]],
    rests: { swarm: "failed" },
    resume: ["retry", { notes: { a: "The second note" } }],
    runs: ["a"],
    told: { a: /The first note.*The second note/s },
  },
  "a failed goal, with its plan to redo": {
    plan: { repo, goal: "Tidy the logs" },
    before: { plan: [FIRST_PLAN], b: [BROKEN] },
    rests: { swarm: "failed" },
    resume: ["retry", { notes: { plan: "Plan it again" } }],
    runs: ["plan", "x", "y"],
    told: { plan: "Plan it again" },
    merges: ["y"],
  },

  // Saved since 0.2.0.
  "in a second round after a failed check": {
    plan: { repo, subtasks: [CHECKED, task("b", "a")] },
    before: { a: [CHECK_FAILED, RUNNING] },
    rests: { swarm: "running", a: "running", b: "blocked" },
    runs: ["a", "b"],
    told: { a: "1 test fails" },
    merges: ["b"],
  },
  "in its second review": {
    plan: { repo, subtasks: [REVIEWED] },
    before: { a: [SUCCEEDS, REFUSED, { result: "Prices are in cents" }, RUNNING] },
    rests: { swarm: "running", a: "running" },
    runs: ["a"],
    told: { a: /Prices are in cents.*Name the unit/s },
    merges: ["a"],
  },
  "waiting for an answer": {
    plan: { subtasks: [{ ...task("a"), ask: true }] },
    before: { a: [QUESTION] },
    rests: { swarm: "running", a: "blocked" },
    resume: ["subtasks/a/answer", { text: "Whole cents" }],
    runs: ["a"],
    told: { a: /Euros or cents\?.*Whole cents/s },
  },
  "waiting out an outage": {
    // It fails if the wait is taken for a used attempt.
    plan: { subtasks: [{ ...task("a"), max_attempts: 1 }] },
    before: { a: [RUNNING] },
    rests: { swarm: "running", a: "running" },
    failsAtTheLastMoment: OUTAGE,
    runs: ["a"],
  },
  "with a found list half done": {
    plan: { repo, subtasks: FOUND_LIST },
    before: { survey: [FOUND], "each-2": [RUNNING] },
    rests: { swarm: "running", "each-1": "completed", "each-2": "running", last: "blocked" },
    runs: ["each-2", "last"],
    told: { "each-2": "the till", last: /Did each-1.*Did each-2/ },
    merges: ["last"],
  },
  "with a subtask that is ruled out": {
    plan: {
      repo,
      subtasks: [
        { ...task("a"), outputs: { needed: { type: "boolean" } } },
        { ...task("b", "a"), when: "{{ outputs.a.needed }}" },
        { ...task("c", "a"), unless: "{{ outputs.a.needed }}" },
      ],
    },
    before: { a: [{ outputs: { needed: false } }], c: [RUNNING] },
    rests: { swarm: "running", a: "completed", c: "running" },
    runs: ["c"],
    merges: ["a", "c"],
  },
  "with outputs that are yet to be read": {
    plan: {
      subtasks: [
        { ...task("a"), outputs: { unit: {}, count: { type: "number" } } },
        task("b", "a"),
        { ...task("c", "a", "b"), instruction: "Store {{ outputs.a.count }} prices in {{ outputs.a.unit }}" },
      ],
    },
    before: { a: [{ outputs: { unit: "øre", count: 4711 } }], b: [RUNNING] },
    rests: { swarm: "running", b: "running", c: "blocked" },
    keepsLease: true,
    runs: ["c"],
    told: { c: /Store .*4711.* prices in .*øre/s },
  },
  "completed after rounds and a found list": {
    plan: { repo, subtasks: [{ ...CHECKED, ...REVIEWED }, ...FOUND_LIST] },
    before: { a: [CHECK_FAILED, SUCCEEDS, REFUSED, SUCCEEDS, SUCCEEDS], survey: [FOUND] },
    rests: { swarm: "completed" },
    runs: [],
  },
};

/** These are also saved past their retention period, when only D1 has them. */
export const EXPIRED = [
  "a completed goal",
  "failed on a conflict in the final merge",
  "failed on verify",
  "failed by its budget",
  "completed after rounds and a found list",
];
