// The result that tells the server where an attempt's work is, when it could be pushed only after the attempt.
import path from "node:path";
import { type AttemptResult, attemptResultSchema } from "../schema/runner/protocol.ts";

const ERROR = "The attempt was cut off. The runner pushed what it had left afterwards";

/** It has no `commit`: the work is there for a person, and nothing is built on it. */
export function rescuedResult(pushRef: string): AttemptResult {
  const attempt_id = path.posix.basename(pushRef);
  const failure = { success: false, retryable: true, error: ERROR };
  return attemptResultSchema.parse({ attempt_id, ...failure, ref: pushRef, rescued: true });
}
