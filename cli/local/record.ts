// A local run's `run.json`: enough to list the run without its server, and to start its runner again.
import { existsSync, readFileSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { z } from "zod";
import { describeIssues } from "../../schema/problem.ts";
import { spendSchema } from "../../schema/swarm/spend.ts";
import { swarmSummarySchema } from "../../schema/swarm/swarm.ts";
import { messageOf } from "../../schema/text.ts";
import { UserError } from "../user-error.ts";
import { entriesOf } from "./folders.ts";

export const RUN_FORMAT = 1;

/** Names and absolute paths. The values behind them may be secret, and are read anew each time. */
const runnerSettingsSchema = z.object({
  repos: z.array(z.string()),
  executors: z.array(z.string()),
  capacity: z.int(),
  noSandbox: z.boolean(),
  allowHosts: z.array(z.string()),
  allowRead: z.array(z.string()),
  passEnv: z.array(z.string()),
  /** Variables that had a value at the start. Without them the rest would not run as the beginning did. */
  requiredEnv: z.array(z.string()).default([]),
  copyFiles: z.array(z.string()),
  executorFlags: z.record(z.string(), z.string()),
});
export type RunnerSettings = z.infer<typeof runnerSettingsSchema>;

const recordSchema = z.object({
  format: z.literal(RUN_FORMAT),
  /** When a command last took the run over, in milliseconds. A copy that was made before then is out of date. */
  opened_at: z.number(),
  /** When the run was last seen to change. */
  changed_at: z.number(),
  /** The folder's size when the run was last closed. */
  bytes: z.number(),
  runner: runnerSettingsSchema.nullable(),
  /** `null` until the swarm is submitted. */
  swarm: swarmSummarySchema.nullable(),
  /** As it was when the run was last closed, so that `spend` need not start a server for each run. */
  spend: spendSchema.optional(),
});
export type RunRecord = z.infer<typeof recordSchema>;

/** `null` if the folder has none, as while it is made or removed. */
export function readRecord(dir: string): RunRecord | null {
  const file = entriesOf(dir).record;
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if (!existsSync(file)) return null;
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  const format = z.object({ format: z.int() }).safeParse(stored).data?.format ?? RUN_FORMAT;
  if (format > RUN_FORMAT) {
    throw new UserError(`${dir} has run format ${format}, and this swarmdex reads format ${RUN_FORMAT}: upgrade`);
  }
  const { data, error } = recordSchema.safeParse(stored);
  if (error) throw new UserError(`Cannot read ${file}: ${describeIssues(error)}`);
  return data;
}

/** Only the holder of the run's lock writes. */
export function writeRecord(dir: string, record: RunRecord): void {
  writeFileAtomic.sync(entriesOf(dir).record, JSON.stringify(record), { mode: 0o600 });
}
