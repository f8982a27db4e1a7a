import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { registrationSchema, reportSchema } from "../../schema/runner/protocol.ts";
import { attemptId } from "../../worker/exchange.ts";
import { deliverToEdge } from "../../worker/pool/edge-delivery.ts";
import { applyDisconnection } from "../../worker/pool/rules/delivery.ts";
import { applyNotice } from "../../worker/pool/rules/leases.ts";
import { conditionOf } from "../../worker/pool/rules/matching.ts";
import { UNSENT_LOG_CHARACTERS } from "../../worker/pool/rules/outbox.ts";
import { register } from "../../worker/pool/rules/runners.ts";
import { indexPool, RUNNER_KEPT_MS, tablesOf } from "../../worker/pool/rules/state.ts";
import { PoolShell } from "../../worker/pool/shell.ts";

const LEASE_MS = 60_000;
const RUNNER = "default.box";
const A = "a".repeat(20);
const B = "b".repeat(20);
const NEED = { kind: "subtask", agent: false, shell: true, repo: null, labels: [], edge: false, limits: [] };

const succeeded = (attempt_id) => ({ attempt_id, success: true });

/** A pool with one runner, over storage in memory and swarms that grant every claim. */
class TestPool {
  now = 0;
  stored = { serial: 0, runners: [], leases: [], losses: [], reports: [], demands: [] };
  /** Swarms whose calls fail. */
  down = new Set();
  started = [];
  heard = { results: [], losses: [], logs: [] };
  errors = [];
  revision = 0;

  constructor(capacity = 4) {
    this.restart();
    this.register({ capacity });
  }

  register(settings) {
    const registration = registrationSchema.parse({ name: "box", executors: ["command"], ...settings });
    const secrets = { secret: "secret", token_hash: "hash" };
    this.shell.apply((context) => register(context, registration, { id: "admin", admin: true }, secrets));
  }

  restart() {
    this.shell = new PoolShell({
      moment: () => ({ now: this.now, random: () => 0 }),
      load: () => indexPool(structuredClone(this.stored), LEASE_MS, this.now),
      commit: (pool) => {
        this.stored.serial = pool.serial;
        for (const [name, table] of Object.entries(tablesOf(pool))) {
          this.stored[name] = structuredClone([...table.values()]);
          table.markStored();
        }
      },
      swarm: (id) => this.swarm(id),
      post: (_, start, cancel) => this.post(start, cancel),
      webhookAssignments: 100,
      onError: (event, _, about) => this.errors.push({ event, ...about }),
    });
  }

  async post(start) {
    this.started.push(...start.map((grant) => grant.json));
    return { ok: true };
  }

  swarm(id) {
    return {
      claim: async (_, claims) => {
        const grants = claims.map(({ ticket }) => ({ ticket, limitMs: 1e12, json: attemptId(id, ticket), bytes: 1 }));
        return { notice: null, grants, refused: [] };
      },
      settle: async ({ results, losses, logs }) => {
        if (this.down.has(id)) throw new Error("The swarm is down");
        this.heard.results.push(...results.map(({ result }) => result.attempt_id));
        this.heard.losses.push(...losses.map(({ outcome }) => outcome));
        this.heard.logs.push(...logs.map(({ text }) => text));
        return null;
      },
    };
  }

  /** A swarm asks for one slot. Gives the attempt that the runner got for it, if any. */
  async want(swarm, need = NEED) {
    const before = this.started.length;
    const demand = [{ key: 0, need, levels: [{ priority: 0, count: 1 }] }];
    this.shell.apply(({ pool }) => applyNotice(pool, swarm, { swarm, revision: ++this.revision, demand, stop: [] }));
    await setImmediate();
    return this.started[before];
  }

  report(report = {}) {
    return this.shell.report(RUNNER, reportSchema.parse(report));
  }

  async pass(ms) {
    this.now += ms;
    this.shell.wake();
    await setImmediate();
  }

  get state() {
    const { pool } = this.shell;
    return conditionOf({ pool, now: this.now }, pool.runners.get(RUNNER)).state;
  }
}

test("a full runner gets more work once a result frees its slot", async () => {
  const pool = new TestPool(1);
  const first = await pool.want(A);
  expect(await pool.want(B)).toBeUndefined();
  await pool.report({ results: [succeeded(first)] });
  await setImmediate();
  expect(pool.started).toEqual([first, attemptId(B, 2)]);
});

