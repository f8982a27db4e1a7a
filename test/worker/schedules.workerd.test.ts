import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { DELIVERY_LIMITS } from "../../schema/templates/deliveries.ts";
import { sendCommand } from "../../worker/swarm/access.ts";
import { DeliveryLog } from "../../worker/triggers/delivery-log.ts";
import { TriggerObject } from "../../worker/triggers/object.ts";
import { Timetable } from "../../worker/triggers/timetable.ts";
import { breakD1, call, evict, get, pass } from "../support/in-workerd.ts";

const HOUR = 3600;
const object = () => env.TRIGGERS.getByName("triggers");
const ticks = async () => (await get("/v1/deliveries")).deliveries.filter(({ trigger }) => trigger === "schedule");

async function deploy(on, layer = "project", name = "chore") {
  const text = JSON.stringify({ on, subtasks: [{ id: "chore", run: "true" }] });
  const { hashes } = await call(200, "POST", "/v1/texts", { texts: [text, "{}"] });
  const file = { kind: "template", name, path: `swarms/${name}.yaml`, description: "", truncated: false };
  await call(200, "PUT", `/v1/layers/${layer}`, { definitions: [{ ...file, body: hashes[0], header: hashes[1] }] });
}

async function cancelLast() {
  const [{ outcomes }] = await ticks();
  await sendCommand(env, outcomes[0].swarm, { type: "cancel" }, "a test");
}

test("a schedule fires once a tick, once for a whole outage, and follows deploys and rollbacks", async () => {
  // Half an hour away, so that the real clock never reaches it.
  const schedule = `${(new Date(Date.now()).getUTCMinutes() + 30) % 60} * * * *`;
  await deploy({ schedule });
  await pass(HOUR, object, object);
  expect(await ticks()).toMatchObject([{ outcomes: [{ template: "chore", status: "started" }] }]);

  await cancelLast();

  await evict();
  const mend = breakD1();
  await pass(48 * HOUR, object, object);
  mend();
  await pass(10, object);
  expect(await ticks()).toMatchObject([{ outcomes: [{ status: "started" }] }, {}]);

  await deploy({});
  await pass(HOUR, object);
  expect(await ticks()).toHaveLength(2);

  vi.spyOn(TriggerObject.prototype, "readSchedules").mockRejectedValueOnce(new Error("lost"));
  await call(200, "POST", "/v1/layers/project/rollback", {});
  await pass(61, object);
  await pass(HOUR, object);
  expect(await ticks()).toHaveLength(3);
});

test("each project's schedule fires, a managed one fires once, and a tick is skipped while the last runs", async () => {
  const schedule = { cron: `${(new Date(Date.now()).getUTCMinutes() + 30) % 60} * * * *`, timezone: "Europe/Berlin" };
  const nextTicks = async () => {
    const before = (await ticks()).length;
    await pass(HOUR, object, object);
    const all = await ticks();
    return all.slice(0, all.length - before).map(({ project, outcomes }) => ({ project, ...outcomes[0] }));
  };
  await deploy({ webhook: {} });
  await deploy({ schedule }, "project:web");
  await deploy({ schedule }, "user:someone");
  const [first, ...others] = await nextTicks();
  expect([first, others]).toMatchObject([{ project: "web", status: "started" }, []]);

  await evict();
  expect(await nextTicks()).toMatchObject([{ status: "ignored", reason: expect.stringContaining(first.swarm) }]);
  await sendCommand(env, first.swarm, { type: "cancel" }, "a test");
  expect(await nextTicks()).toMatchObject([{ project: "web", status: "started" }]);

  await deploy({ schedule }, "managed", "audit");
  expect((await nextTicks()).filter(({ template }) => template === "audit")).toMatchObject([{ project: "default" }]);
});

test("a timetable of format 1 keeps its ticks, for the default project", async () => {
  await runInDurableObject(env.TRIGGERS.getByName("old"), (_, { storage }) => {
    storage.kv.put("timetable", {
      schedules: [{ template: "chore", crons: ["0 3 * * *"], next_at: 5 }],
      check_at: null,
    });
    const timetable = new Timetable(storage.kv);
    timetable.replace([{ project: "default", template: "chore", crons: ["0 3 * * *"] }], 10);
    expect(timetable.due(10)).toEqual([{ project: "default", template: "chore", tick: 5 }]);
  });
});

test("the log forgets its oldest deliveries, but none that is still to be tried", async () => {
  await runInDurableObject(env.TRIGGERS.getByName("log"), async (_, { storage }) => {
    const log = new DeliveryLog(storage.sql);
    const [waiting, done] = [log.add({ due_at: 1 }, "{}"), log.add({ due_at: null }, "{}")];
    for (let count = 0; count < DELIVERY_LIMITS.logEntries; count++) log.add({ due_at: null }, "{}");
    expect([await log.payload(waiting), await log.payload(done), log.find(done)]).toEqual(["{}", "", null]);
  });
});
