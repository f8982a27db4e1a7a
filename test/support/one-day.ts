import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach } from "vitest";
import { DAY_MS } from "../../schema/time.ts";

/** A day's spend starts anew at midnight UTC. A test that could still be running by then starts after it. */
export function keepTestsWithinOneDay() {
  const untilMidnight = () => DAY_MS - (Date.now() % DAY_MS);
  const NO_TIME_LIMIT = 0;
  beforeEach(async ({ task }) => {
    while (untilMidnight() <= task.timeout + 1000) await sleep(untilMidnight());
  }, NO_TIME_LIMIT);
}
