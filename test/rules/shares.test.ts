// A swarm with agents, behind its shell, with the test as its pool, its clock and its D1.
import { expect, onTestFinished, test, vi } from "vitest";
import { attemptResultSchema } from "../../schema/runner/protocol.ts";
import { DEFAULT_AGENT, planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { DAY_MS } from "../../schema/time.ts";
import { DailyCap } from "../../worker/swarm/daily-cap.ts";
import { createSwarm } from "../../worker/swarm/rules/create.ts";
import { currentNotice } from "../../worker/swarm/rules/notice.ts";
import { SwarmShell } from "../../worker/swarm/shell.ts";
import { whySwarmWaits } from "../../worker/swarm/view/waiting.ts";

const FACTS = { max_steps: null, needs_worktree: null, fits_edge: false, limits: { worktree: [], readOnly: [] } };
const ORIGIN = { id: "a".repeat(20), catalog_version: "1", created_by: "a", created_at: 0, request_hash: null };
const NOON = DAY_MS / 2;

const agents = (count) => Array.from({ length: count }, (_, index) => ({ id: `t${index}`, instruction: "Work" }));
const sum = (figures) => figures.reduce((total, figure) => total + figure, 0);
const dollars = (assignments) => assignments.map((each) => each.max_cost_usd);

function swarmOf(keys, readOthers = async () => ({})) {
  vi.useFakeTimers({ now: NOON, toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const plan = planSchema.parse(keys);
  const planned = planSubtasks(plan, () => FACTS).value;
  const known = new Map([[DEFAULT_AGENT, FACTS]]);
  const created = createSwarm({ plan, planned, agents: known, added: { agents: known } }, ORIGIN);
  // It grants all that is free. How D1 divides that among swarms is tested on D1.
  const reserve = async (cap, use) => {
    const others = { day: use.day, usd: 0, reserved: 0, ...(await readOthers(use.day)) };
    return { others, usd: Math.max(0, cap - use.spent - use.reserved - others.usd - others.reserved) };
  };
  const ledger = { reserve: vi.fn(reserve), declare: vi.fn(async () => {}) };
  const self = { wakeAt: null, tickets: 0, ledger };
  const shell = new SwarmShell(created, {
    moment: () => ({ now: Date.now(), random: () => 0 }),
    commit: (_, wakeAt) => Object.assign(self, { wakeAt }),
    texts: {
      specsOf: () => (task) => created.specs[task.node.position],
      outputs: () => new Map(),
      changedFiles: () => null,
      agent: () => ({}),
    },
    spawn: async () => ({ skills: [] }),
    notify: async () => undefined,
    yieldTurn: async () => undefined,
    record: async (_, tasks) => tasks.length,
    onError: (_, error) => expect.unreachable(error.stack),
    retentionMs: DAY_MS,
    dailyCap: new DailyCap(100, ledger, () => undefined),
  });
  shell.begin();
  return Object.assign(self, {
    shell,
    reason: () => whySwarmWaits(shell.swarm, new Map()),
    /** Takes what the swarm asks for, with so many free slots. */
    async start(slots = 1) {
      const wanted = currentNotice(shell.swarm).demand.flatMap(({ key, levels }) => Array(levels[0].count).fill(key));
      const claims = wanted.slice(0, slots).map((key) => ({ key, runner: "r", ticket: ++self.tickets }));
      const { grants } = await shell.claim(0, claims, Number.POSITIVE_INFINITY);
      return grants.map(({ ticket, json }) => ({ ...JSON.parse(json), ticket }));
    },
    async end({ ticket, attempt_id }, fields) {
      const result = attemptResultSchema.parse({ attempt_id, success: true, ...fields });
      await shell.settle({ seen: 0, losses: [], logs: [], results: [{ ticket, runner: "r", result }] });
    },
  });
}

test("agents that start together divide the budget, and a command gets no share", async () => {
  const swarm = swarmOf({ budget: { usd: 2, tokens: 4_000_000 }, subtasks: agents(4) });
  expect(await swarm.start(4)).toMatchObject(Array(4).fill({ max_cost_usd: 0.5, max_tokens: 1_000_000 }));
  const commands = swarmOf({ budget: { usd: 2 }, subtasks: [{ run: "make" }] });
  expect(await commands.start()).toMatchObject([{ max_cost_usd: null, max_tokens: null }]);
});

test("an agent that runs alone leaves a part for work that becomes ready beside it", async () => {
  const later = { id: "later", instruction: "Work", dependencies: ["build"] };
  const swarm = swarmOf({ budget: { usd: 10 }, subtasks: [...agents(1), { id: "build", run: "make" }, later] });
  const [agent, build] = await swarm.start(2);
  await swarm.end(build);
  expect(dollars([agent, ...(await swarm.start())])).toEqual([5, 5]);
});

test("a long queue does not make shares tiny, and the default cap lets 1,000 agents run at once", async () => {
  expect(dollars(await swarmOf({ budget: { usd: 17 }, subtasks: agents(500) }).start())).toEqual([1.0625]);
  expect(await swarmOf({ subtasks: agents(1000) }).start(1000)).toHaveLength(1000);
});

test("agents wait while others hold all that is left, and start with what those did not spend", async () => {
  const swarm = swarmOf({ budget: { usd: 1 }, subtasks: agents(20) });
  const started = await swarm.start(20);
  expect(dollars(started)).toEqual(Array(16).fill(0.0625));
  expect(currentNotice(swarm.shell.swarm).demand).toEqual([]);
  await swarm.end(started[0], { cost_usd: 0 });
  expect(await swarm.start(20)).toHaveLength(1);
});

test("a task that used up its share goes on with twice as much", async () => {
  const swarm = swarmOf({ budget: { usd: 16 }, subtasks: agents(50).with(0, { ...agents(1)[0], priority: 1 }) });
  const shares = [];
  for (let run = 0; run < 4; run++) {
    const [attempt] = await swarm.start();
    shares.push(attempt.max_cost_usd);
    await swarm.end(attempt, { success: false, stopped: "budget", cost_usd: attempt.max_cost_usd });
  }
  expect(shares).toEqual([1, 2, 4, 8]);
});

test.each([1, 3, 40])("with %i slots, agents that never finish overshoot by one request each", async (slots) => {
  const request = 0.07;
  const swarm = swarmOf({ budget: { usd: 5 }, subtasks: agents(30) });
  const { progress } = swarm.shell.swarm;
  const running = [];
  while (progress.status === "running") {
    const started = await swarm.start(slots - running.length);
    running.push(...started);
    if (started.length > 0) expect(sum(dollars(running)) + progress.cost_usd).toBeLessThanOrEqual(5.00001);
    const attempt = running.shift();
    const cost_usd = Math.ceil(attempt.max_cost_usd / request) * request;
    await swarm.end(attempt, { success: false, stopped: "budget", cost_usd });
  }
  expect(progress.reason).toMatch(/budget of \$5 is spent/);
  expect(progress.cost_usd).toBeLessThanOrEqual(5 + Math.min(slots, 30) * request);
});

test("an agent holds little of the daily cap, until it has shown that it needs more", async () => {
  const swarm = swarmOf({ subtasks: agents(1) });
  const [first] = await swarm.start();
  await swarm.end(first, { success: false, stopped: "budget", cost_usd: 10 });
  expect(dollars([first, ...(await swarm.start())])).toEqual([10, 20]);
});

test("at the daily cap only commands start, and agents go on when the day turns", async () => {
  const after = [...agents(1), { run: "make" }].map((each) => ({ ...each, dependencies: ["first"] }));
  const subtasks = [{ id: "first", instruction: "Work" }, ...after];
  const swarm = swarmOf({ subtasks }, async (day) => ({ usd: day === 0 ? 60 : 0 }));
  const [first] = await swarm.start();
  expect(first.max_cost_usd).toBe(10);
  await swarm.end(first, { cost_usd: 40 });
  expect(await swarm.start(2)).toMatchObject([{ agent: null }]);
  expect(swarm.reason()).toMatch(/daily cap/);

  vi.setSystemTime(DAY_MS - 5000);
  await swarm.shell.wake();
  expect(swarm.wakeAt).toBe(DAY_MS);
  vi.setSystemTime(DAY_MS);
  await swarm.shell.wake();
  expect(dollars(await swarm.start())).toEqual([10]);
});

test.each([
  ["fails", () => Promise.reject(new Error("Down"))],
  ["hangs", () => new Promise(() => {})],
])("while D1 %s, agents start, and the swarm's own spend still counts", async (_, readOthers) => {
  const swarm = swarmOf({ subtasks: agents(2) }, readOthers);
  await swarm.end((await swarm.start())[0], { cost_usd: 100 });
  expect([await swarm.start(), swarm.reason()]).toEqual([[], expect.stringMatching(/daily cap/)]);
});

test("agents wait while other swarms hold the rest of the cap, and start once some is given back", async () => {
  const others = { usd: 40, reserved: 60 };
  const swarm = swarmOf({ subtasks: agents(1) }, async () => others);
  expect([await swarm.start(), swarm.reason()]).toEqual([[], expect.stringMatching(/running agent to end/)]);
  await swarm.shell.wake();
  expect([currentNotice(swarm.shell.swarm).demand, swarm.wakeAt]).toEqual([
    [],
    expect.toSatisfy((at) => at <= NOON + 10_000),
  ]);
  others.reserved = 57;
  await swarm.shell.wake();
  expect(dollars(await swarm.start())).toEqual([3]);
});

test("a swarm gives back what its agents did not spend, and one of commands never calls the ledger", async () => {
  const swarm = swarmOf({ subtasks: agents(1) });
  await swarm.end((await swarm.start())[0], { cost_usd: 1 });
  await swarm.shell.flush();
  expect(swarm.ledger.declare.mock.lastCall).toMatchObject([{ spent: 1, reserved: 0, agents: 0 }]);

  const commands = swarmOf({ subtasks: [{ run: "make" }] });
  await commands.end((await commands.start())[0]);
  await commands.shell.flush();
  expect([commands.ledger.reserve.mock.calls, commands.ledger.declare.mock.calls]).toEqual([[], []]);
});
