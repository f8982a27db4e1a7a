// How an attempt ended.

import { z } from "zod";
import { commitSchema, refSchema } from "../../git.ts";
import { LIMITS } from "../../limits.ts";
import { checkResultSchema } from "../../swarm/rounds.ts";
import { figure, reportedUsageSchema } from "../figures.ts";
import { withDefault } from "./with-default.ts";

export const attemptIdSchema = z.string().max(128);
export const countSchema = z.int().nonnegative();

const faultSchema = z.enum(["conflict", "verify", "setup_rewrote", "branch_moved", "cannot_publish"]);
export type Fault = z.infer<typeof faultSchema>;

const stopSchema = z.enum(["steps", "budget"]);

const conflictReportSchema = z.object({
  files: z.array(z.string()).max(LIMITS.changedFiles),
  ours: z.array(commitSchema).max(LIMITS.subtasks + 1),
  theirs: z.array(commitSchema).max(LIMITS.subtasks + 1),
});
export type ConflictReport = z.infer<typeof conflictReportSchema>;

/** What work depends on, and waits for while it is down. */
export const serviceSchema = z
  .enum(["git", "model", "disk"])
  .describe("The git host, the model's service, or room on the disk that holds finished work.");
export type Service = z.infer<typeof serviceSchema>;

const outageSchema = z.object({
  service: serviceSchema.exclude(["disk"]).describe("The git host, or the model's service."),
  retry_after_seconds: withDefault(z.number().nonnegative(), null).describe("How long the service asked to be left."),
});
export type Outage = z.output<typeof outageSchema>;

export const attemptResultSchema = z
  .object({
    attempt_id: attemptIdSchema,
    success: z.boolean(),
    result: withDefault(z.string(), null),
    error: withDefault(z.string(), null),
    retryable: withDefault(z.boolean(), false),
    timed_out: withDefault(z.boolean(), false),
    fault: withDefault(z.string(), null)
      .transform((name) => faultSchema.safeParse(name).data ?? null)
      .pipe(faultSchema.nullable())
      .describe(
        "`conflict`: the commits could not be merged. `verify`: that command failed; `result` is its output. " +
          "`setup_rewrote`: the set-up before `verify` changed tracked files. " +
          "`branch_moved`: the branch to publish has commits that the merge lacks. " +
          "`cannot_publish`: the check at the start found that it could not be published.",
      ),
    conflict: withDefault(conflictReportSchema, null).describe(
      "With the fault `conflict`: the disputed paths, and the commits of `merge` on each side.",
    ),
    outputs: withDefault(z.unknown(), null).describe("As they were given. The server checks them."),
    outputs_error: withDefault(z.string(), null).describe("Why no outputs could be read, as from a broken file."),
    check: withDefault(checkResultSchema, null).describe("A failed check leaves `success` true."),
    question: withDefault(z.string(), null).describe("With `success: false`: what the agent needs a person to say."),
    stopped: withDefault(z.string(), null)
      .transform((name) => stopSchema.safeParse(name).data ?? null)
      .pipe(stopSchema.nullable())
      .describe(
        "With `success: false`, and the work saved. `steps`: the agent used up `max_steps`. " +
          "`budget`: it used up `max_cost_usd` or `max_tokens`.",
      ),
    tried_to_write: withDefault(z.boolean(), false).describe("It was placed read-only, and tried to change files."),
    secrets_in: withDefault(z.array(z.string()).max(1000), null).describe(
      "With `success: false`, and nothing pushed: the files, or other places in its commits, that hold a secret.",
    ),
    start: withDefault(commitSchema, null).describe("With a `commit`: what a later round gets as `workspace.start`."),
    model: withDefault(z.string(), null).describe("The model that the agent ran on, if it ran."),
    steps: figure(countSchema),
    tool_calls: figure(countSchema),
    execution_time_ms: figure(z.number().nonnegative().max(Number.MAX_SAFE_INTEGER)),
    usage: withDefault(reportedUsageSchema, null),
    cost_usd: figure(z.number().nonnegative().max(LIMITS.attemptCostUsd)),
    commit: withDefault(commitSchema, null).describe("Null if the attempt changed nothing."),
    ref: withDefault(refSchema, null),
    rescued: z
      .boolean()
      .nullish()
      .describe(
        "`ref` was pushed only after the attempt, as after a crash. This may follow a failure without a `ref`.",
      ),
    changed_files: withDefault(z.array(z.string()), null),
    diff: withDefault(z.string(), null).describe("From where the subtask started to `commit`, as a unified diff."),
    side_work: withDefault(z.array(z.object({ name: z.string(), ref: refSchema })).max(1000), []).describe(
      "What was left in a stash or on another branch, and the refs that it was pushed to.",
    ),
    pause_seconds: withDefault(z.number().min(0).max(86_400), null).describe(
      "Set when the fault is the runner's, such as a spent quota. No attempt is used, and it gets no work this long.",
    ),
    pause_model: withDefault(z.string().max(256), null).describe(
      "With `pause_seconds`: the pause holds only for work on this model, as the assignment's `agent.model` names it.",
    ),
    lacks_model: withDefault(z.boolean(), false).describe(
      "With `pause_model`: the runner has no such model, so waiting will not help. If none has it, the work fails.",
    ),
    outage: withDefault(outageSchema, null).describe(
      "With `success: false`: a service was down or throttled. No attempt is used, and the work is tried again later.",
    ),
  })
  .meta({ id: "AttemptResult" });
export type AttemptResultInput = z.input<typeof attemptResultSchema>;
export type AttemptResult = z.output<typeof attemptResultSchema>;
