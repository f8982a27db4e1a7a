// Turns errors into problem+json answers.
import { HTTPException } from "hono/http-exception";
import type { Problem } from "../../schema/problem.ts";
import type { Answer, ProblemStatus } from "../../schema/result.ts";
import { cutText } from "../../schema/text.ts";
import { logError } from "../log.ts";

/** A detail may quote the request, such as each of its unknown keys. */
const DETAIL_BYTES = 4096;

const TITLES: Record<ProblemStatus, string> = {
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  409: "Conflict",
  410: "Gone",
  413: "Content Too Large",
  415: "Unsupported Media Type",
  422: "Unprocessable Content",
  429: "Too Many Requests",
  500: "Internal Server Error",
  503: "Service Unavailable",
};

/** The one error that routes throw. */
export class HttpProblem extends Error {
  constructor(
    readonly status: ProblemStatus,
    readonly code: string,
    detail: string,
    readonly headers: Record<string, string> = {},
    /** More members of the answer, for a program to read. */
    readonly members: Record<string, string> = {},
  ) {
    super(detail);
  }
}

export function unwrap<Value>(answer: Answer<Value>): Value {
  if (!answer.ok) throw new HttpProblem(answer.status, answer.code, answer.detail);
  return answer.value;
}

export function problemBody({ status, code, message, members }: HttpProblem): Problem {
  return {
    ...members,
    type: "about:blank",
    title: TITLES[status],
    status,
    code,
    detail: cutText(message, DETAIL_BYTES),
  };
}

export function problemResponse(error: unknown): Response {
  const problem = toProblem(error);
  const { status, headers } = problem;
  const challenge: Record<string, string> = status === 401 ? { "www-authenticate": "Bearer" } : {};
  return Response.json(problemBody(problem), {
    status,
    headers: { "content-type": "application/problem+json", ...challenge, ...headers },
  });
}

/** What a caller may be told of `error`. One that was not meant for it is logged. */
export function toProblem(error: unknown): HttpProblem {
  if (error instanceof HttpProblem) return error;
  if (error instanceof HTTPException && error.status < 500) return new HttpProblem(400, "bad_request", error.message);
  logError("request_failed", error);
  if (isOutage(error)) {
    return new HttpProblem(503, "storage_unavailable", "Storage did not answer. Try again.", { "retry-after": "1" });
  }
  return new HttpProblem(500, "internal_error", "The server could not finish the request. Its log has the cause.");
}

/** D1 marks its errors by a prefix, which Drizzle wraps; an object that was restarted or overloaded, by a property. */
function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return error.message.startsWith("D1_") || "retryable" in error || "overloaded" in error || isOutage(error.cause);
}
