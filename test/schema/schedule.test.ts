import { expect, test } from "vitest";
import { describeIssues } from "../../schema/problem.ts";
import { nextTick } from "../../schema/templates/schedule.ts";
import { triggersSchema } from "../../schema/templates/trigger.ts";

// In 2027 Berlin's clocks change at 01:00 UTC on 28 March and 31 October.
test.each([
  ["30 2 * * *", "Europe/Berlin", "03-27T00:00", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]],
  ["30 2 * * *", "Europe/Berlin", "10-30T00:00", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]],
  ["30 2 * * *", "Europe/Berlin", "10-31T01:10", ["11-01T01:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "03-28T00:00", ["03-28T01:00", "03-28T12:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "10-31T00:00", ["10-31T00:30", "10-31T13:30"]],
  ["*/30 * * * *", "Europe/Berlin", "03-28T00:10", ["03-28T00:30", "03-28T01:00", "03-28T01:30"]],
  ["0 * * * *", "Europe/Berlin", "10-30T23:10", ["10-31T00:00", "10-31T01:00", "10-31T02:00"]],
  ["30 2 * * *", "America/New_York", "03-14T00:00", ["03-14T07:00", "03-15T06:30"]],
  ["30 1 * * *", "America/New_York", "11-07T00:00", ["11-07T05:30", "11-08T06:30"]],
  ["30 2 * * *", "UTC", "03-28T00:00", ["03-28T02:30", "03-29T02:30"]],
])("%s in %s, after %s UTC, ticks at %j", (cron, timezone, after, expected) => {
  let time = Date.parse(`2027-${after}Z`);
  for (const tick of expected) {
    time = nextTick({ cron, timezone }, time);
    expect(new Date(time).toISOString().slice(5, 16)).toBe(tick);
  }
});

test.each([
  [{ cron: "0 3 * * *", timezone: "Europe/Berln" }, "Expected a time zone"],
  [{ cron: "0 3 * * *", timezone: "BST" }, "Expected a time zone"],
  [{ cron: "nightly", timezone: "Europe/Berlin" }, "five cron fields"],
  [{ cron: "0 3 * * *", time_zone: "Europe/Berlin" }, "time_zone"],
  ["nightly", "five cron fields"],
])("%j is refused with its cause", (schedule, cause) => {
  expect(describeIssues(triggersSchema.safeParse({ schedule }).error)).toContain(cause);
});
