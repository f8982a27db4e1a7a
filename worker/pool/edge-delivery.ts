import { assignmentSchema } from "../../schema/runner/protocol.ts";
import { messageOf } from "../../schema/text.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import type { Grant } from "../exchange.ts";
import { readSettings } from "../settings.ts";
import type { DeliveryOutcome } from "./rules/delivery.ts";

const addressSchema = assignmentSchema.pick({ attempt_id: true });

/** The edge's webhook. An attempt's object only stores what it is given, so the pool never waits for a model. */
export async function deliverToEdge(
  env: Env,
  pool: string,
  start: Grant[],
  cancel: string[],
): Promise<DeliveryOutcome> {
  // The first call places an object, and a provider may refuse requests from where it is.
  const { SWARMDEX_EDGE_LOCATION: locationHint } = readSettings(env);
  const objectOf = (attempt: string) => objectNamed(env.EDGE, attempt, locationHint && { locationHint });
  // A stop that is lost here reaches the attempt in the answer to its next report.
  await Promise.allSettled(cancel.map((attempt) => objectOf(attempt).stop()));
  const notStarted: { ticket: number; reason: string }[] = [];
  const starts = start.map(async ({ ticket, json }) => {
    try {
      const { attempt_id } = addressSchema.parse(JSON.parse(json));
      await objectOf(attempt_id).start(pool, json);
    } catch (error) {
      notStarted.push({ ticket, reason: messageOf(error) });
    }
  });
  await Promise.all(starts);
  const [first] = notStarted;
  // If none starts, the fault may be the edge's own, and the pool should back off.
  if (first && notStarted.length === start.length) return { ok: false, reason: first.reason, retryAfterMs: 0 };
  return { ok: true, notStarted };
}
