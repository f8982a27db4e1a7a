import { z } from "zod";
import { supportingFilesSchema } from "../catalog/skill-files.ts";
import { attemptRefSchema, commitSchema, refSchema, repoUrlSchema, swarmBranchSchema } from "../git.ts";
import { formatCount, LIMITS } from "../limits.ts";
import { effortSchema } from "../model-options.ts";
import { poolNameSchema } from "../swarm/plan.ts";
import { historySchema } from "../swarm/publish.ts";
import { checkResultSchema, phaseSchema } from "../swarm/rounds.ts";
import { setupInputsSchema } from "../swarm/setup-inputs.ts";
import { labelSchema, subtaskSchema } from "../swarm/subtask.ts";
import { taskKindSchema } from "../swarm/swarm.ts";
import { cutText } from "../text.ts";
import { timeSchema } from "../time.ts";
import { briefingSchema } from "./briefing.ts";
import { figure, reportedUsageSchema } from "./figures.ts";

// Unknown keys are dropped, not refused, so that either side of the protocol can be newer than the other.

/** The newest. A runner that names none speaks 1, and gets only work whose result is right without the rest. */
export const PROTOCOL_VERSION = 2;
export const COMMAND_EXECUTOR = "command";
export const SETUP_TIMEOUT_SECONDS = 900;

/** Absent and `null` both mean the default. */
function withDefault<Schema extends z.ZodType, Fallback extends z.output<Schema> | null>(
  schema: Schema,
  fallback: Fallback,
): z.ZodPipe<z.ZodOptional<z.ZodNullable<Schema>>, z.ZodTransform<z.output<Schema> | Extract<Fallback, null>>> {
  return schema.nullish().transform((value) => (value ?? fallback) as z.output<Schema> | Extract<Fallback, null>);
}

const runnerNameSchema = z.string().regex(/^[\w.-]{1,128}$/, "Expected up to 128 letters, digits, '.', '_' or '-'");

/** Ids name folders and refs on a runner. */
const pathSafeIdSchema = z.string().regex(/^\w[\w-]{0,127}$/);

export const registrationSchema = z
  .object({
    name: runnerNameSchema,
    url: withDefault(z.url().max(2048), null),
    capacity: withDefault(z.int().min(1).max(LIMITS.runnerCapacity), 1),
    executors: z.array(z.string().min(1).max(64)).max(16),
    limits: z
      .record(z.string().max(64), z.array(z.string().max(64)).max(32))
      .refine((declared) => Object.keys(declared).length <= 16, "Expected at most 16 executors")
      .nullish()
      .describe("For each executor, the kinds of limit that it enforces. One that is left out enforces none."),
    unsandboxed: z
      .boolean()
      .nullish()
      .describe("It declares `confined` on its owner's word that the machine is itself a sandbox."),
    repos: withDefault(z.array(repoUrlSchema).max(500), []),
    labels: withDefault(z.array(labelSchema).max(100), []),
    pool: withDefault(poolNameSchema, "default"),
    protocol: withDefault(
      z.int().min(1).max(PROTOCOL_VERSION, `This server speaks protocols up to ${PROTOCOL_VERSION}`),
      1,
    ),
    kinds: withDefault(z.array(z.string().max(64)).max(16), ["subtask"]),
  })
  .meta({ id: "RunnerRegistration" });
export type RegistrationInput = z.input<typeof registrationSchema>;
export type Registration = z.output<typeof registrationSchema>;

export const credentialsSchema = z.object({
  id: z.string(),
  secret: z.string(),
  token: z.string(),
  lease_seconds: z.number().positive(),
});
export type RunnerCredentials = z.infer<typeof credentialsSchema>;

const runnerStatusSchema = z
  .object({
    id: z.string(),
    name: z.string(),
    pool: z.string(),
    url: z.string().nullable(),
    capacity: z.int(),
    active: z.int(),
    executors: z.array(z.string()),
    repos: z.array(z.string()),
    labels: z.array(z.string()),
    kinds: z.array(z.string()),
    unsandboxed: z.boolean().describe("It takes confined work and confines nothing, as with `--no-sandbox`."),
    state: z.enum(["ready", "silent", "unreachable", "paused", "draining"]),
    reason: z.string().nullable(),
    last_seen_at: timeSchema,
  })
  .meta({ id: "Runner" });
export type RunnerStatus = z.infer<typeof runnerStatusSchema>;

export const runnerListSchema = z.object({ runners: z.array(runnerStatusSchema) });

