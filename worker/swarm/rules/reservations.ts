// What a swarm tells the other swarms of its use of the daily cap, and what it asks for before agents start.
import type { Claim } from "../../exchange.ts";
import { dayOf, noteOthersSpend, type OthersSpend, spendOn } from "./budget.ts";
import { leastShareOfCap, needsAgent } from "./shares.ts";
import type { SwarmState } from "./state.ts";
import type { Transition } from "./transition.ts";

/** In dollars: what the swarm has spent on `day`, and the shares of its running `agents`. */
export interface CapUse {
  revision: number;
  day: number;
  spent: number;
  reserved: number;
  agents: number;
}

/** Money for so many more agents: `leastUsd` if that much is free, and more if there is plenty. */
export interface CapRequest {
  agents: number;
  leastUsd: number;
}

export interface CapAnswer {
  others: OthersSpend;
  /** What was reserved for the request. */
  usd: number;
}

export function capUseOf({ progress, shares }: SwarmState, now: number): CapUse {
  const { day, own } = spendOn(progress, dayOf(now));
  let reserved = 0;
  for (const share of shares.values()) reserved += share.usd ?? 0;
  return { revision: progress.revision, day, spent: own, reserved, agents: shares.size };
}

export function capRequestFor(swarm: SwarmState, claims: readonly Claim[], capUsd: number): CapRequest {
  const request: CapRequest = { agents: 0, leastUsd: 0 };
  const seen = new Set<number>();
  for (const { key } of claims.filter((each) => needsAgent(swarm, each.key))) {
    // Only the head of a queue is known before it is taken.
    const task = seen.has(key) ? undefined : swarm.ready.get(key)?.first();
    seen.add(key);
    request.agents += 1;
    request.leastUsd += leastShareOfCap(capUsd, task);
  }
  return request;
}

/** Holds the agents that `start` starts to what was reserved for them. */
export function startReserved<Value>(
  tx: Transition,
  { agents }: CapRequest,
  answer: CapAnswer | null,
  start: () => Value,
): Value {
  if (!answer) return start();
  noteOthersSpend(tx.swarm.progress, answer.others);
  tx.reservation = { usd: answer.usd, agents };
  const started = start();
  // The pool must ask again for those that did not start. The new revision also has what is unused given back.
  if (tx.reservation.agents > 0) tx.notifyPool();
  return started;
}

/** Whether ready agents may be waiting for another swarm's to end, of which nothing tells this one. */
export function waitsForOtherSwarms({ progress }: SwarmState): boolean {
  return progress.agent_hold === "shares" && (progress.today?.reserved ?? 0) > 0;
}
