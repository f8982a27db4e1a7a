import { z } from "zod";
import { formatBytes, formatCount, LIMITS } from "../limits.ts";
import { shorthands } from "../shorthand.ts";
import { byteLength } from "../text.ts";
import { timeSchema } from "../time.ts";
import { agentRunSchema } from "./agent-usage.ts";
import { compiledSchema } from "./compiled.ts";
import { declaredOutputsSchema, outputValuesSchema } from "./outputs.ts";
import { checkResultSchema, maxRoundsSchema, phaseSchema, reviewSchema, verdictSchema } from "./rounds.ts";
import { usageSchema } from "./usage.ts";

export const ID_LENGTH = 128;

const subtaskIdSchema = z
  .string()
  .regex(/^[\w.-]{1,128}$/, "Expected up to 128 letters, digits, '.', '_' or '-'")
  .refine((id) => !/^(?:\.\.?|__proto__)$/.test(id), "This id cannot be used in a URL or as a JSON key");

export const subtaskStatusSchema = z.enum([
  "blocked",
  "pending",
  "running",
  "completed",
  "failed",
  "cancelled",
  "timed_out",
]);
export type SubTaskStatus = z.infer<typeof subtaskStatusSchema>;

export const placementSchema = z.enum(["worktree", "shared", "edge"]);

export const subtaskResultSchema = z
  .object({
    success: z.boolean(),
    result: z.string().nullable().default(null),
    error: z.string().nullable().default(null),
    steps: z.int().nullable().default(null),
    tool_calls: z.int().nullable().default(null),
    execution_time_ms: z.number().nullable().default(null),
    usage: usageSchema.nullable().default(null),
    cost_usd: z.number().nullable().default(null),
    commit: z.string().nullable().default(null),
    ref: z.string().nullable().default(null),
    changed_files: z
      .array(z.string())
      .nullable()
      .default(null)
      .describe("Up to 100 paths. Empty if nothing changed; null if the runner did not say."),
    side_work: z
      .array(z.object({ name: z.string(), ref: z.string() }))
      .default([])
      .describe("What was left in a stash or on another branch. It is saved at these refs, and not merged."),
    outputs: outputValuesSchema.nullable().default(null),
    check: checkResultSchema.nullable().default(null),
    question: z.string().nullable().default(null),
  })
  .meta({ id: "SubTaskResult" });
export type SubTaskResult = z.infer<typeof subtaskResultSchema>;

const contextFields = {
  parent_task: z
    .string()
    .nullable()
    .default(null)
    .describe("The job that it is part of. By default the swarm's `description`."),
  dependency_results: z
    .record(z.string(), z.string())
    .default({})
    .describe("The result of each dependency, by id. swarmdex sets it, and ignores what is given."),
  shared_resources: z.array(z.string()).default([]).describe("Texts that are passed on as they are."),
  metadata: z.record(z.string(), z.unknown()).default({}).describe("Any data. It is passed on as it is."),
};

/** Set by swarmdex. They are accepted, and ignored, so that an answer can be submitted again. */
const ignored = z.unknown().optional().meta({ readOnly: true });

const contextInputSchema = z.strictObject({ ...contextFields, feedback: ignored });
const feedbackSchema = z
  .string()
  .nullable()
  .default(null)
  .describe("People's notes, and what was said against the last round. The instruction ends with the same.");

const COMPILED = "Set by swarmdex: which double braces in the texts are references, and which are only text.";

