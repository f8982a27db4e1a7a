// A runner's heartbeat, which carries its logs and results, and the server's answer.

import { z } from "zod";
import { formatCount, LIMITS } from "../../limits.ts";
import { cutText } from "../../text.ts";
import { attemptIdSchema, attemptResultSchema, countSchema, serviceSchema } from "./result.ts";
import { withDefault } from "./with-default.ts";

const logChunkSchema = z.object({
  attempt_id: attemptIdSchema,
  text: z.string(),
  sequence: withDefault(countSchema, null).describe("Rises with each chunk of an attempt, so a repeat can be dropped."),
});
export type LogChunk = z.output<typeof logChunkSchema>;

/** Cut, not refused: a wordy reason must not cost a runner its leases. */
const reasonSchema = z.string().overwrite((reason) => cutText(reason, 500));

const attemptWaitSchema = z.object({
  attempt_id: attemptIdSchema,
  service: serviceSchema,
  reason: reasonSchema.describe("What the service answered. Only the first of a wait is shown."),
});
export type AttemptWait = z.output<typeof attemptWaitSchema>;

const TOO_MANY_RESULTS = `A report holds at most ${formatCount(LIMITS.reportResults)} results`;

export const reportSchema = z
  .object({
    active: withDefault(z.array(attemptIdSchema), []),
    logs: withDefault(z.array(logChunkSchema), []),
    results: withDefault(z.array(attemptResultSchema).max(LIMITS.reportResults, TOO_MANY_RESULTS), []),
    draining: withDefault(z.boolean(), false).describe("The runner takes no new work until it registers again."),
    waiting: withDefault(z.array(attemptWaitSchema), []).describe(
      "The attempts of `active` that wait for a service now. Their time limits stand still until a report omits them.",
    ),
    unfit: withDefault(reasonSchema, null).describe(
      "Why the runner takes no work now, such as a full disk. It takes work again once a report omits this.",
    ),
  })
  .meta({ id: "Report" });
export type ReportInput = z.input<typeof reportSchema>;
export type Report = z.output<typeof reportSchema>;

export const reportReplySchema = z.object({
  cancel: z.array(z.string()),
  lease_seconds: z.number().positive().optional(),
  unreachable: z.string().optional().describe("Why the last webhook to this runner failed, until one succeeds."),
});
export type ReportReply = z.infer<typeof reportReplySchema>;
