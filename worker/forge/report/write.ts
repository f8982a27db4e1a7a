import type { z } from "zod";
import { countWrite, nextWriteAt } from "./pace.ts";
import type { ReportSync } from "./report.ts";

/** The report is stored first: a Durable Object sends nothing until its writes are durable, so no call is forgotten. */
export async function write<Value>(
  { pace, github, save }: ReportSync,
  route: string,
  parameters: Record<string, unknown>,
  schema: z.ZodType<Value>,
): Promise<Value> {
  const waitMs = nextWriteAt(pace) - Date.now();
  if (waitMs > 0) await scheduler.wait(waitMs);
  save();
  try {
    const answer = await github.call(route, parameters, schema);
    pace.strikes = 0;
    return answer;
  } finally {
    countWrite(pace, Date.now());
  }
}
