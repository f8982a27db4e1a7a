import { z } from "zod";
import { timeSchema } from "../time.ts";
import { agentRunSchema } from "./agent-usage.ts";
import { budgetSchema } from "./plan.ts";
import { nextStepSchema } from "./retry.ts";
import { phaseSchema, roundSchema, verdictSchema } from "./rounds.ts";
import { sourceSchema } from "./source.ts";
import { placementSchema, subtaskResultSchema, subtaskSchema, subtaskStatusSchema } from "./subtask.ts";

export const idempotencyKeySchema = z.string().min(1).max(256);
/** The refusal of a key that came with another body before. `swarm` is the one that it started then. */
export const reusedKeySchema = z.object({ code: z.literal("idempotency_key_reused"), swarm: z.string() });

export const swarmStatusSchema = z.enum(["running", "completed", "failed", "cancelled"]);
export type SwarmStatus = z.infer<typeof swarmStatusSchema>;

/** What is said of a branch wherever it is announced, if no `verify` ran on it. Its subtasks may have had checks. */
export const NOT_VERIFIED = "Nothing checked it as a whole: the swarm has no verify.";

export const stepKindSchema = z.enum(["resolve", "integrate", "publish"]);
export type StepKind = z.infer<typeof stepKindSchema>;

export const taskKindSchema = z.enum(["subtask", ...stepKindSchema.options]);
export type TaskKind = z.infer<typeof taskKindSchema>;

const attemptOutcomeSchema = z.enum(["running", "completed", "failed", "timed_out", "cancelled", "lost", "returned"]);
export type AttemptOutcome = z.infer<typeof attemptOutcomeSchema>;

const attemptSchema = z
  .object({
    attempt_id: z.string(),
    attempt: z.int(),
    round: z.int().default(1),
    phase: phaseSchema.default("work"),
    runner: z.string(),
    ran: agentRunSchema.nullable().default(null).describe("In a review, the reviewer. Null for a command."),
    outcome: attemptOutcomeSchema.describe("`returned` means that the runner could not take it: no attempt is used."),
    reason: z.string().nullable(),
    started_at: timeSchema,
    ended_at: timeSchema.nullable(),
    result: subtaskResultSchema.nullable(),
  })
  .meta({ id: "Attempt" });
export type Attempt = z.infer<typeof attemptSchema>;

export const subtaskDetailSchema = subtaskSchema
  .extend({
    attempt_history: z.array(attemptSchema),
    rounds: z.array(roundSchema).default([]).describe("Since it last started afresh, oldest first."),
  })
  .meta({ id: "SubTaskDetail" });
export type SubTaskDetail = z.infer<typeof subtaskDetailSchema>;

const stepSchema = z
  .object({
    kind: stepKindSchema,
    status: subtaskStatusSchema,
    reason: z.string().nullable(),
    attempts: z.int(),
    attempt_id: z.string().nullable().describe("The latest attempt, whose log can be read."),
    output: z.string().nullable(),
    commit: z.string().nullable(),
    ref: z.string().nullable(),
    result: subtaskResultSchema.nullable(),
    completed_at: timeSchema.nullable(),
  })
  .meta({ id: "Step" });
export type Step = z.infer<typeof stepSchema>;

const totalsSchema = z.object({
  wall_time_ms: z.number(),
  task_time_ms: z.number().nullable().describe("Summed over the subtasks' attempts."),
  speedup: z.number().nullable(),
  tokens: z.number().nullable(),
  cost_usd: z.number().nullable(),
});

const statsSchema = totalsSchema.extend({
  critical_path: z.array(z.string()).describe("The chain of subtasks that took longest."),
  critical_path_ms: z.number().nullable(),
});
export type Stats = z.infer<typeof statsSchema>;

export const swarmSummarySchema = z
  .object({
    id: z.string(),
    name: z.string(),
    status: swarmStatusSchema,
    reason: z.string().nullable(),
    needs_person: z.boolean().default(false).describe("A subtask waits for an approval or an answer."),
    stage: z.int().describe("The lowest stage with work left, or the last one."),
    stages: z.int().describe("How many stages there are."),
    counts: z.record(subtaskStatusSchema, z.int()),
    catalog_version: z.string(),
    pool: z.string(),
    advance: z.enum(["eager", "stage"]),
    repo: z.object({ url: z.string(), ref: z.string().nullable(), branch: z.string().nullable() }).nullable(),
    source: sourceSchema.nullable(),
    budget: budgetSchema.nullable(),
    base: z.string().nullable(),
    branch: z.string().nullable(),
    commit: z.string().nullable(),
    stats: totalsSchema,
    created_by: z.string(),
    created_at: timeSchema,
    completed_at: timeSchema.nullable(),
  })
  .meta({ id: "SwarmSummary" });
export type SwarmSummary = z.infer<typeof swarmSummarySchema>;

const confinedSchema = z.boolean().describe("Its commands and agents go only to runners that declare `confined`.");

export const verifiedSchema = z
  .boolean()
  .nullable()
  .describe("Whether `verify` has passed on the merge. Null if the swarm has none.");

