// Whatever the schemas accept can be stored, summed and listed.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { LIMITS } from "../../schema/limits.ts";
import { spendSchema } from "../../schema/swarm/spend.ts";
import { subtaskPageSchema, swarmPageSchema, swarmSchema } from "../../schema/swarm/swarm.ts";
import { jsonBytes } from "../../schema/text.ts";
import { LongValues } from "../../worker/durable/long-values.ts";
import { awkwardFigures, awkwardText } from "../support/awkward.ts";
import { call, evict, get, pass, poolWithRunner, task, until } from "../support/in-workerd.ts";

/** What an answer holds beside its texts, in these tests. */
const REST_BYTES = 64 * 1024;
const tasks = (count, prefix = "t") => Array.from({ length: count }, (_, index) => task(prefix + index));

async function recorded(swarm) {
  await until(async () => {
    await pass(2, swarm.object);
    return (await get(`/v1/swarms?q=${swarm.id}`)).swarms[0]?.status === "completed";
  });
  return get(`/v1/subtasks?swarm=${swarm.id}`);
}

test("counts that 0.1.0 stored unchecked are left out of the spend", async () => {
  const before = (await get("/v1/spend")).total.tokens ?? 0;
  await env.DB.prepare(
    `WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
     INSERT INTO results (swarm_id, ticket, subtask_id, success, reported_at, tokens)
     SELECT 'old', i, 'a', 1, ?, iif(i = 0, 7, 4 * 9007199254740991) FROM n`,
  )
    .bind(Date.now())
    .run();
  expect((await get("/v1/spend")).total.tokens).toBe(before + 7);
});

test("any texts and numbers are stored, summed and listed", async () => {
  const text = awkwardText(30);
  const drawn = fc.sample(fc.record({ name: text, said: text, figures: awkwardFigures }), { seed: 19, numRuns: 40 });
  const pool = await poolWithRunner();
  const subtasks = drawn.map(({ name, said }, index) => ({ id: `t${index}`, name, instruction: `Say ${said}` }));
  const swarm = await pool.submit({ name: drawn.map(({ name }) => name[0]).join(""), subtasks });
  const results = [];
  for (const [index, { said, figures }] of drawn.entries()) {
    const { attempt_id } = await pool.got(`t${index}`);
    // A large cost would rightly reach the daily cap, which all these tests share.
    const cost_usd = figures.cost_usd > LIMITS.attemptCostUsd ? figures.cost_usd : 0;
    results.push({ attempt_id, success: true, result: said, model: said, changed_files: [said], ...figures, cost_usd });
  }
  await pool.report({ results });
  const expected = drawn.map(({ name, said }) => ({ name, result: { result: said.toWellFormed() } }));
  expect(subtaskPageSchema.parse(await recorded(swarm)).subtasks).toMatchObject(expected);
  expect(swarmSchema.parse(await get(swarm.route)).subtasks).toMatchObject(expected);
  expect(swarmPageSchema.parse(await get("/v1/swarms")).swarms[0].name).toBe(swarm.name);
  expect(spendSchema.parse(await get("/v1/spend")).total.tokens).toBeGreaterThan(0);
});

test("results that grow sixfold as JSON are recorded whole, and answers keep their limit", async () => {
  const statements = vi.spyOn(Object.getPrototypeOf(env.DB.prepare("SELECT 1")), "bind");
  const pool = await poolWithRunner();
  const swarm = await pool.submit({ subtasks: tasks(5) });
  const result = "\0".repeat(LIMITS.resultBytes);
  for (const { id } of tasks(5)) await pool.finish(await pool.got(id), { result });
  for (const answer of [await recorded(swarm), await get(swarm.route)]) {
    expect(jsonBytes(answer)).toBeLessThan(LIMITS.answerTextBytes + REST_BYTES);
    expect(jsonBytes(answer)).toBeGreaterThan(LIMITS.answerTextBytes - REST_BYTES);
    expect(answer.subtasks.map(({ truncated }) => truncated)).not.toContain(false);
  }
  expect((await get(`/v1/subtasks?swarm=${swarm.id}&limit=1`)).subtasks[0].result.result === result).toBe(true);
  const values = statements.mock.calls.flat();
  expect(Math.max(...values.map((value) => String(value).length))).toBe(LIMITS.resultBytes);
});

test("results with a NUL that are too long for their dependent are marked as cut", async () => {
  const pool = await poolWithRunner();
  const ids = tasks(3).map(({ id }) => id);
  await pool.submit({ subtasks: [...tasks(3), task("last", ...ids)] });
  for (const id of ids) await pool.finish(await pool.got(id), { result: `a\0${"語".repeat(80_000)}` });
  const { truncated, context } = (await pool.got("last")).subtask;
  expect([truncated, /^a\0語{50000,}\n\[truncated\]$/.test(context.dependency_results.t0)]).toEqual([true, true]);
});

