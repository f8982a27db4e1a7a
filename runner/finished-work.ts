import { z } from "zod";
import { commitSchema } from "../schema/git.ts";
import { assignmentSchema, attemptResultSchema } from "../schema/runner/protocol.ts";

export const finishedRecordSchema = z.object({
  assignment: assignmentSchema,
  /** What is reported once the work is pushed, but for the check. Its secrets are masked. */
  outcome: attemptResultSchema,
  /** The commit that holds the files as the work left them. */
  tip: commitSchema,
});
export type FinishedRecord = z.output<typeof finishedRecordSchema>;
