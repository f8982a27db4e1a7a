// Finds whose fault it is that Codex failed, from the name that it gives to the error.
import { type Failure, isPassingStatus, missingModel, pauseFor, waitForModel } from "../pauses.ts";
import type { Setback } from "../relay/setback.ts";
import { codex } from "./definition.ts";

const SPENT_QUOTA = /usage_limit_exceeded|spend_limit_exceeded/;
const PASSING_FAULT =
  /rate_limit_exceeded|server_overloaded|capacity_unavailable|internal_server_error|connection_failed|disconnected|too_many_failed_attempts/;

// These are all of the kind "other", so only their words tell them apart.
const NO_LOGIN = /^Missing environment variable/;
const LOST_CONNECTION = /^(?:stream disconnected|Connection failed|request timed out)/i;
const NOT_IN_PLAN = /model is not supported when using Codex/;
const TOO_OLD = /requires a newer version of Codex/;

interface Evidence {
  model: string;
  /** Codex's own classification, such as `{"http_connection_failed":{"http_status_code":401}}`. */
  kind: string;
  setback: Setback | null;
}

export function explainFailure(message: string, { model, kind, setback }: Evidence): Failure {
  const { title } = codex;
  const status = Number(/"http_status_code":(\d+)/.exec(kind)?.[1] ?? 0);
  if (setback?.isMisconfigured) return pauseFor("address", title, message);
  if (SPENT_QUOTA.test(kind) || status === 402) return pauseFor("quota", title, message, { seconds: setback?.seconds });
  if (TOO_OLD.test(message)) return pauseFor("version", title, message, { model });
  // Azure and local servers answer a plain 404 for a model that they lack.
  if (kind.includes("model_not_found") || status === 404 || NOT_IN_PLAN.test(message)) {
    return missingModel(title, model, message);
  }
  if (kind.includes("unauthorized") || status === 401 || status === 403 || NO_LOGIN.test(message)) {
    return pauseFor("login", title, message);
  }
  const mayPass = status ? isPassingStatus(status) : PASSING_FAULT.test(kind) || LOST_CONNECTION.test(message);
  return mayPass ? waitForModel(message, setback?.seconds) : { error: `${title} failed: ${message}` };
}