export const assignedAgentSchema = z.object({
  name: z.string(),
  prompt: z.string(),
  model: z.string().describe("It ends in `[1m]` if the agent asks for a long context. No model's API takes that."),
  effort: effortSchema.optional(),
  tier: z.string().nullish().describe("The tier that `model` stands for. Null if the agent names that model itself."),
  allowed_tools: z.array(z.string()),
  disallowed_tools: z.array(z.string()),
  read_only: z.boolean().optional().describe("A result of this agent that has a `commit` is taken as a failure."),
  skills: z.array(z.object({ name: z.string(), text: z.string(), files: supportingFilesSchema.optional() })),
});
export type AssignedAgent = z.infer<typeof assignedAgentSchema>;

const mergeSourceSchema = z.object({ commit: commitSchema, ref: attemptRefSchema, subtask: z.string() });
export type MergeSource = z.infer<typeof mergeSourceSchema>;

const publishingSchema = z.object({
  branch: swarmBranchSchema,
  new_branch: z.boolean().describe("If `branch` is taken, `publish` adds `-2`, `-3`, ... and reports that in `ref`."),
  history: historySchema.describe("What `integrate` makes of the work, before `verify`."),
  check: z.boolean().describe("Begin by finding out whether `branch` could be published."),
  catch_up: refSchema.optional().describe("`resolve` merges this ref into `ref`, and that merge is the base."),
});

const workspaceSchema = z.object({
  mode: z.enum(["worktree", "shared"]),
  url: repoUrlSchema,
  ref: refSchema.nullable(),
  base: commitSchema.nullable().describe("Null only for `resolve`."),
  merge: z.array(commitSchema).describe("For `publish`, the one commit that `integrate` made."),
  sources: z.array(mergeSourceSchema).describe("For each commit of `merge`, the ref that holds it and who made it."),
  start: withDefault(commitSchema, null).describe(
    "Set when `merge` is the subtask's own earlier work: where it began. Its diff and changed files count from here.",
  ),
  push_ref: attemptRefSchema,
  setup: z.string().nullable(),
  setup_inputs: setupInputsSchema
    .optional()
    .describe("A runner may reuse what `setup` left while the command and these files are the same."),
  verify: z.string().nullable(),
  branch: swarmBranchSchema.nullable(),
  publish: withDefault(publishingSchema, null).describe("How the swarm's work is to be published."),
  conflicts: withDefault(z.enum(["fail", "keep"]), "fail").describe(
    "With `keep`, conflicts among `merge` stay in the worktree for the agent to settle.",
  ),
});
export type Workspace = z.infer<typeof workspaceSchema>;

export const assignmentSchema = z
  .object({
    kind: taskKindSchema,
    attempt_id: pathSafeIdSchema,
    swarm_id: pathSafeIdSchema,
    swarm_name: z.string(),
    attempt: z.int(),
    confined: withDefault(z.boolean(), false).describe("Each of its commands and agent programs must be confined."),
    round: withDefault(z.int(), 1),
    phase: withDefault(phaseSchema, "work").describe("In a `review`, `subtask` describes the review and not the work."),
    max_cost_usd: withDefault(z.number(), null).describe("This attempt's share of what is left of the budget."),
    max_tokens: withDefault(z.int(), null).describe("The same for a budget in tokens."),
    subtask: subtaskSchema.describe("For a git step, a subtask that describes it."),
    agent: assignedAgentSchema.nullable(),
    briefing: withDefault(briefingSchema, null).describe("For an agent: what it is told of the swarm around it."),
    workspace: workspaceSchema.nullable(),
    timeout_seconds: z.number(),
  })
  .meta({ id: "Assignment" });
export type Assignment = z.infer<typeof assignmentSchema>;

export const deliverySchema = z
  .object({
    type: z.literal("attempts"),
    id: z.string().optional().describe("To acknowledge it by, on a WebSocket."),
    timestamp: timeSchema,
    data: z.object({ start: z.array(assignmentSchema), cancel: z.array(z.string()) }),
  })
  .meta({ id: "RunnerDelivery" });
export type Delivery = z.infer<typeof deliverySchema>;

/** Enough of a delivery to refuse the rest. */
export const deliveryIdSchema = deliverySchema.pick({ type: true, id: true });

/** A runner's answer to a delivery on its WebSocket. */
export const acknowledgementSchema = z.object({
  type: z.literal("ack"),
  id: z.string(),
  error: withDefault(z.string(), null).describe("Why the delivery was not taken."),
});
export type Acknowledgement = z.output<typeof acknowledgementSchema>;

const attemptIdSchema = z.string().max(128);
const countSchema = z.int().nonnegative();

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