const resultOverviewSchema = subtaskResultSchema.omit({
  result: true,
  error: true,
  changed_files: true,
  outputs: true,
  check: true,
  question: true,
});

const subtaskOverviewSchema = subtaskSchema
  .pick({
    id: true,
    name: true,
    status: true,
    reason: true,
    stage: true,
    dependencies: true,
    priority: true,
    assigned_agent: true,
    placement: true,
    approval: true,
    waiting_for: true,
    skipped: true,
    skipped_by: true,
    for_each: true,
    max_items: true,
    group: true,
    when: true,
    unless: true,
    round: true,
    max_rounds: true,
    phase: true,
    cost_usd: true,
    attempts: true,
    started_at: true,
    completed_at: true,
  })
  .extend({
    agent: z.string().nullable().describe("Who runs it, also by default. Null for a command."),
    verdict: verdictSchema.omit({ feedback: true }).nullable().default(null),
    result: resultOverviewSchema.nullable(),
  });
export type SubTaskOverview = z.infer<typeof subtaskOverviewSchema>;

const stepOverviewSchema = stepSchema.omit({ output: true }).extend({ result: resultOverviewSchema.nullable() });
export type StepOverview = z.infer<typeof stepOverviewSchema>;

const savedWorkSchema = z
  .object({
    subtask: z.string(),
    attempt: z.int(),
    ref: z.string(),
    rescued: z.boolean().describe("Its runner pushed it only after the attempt, as after a crash."),
  })
  .meta({ id: "SavedWork" });
export type SavedWork = z.infer<typeof savedWorkSchema>;

/** A swarm without its instructions and results, which is cheap enough to ask for often. */
export const swarmOverviewSchema = swarmSummarySchema
  .extend({
    verified: verifiedSchema,
    confined: confinedSchema,
    description: z.string().nullable().default(null).describe("With its goal, if it has one."),
    layers: z
      .object({ user: z.string().nullable(), project: z.string().nullable() })
      .nullable()
      .default(null)
      .describe("Whose agents it uses. Null for an expired swarm that 0.1.0 ran."),
    saved_work: z
      .array(savedWorkSchema)
      .default([])
      .describe(
        "For each subtask, the latest work that an attempt pushed when it was stopped or lost. It is not merged.",
      ),
    next_steps: z.array(nextStepSchema).describe("What can be done about a failure, the likeliest first."),
    stats: statsSchema,
    subtasks: z.array(subtaskOverviewSchema),
    steps: z.array(stepOverviewSchema),
  })
  .meta({ id: "SwarmOverview" });
export type SwarmOverview = z.infer<typeof swarmOverviewSchema>;

export const swarmSchema = swarmOverviewSchema
  .extend({ subtasks: z.array(subtaskSchema), steps: z.array(stepSchema), truncated: z.boolean() })
  .meta({ id: "Swarm" });
export type Swarm = z.infer<typeof swarmSchema>;

export const swarmPageSchema = z.object({ swarms: z.array(swarmSummarySchema), next_cursor: z.string().nullable() });
export type SwarmPage = z.infer<typeof swarmPageSchema>;

export const subtaskPageSchema = z.object({
  subtasks: z.array(subtaskSchema.extend({ swarm_id: z.string() })),
  next_cursor: z.string().nullable(),
});
export type SubTaskPage = z.infer<typeof subtaskPageSchema>;

export const logPageSchema = z.object({
  text: z.string(),
  next: z.int().describe("Pass as `after` to read on."),
  done: z.boolean().describe("The attempt has ended and this is the end of its log."),
});
export type LogPage = z.infer<typeof logPageSchema>;

export const previewQuerySchema = z.strictObject({
  prompt: z.string().max(256).optional().describe("The id of a subtask whose agent's prompts are wanted."),
});
export type PreviewQuery = z.infer<typeof previewQuerySchema>;

const promptPreviewSchema = z.object({ system: z.string(), task: z.string() });
export type PromptPreview = z.infer<typeof promptPreviewSchema>;

/** What `POST /v1/swarms/preview` answers: the plan as it would run. */
export const previewSchema = z
  .object({
    name: z.string(),
    stages: z.int(),
    catalog_version: z.string(),
    confined: confinedSchema,
    subtasks: z.array(
      z.object({
        id: z.string(),
        stage: z.int(),
        dependencies: z.array(z.string()),
        agent: z.string().nullable(),
        model: z.string().nullable(),
        placement: placementSchema,
        keyword: z.string().nullable(),
        why: z.string(),
        ...subtaskSchema.pick({ for_each: true, max_items: true, when: true, unless: true }).shape,
        reads: z.array(z.string()).default([]).describe("The outputs in its texts, as `outputs.ID.NAME`."),
      }),
    ),
    warnings: z.array(z.string()),
    prompt: promptPreviewSchema.optional().describe("If it was asked for. What only a run can tell is marked."),
  })
  .meta({ id: "Preview" });
export type Preview = z.infer<typeof previewSchema>;