/** The runner got the attempt, and the server stopped before it had stored that. */
async function restartedAfterDelivery() {
  const pool = new TestPool();
  const attempt = await pool.want(A);
  pool.stored.demands = [];
  pool.stored.leases[0].phase = "granted";
  pool.restart();
  return { pool, attempt };
}

describe.each([
  ["registers again", (pool) => pool.register()],
  ["is down", (pool) => Object.assign(pool, { post: async () => ({ ok: false, reason: "down", retryAfterMs: 0 }) })],
])("after a restart just after a delivery, if the runner %s", (_, happen) => {
  async function inDoubt() {
    const { pool, attempt } = await restartedAfterDelivery();
    happen(pool);
    await pool.pass(1000);
    expect([pool.heard.losses, pool.started]).toEqual([[], [attempt]]);
    return { pool, attempt };
  }

  test("it keeps an attempt that it reports", async () => {
    const { pool, attempt } = await inDoubt();
    expect(await pool.report({ active: [attempt] })).toEqual([]);
    await pool.report({ results: [succeeded(attempt)] });
    expect([pool.heard.losses, pool.heard.results]).toEqual([[], [attempt]]);
  });

  test.each(["reports without it", "stays silent"])("the attempt is handed back if it %s", async (how) => {
    const { pool } = await inDoubt();
    if (how === "reports without it") await pool.report();
    else await pool.pass(2 * LEASE_MS);
    await pool.pass(how === "stays silent" ? 2 * LEASE_MS : 0);
    expect(pool.heard.losses).toEqual(["returned"]);
  });
});

test("work that fits no idle runner starts once one registers again with its label", async () => {
  const pool = new TestPool();
  expect(await pool.want(A, { ...NEED, labels: ["gpu"] })).toBeUndefined();
  await pool.report();
  pool.register({ labels: ["gpu"] });
  await setImmediate();
  expect(pool.started).toEqual([attemptId(A, 1)]);
});

test("work that an idle runner could not take starts when the pause of one that can ends", async () => {
  const pool = new TestPool();
  const need = { ...NEED, labels: ["gpu"] };
  pool.register({ labels: ["gpu"] });
  pool.register({ name: "plain" });
  const attempt_id = await pool.want(A, need);
  await pool.report({ results: [{ attempt_id, success: false, pause_seconds: 10 }] });
  expect(await pool.want(B, need)).toBeUndefined();
  await pool.pass(10_000);
  expect(pool.started).toEqual([attempt_id, attemptId(B, 2)]);
});

test.each([
  ["of all work", null],
  ["of one model", "owl"],
])("a short pause %s does not end a longer one", async (_, pause_model) => {
  const pool = new TestPool();
  const need = { ...NEED, model: "owl" };
  const spent = await pool.want(A, need);
  const stopped = await pool.want(A, need);
  await pool.report({ results: [{ attempt_id: spent, success: false, pause_seconds: 20, pause_model }] });
  await pool.report({ results: [{ attempt_id: stopped, success: false, pause_seconds: 0, pause_model }] });
  await pool.pass(10_000);
  await pool.report();
  expect(await pool.want(B, need)).toBeUndefined();
  await pool.pass(10_000);
  await pool.report();
  await setImmediate();
  expect(pool.started).toEqual([spent, stopped, attemptId(B, 3)]);
});

test("a heartbeat with no news compares no runner with waiting work again", async () => {
  const pool = new TestPool();
  let comparisons = 0;
  const labels = Object.defineProperty([], "every", { value: () => ++comparisons < 0 });
  await pool.want(A, { ...NEED, labels });
  expect(comparisons).toBe(1);
  pool.now += LEASE_MS / 3;
  await pool.report();
  expect(await pool.want(B)).toBe(attemptId(B, 1));
  // The runner was busy with a delivery, so it is new again once.
  const settled = comparisons;
  await pool.report();
  await pool.report();
  expect(comparisons).toBe(settled);
  expect(settled).toBeLessThanOrEqual(2);
});

