import { countWrite, nextWriteAt } from "./pace.ts";
import type { ReportSync } from "./report.ts";

/** The report is stored first: a Durable Object sends nothing until its writes are durable, so no call is forgotten. */
export async function write<Value>({ pace, forge, save }: ReportSync, send: () => Promise<Value>): Promise<Value> {
  const waitMs = nextWriteAt(pace, forge.writeLimits) - Date.now();
  if (waitMs > 0) await scheduler.wait(waitMs);
  save();
  try {
    const answer = await send();
    pace.strikes = 0;
    return answer;
  } finally {
    countWrite(pace, forge.writeLimits, Date.now());
  }
}
