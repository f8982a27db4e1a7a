// Finds whose fault it is that Claude Code failed, from the names that it gives to the error.
import { type Failure, isPassingStatus, missingModel, pauseFor, secondsUntil, waitForModel } from "../pauses.ts";
import type { Setback } from "../relay/setback.ts";
import { claude } from "./definition.ts";
import type { Limit, ResultEvent } from "./events.ts";

const LOGIN_ERRORS = ["authentication_failed", "oauth_org_not_allowed", "account_on_hold", "cloud_credential_error"];
const PASSING_ERRORS = ["rate_limit", "overloaded", "server_error"];
/** A workspace's spending limit is a plain 400, which only its words tell apart. */
const SPENDING_LIMIT = /credit balance|usage limit|spend(?:ing)? limit/i;
/** A subscription's limits that leave its other models free. */
const LIMIT_OF_ONE_MODEL = /opus|sonnet/;

export interface Evidence {
  model: string;
  /** Claude Code's own name for the kind of error, if the API caused it. */
  kind: string | null;
  /** What Claude Code last said of a subscription's limits. */
  limit: Limit | null;
  setback: Setback | null;
}

export function explainFailure(event: ResultEvent, { model, kind, limit, setback }: Evidence): Failure {
  const { title } = claude;
  const detail = event.result || event.errors.join("; ") || event.subtype;
  const status = event.api_error_status ?? 0;
  if (!kind && !status) return { error: `${title} failed: ${detail}` };

  if (setback?.isMisconfigured) return pauseFor("address", title, detail);
  if (kind === "model_not_found") return missingModel(title, model, detail);
  // It is a new model that asks for a new version.
  if (event.api_error === "claude_code_version_too_old") return pauseFor("version", title, detail, { model });
  if (isLimitReached(event, limit)) {
    return pauseFor("quota", title, detail, {
      seconds: limit?.resetsAt ? secondsUntil(limit.resetsAt) : setback?.seconds,
      model: LIMIT_OF_ONE_MODEL.test(limit?.rateLimitType ?? "") ? model : undefined,
    });
  }
  if (kind === "billing_error" || status === 402 || (status === 400 && SPENDING_LIMIT.test(detail))) {
    return pauseFor("quota", title, detail);
  }
  if (LOGIN_ERRORS.includes(kind ?? "") || status === 401) return pauseFor("login", title, detail);
  if (PASSING_ERRORS.includes(kind ?? "") || isPassingStatus(status) || isBrokenAnswer(event)) {
    return waitForModel(detail, setback?.seconds);
  }
  return { error: `The model's API failed: ${detail}` };
}

/** The server's throttle is `rejected` too, but it names no limit. */
function isLimitReached({ api_error, api_error_status }: ResultEvent, limit: Limit | null): boolean {
  if (api_error === "usage_limit_reached") return true;
  return api_error_status === 429 && limit?.status === "rejected" && Boolean(limit.rateLimitType);
}

/** An answer that began well has no status of failure. */
function isBrokenAnswer({ api_error, api_error_type }: ResultEvent): boolean {
  return api_error === "unexpected_response" || api_error_type === "overloaded_error";
}
