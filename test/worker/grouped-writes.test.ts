import { afterEach, expect, test, vi } from "vitest";
import { GroupedWrites } from "../../worker/durable/grouped-writes.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

function writer(mostItems = 10) {
  vi.useFakeTimers();
  vi.stubGlobal("scheduler", { wait: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) });
  const [writes, calls, outcomes] = [new GroupedWrites(mostItems), [], {}];
  const writeAll = (items) => new Promise((resolve, reject) => calls.push({ items: items.join(""), resolve, reject }));
  async function write(items) {
    for (const item of items) {
      writes.write(item, writeAll).then(
        () => Object.assign(outcomes, { [item]: "written" }),
        () => Object.assign(outcomes, { [item]: "failed" }),
      );
    }
    await vi.advanceTimersByTimeAsync(0);
  }
  async function answer(items, how = "resolve") {
    calls.find((call) => call.items === items)[how](new Error("refused"));
    await vi.advanceTimersByTimeAsync(100);
  }
  return { write, answer, outcomes, sent: () => calls.map((call) => call.items) };
}

test("those who write in one turn share a write, as far as it has room, and each waits for its own", async () => {
  const { write, answer, outcomes, sent } = writer(2);
  await write("abcde");
  await write("f");
  expect([sent(), outcomes]).toEqual([["ab", "cd", "e", "f"], {}]);
  await answer("cd");
  expect([sent().length, outcomes]).toEqual([4, { c: "written", d: "written" }]);
});

test("an item that is refused fails no other", async () => {
  const { write, answer, outcomes } = writer();
  await write("abc");
  await answer("abc", "reject");
  await answer("a");
  await answer("b", "reject");
  await answer("c");
  expect(outcomes).toEqual({ a: "written", b: "failed", c: "written" });
});

test("when the writer of a group has gone, the others write their own", async () => {
  const { write, answer, outcomes } = writer();
  await write("ab");
  await vi.advanceTimersByTimeAsync(3000);
  await answer("b");
  expect(outcomes).toEqual({ b: "written" });
});
