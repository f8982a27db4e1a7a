import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import type { Assignment, AttemptResult } from "../schema/runner/protocol.ts";
import { CONTROLS, cutText, messageOf, oneLine } from "../schema/text.ts";
import { type Attempt, type AttemptOutcome, failed, type RunnerResources } from "./attempt/attempt.ts";
import { HandBacks, handedBack } from "./attempt/full-disk.ts";
import { integrate, publish, resolveBase } from "./attempt/git-steps.ts";
import { resumeFinished } from "./attempt/resume.ts";
import { runSubtask } from "./attempt/subtask.ts";
import { TransientError } from "./failure.ts";
import type { FinishedRecord } from "./finished-work.ts";
import type { Outbox } from "./link/outbox.ts";
import type { RecordFolder } from "./record-folder.ts";
import { toReported } from "./reported-result.ts";
import { rescuedResult } from "./rescued-result.ts";
import type { Secrets } from "./secrets.ts";

type Handler = (attempt: Attempt) => Promise<AttemptOutcome>;

export const HANDLERS: Record<Assignment["kind"], Handler> = {
  subtask: runSubtask,
  resolve: resolveBase,
  integrate,
  publish,
};

const REMEMBERED_IDS = 100_000;
const WAIT_REASON_BYTES = 500;

interface AttemptQueueOptions {
  capacity: number;
  resources: RunnerResources;
  outbox: Outbox;
  finishedWork: RecordFolder<FinishedRecord>;
  secrets: Secrets;
  log(line: string): void;
}

/** Runs each assignment once, `capacity` at a time, and gives each exactly one result. */
export class AttemptQueue {
  readonly #options: AttemptQueueOptions;
  readonly #slots: PQueue;
  readonly #handBacks: HandBacks;
  /** The attempts that must not start, since they have begun or were cancelled. */
  readonly #seen = new LRUCache<string, true>({ max: REMEMBERED_IDS });
  /** The attempts that a later runner could go on with. */
  readonly #resumable = new Set<string>();
  readonly #unfinished = new Map<string, { controller: AbortController; done: Promise<void> }>();

  constructor(options: AttemptQueueOptions) {
    this.#options = options;
    this.#handBacks = new HandBacks(options.resources.disk);
    this.#slots = new PQueue({ concurrency: options.capacity });
    for (const attemptId of options.outbox.active) this.#remember(attemptId);
  }

  isNew({ attempt_id }: Assignment): boolean {
    return !this.#seen.has(attempt_id) && !this.#unfinished.has(attempt_id);
  }

  start(assignment: Assignment): void {
    if (!this.isNew(assignment)) return;
    this.#options.outbox.open(assignment.attempt_id);
    this.#begin(assignment, HANDLERS[assignment.kind]);
  }

  /** Goes on with the attempts whose work an earlier runner in this directory finished. */
  resumeFinished(): void {
    const { finishedWork, outbox } = this.#options;
    for (const record of finishedWork.readAll()) {
      const id = record.assignment.attempt_id;
      const hasResult = !this.isNew(record.assignment);
      if (hasResult) {
        finishedWork.remove(id);
        continue;
      }
      // The server drops a chunk of log whose number is not above those that the earlier runner sent.
      outbox.open(id, Date.now());
      this.#resumable.add(id);
      this.#begin(record.assignment, (attempt) => resumeFinished(attempt, record));
    }
  }

  /** Tells the server of work that was pushed after its attempt. That attempt must then not start again. */
  reportRescued(pushRef: string): void {
    const result = rescuedResult(pushRef);
    this.#remember(result.attempt_id);
    this.#options.outbox.rescue(result);
  }

