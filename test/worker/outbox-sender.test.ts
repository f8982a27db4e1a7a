import { expect, test } from "vitest";
import { OutboxSender } from "../../worker/swarm/outbox-sender.ts";

test.each([
  [10, 5, 1000],
  [10, 300, 3000],
  [4000, 5, 2000],
  [50_000, 5, 5000],
])("with %i rows owed after an answer that took %i ms, the next sweep is in %i ms", async (rows, tookMs, dueMs) => {
  let now = 0;
  const sender = new OutboxSender(
    { moment: () => ({ now }) },
    { owes: () => true, canWait: () => true, rowsOwed: () => rows, sendBatch: async () => (now += tookMs) },
  );
  await sender.send();
  expect(sender.dueAt(now) - now).toBe(dueMs);
});

test("an answer does not cut short the rest of a new swarm, which would move its alarm", async () => {
  const sender = new OutboxSender(
    { moment: () => ({ now: 0 }) },
    { owes: () => true, canWait: () => true, sendBatch: async () => {} },
  );
  sender.rest();
  const first = sender.dueAt(0);
  await sender.send();
  expect([first, sender.dueAt(0)]).toEqual([5000, 5000]);
});
