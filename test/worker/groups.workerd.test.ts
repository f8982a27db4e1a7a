import { expect, test } from "vitest";
import { swarmOverviewSchema, swarmSchema } from "../../schema/swarm/swarm.ts";
import { call, evict, get, pass, poolWithRunner, until } from "../support/in-workerd.ts";

const DAY = 86_400;
const FOUND = "{{ outputs.survey.found }}";

test("a group, its items and a condition are shown alike by the object and by D1", async () => {
  const pool = await poolWithRunner(1, { protocol: 2, executors: ["command"] });
  const subtasks = [
    { id: "survey", run: "true", outputs: { found: { type: "list" } } },
    { id: "each", run: "true", dependencies: ["survey"], for_each: FOUND, approval: true },
    { id: "quiet", run: "true", dependencies: ["survey"], unless: FOUND },
    { id: "last", run: "true", dependencies: ["each"], name: `After ${FOUND}` },
  ];
  const { route, object } = await pool.submit({ subtasks });
  let taken = 0;
  const end = async (result) => {
    await pool.finish(await until(() => pool.seen[taken]), result);
    taken += 1;
    await evict();
  };
  const oldHolds = [];
  const approveList = async (items) => {
    const { hold } = await until(async () => (await get(`${route}/subtasks/each`)).waiting_for);
    expect((await get(`${route}/subtasks/each`)).items).toEqual(items);
    for (const old of oldHolds) await call(409, "POST", `${route}/subtasks/each/approve?hold=${old}`);
    await call(200, "POST", `${route}/subtasks/each/approve?hold=${hold}`);
    oldHolds.push(hold);
  };
  await end({ outputs: { found: ["old"] } });
  await approveList(["old"]);
  await end({ success: false, error: "No such package" });
  await call(200, "POST", `${route}/retry`, { redo: ["survey"] });
  await end({ outputs: { found: ["api", "web"] } });
  await approveList(["api", "web"]);
  await end({ result: "one" });
  await end({ result: "two" });
  await end({ result: "done" });

  const read = () => Promise.all([route, `${route}/overview`, `${route}/subtasks/last`].map((path) => get(path)));
  await until(async () => (await get(route)).status === "completed");
  const live = await read();
  expect(swarmSchema.parse(live[0]).subtasks).toMatchObject([
    { id: "survey" },
    { id: "each", status: "completed", for_each: FOUND, items: ["api", "web"], dependencies: ["survey"] },
    { id: "quiet", skipped_by: "condition", unless: FOUND },
    { id: "last", name: 'After ["api","web"]', context: { dependency_results: { "each-1": "one", "each-2": "two" } } },
    { id: "each-1", name: "each: api", group: "each", item: "api" },
    { id: "each-2", name: "each: web", group: "each", item: "web" },
  ]);
  expect(swarmOverviewSchema.parse(live[1]).subtasks[4]).toMatchObject({ group: "each", for_each: null });
  const plan = await get(`${route}/plan`);
  expect(plan.subtasks.map(({ id }) => id)).toEqual(["survey", "each", "quiet", "last"]);

  await pass(60, object);
  await pass(8 * DAY, object);
  await call(410, "GET", `${route}/plan`);
  expect(await read()).toEqual(live);
});