  #begin(assignment: Assignment, handler: Handler): void {
    const id = assignment.attempt_id;
    this.#remember(id);
    const controller = new AbortController();
    const done = this.#run(assignment, handler, controller.signal).finally(() => {
      this.#unfinished.delete(id);
      if (this.#unfinished.size === 0) this.#options.resources.repositories.collectIfDue();
    });
    this.#unfinished.set(id, { controller, done });
  }

  /** A cancellation can overtake its assignment, which must then not start. */
  cancel(attemptId: string): void {
    this.#remember(attemptId);
    this.#unfinished.get(attemptId)?.controller.abort(new Error("Cancelled"));
  }

  interruptAll(reason: Error): void {
    for (const { controller } of this.#unfinished.values()) controller.abort(reason);
  }

  async finished(): Promise<void> {
    await Promise.all([...this.#unfinished.values()].map(({ done }) => done));
  }

  #remember(attemptId: string): void {
    this.#seen.set(attemptId, true);
  }

  async #run(assignment: Assignment, handler: Handler, signal: AbortSignal): Promise<void> {
    const { resources, outbox, finishedWork, secrets, log } = this.#options;
    const { attempt_id, kind } = assignment;
    const swarmName = assignment.swarm_name.replace(CONTROLS, " ");
    const title = oneLine(`${swarmName}: ${kind === "subtask" ? assignment.subtask.id : kind}`);
    const stream = secrets.maskStream((text) => outbox.log(attempt_id, text));
    const cleanUp: (() => Promise<void>)[] = [];
    const attempt: Attempt = {
      assignment,
      resources,
      signal,
      log: stream.write,
      setWaiting: (reason, service) =>
        outbox.setWaiting(attempt_id, reason && cutText(secrets.mask(reason), WAIT_REASON_BYTES), service),
      keepFinished: (outcome, tip) => {
        if (signal.aborted) return;
        finishedWork.write(attempt_id, { assignment, outcome: toReported(assignment, outcome, secrets), tip });
        this.#resumable.add(attempt_id);
      },
      onCleanUp: (step) => cleanUp.unshift(step),
    };

    const outcome = await this.#slots.add(async () => {
      if (signal.aborted) return failed(signal.reason);
      const { shortage } = resources.disk;
      if (shortage !== null && !this.#resumable.has(attempt_id))
        return handedBack(`The runner did not begin it, since ${shortage}`);
      log(`${title} started (attempt ${assignment.attempt})`);
      const startedAt = performance.now();
      const ended = await handler(attempt).catch(failed);
      const judged = await this.#handBacks.judge(assignment, ended, startedAt);
      return { ...judged, execution_time_ms: Math.round(performance.now() - startedAt) };
    });
    stream.end();
    const result = toReported(assignment, outcome, secrets);
    const isResumable = this.#resumable.delete(attempt_id);
    // A stop during a wait for room ends as a hand-back, which asks for a pause.
    const wouldRunAgain = result.retryable || result.pause_seconds !== null;
    const wasCutOffByStop = signal.reason instanceof TransientError && wouldRunAgain;
    if (isResumable && wasCutOffByStop) {
      log(`${title} is done but for its push or its check, and goes on at the next start`);
    } else {
      outbox.finish(wasCutOffByStop ? asRunnersFault(result) : result);
      if (isResumable) finishedWork.remove(attempt_id);
      log(`${title} ${describeEnd(assignment, result)}`);
    }
    for (const step of cleanUp) {
      await step().catch((error: unknown) => log(`${title}: clean-up failed: ${messageOf(error)}`));
    }
  }
}

/** A pause, however short, tells the server that the work was not at fault, so that it uses no attempt. */
function asRunnersFault(result: AttemptResult): AttemptResult {
  return { ...result, pause_seconds: result.pause_seconds ?? 0 };
}

function describeEnd({ workspace }: Assignment, result: AttemptResult): string {
  const { success, error, commit, check, question } = result;
  if (question !== null) return "stopped with a question";
  if (check?.passed === false) return "failed its check";
  if (!success) return `failed: ${cutText(oneLine(error ?? ""), 500)}`;
  const changedNothing = workspace?.mode === "worktree" && commit === null && result.changed_files?.length === 0;
  return changedNothing ? "completed, and changed nothing" : "completed";
}
