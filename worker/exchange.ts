// What a swarm and its pool say to each other. Any message may be lost, repeated or late.
//
// The swarm publishes its demand. The pool reserves a runner's slot under a ticket, stores that, and only then claims
// work for it, so a running attempt always has a lease. Swarm and ticket together are the attempt id.
import { LIMITS } from "../schema/limits.ts";
import type { AttemptResult, Service } from "../schema/runner/protocol.ts";
import type { TaskKind } from "../schema/swarm/swarm.ts";
import { HOUR_MS } from "../schema/time.ts";

/** What a task asks of a runner. */
export interface Need {
  kind: TaskKind;
  agent: boolean;
  /** It has shell text: `run`, `setup` or `verify`. */
  shell: boolean;
  /** A `repoKey`. */
  repo: string | null;
  /** Tells apart two ports of one host. Without it, the key alone decides. */
  repo_url?: string;
  labels: string[];
  /** The Worker runs it itself, and no runner does. */
  edge: boolean;
  /** The kinds of tool limit that its executor must enforce. */
  limits: string[];
  /** Its agent's model, as the assignment names it. A swarm that 0.1.0 began does not say. */
  model?: string | undefined;
  /** Its swarm is confined, so the executors that run its agent and its shell text must declare `confined`. */
  confined?: boolean;
  /** The oldest protocol on which its result is right. 1 if it is left out. */
  protocol?: number;
}

/** What an executor for agents, on one of a pool's runners, can be given. */
export interface ExecutorAbility {
  /** The kinds of limit that it enforces. */
  limits: readonly string[];
  protocol: number;
  /** Its runner runs commands too. */
  shell: boolean;
}

export interface Level {
  priority: number;
  count: number;
}

export interface Demand {
  /** The swarm's own number for this need. */
  key: number;
  need: Need;
  /** Highest priority first. */
  levels: Level[];
}

/** All that a swarm wants of its pool. A later revision replaces an earlier one. */
export interface Notice {
  swarm: string;
  revision: number;
  demand: Demand[];
  /** Tickets whose attempts no longer count. */
  stop: number[];
}

export interface Ticketed {
  ticket: number;
  runner: string;
}

export interface Claim extends Ticketed {
  key: number;
}

export interface Loss extends Ticketed {
  outcome: "lost" | "returned" | "timed_out";
  reason: string;
  /** Set if its time ran out in a wait for this service. */
  awaited?: Service;
}

/** How long work waits for a service before it fails. It outlasts a night. */
export const OUTAGE_LIMIT_MS = 12 * HOUR_MS;

export interface ServiceWait {
  service: Service;
  /** What the service answered. */
  reason: string;
}

/** A held attempt has begun to wait for a service or, with `null`, has gone on. */
export interface WaitNews extends Ticketed {
  /** Rises with each change, so that a late one can be dropped. */
  sequence: number;
  wait: (ServiceWait & { deadline: number }) | null;
}

export interface Reported extends Ticketed {
  result: AttemptResult;
}

export interface Logged extends Ticketed {
  text: string;
  sequence: number | null;
}

export interface Settlement {
  /** The revision of the last notice that the pool has stored. */
  seen: number;
  /** These count before the results. */
  losses: Loss[];
  results: Reported[];
  logs: Logged[];
  waits?: WaitNews[];
}

/** All the assignments of one webhook, which leaves room for its envelope and cancels. */
export const ASSIGNMENT_BYTES = LIMITS.webhookBytes - 64 * 1024;

export interface Grant {
  ticket: number;
  /** How long the attempt may take in all before the pool gives up on it. */
  limitMs: number;
  /** An Assignment as JSON, and its size. */
  json: string;
  bytes: number;
}

/** A claim that is neither granted nor refused did not fit in the answer, and is to be made again. */
export interface ClaimReply {
  notice: Notice | null;
  grants: Grant[];
  refused: number[];
}

/** A swarm as its pool sees it. A `null` notice means that the swarm no longer exists. */
export interface SwarmPort {
  claim(seen: number, claims: Claim[], maxBytes: number): Promise<ClaimReply>;
  settle(settlement: Settlement): Promise<Notice | null>;
}

/** Why a need is not being served. `passing` if it only takes a slot to come free. */
export interface Explanation {
  reason: string;
  passing: boolean;
}

export const SWARM_ID = /^[\da-f]{20}$/;

export function attemptId(swarm: string, ticket: number): string {
  return `${swarm}-${ticket}`;
}

export function parseAttemptId(id: string): { swarm: string; ticket: number } | null {
  const [, swarm, ticket] = /^([\da-f]{20})-([1-9]\d{0,14})$/.exec(id) ?? [];
  return swarm ? { swarm, ticket: Number(ticket) } : null;
}
