// Tells why a delivery failed, and whether to try it again.
import { cutText } from "../../schema/text.ts";
import { ForgeError } from "../forge/error.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";

export const REASON_BYTES = 1024;

interface Failure {
  reason: string;
  /** The earliest time to try again; `null` if that cannot help. */
  retryAt: number | null;
}

export function readFailure(error: unknown): Failure {
  if (error instanceof ForgeError) {
    return { reason: error.message, retryAt: error.retryable ? (error.retryAt ?? 0) : null };
  }
  if (error instanceof HttpProblem) {
    const isTemporary = error.status >= 500 || error.code === "too_many_swarms";
    return { reason: cutText(error.message, REASON_BYTES), retryAt: isTemporary ? 0 : null };
  }
  logError("delivery_failed", error);
  return { reason: "The server could not finish. Its log has the cause", retryAt: 0 };
}
