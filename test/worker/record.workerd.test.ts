import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { publish } from "../../worker/catalog/publish.ts";
import { makePack, storePack } from "../../worker/catalog/texts.ts";
import { breakD1, call, evict, get, pass, poolWithRunner, task, until } from "../support/in-workerd.ts";

const DAY = 86_400;
const keysOf = (swarm) => runInDurableObject(swarm.object(), (_, state) => [...state.storage.kv.list()].length);
const recorded = async ({ id }) => (await get("/v1/swarms")).swarms.find((each) => each.id === id)?.status;

async function finished(options) {
  const pool = await poolWithRunner();
  const swarm = await pool.submit({ subtasks: [task("a"), task("b", "a")] }, options);
  const a = await pool.got("a");
  await pool.report({ logs: [{ attempt_id: a.attempt_id, text: "Working\n" }] });
  await pool.finish(a, { result: 'é\u0000"🐝', cost_usd: 0.5, changed_files: ["x"] });
  await pool.finish(await pool.got("b"), { success: false, error: "No" });
  return { pool, swarm, a };
}

test("a D1 outage stops no running swarm, and delays both the record and the expiry", async () => {
  const pool = await poolWithRunner();
  const swarm = await pool.submit({ subtasks: [task("a"), task("b", "a")] });
  const mend = breakD1();
  await pool.finish(await pool.got("a"));
  await evict();
  await pool.finish(await pool.got("b"), { result: "Done" });
  expect((await get(swarm.route)).status).toBe("completed");
  expect(await call(503, "POST", "/v1/swarms", { subtasks: [task("a")] })).toMatchObject({
    code: "storage_unavailable",
  });
  for (let day = 0; day < 9; day++) await pass(DAY, swarm.object);
  expect(await keysOf(swarm)).toBeGreaterThan(0);
  mend();
  await pass(60, swarm.object);
  expect([await recorded(swarm), await keysOf(swarm)]).toEqual(["completed", 0]);
  expect((await get(swarm.route)).subtasks[1].result.result).toBe("Done");
});

test("while neither KV nor D1 can give a prompt the subtask waits and uses no attempt, and either is enough", async () => {
  const pack = await makePack(["{}", "Never loaded before."]);
  await storePack(env, pack);
  const [header, body] = pack.refs.map(({ id }) => id);
  const limits = { allowed_tools: [], disallowed_tools: [], max_steps: null, needs_worktree: null, skills: [] };
  const poet = {
    kind: "agent",
    name: "poet",
    path: "p.md",
    description: "Writes.",
    truncated: false,
    model: null,
    model_type: null,
    read_only: false,
  };
  await publish(
    env,
    "project:cold",
    { commit: null, definitions: [{ ...poet, ...limits, header, body }], refused: [] },
    "admin",
  );
  const pool = await poolWithRunner();
  const swarm = await pool.submit({
    project: "cold",
    subtasks: [{ id: "gate", instruction: "Wait", approval: true, agent: "poet", max_attempts: 1 }],
  });
  vi.spyOn(Object.getPrototypeOf(env.CATALOG), "get").mockRejectedValue(new Error("KV GET failed: 500"));
  const mendD1 = breakD1();
  await call(200, "POST", `${swarm.route}/subtasks/gate/approve`);
  await until(async () => /could not be prepared/.test((await get(swarm.route)).reason));
  mendD1();
  await until(() => pass(5, swarm.object).then(() => pool.seen.length > 0));
  expect(pool.seen).toMatchObject([{ attempt: 1, agent: { prompt: "Never loaded before." } }]);
});

test("after the retention period the object is empty, and D1 gives the same answers", async () => {
  const key = { headers: { "idempotency-key": "kept" } };
  const { pool, swarm, a } = await finished(key);
  const routes = ["", "/subtasks/a", "/subtasks/b", `/attempts/${a.attempt_id}/log`].map(
    (route) => swarm.route + route,
  );
  const live = await Promise.all(routes.map(get));
  await until(async () => (await recorded(swarm)) === "failed");
  await pass(6 * DAY, swarm.object);
  expect(await keysOf(swarm)).toBeGreaterThan(0);
  // A runner that stays silent for a week is forgotten.
  await pool.report({});
  await pass(2 * DAY, swarm.object);
  await pool.finish(a, { result: "late" });
  expect(await keysOf(swarm)).toBe(0);
  // But for its next steps: it can no longer be retried.
  const archived = { ...live[0], next_steps: [] };
  expect(await Promise.all(routes.map(get))).toEqual(live.with(0, archived));
  expect(await get(`${swarm.route}/events`)).toMatch(/"status":"failed"/);
  expect(await call(410, "POST", `${swarm.route}/retry`)).toMatchObject({ code: "expired" });
  const again = await call(200, "POST", "/v1/swarms", { pool: swarm.pool, subtasks: [task("a"), task("b", "a")] }, key);
  expect(again).toEqual(archived);
});

test("after the history period a swarm's rows leave D1", async () => {
  const old = (await finished()).swarm;
  await until(async () => (await recorded(old)) === "failed");
  await pass(91 * DAY, old.object);
  await call(404, "GET", old.route);
  for (const table of ["subtasks", "results"]) {
    expect(await env.DB.prepare(`SELECT count(*) AS n FROM ${table} WHERE swarm_id = ?`).bind(old.id).first("n")).toBe(
      0,
    );
  }
});
