// A template's `on.schedule`: cron fields, in UTC or in a time zone.
import { Cron } from "croner";
import { z } from "zod";

const UTC = "UTC";

/** The first tick after the time `after`, both in milliseconds. */
export function nextTick(schedule: Schedule, after: number): number | null {
  const { cron, timezone } = typeof schedule === "string" ? { cron: schedule, timezone: UTC } : schedule;
  const zone = timezone === UTC ? { utcOffset: 0 } : { timezone };
  // With this rule "30 2,14 * * *" too fires once for each time that it names, on the days when the clocks change.
  const job = new Cron(cron, { ...zone, mode: "5-part", fixedTimeRule: "no-wildcard" });
  return job.nextRun(new Date(after))?.getTime() ?? null;
}

function ticks(cron: string): boolean {
  try {
    // With a colon, the library would read a date.
    return !cron.includes(":") && nextTick(cron, 0) !== null;
  } catch {
    return false;
  }
}

/** An abbreviation is refused although `Intl` knows some: it reads BST as Bangladesh, and EST has no summer time. */
function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return timeZone.includes("/") || timeZone.toUpperCase() === UTC;
  } catch {
    return false;
  }
}

const cronSchema = z
  .string()
  .trim()
  .max(256, { abort: true })
  .refine(ticks, 'Expected five cron fields that name a time, such as "0 3 * * *"');

const timeZoneSchema = z
  .string()
  .trim()
  .max(64, { abort: true })
  .refine(isTimeZone, "Expected a time zone with its region, such as Europe/Berlin, or UTC");

const zonedSchema = z.strictObject({
  cron: cronSchema.describe("Five fields, such as `0 3 * * *`."),
  timezone: timeZoneSchema.default(UTC).describe("A zone's name, such as `Europe/Berlin`."),
});

export type Schedule = string | { cron: string; timezone: string };

export const scheduleSchema = z.union(
  [cronSchema, zonedSchema],
  'Expected five cron fields, such as "0 3 * * *", or {cron, timezone}',
);
