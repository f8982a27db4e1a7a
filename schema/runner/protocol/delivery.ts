// The message that brings a runner its assignments and cancels, by webhook or by WebSocket.

import { z } from "zod";
import { timeSchema } from "../../time.ts";
import { assignmentSchema } from "./assignment.ts";
import { withDefault } from "./with-default.ts";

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