export const subtaskSchema = z
  .object({
    id: subtaskIdSchema,
    name: z.string(),
    instruction: z.string(),
    specialty: z.string().nullable(),
    dependencies: z.array(z.string()),
    priority: z.int(),
    max_steps: z.int(),
    context: z.object({ ...contextFields, feedback: feedbackSchema }),
    status: subtaskStatusSchema,
    assigned_agent: z.string().nullable(),
    created_at: timeSchema,
    completed_at: timeSchema.nullable(),
    stage: z.int(),
    needs_worktree: z.boolean().nullable(),
    agent: z.string().nullable(),
    run: z.string().nullable(),
    env: z.record(z.string(), z.string()),
    setup: z.string().nullable(),
    labels: z.array(z.string()),
    approval: z.boolean(),
    max_attempts: z.int(),
    timeout_seconds: z.number(),
    check: z.string().nullable().default(null),
    review: reviewSchema.nullable().default(null),
    max_rounds: z.int().default(1),
    ask: z.boolean().default(false),
    outputs: declaredOutputsSchema.default({}),
    for_each: z.string().nullable().default(null).describe("On a group, the output that is its list."),
    max_items: z.int().nullable().default(null).describe("On a group, the longest list that it takes."),
    items: z.array(z.string()).nullable().default(null).describe("A group's list, once it is known."),
    group: z.string().nullable().default(null).describe("The id of the group or planner that made it."),
    item: z.string().nullable().default(null).describe("Its item of the group's list."),
    when: z.string().nullable().default(null),
    unless: z.string().nullable().default(null),
    compiled: compiledSchema.nullable().default(null).describe(COMPILED),
    placement: placementSchema,
    reason: z.string().nullable(),
    waiting_for: z
      .looseObject({ kind: z.string(), question: z.string().optional(), hold: z.int().optional() })
      .nullable()
      .default(null)
      .describe(
        "Set while only a person can move it on. The kinds are `approval` with its `hold`, and `answer` with its `question`.",
      ),
    skipped: z.boolean().default(false).describe("It is `cancelled`, and the swarm goes on without it."),
    skipped_by: z
      .string()
      .nullable()
      .default(null)
      .describe("If it is skipped: `person`, or `condition` for `when` and `unless`. `rejection` if it was rejected."),
    round: z.int().default(1).describe("Attempts answer faults, and rounds answer feedback."),
    phase: phaseSchema.default("work").describe("`review` while the round's work waits for its verdict."),
    verdict: verdictSchema.nullable().default(null).describe("The latest review's."),
    ran: agentRunSchema.nullable().default(null).describe("Who made its latest attempt at the work, and on what."),
    cost_usd: z.number().nullable().default(null).describe("Of all its attempts, reviews included."),
    attempts: z.int(),
    started_at: timeSchema.nullable().default(null).describe("When its first attempt began."),
    result: subtaskResultSchema.nullable(),
    truncated: z.boolean().describe("Whether a text was cut to fit this answer."),
  })
  .meta({ id: "SubTask" });
export type SubTask = z.infer<typeof subtaskSchema>;

export function boundedText(maxBytes: number): z.ZodString {
  const fits = (text: string): boolean => text.length * 3 <= maxBytes || byteLength(text) <= maxBytes;
  return z.string().refine(fits, `Longer than the limit of ${formatBytes(maxBytes)}`);
}

/** An agent hands its `max_steps` to its subtasks, so both are checked by this one schema. */
export const maxStepsSchema = z.int32().positive();
export const MAX_STEPS_RULE = `Expected a whole number from 1 to ${formatCount(maxStepsSchema.maxValue ?? 0)}`;

export const labelSchema = z.string().min(1).max(128);

/** YAML reads `id: 1` and `run: true` as a number and a boolean, though people mean the text. */
export function typedAsText<Text extends z.ZodType<string, string>>(text: Text) {
  const schema = z.preprocess(
    (value: string) => (Number.isSafeInteger(value) || typeof value === "boolean" ? String(value) : value),
    text,
  );
  shorthands.add<z.ZodType>(schema, { also: "scalar" });
  return schema;
}

const withoutNul = (text: string): boolean => !text.includes("\0");
const NUL_MESSAGE = "A process cannot be given a NUL character";

const shellText = boundedText(LIMITS.shellBytes).refine(withoutNul, NUL_MESSAGE);
export const shellTextSchema = typedAsText(shellText);

/** An unset variable leaves a blank, which must not switch a check off. */
function checkCommandSchema(key: string) {
  return typedAsText(shellText.regex(/\S/, `Is blank. Give a command, or leave \`${key}\` out`));
}
export const verifySchema = checkCommandSchema("verify");

export const agentNameSchema = z.string().min(1).max(256);

const reviewInputSchema = z.union(
  [
    agentNameSchema,
    z.strictObject({
      agent: agentNameSchema.describe("The reviewer."),
      instruction: boundedText(LIMITS.shellBytes).nullish().describe("What the reviewer is to look for."),
    }),
  ],
  "Expected an agent's name, or {agent, instruction}",
);

const envSchema = z
  .record(
    z.string().regex(/^[A-Za-z_]\w*$/, "Expected the name of an environment variable"),
    typedAsText(z.string().refine(withoutNul, NUL_MESSAGE)),
  )
  .superRefine((env, context) => {
    for (const [name, value] of Object.entries(env)) {
      if (byteLength(`${name}=${value}`) < LIMITS.variableBytes) continue;
      const message = `A process cannot be given a variable of ${formatBytes(LIMITS.variableBytes)} or more`;
      context.addIssue({ code: "custom", path: [name], message });
    }
  });

export const itemsSchema = z.array(typedAsText(boundedText(LIMITS.shellBytes))).max(LIMITS.subtasks);

export const ONE_OUTPUT = 'Expected one output, in quotes: "{{ outputs.ID.NAME }}"';
const conditionSchema = z.string(ONE_OUTPUT).max(256, ONE_OUTPUT);

export const labelsSchema = z.array(labelSchema).max(16);
export const timeoutSchema = z.number().positive().max(604_800);

