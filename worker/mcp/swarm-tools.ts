import { z } from "zod";
import { LIMITS } from "../../schema/limits.ts";
import { planSchema } from "../../schema/swarm/plan.ts";
import { feedbackRequestSchema } from "../../schema/swarm/retry.ts";
import { subtaskInputSchema, subtaskStatusSchema } from "../../schema/swarm/subtask.ts";
import { idempotencyKeySchema, type SubTaskDetail, type Swarm } from "../../schema/swarm/swarm.ts";
import type { Env } from "../env.ts";
import { requireAccess, sendCommand, subtaskJson, swarmJson } from "../swarm/access.ts";
import { submitSwarm } from "../swarm/submit.ts";
import { subtaskDigest, swarmDigest, textOf } from "./swarm-digest.ts";
import { offsetSchema, textPage } from "./text-page.ts";
import { defineTool, READ_ONLY, type Tool } from "./tool.ts";

const id = z.string();

export const startKeySchema = idempotencyKeySchema.optional();
export const waitSchema = z.number().nonnegative();
export const listedRepo = z.object({ url: z.string(), ref: z.string().optional() }).optional();
const listedBudget = z.object({ usd: z.number() }).partial().optional();
const listedSubtask = z
  .object(subtaskInputSchema.shape)
  .pick({
    id: true,
    agent: true,
    instruction: true,
    run: true,
    dependencies: true,
    needs_worktree: true,
    check: true,
    ask: true,
  })
  .extend({ review: z.string().optional() });

export const STARTS_SWARM = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true };

export async function loadSwarm(env: Env, swarmId: string, waitSeconds = 0): Promise<Swarm> {
  return JSON.parse(await swarmJson(env, swarmId, Math.min(waitSeconds, LIMITS.waitSeconds)));
}

const startSwarm = defineTool({
  name: "start_swarm",
  description:
    "Run subtasks in parallel, each an instruction for an agent or a shell command in run. One gets its " +
    "dependencies' results, and nothing of this conversation. Or give a goal to plan from. Edits to repo are merged " +
    "into a branch. verify and check are commands, review is an agent. Other swarm file keys work too, such as " +
    "outputs, for_each and when.",
  scope: "submit",
  annotations: STARTS_SWARM,
  input: planSchema.extend({
    idempotency_key: startKeySchema,
  }),
  listed: planSchema.pick({ name: true, goal: true, setup: true, verify: true, pool: true }).extend({
    subtasks: z.array(listedSubtask).optional(),
    repo: listedRepo,
    budget: listedBudget,
    idempotency_key: startKeySchema,
  }),
  async run({ idempotency_key, ...plan }, { env, caller, selection }) {
    const layers = { user: plan.user ?? selection.user, project: plan.project ?? selection.project };
    const submitted = await submitSwarm(env, { ...plan, ...layers }, caller, idempotency_key);
    return [swarmDigest(await loadSwarm(env, submitted.id), {})];
  },
});

const readSwarm = defineTool({
  name: "read_swarm",
  description: "Read a swarm's status, branch and subtasks. wait up to 30 seconds for its end.",
  scope: "read",
  annotations: READ_ONLY,
  input: z.strictObject({
    id,
    wait: waitSchema.default(0),
    status: subtaskStatusSchema.optional(),
    offset: offsetSchema,
  }),
  async run({ id, wait, ...page }, { env, caller }) {
    await requireAccess(env, caller, id);
    return [swarmDigest(await loadSwarm(env, id, wait), page)];
  },
});

const readSubtask = defineTool({
  name: "read_subtask",
  description: "Read a subtask's whole result. id is its swarm's.",
  scope: "read",
  annotations: READ_ONLY,
  input: z.strictObject({ id, subtask_id: z.string(), offset: offsetSchema }),
  async run({ id, subtask_id, offset }, { env, caller }) {
    await requireAccess(env, caller, id);
    const subtask: SubTaskDetail = JSON.parse(await subtaskJson(env, id, subtask_id));
    return [subtaskDigest(subtask), ...textPage(textOf(subtask), offset)];
  },
});

const cancelSwarm = defineTool({
  name: "cancel_swarm",
  description: "Stop a swarm.",
  scope: "submit",
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: z.strictObject({ id }),
  async run({ id }, { env, caller }) {
    await requireAccess(env, caller, id);
    await sendCommand(env, id, { type: "cancel" }, caller.name);
    return [swarmDigest(await loadSwarm(env, id), {})];
  },
});

function feedbackTool(type: "answer" | "revise", description: string): Tool {
  const input = z.strictObject({ id, subtask_id: z.string(), ...feedbackRequestSchema.shape });
  return defineTool({
    name: `${type}_subtask`,
    description,
    scope: "submit",
    annotations: { readOnlyHint: false },
    input,
    listed: input.extend({ budget: listedBudget }),
    async run({ id, subtask_id, ...request }, { env, caller }) {
      await requireAccess(env, caller, id);
      await sendCommand(env, id, { type, subtask: subtask_id, request }, caller.name);
      return [swarmDigest(await loadSwarm(env, id), {})];
    },
  });
}

const answerSubtask = feedbackTool("answer", "Answer a subtask's question.");
const reviseSubtask = feedbackTool("revise", "Send an ended subtask back with feedback.");

export const SWARM_TOOLS: Tool[] = [startSwarm, readSwarm, readSubtask, answerSubtask, reviseSubtask, cancelSwarm];
