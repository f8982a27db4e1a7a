import { setTimeout as sleep, setImmediate as tick } from "node:timers/promises";
import { expect, test } from "vitest";
import { follow } from "../../cli/run/follow.ts";

test("a swarm that is retried just after its stream closed is followed to its second end", async () => {
  const statuses = ["failed", "running", "completed"];
  const streams = [["failed"], ["running", "completed"]];
  const [shown, resumedAfter] = [[], []];
  const client = {
    async *watch(_, { after }) {
      resumedAfter.push(after);
      for (const status of streams.shift()) yield { id: status, event: { type: "swarm", at: "", status } };
    },
    swarm: () => client.overview(),
    async overview() {
      await tick();
      return { status: shown.includes("completed") ? "completed" : "running" };
    },
  };
  const progress = { event: ({ status }) => shown.push(status), refresh() {} };
  const options = { interrupted: new AbortController().signal };
  const swarm = await follow(client, { id: "s", subtasks: [] }, progress, options, () => false);
  expect([swarm.status, shown, resumedAfter]).toEqual(["completed", statuses, [undefined, "failed"]]);
});

test("a wait, which is no event, is shown while other subtasks keep the stream busy", async () => {
  const shown = [];
  const client = {
    async *watch() {
      while (shown.length === 0) yield await sleep(50, { event: { type: "stage_started", at: "", stage: 1 } });
    },
    swarm: async () => ({ status: "completed" }),
    overview: async () => ({
      status: shown.length === 0 ? "running" : "completed",
      reason: "Waiting for the git host",
    }),
  };
  const progress = { event() {}, refresh: ({ reason }) => shown.push(reason) };
  await follow(client, { id: "s", subtasks: [] }, progress, { interrupted: new AbortController().signal }, () => false);
  expect(shown[0]).toBe("Waiting for the git host");
});
