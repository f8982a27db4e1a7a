import { runInDurableObject } from "cloudflare:test";
import { expect, test, vi } from "vitest";
import { swarmOverviewSchema } from "../../schema/swarm/swarm.ts";
import { call, evict, get, pass, poolWithRunner, task, until } from "../support/in-workerd.ts";

const planOf = (...subtasks) => ({ result: JSON.stringify({ subtasks }) });
const attempt = (pool, id, number) => until(() => pool.seen.filter(({ subtask }) => subtask.id === id)[number - 1]);

test("a rule that throws fails its own swarm, keeps the report's other results, and can be got past", async () => {
  const pool = await poolWithRunner();
  const [doomed, healthy] = [await pool.submit({ goal: "Go" }), await pool.submit({ subtasks: [task("fine")] })];
  const [planner, fine] = [await pool.got("plan"), await pool.got("fine")];
  await runInDurableObject(doomed.object(), (_, { storage: { kv } }) => {
    const fixed = kv.get("fixed");
    // Adding the plan's subtasks trips over this, after the planner has been accepted in memory.
    fixed.config.added.agents.get("general-purpose").limits = null;
    kv.put("fixed", fixed);
  });
  await evict();
  vi.spyOn(console, "error").mockImplementation(() => {});
  const results = [
    { attempt_id: planner.attempt_id, success: true, cost_usd: 2, ...planOf(task("a")) },
    { attempt_id: fine.attempt_id, success: true },
  ];
  await pool.report({ results });

  const failed = await get(doomed.route);
  expect(failed).toMatchObject({
    status: "failed",
    stats: { cost_usd: 2 },
    subtasks: [{ id: "plan", status: "failed" }],
  });
  expect(failed.reason).toMatch(/error of its own/);
  expect((await get(healthy.route)).status).toBe("completed");
  await evict();
  expect(await get(doomed.route)).toEqual(failed);
  const { retry } = failed.next_steps.find(({ action }) => action === "skip");
  expect((await call(200, "POST", `${doomed.route}/retry`, retry)).status).toBe("completed");
});

test("a plan that is made again leaves no trace of the old one in any view, live or recorded", async () => {
  const pool = await poolWithRunner();
  const { id, route, object } = await pool.submit({ goal: "Go" });
  await pool.finish(await pool.got("plan"), planOf(task("a"), task("old", "a")));
  await pool.finish(await pool.got("a"), { result: "First", cost_usd: 1 });
  await call(200, "POST", `${route}/retry`, { notes: { plan: "Less" } });
  await pool.finish(await attempt(pool, "plan", 2), planOf(task("a")));
  await pool.finish(await attempt(pool, "a", 2), { result: "Second", cost_usd: 1 });

  const [swarm, overview] = [await get(route), await get(`${route}/overview`)];
  expect(swarm).toMatchObject({ status: "completed", stages: 2, stats: { cost_usd: 2 }, counts: { cancelled: 0 } });
  expect(swarm.subtasks).toMatchObject([{ id: "plan" }, { id: "a", attempts: 1, result: { result: "Second" } }]);
  await until(async () => (await get(`/v1/subtasks?swarm=${id}&status=completed`)).subtasks.length === 2);
  expect((await get(`/v1/subtasks?swarm=${id}`)).subtasks.map((each) => each.dependencies)).toEqual([[], ["plan"]]);
  await pass(31 * 86_400, object);
  await until(async () => (await object().header()) === null);
  expect([await get(route), await get(`${route}/overview`)]).toEqual([swarm, overview]);
});

test("the overview is the swarm without its texts", async () => {
  const pool = await poolWithRunner();
  const long = "words ".repeat(20_000);
  const held = { ...task("b", "a"), agent: "Explore", approval: true };
  const { route } = await pool.submit({ subtasks: [{ id: "a", agent: "Explore", instruction: long }, held] });
  await pool.finish(await pool.got("a"), { result: long, cost_usd: 1 });
  const overview = await get(`${route}/overview`);
  expect(JSON.stringify(overview).length).toBeLessThan(3000);
  expect(overview.subtasks).toEqual(swarmOverviewSchema.parse(await get(route)).subtasks);
  expect(overview.subtasks).toMatchObject([{ result: { cost_usd: 1 } }, { waiting_for: { kind: "approval" } }]);
});

test("a saved plan keeps what was written, even where that is the default", async () => {
  const pool = await poolWithRunner();
  const plan = {
    repo: { url: "https://git.example/a.git" },
    verify: "make test",
    verify_timeout_seconds: 7200,
    verify_labels: ["gpu"],
    subtasks: [
      { id: "a", instruction: "Edit", max_steps: 100 },
      { id: "b", instruction: "Edit" },
    ],
  };
  const saved = await get(`${(await pool.submit(plan)).route}/plan`);
  expect(saved).toEqual({ ...plan, pool: saved.pool });
});

test("the swarm's own good results count, wherever they stand in the report that fails it", async () => {
  const pool = await poolWithRunner();
  const swarm = await pool.submit({ on_conflict: "resolve", subtasks: [task("bad"), task("good")] });
  const [bad, good] = [await pool.got("bad"), await pool.got("good")];
  await runInDurableObject(swarm.object(), (_, { storage: { kv } }) => {
    const fixed = kv.get("fixed");
    fixed.config.added.agents.get("general-purpose").max_steps = 9_999_999_999;
    kv.put("fixed", fixed);
  });
  await evict();
  vi.spyOn(console, "error").mockImplementation(() => {});
  const conflict = { attempt_id: bad.attempt_id, success: false, fault: "conflict" };
  await pool.report({ results: [conflict, { attempt_id: good.attempt_id, success: true }] });
  expect(await get(swarm.route)).toMatchObject({
    reason: expect.stringMatching(/error of its own/),
    subtasks: [{ status: "failed" }, { status: "completed" }],
  });
});
