// Reads git's words for a failed call to a remote: will the fault pass, and if not, what does it take?
import { GitHostError, TransientError, UnreachableHostError } from "../failure.ts";

/** Git does not show `Retry-After`. GitHub asks for a minute's pause where it names no time. */
export const THROTTLE_SECONDS = 60;

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const LOCK_RACE = /cannot lock ref|failed to lock|Unable to create .*\.lock/;
const NEEDS_WORKFLOW_PERMISSION = /refusing to allow .* to create or update workflow/;
/** A verdict on what was pushed. It stands whatever else is printed: a hook may say anything. */
const VERDICT = /hook declined|push declined|exceeds maximum allowed size|(?:HTTP|returned error:) 413/;
const THROTTLED = /(?:HTTP|returned error:) 429|too many requests|rate limit/i;
const HOST_FAULT = anyOf(
  /(?:HTTP|returned error:) (?:5\d\d|408)/,
  /Internal Server Error|Service Unavailable|Bad Gateway|Gateway Time-?out/,
  // GitHub words these as rejections, and takes the same push later.
  /fatal error in commit_refs|\[remote rejected\] .* \(failure\)/,
  /Unable to determine if workflow can be created or updated due to timeout/,
  /remote failed to report status/,
);
const REFUSAL = anyOf(
  /rejected\]|denied|Authentication failed|could not read (?:Username|Password)|Host key verification/,
  /not found|does not appear to be a git|dubious ownership|(?:HTTP|returned error:) 40[134]/,
);
const NO_CONNECTION = anyOf(
  /Could not resolve (?:host|proxy)|unable to look up|Failed to connect|Couldn't connect|unable to connect/,
  /Connection (?:refused|reset|closed)|timed out|Network is unreachable|No route to host|Broken pipe/,
  /Empty reply|early EOF|unexpected disconnect|hung up unexpectedly|RPC failed; curl|(?:Recv|Send) failure/,
  /SSL_ERROR_SYSCALL|non-properly terminated/,
);

const WORKFLOW_REMEDY =
  "The work changes .github/workflows, which GitHub takes only with a permission of its own. Give the runner's " +
  'git credentials "Workflows: Read and write" (an App or a fine-grained token) or the `workflow` scope (a classic token)';

interface FailedCall {
  /** What the error is to say. */
  message: string;
  stderr: string;
  /** A folder on this machine has no outages. */
  isLocal: boolean;
  /** Git was ended for taking too long. */
  timedOut: boolean;
}

export function remoteFailure({ message, stderr, isLocal, timedOut }: FailedCall): Error {
  if (NEEDS_WORKFLOW_PERMISSION.test(stderr)) return new Error(`${WORKFLOW_REMEDY}.\n${message}`);
  if (LOCK_RACE.test(stderr)) return new TransientError(message);
  if (VERDICT.test(stderr)) return new Error(message);
  if (isLocal) return REFUSAL.test(stderr) ? new Error(message) : new TransientError(message);
  if (THROTTLED.test(stderr)) return new GitHostError(message, THROTTLE_SECONDS);
  if (HOST_FAULT.test(stderr)) return new GitHostError(message);
  if (REFUSAL.test(stderr)) return new Error(message);
  return timedOut || NO_CONNECTION.test(stderr) ? new UnreachableHostError(message) : new TransientError(message);
}
