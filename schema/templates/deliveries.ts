import { z } from "zod";
import { FORGE_NAMES } from "../forges.ts";
import { plural } from "../format.ts";
import { layerNameSchema } from "../swarm/plan.ts";
import { sourceSchema } from "../swarm/source.ts";
import { previewSchema } from "../swarm/swarm.ts";
import { timeSchema } from "../time.ts";

export const DELIVERY_LIMITS = {
  payloadBytes: 5 * 1024 * 1024,
  logEntries: 1000,
  logBytes: 64 * 1024 * 1024,
} as const;

const triggerSchema = z.enum([...FORGE_NAMES, "webhook", "schedule"]);

export const payloadSchema = z.record(z.string(), z.unknown(), "Expected a JSON object");
export type Payload = z.infer<typeof payloadSchema>;

export const hookAnswerSchema = z
  .object({
    swarms: z.array(z.string()).describe("Those that the event started, or will once the forge or storage answers."),
    ignored: z.string().nullable().describe("Why there is none."),
    delivery: z.string().nullable().describe("`null` if the event is kept until the delivery log answers."),
  })
  .meta({ id: "HookAnswer" });
export type HookAnswer = z.infer<typeof hookAnswerSchema>;

/** What one template made of an event. */
const outcomeSchema = z.object({
  template: z.string(),
  status: z.enum(["started", "repeat", "pending", "ignored", "refused"]),
  swarm: z.string().nullable(),
  reason: z.string().nullable(),
});
export type Outcome = z.infer<typeof outcomeSchema>;

/** What an event did besides starting templates. */
const effectSchema = z.object({
  handler: z.string(),
  status: z.enum(["done", "pending", "ignored", "refused"]),
  reason: z.string().describe("What was done, or why not."),
});
export type Effect = z.infer<typeof effectSchema>;

export const deliverySchema = z
  .object({
    id: z.string(),
    received_at: timeSchema,
    trigger: triggerSchema,
    project: z.string(),
    event: z.string().describe("GitHub's name for the event, or else the template that was called."),
    action: z.string().nullable(),
    repository: z.string().nullable(),
    requester: z.string(),
    sender_id: z.string().nullable().describe("The id that its sender gave it."),
    replay_of: z.string().nullable(),
    pending: z.boolean().describe("Whether it is still being tried."),
    reason: z.string().nullable().describe("Why it reached no template."),
    outcomes: z.array(outcomeSchema),
    effects: z.array(effectSchema).describe("What it did besides starting templates."),
  })
  .meta({ id: "Delivery" });
export type TriggerDelivery = z.infer<typeof deliverySchema>;

export const deliveryDetailSchema = deliverySchema.extend({ payload: payloadSchema });
export const deliveryListSchema = z.object({
  deliveries: z.array(deliverySchema),
  next_cursor: z.string().nullable(),
  kept: z.int().describe("How many events are kept outside the log, because it has not been able to take them."),
});
export type DeliveryList = z.infer<typeof deliveryListSchema>;

export function describeKeptEvents(count: number): string {
  return `The log has yet to take ${plural(count, "kept event")}. The server's log has the cause, as inbox_waiting`;
}

export const replaySchema = z.strictObject({
  again: z
    .boolean()
    .default(false)
    .describe("Start anew the swarms that this delivery names, once however often it is asked."),
  project: layerNameSchema.optional().describe("Put it to this project's templates, in place of its own."),
});
export type Replay = z.output<typeof replaySchema>;

export const trialRequestSchema = z.strictObject({
  trigger: triggerSchema,
  event: z.string().min(1).max(256).describe("GitHub's name for the event, or else the template to call."),
  project: layerNameSchema.default("default"),
  payload: payloadSchema,
});

export const trialSchema = z
  .object({
    reason: z.string().nullable().describe("Why it would reach no template."),
    templates: z.array(
      z.object({
        template: z.string(),
        reason: z.string().nullable().describe("Why it would not start."),
        start: z
          .object({
            plan: payloadSchema,
            preview: previewSchema,
            concurrency: z.string().nullable(),
            source: sourceSchema,
          })
          .nullable(),
      }),
    ),
  })
  .meta({ id: "Trial" });
export type Trial = z.infer<typeof trialSchema>;
