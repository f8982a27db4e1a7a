// Work other than starting templates that hangs on a stored delivery. worker/delivery-handlers.ts lists the handlers.
import type { Effect, Payload } from "../../schema/templates/deliveries.ts";
import { cutText } from "../../schema/text.ts";
import type { Env } from "../env.ts";
import type { IncomingEvent } from "./arrival.ts";
import { REASON_BYTES, readFailure } from "./failure.ts";

export interface HandledDelivery {
  /** Its id in the log. A repeat or a replay of the event has another id, and the same `arrival.key`. */
  id: number;
  arrival: IncomingEvent;
  /** With its numbers as the sender wrote them. A forge's has been translated into GitHub's shapes. */
  payload: Payload;
}

/** `pending` asks for another call, after a pause that grows. */
export type HandlerResult = Omit<Effect, "handler">;

export interface DeliveryHandler {
  /** Shown in the log, and stored there: one short word. */
  name: string;
  /**
   * Is called for every delivery of any trigger, and gives `null` for one that is not its business.
   * It can be called again for one event, even after it has done its work, so it must be safe to repeat.
   * What it throws is logged, and tried again for up to a day if `readFailure` says that this can help.
   */
  handle(env: Env, delivery: HandledDelivery): Promise<HandlerResult | null>;
}

interface HandlerTry {
  effect: Effect | null;
  /** The earliest time for another try, or `null` if none is needed. */
  retryAt: number | null;
}

export async function tryHandler(env: Env, handler: DeliveryHandler, delivery: HandledDelivery): Promise<HandlerTry> {
  try {
    const result = await handler.handle(env, delivery);
    if (!result) return { effect: null, retryAt: null };
    const effect = { handler: handler.name, status: result.status, reason: cutText(result.reason, REASON_BYTES) };
    return { effect, retryAt: result.status === "pending" ? 0 : null };
  } catch (error) {
    const { reason, retryAt } = readFailure(error);
    return { effect: { handler: handler.name, status: retryAt === null ? "refused" : "pending", reason }, retryAt };
  }
}
