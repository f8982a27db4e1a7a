// Follows a swarm to its end. Events say what happens, and the overview says why it waits and whether it is over.
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { ApiError, isTransient } from "../../client/errors.ts";
import type { SwarmEvent } from "../../schema/swarm/events.ts";
import type { Swarm, SwarmOverview } from "../../schema/swarm/swarm.ts";
import { messageOf } from "../../schema/text.ts";
import { isHangUp } from "../interrupt.ts";
import { UserError } from "../user-error.ts";
import type { Progress } from "./progress.ts";
import type { QuestionHandler } from "./questions.ts";

export interface FollowOptions {
  interrupted: AbortSignal;
  /** What happened until this time, by the server's clock, is not shown. */
  since?: string | null;
}

const QUIET_MS = 1000;
const LONGEST_PAUSE_MS = 8000;

/**
 * Shows a swarm's progress until it ends or `isEnough`, through any number of lost connections, and returns it whole.
 * An interrupt cancels it. A closed terminal does not: this throws, and the swarm stays as it is.
 */
export async function follow(
  client: Client,
  { id, subtasks }: SwarmOverview,
  progress: Progress,
  { interrupted, since, onQuestions }: FollowOptions & { onQuestions?: QuestionHandler },
  isEnough: (swarm: SwarmOverview) => boolean,
): Promise<Swarm> {
  const knownIds = new Set(subtasks.map((each) => each.id));
  const finished = new AbortController();
  let lastLookup: SwarmOverview | null = null;
  let wakeUp = new AbortController();
  let lastEventId: string | undefined;
  let hasNewEvents = false;
  let sawEnd = false;
  let mayHaveQuestion = false;
  let hasAsked = false;
  let isServerDown = false;
  let cancelSent = false;
  interrupted.addEventListener("abort", () => wakeUp.abort(), { signal: finished.signal });

  const isDone = (swarm: SwarmOverview): boolean => swarm.status !== "running" || isEnough(swarm);

  /** An event names a new subtask, but not its stage or its agent. */
  async function showAdded(subtaskId: string, at: string): Promise<void> {
    // One read serves all the events before it, or a thousand items that are withdrawn by now would each take one.
    if (!lastLookup || knownUntil(lastLookup) <= at) lastLookup = await readUnlessDown(() => client.overview(id));
    const overview = lastLookup;
    if (!overview || finished.signal.aborted) return;
    const added = overview.subtasks.filter((each) => !knownIds.has(each.id));
    for (const each of added) knownIds.add(each.id);
    // It may be withdrawn already, and is then not looked for again.
    knownIds.add(subtaskId);
    await progress.added(added, at);
  }

  async function show(event: SwarmEvent): Promise<void> {
    if (event.type === "subtask" && !knownIds.has(event.id)) await showAdded(event.id, event.at);
    if (event.type === "subtask_withdrawn") knownIds.delete(event.id);
    if (finished.signal.aborted) return;
    progress.event(event);
    if (event.type === "subtask" && event.status === "blocked") mayHaveQuestion = true;
    if (event.type === "swarm") sawEnd = event.status !== "running";
    if (sawEnd) wakeUp.abort();
  }

  async function listen(): Promise<void> {
    try {
      for await (const received of client.watch(id, { after: lastEventId, signal: finished.signal })) {
        lastEventId = received.id ?? lastEventId;
        hasNewEvents = true;
        const isOld = since && received.event.at <= since;
        if (!isOld) await show(received.event);
      }
    } catch {
      // The reads below meet the same refusal, and throw it.
    }
  }

  async function cancel(): Promise<void> {
    cancelSent = true;
    progress.note("Cancelling. Interrupt again to leave without waiting");
    await client.cancel(id).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 409) return progress.note(error.message);
      throw new UserError(`Swarm ${id} could not be cancelled and may still be running. ${messageOf(error)}`);
    });
  }

  async function readUnlessDown<Answer>(read: () => Promise<Answer>): Promise<Answer | null> {
    try {
      const answer = await read();
      if (isServerDown) progress.note("The server is back");
      isServerDown = false;
      return answer;
    } catch (error) {
      if (!isTransient(error)) throw error;
      if (!isServerDown) progress.note(`${messageOf(error)}. Trying again until it answers`);
      isServerDown = true;
      return null;
    }
  }

  let listening = listen();
  let pauseMs = QUIET_MS;
  let readAt = Date.now();
  try {
    for (;;) {
      if (isHangUp(interrupted)) throw new UserError(`The terminal was closed. Swarm ${id} is not cancelled`);
      if (interrupted.aborted && !cancelSent) await cancel();
      hasNewEvents = false;
      wakeUp = new AbortController();
      if (!(sawEnd || hasAsked) || isServerDown) await pause(pauseMs, wakeUp.signal);

      // Why a swarm waits is no event, so it is read whenever the stream is quiet, and now and then while it is not.
      const wasQuiet = !hasNewEvents;
      const isStale = Date.now() - readAt >= LONGEST_PAUSE_MS;
      const isReadDue: boolean = wasQuiet || isStale || sawEnd || mayHaveQuestion || hasAsked;
      if (isReadDue) readAt = Date.now();
      mayHaveQuestion = false;
      hasAsked = false;
      const overview: SwarmOverview | null = isReadDue ? await readUnlessDown(() => client.overview(id)) : null;
      pauseMs = wasQuiet && !isServerDown ? Math.min(pauseMs * 2, LONGEST_PAUSE_MS) : QUIET_MS;
      if (!overview) continue;

      if (isDone(overview)) {
        const swarm = await readUnlessDown(() => client.swarm(id));
        if (!swarm || !isDone(swarm)) continue;
        await Promise.race([listening, pause(QUIET_MS, finished.signal)]);
        progress.refresh(swarm);
        return swarm;
      }
      progress.refresh(overview);
      // Running after its end: someone retried it, and the stream may have closed by then.
      if (sawEnd) listening = listening.then(listen);
      sawEnd = false;
      hasAsked = (await onQuestions?.(overview)) ?? false;
    }
  } finally {
    finished.abort();
  }
}

/** By the server's clock, which also dates the events. */
export function knownUntil({ created_at, stats }: SwarmOverview): string {
  return new Date(Date.parse(created_at) + stats.wall_time_ms).toISOString();
}

function pause(ms: number, cutShort: AbortSignal): Promise<void> {
  return sleep(ms, undefined, { signal: cutShort }).catch(() => undefined);
}