test("the most label sets, of the longest labels, for several kinds of work, are stored", async () => {
  const labelsOf = (set) => Array.from({ length: 16 }, (_, index) => `${set}.${index}.`.padEnd(128, "語"));
  const work = [{ run: "true" }, { instruction: "Work" }, { instruction: "Work", agent: "Explore" }];
  const kinds = work.flatMap((each) => [each, { ...each, check: "true" }, { ...each, outputs: { a: {} } }]);
  const subtasks = tasks(LIMITS.labelSets).flatMap(({ id }) =>
    kinds.map((kind, index) => ({ ...kind, id: `${id}-${index}`, labels: labelsOf(id) })),
  );
  const pool = await poolWithRunner(1, { labels: labelsOf("t99") });
  const swarm = await pool.submit({ subtasks });
  await until(() => pool.seen.length === 1);
  for (const object of [swarm.object, pool.object]) {
    const parts = await runInDurableObject(object(), (_, { storage }) => [...storage.kv.list({ prefix: "part:" })]);
    expect(parts.length).toBeGreaterThan(2);
  }
  await evict();
  await pool.finish(pool.seen[0]);
  await until(() => pool.seen.some(({ subtask }) => subtask.id !== pool.seen[0].subtask.id));
});

test("a value of any length replaces any other, and leaves nothing behind", () =>
  runInDurableObject(env.POOLS.getByName(crypto.randomUUID()), (_, { storage }) => {
    const values = new LongValues(storage.kv);
    const units = fc.sample(awkwardText(3), { seed: 19, numRuns: 5 });
    for (const [index, count] of [600_000, 1, 1_100_000, 500_000, 0].entries()) {
      const value = { text: units[index].repeat(count) };
      values.put("rows:a", value);
      expect(values.list("rows:").map(({ text }) => text === value.text)).toEqual([true]);
    }
    values.delete("rows:a");
    expect([...storage.kv.list()]).toEqual([]);
  }));

test("a page of swarms with long reasons ends early, and the next goes on from there", async () => {
  const swarm = await (await poolWithRunner()).submit({ subtasks: [{ ...task("a"), approval: true }] });
  await env.DB.prepare(
    `INSERT INTO swarms (id, revision, name, status, pool, created_by, created_at, header)
     SELECT printf('%020x', key), 1, 'long', 'failed', pool, created_by, created_at,
       json_set(header, '$.header.id', printf('%020x', key), '$.progress.reason', ?)
     FROM (SELECT key FROM json_each(?)), swarms WHERE id = ?`,
  )
    .bind("\u0001".repeat(4000), JSON.stringify(Array(200).fill(0)), swarm.id)
    .run();
  const first = await get("/v1/swarms?q=long&limit=1000");
  const second = await get(`/v1/swarms?q=long&limit=1000&cursor=${first.next_cursor}`);
  expect(jsonBytes(first)).toBeLessThan(LIMITS.answerTextBytes + REST_BYTES);
  expect(new Set([...first.swarms, ...second.swarms].map(({ id }) => id)).size).toBe(200);
});

test("the largest subtask, with the longest notes and history, fits its row", async () => {
  const pool = await poolWithRunner();
  const context = { metadata: { blob: "x".repeat(LIMITS.subtaskBytes - 2000) } };
  const swarm = await pool.submit({ subtasks: [{ ...task("a"), context }] });
  const escaped = (bytes) => `x${"\u0001".repeat(bytes - 1)}`;
  const side_work = Array(10).fill({ name: escaped(100), ref: "語".repeat(512) });
  const retry = (status, notes) => call(status, "POST", `${swarm.route}/retry`, { notes });
  for (let tries = 1; tries <= 22; tries++) {
    // The pools of earlier tests may still deliver work.
    const assignment = await until(() => pool.seen.filter((each) => each.attempt_id.includes(swarm.id))[tries - 1]);
    await pool.finish(assignment, { success: false, error: escaped(100_000), model: escaped(256), side_work });
    if (tries === 1) expect((await retry(422, { a: escaped(16_000) })).detail).toMatch(/notes .* 64 KiB/);
    await retry(200, tries === 1 ? { a: escaped(10_900) } : {});
  }
  const query = "SELECT octet_length(state) + octet_length(node) + octet_length(spec) AS bytes FROM tasks";
  const { bytes } = await runInDurableObject(swarm.object(), (_, { storage }) => storage.sql.exec(query).one());
  expect(bytes).toBeLessThan(1_850_000);
});

test("a large report from a runner with a full disk brings it no work", async () => {
  const pool = await poolWithRunner();
  await pool.report({ unfit: "Its disk is full" });
  const swarm = await pool.submit({ subtasks: [task("a")] });
  await pass(1, swarm.object, pool.object);
  await pool.report({ unfit: "Its disk is full", logs: [{ attempt_id: "gone", text: "x".repeat(70_000) }] });
  await pass(1, pool.object);
  expect((await get(swarm.route)).subtasks[0]).toMatchObject({ status: "pending", attempts: 0 });
  await pool.report({});
  await pool.got("a");
});