test("an attempt that cannot start at the edge is returned alone", async () => {
  const pool = new TestPool();
  const start = async (_, json) => {
    if (JSON.parse(json).attempt_id === attemptId(A, 1)) throw new Error("The object is overloaded");
  };
  const env = { EDGE: { getByName: () => ({ start, stop: async () => {} }) } };
  pool.post = (grants, cancel) => {
    const assignments = grants.map((grant) => ({ ...grant, json: JSON.stringify({ attempt_id: grant.json }) }));
    return deliverToEdge(env, "pool", assignments, cancel);
  };
  const demand = [{ key: 0, need: NEED, levels: [{ priority: 0, count: 3 }] }];
  pool.shell.apply((context) => applyNotice(context.pool, A, { swarm: A, revision: 1, demand, stop: [] }));
  await setImmediate();
  expect(pool.heard.losses).toEqual(["returned"]);
  expect(pool.stored.leases).toMatchObject([
    { ticket: 2, phase: "held" },
    { ticket: 3, phase: "held" },
  ]);
  expect(pool.stored.runners[0].unreachable).toBeNull();
});

test("an attempt that its runner stops listing is lost, and is cancelled if it is listed again", async () => {
  const pool = new TestPool();
  const attempt = await pool.want(A);
  await pool.pass(2 * LEASE_MS);
  await pool.pass(LEASE_MS);
  expect(pool.heard.losses).toEqual(["lost"]);
  expect(await pool.report({ active: [attempt] })).toEqual([attempt]);
});

test("a rule that throws leaves no change behind", () => {
  const pool = new TestPool();
  const halfDone = (context) => {
    context.pool.runners.remove(RUNNER);
    throw new Error("A bug");
  };
  expect(() => pool.shell.apply(halfDone)).toThrow("A bug");
  pool.shell.wake();
  expect(pool.stored.runners).toHaveLength(1);
  expect(pool.state).toBe("ready");
});

test("demand on which a rule throws is set aside, and other swarms get work", async () => {
  const pool = new TestPool();
  expect(await pool.want(A, { ...NEED, labels: null })).toBeUndefined();
  expect(await pool.want(B)).toBe(attemptId(B, 1));
  expect(pool.errors).toEqual([{ event: "pool_rule_failed", item: A }]);
});

test("a result on which a rule throws still reaches its swarm, with the rest of the report", async () => {
  const pool = new TestPool();
  const attempts = [await pool.want(A), await pool.want(B)];
  const report = reportSchema.parse({ results: attempts.map(succeeded) });
  Object.assign(report.results[0], { success: false, pause_seconds: 1, error: {} });
  await pool.shell.report(RUNNER, report);
  expect(pool.errors).toEqual([{ event: "pool_rule_failed", item: attempts[0] }]);
  expect(pool.heard.results).toEqual(attempts);
});

test("a swarm that is down holds up no report, and gets its result once when it is back", async () => {
  const pool = new TestPool();
  const ofA = await pool.want(A);
  const ofB = await pool.want(B);
  pool.down.add(A);
  await pool.report({ results: [succeeded(ofA), succeeded(ofB)] });
  await pool.report({ results: [succeeded(ofA)] });
  expect(pool.heard.results).toEqual([ofB]);
  expect(pool.stored.leases).toEqual([]);

  pool.restart();
  await pool.pass(10 * LEASE_MS);
  pool.down.clear();
  await pool.pass(LEASE_MS);
  expect(pool.heard).toMatchObject({ results: [ofB, ofA], losses: [] });
  expect(pool.stored.reports).toEqual([]);
});

test("only so much log waits for a swarm that is down", async () => {
  const pool = new TestPool();
  const attempt_id = await pool.want(A);
  pool.down.add(A);
  const text = "x".repeat(UNSENT_LOG_CHARACTERS / 2);
  for (let sent = 0; sent < 5; sent++) await pool.report({ logs: [{ attempt_id, text }] });
  await setImmediate();
  pool.down.clear();
  await pool.pass(LEASE_MS);
  expect(pool.heard.logs).toHaveLength(2);
});

test.each([
  ["hangs up", (pool) => pool.shell.apply((context) => applyDisconnection(context, context.pool.runners.get(RUNNER)))],
  ["stops reporting", (pool) => pool.pass(2 * LEASE_MS)],
])("a draining runner that %s is no longer draining", async (_, exit) => {
  const pool = new TestPool();
  await pool.report({ draining: true });
  expect(pool.state).toBe("draining");
  await exit(pool);
  expect(pool.state).toBe("silent");
});

test("a runner expires a week after its last report", async () => {
  const pool = new TestPool();
  await pool.pass(RUNNER_KEPT_MS - 1);
  await pool.report();
  await pool.pass(RUNNER_KEPT_MS - 1);
  expect(pool.stored.runners).toHaveLength(1);
  await pool.pass(1);
  expect(pool.stored.runners).toEqual([]);
});
