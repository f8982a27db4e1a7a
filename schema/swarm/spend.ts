import { z } from "zod";
import { timeSchema } from "../time.ts";

export const MOST_SPEND_DAYS = 366;

export const spendQuerySchema = z.strictObject({
  days: z.coerce.number().int().min(1).max(MOST_SPEND_DAYS).default(30).describe("Whole days in UTC, today included."),
});

const amount = { cost_usd: z.number().nullable(), tokens: z.number().nullable() };
const groups = z.array(z.object({ name: z.string().nullable(), ...amount }));

export const spendSchema = z
  .object({
    since: timeSchema,
    daily_cap_usd: z.number(),
    total: z.object(amount),
    by_day: groups,
    by_agent: groups,
    by_template: groups,
    by_requester: groups,
  })
  .meta({ id: "Spend" });
export type Spend = z.infer<typeof spendSchema>;