export const subtaskInputSchema = z
  .strictObject({
    id: typedAsText(subtaskIdSchema)
      .nullish()
      .describe("Up to 128 letters, digits, `.`, `_` or `-`. By default a UUID."),
    name: typedAsText(z.string().max(256)).nullish().describe("Shown to people. By default the id."),
    instruction: boundedText(LIMITS.instructionBytes).nullish().describe("What the agent is to do."),
    specialty: z
      .string()
      .max(256)
      .nullish()
      .describe("The kind of work. Without `agent`, an agent of this name takes it."),
    dependencies: z
      .array(typedAsText(z.string().max(128)))
      .nullish()
      .describe("The ids of subtasks to wait for. It starts from their commits, and gets their results."),
    priority: z.int32().nullish().describe("Higher goes first, across all the swarms of a pool. 0 by default."),
    max_steps: maxStepsSchema
      .nullish()
      .describe("The most turns that the agent may take. By default the agent's own limit, or 100."),
    context: contextInputSchema.nullish().describe("Material for the agent or the command."),
    needs_worktree: z
      .boolean()
      .nullish()
      .describe("Whether it may edit files. By default the agent's file decides, or else the keyword rule."),
    default_worktree: z
      .union([z.boolean(), z.literal("agent")], "Expected true, false or agent")
      .nullish()
      .describe("Stands in for the keyword rule. With `agent`, the agent's own file decides."),
    for_each: z
      .union([itemsSchema, z.string().min(1)], "Expected a list of texts")
      .nullish()
      .describe("Makes one subtask for each `{{ item }}` of a list: one that is written out, an output or an input."),
    max_items: z
      .int()
      .min(1)
      .max(LIMITS.subtasks)
      .nullish()
      .describe("The longest list that `for_each` takes from an output. 100 by default."),
    when: conditionSchema.nullish().describe("One output. The subtask is ruled out if that is false, 0 or empty."),
    unless: conditionSchema
      .nullish()
      .describe("One output. The subtask is ruled out unless that is false, 0 or empty."),
    compiled: compiledSchema.nullish().meta({ description: COMPILED, readOnly: true }),
    agent: agentNameSchema
      .nullish()
      .describe("Who does it. By default the agent that `specialty` names, or else `general-purpose`."),
    run: typedAsText(boundedText(LIMITS.instructionBytes).regex(/\S/, "Is empty").refine(withoutNul, NUL_MESSAGE))
      .nullish()
      .describe("A shell command, in place of an agent. Exit code 0 is success, and stdout is the result."),
    env: envSchema.nullish().describe("Variables for the command or the agent's program."),
    setup: shellTextSchema.nullish().describe("Runs in place of the swarm's `setup`. An empty text means none."),
    labels: labelsSchema.nullish().describe("A runner must have all of these to take it."),
    approval: z
      .boolean()
      .nullish()
      .describe("Holds it until a person approves or rejects it. It takes no slot meanwhile."),
    max_attempts: z
      .int()
      .min(1)
      .max(100)
      .nullish()
      .describe("The tries that each round and each review gets. A wait for an outage uses none. 3 by default."),
    timeout_seconds: timeoutSchema.nullish().describe("The time limit of each attempt. 1,800 by default."),
    check: checkCommandSchema("check")
      .nullish()
      .describe("A command that the saved work must pass. A failure starts another round."),
    review: reviewInputSchema
      .nullish()
      .describe("An agent that must approve the work. A refusal starts another round."),
    max_rounds: maxRoundsSchema
      .nullish()
      .describe("The most rounds. Past it the subtask fails, and its work is kept. 3 by default, or 1 for `run`."),
    ask: z.boolean().nullish().describe("Lets the agent stop with a question for a person."),
    outputs: declaredOutputsSchema.nullish().describe("The values that it must give, by name."),
    items: ignored,
    group: ignored,
    item: ignored,
    status: ignored,
    assigned_agent: ignored,
    created_at: ignored,
    completed_at: ignored,
    stage: ignored,
    placement: ignored,
    reason: ignored,
    waiting_for: ignored,
    skipped: ignored,
    skipped_by: ignored,
    round: ignored,
    phase: ignored,
    verdict: ignored,
    ran: ignored,
    cost_usd: ignored,
    attempts: ignored,
    started_at: ignored,
    result: ignored,
    truncated: ignored,
  })
  .refine((subtask) => subtask.run || subtask.instruction?.trim(), "Needs an `instruction` or a `run` command")
  .refine((subtask) => !(subtask.run && subtask.agent), "Has both `run` and `agent`: a command is not run by an agent")
  .refine((subtask) => !(subtask.run && subtask.ask), "Has both `run` and `ask`: only an agent can ask a question")
  .meta({ id: "SubTaskInput" });
export type SubTaskInput = z.input<typeof subtaskInputSchema>;
export type ParsedSubTaskInput = z.output<typeof subtaskInputSchema>;
