import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { withTimeLimit } from "../../runner/failure.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

test("an abort of the parent is passed on, whether it came before or during the action", async () => {
  const parent = new AbortController();
  const reasonSeen = () =>
    withTimeLimit("It", 60, parent.signal, async (signal) => {
      parent.abort("stop");
      return signal.reason;
    });
  expect([await reasonSeen(), await reasonSeen()]).toEqual(["stop", "stop"]);
});

test("a parent that lasts as long as the runner keeps nothing of each report", async () => {
  const [parent, calls] = [new AbortController(), 50_000];
  async function heapAfterCalls() {
    for (let call = 0; call < calls; call++) await withTimeLimit("It", 60, parent.signal, async () => {});
    await new Promise(setImmediate);
    collect();
    return process.memoryUsage().heapUsed;
  }
  const before = await heapAfterCalls();
  expect(((await heapAfterCalls()) - before) / calls).toBeLessThan(20);
});
