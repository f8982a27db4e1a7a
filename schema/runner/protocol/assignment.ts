// One attempt, as a runner is given it.

import { z } from "zod";
import { supportingFilesSchema } from "../../catalog/skill-files.ts";
import { attemptRefSchema, commitSchema, refSchema, repoUrlSchema, swarmBranchSchema } from "../../git.ts";
import { effortSchema } from "../../model-options.ts";
import { historySchema } from "../../swarm/publish.ts";
import { phaseSchema } from "../../swarm/rounds.ts";
import { setupInputsSchema } from "../../swarm/setup-inputs.ts";
import { subtaskSchema } from "../../swarm/subtask.ts";
import { taskKindSchema } from "../../swarm/swarm.ts";
import { briefingSchema } from "../briefing.ts";
import { withDefault } from "./with-default.ts";

export const SETUP_TIMEOUT_SECONDS = 900;

/** Ids name folders and refs on a runner. */
const pathSafeIdSchema = z.string().regex(/^\w[\w-]{0,127}$/);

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
