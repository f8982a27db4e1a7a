import { z } from "zod";
import { timeSchema } from "../time.ts";
import { phaseSchema } from "./rounds.ts";
import { subtaskStatusSchema } from "./subtask.ts";
import { stepKindSchema, swarmStatusSchema } from "./swarm.ts";

const progress = {
  at: timeSchema,
  status: subtaskStatusSchema,
  reason: z.string().nullable(),
  attempt_id: z.string().nullable(),
  runner: z.string().nullable(),
};

/** The `data` of a server-sent event, whose `event` is the `type`. Clients pass over types that they do not know. */
export const swarmEventSchema = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("swarm"), at: timeSchema, status: swarmStatusSchema, reason: z.string().nullable() }),
    z.object({ type: z.literal("stage_started"), at: timeSchema, stage: z.int() }),
    z.object({ type: z.literal("stage_completed"), at: timeSchema, stage: z.int() }),
    z.object({
      type: z.literal("subtask"),
      id: z.string(),
      ...progress,
      round: z.int().optional(),
      phase: phaseSchema.optional(),
      skipped: z.boolean().optional().describe("True if it is `cancelled` because it is skipped."),
      skipped_by: z.string().optional().describe("As on the subtask."),
    }),
    z.object({ type: z.literal("subtask_withdrawn"), id: z.string(), at: timeSchema }),
    z.object({ type: z.literal("step"), kind: stepKindSchema, ...progress }),
  ])
  .meta({ id: "SwarmEvent" });
export type SwarmEvent = z.infer<typeof swarmEventSchema>;
