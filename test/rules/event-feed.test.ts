import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { EventFeed, PAGE_CHARACTERS } from "../../worker/swarm/event-feed.ts";

const WAIT_MS = 15_000;

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const idsOf = ({ frames }) => [...new TextDecoder().decode(frames).matchAll(/^id: (\d+)$/gm)].map(([, id]) => +id);

/** A feed over a journal in memory, which counts how often it is read. */
function swarmWithFeed() {
  const events = [];
  const eventsAfter = vi.fn((id) => events.slice(id));
  const feed = new EventFeed({ eventsAfter, lastEventId: () => events.length });
  let ended = false;
  return {
    eventsAfter,
    read: (after, waitMs = WAIT_MS) => feed.read(after, waitMs, () => ended),
    append(count = 1) {
      for (let added = 0; added < count; added++) events.push({ id: events.length + 1, event: { type: "subtask" } });
      feed.changed();
    },
    end() {
      ended = true;
      feed.changed();
    },
  };
}

test("200 readers share one read of the journal, and the next events gather for a second", async () => {
  const swarm = swarmWithFeed();
  const readAll = (after) => Promise.all(Array.from({ length: 200 }, () => swarm.read(after).then(idsOf)));
  const first = readAll(0);
  swarm.append();
  await vi.advanceTimersByTimeAsync(0);
  expect(await first).toEqual(Array(200).fill([1]));

  const second = readAll(1);
  swarm.append();
  await vi.advanceTimersByTimeAsync(999);
  swarm.append();
  await vi.advanceTimersByTimeAsync(1);
  expect(await second).toEqual(Array(200).fill([2, 3]));
  expect(swarm.eventsAfter).toHaveBeenCalledTimes(2);
});

test("a reader that stalls holds up no other, and then gets every event in bounded pages", async () => {
  const swarm = swarmWithFeed();
  swarm.append();
  let page = await swarm.read(0, 0);
  swarm.append(10_000);
  const other = swarm.read(10_001);
  swarm.append();
  await vi.advanceTimersByTimeAsync(0);
  expect(idsOf(await other)).toEqual([10_002]);

  swarm.end();
  const ids = idsOf(page);
  while (!page.ended) {
    page = await swarm.read(page.lastId);
    expect(page.frames.length).toBeLessThan(PAGE_CHARACTERS + 100);
    ids.push(...idsOf(page));
  }
  expect(ids).toEqual(Array.from({ length: 10_002 }, (_, index) => index + 1));
});

test("a quiet swarm gives an empty page after the wait, and at once when it ends", async () => {
  const swarm = swarmWithFeed();
  const quiet = swarm.read(0);
  await vi.advanceTimersByTimeAsync(WAIT_MS + 1);
  expect(await quiet).toMatchObject({ frames: new Uint8Array(), lastId: 0, ended: false });
  const last = swarm.read(0);
  swarm.end();
  expect(await last).toMatchObject({ lastId: 0, ended: true });
});
