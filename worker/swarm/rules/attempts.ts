// What a pool tells a swarm: a claim for work, a lost lease, a wait, a result. Each may come twice or late.
import { start } from "../../../schema/swarm/lifecycle.ts";
import type { Claim, Loss, Reported, Ticketed, WaitNews } from "../../exchange.ts";
import { findAttempt, type HeldAttempt, isLive, recordReport, recordRescue, trimHistory } from "./attempt-log.ts";
import { decide } from "./decide.ts";
import { noteWait } from "./outage.ts";
import { failureOfWork, outcomeOfLoss, readResult } from "./outcome.ts";
import type { AttemptRecord } from "./records.ts";
import { findHold, isReservationUsedUp, needsAgent, takeShare } from "./shares.ts";
import { awaitsBase, enqueue } from "./state.ts";
import { agentOf, phaseOf } from "./task-facts.ts";
import type { Transition } from "./transition.ts";
import { withEarlierFiles } from "./work.ts";

/** Whether the ticket was new. It is not afterwards, so a claim that comes late cannot start work with no lease. */
function spendTicket(tx: Transition, { ticket, runner }: Ticketed): boolean {
  const { tickets } = tx.swarm.outbox;
  if (ticket <= (tickets[runner] ?? 0)) return false;
  tickets[runner] = ticket;
  tx.outboxChanged = true;
  return true;
}

export function findLiveAttempt(tx: Pick<Transition, "swarm">, ticketed: Ticketed): HeldAttempt | null {
  const held = findAttempt(tx.swarm, ticketed);
  return held && isLive(held) ? held : null;
}

/**
 * Starts the best ready task under a ticket. A repeated claim gets the same attempt for as long as it is live.
 * `starting` is how many claims came together.
 */
export function claim(tx: Transition, request: Claim, starting = 1): HeldAttempt | null {
  const { swarm } = tx;
  const isNew = spendTicket(tx, request);
  if (!isNew) return findLiveAttempt(tx, request);
  const task = awaitsBase(swarm, request.key) ? undefined : swarm.ready.get(request.key)?.first();
  if (!task) return null;
  const isAgent = needsAgent(swarm, request.key);
  if (isAgent && (findHold(tx) || isReservationUsedUp(tx))) return null;
  const phase = phaseOf(task);
  const started = start(task.state, agentOf(task, phase));
  const attempt: AttemptRecord = {
    ticket: request.ticket,
    number: started.attempts,
    round: task.state.round,
    phase,
    runner: request.runner,
    outcome: "running",
    reason: null,
    started_at: tx.now,
    ended_at: null,
    report: null,
  };
  if (isAgent) {
    attempt.share = takeShare(tx, task, starting);
    swarm.shares.set(attempt.ticket, attempt.share);
  }
  swarm.byTicket.set(attempt.ticket, task);
  tx.update(task, { ...started, reason: null, history: [...trimHistory(tx, task), attempt] });
  return { task, attempt };
}

export function applyLoss(tx: Transition, loss: Loss): void {
  spendTicket(tx, loss);
  const held = findLiveAttempt(tx, loss);
  if (held) decide(tx, held, outcomeOfLoss(loss));
}

export function applyWait(tx: Transition, news: WaitNews): void {
  const held = findLiveAttempt(tx, news);
  if (held) noteWait(tx, held, news);
}

export function applyResult(tx: Transition, reported: Reported): void {
  spendTicket(tx, reported);
  const held = findAttempt(tx.swarm, reported);
  if (!held) return;
  const { result } = reported;
  if (held.attempt.report) {
    if (result.rescued) recordRescue(tx, held, result.ref);
    return;
  }
  if (!isLive(held)) {
    recordReport(tx, held, result);
    return;
  }
  const { outcome, details } = readResult(tx, held.task, result);
  const counted = withEarlierFiles(tx, held.task, result);
  const error = "reason" in outcome ? outcome.reason : null;
  const isSuccess = outcome.type === "done" || outcome.type === "verdict";
  recordReport(tx, held, isSuccess ? counted : { ...counted, success: false, error }, details);
  decide(tx, held, outcome);
}

/** Fails a live attempt that the swarm itself cannot go on with. */
export function abandon(tx: Transition, ticketed: Ticketed, reason: string): void {
  const held = findLiveAttempt(tx, ticketed);
  if (held) decide(tx, held, failureOfWork(reason));
}

/** Lets tasks whose back-off is over be taken again. */
export function endBackoffs(tx: Transition): void {
  tx.swarm.delayedUntil = null;
  for (const task of [...tx.swarm.delayed]) {
    if ((task.state.not_before ?? 0) <= tx.now) tx.update(task, { not_before: null, reason: null });
    else enqueue(tx.swarm, task);
  }
}
