// The queue of deploys and dry runs: which goes next, when one starts over, and what follows a failure.
import { FolderError } from "../../formats/folder/file-source.ts";
import { DAY_MS } from "../../schema/time.ts";
import { backoffMs } from "../durable/backoff.ts";
import { ForgeError } from "../forge/error.ts";
import { forgeNamed } from "../forge/registry.ts";
import { countWrite, nextWriteAt, openAt, type Pace, pause } from "../forge/report/pace.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";
import { recordOfFailure } from "./outcome.ts";
import type { Job, JobKey, Step } from "./state.ts";
import { afterFailure, takeStep } from "./steps.ts";
import type { SourceStore } from "./store.ts";
import { hasBranchMoved, watching } from "./watch.ts";
import { isStillConnected, updateConnection, type Work } from "./work.ts";

const LONGEST_WAIT_MS = 60_000;
/** A failure that lasts this long is shown, while the tries go on. */
const QUIET_TRIES = 3;
/** Anyone can open a pull request, so dry runs leave most of an hour's writes to the swarms' reports. */
const COMMENTS_PER_HOUR = 100;

const FROM_THE_START = { step: { name: "list" }, commit: null, is_fork: false, tries: 0 } as const;

const isWrite = ({ name }: Step): boolean => name === "status" || name === "comment";

/** Any number of events make one job, which reads the forge after the last of them. */
export function askFor(
  store: SourceStore,
  key: JobKey,
  { installation, replace }: Pick<Job, "installation" | "replace">,
): void {
  const now = Date.now();
  const job = store.job(key) ?? { ...key, ...FROM_THE_START, asked: 0, answered: 0, replace };
  store.saveJob({ ...job, asked: job.asked + 1, installation, asked_at: now, due_at: now });
}

/** Of those that are due, deploys go before dry runs. */
export function nextJob(store: SourceStore, now: number): Job | undefined {
  const jobs = store.jobs().sort((a, b) => a.due_at - b.due_at);
  return jobs.find(({ pull, due_at }) => pull === null && due_at <= now) ?? jobs[0];
}

export async function advanceJob(base: Pick<Work, "env" | "store" | "copies">, job: Job): Promise<void> {
  const { env, store, copies } = base;
  const connection = store.connection(job.layer);
  if (!connection) return store.removeJob(job);
  const forge = forgeNamed(connection.forge);
  const repository = forge.open(env, { repository: connection.repository, installation: job.installation });
  const work: Work = { ...base, job, connection, forge, repository };
  const account = `${forge.name} ${forge.rateAccount(env, connection.repository)}`;
  const pace = store.pace(account);

  // A commit that was deployed still gets its status, unless that holds up the next.
  const owesStatus = job.step.name === "status" && job.tries < QUIET_TRIES;
  if (job.asked > job.answered && !owesStatus) Object.assign(job, FROM_THE_START, { answered: job.asked });
  const allowedAt = whenAllowed(work, pace);
  if (allowedAt > Date.now()) return store.saveJob({ ...job, due_at: allowedAt });

  if (job.step.name === "watch") {
    store.saveJob(watching(env, job));
    const hasMoved = await hasBranchMoved(work, pace);
    store.savePace(account, pace);
    if (hasMoved && isStillConnected(work)) askFor(store, job, { installation: job.installation, replace: false });
    return;
  }

  // Counted first, so that a step which kills the object is also tried ever more seldom.
  job.tries += 1;
  job.due_at = Date.now() + backoffMs(job.tries, LONGEST_WAIT_MS, Math.random());
  store.saveJob(job);
  const next = await tryStep(work, pace);
  if (isWrite(job.step)) countWrite(pace, forge.writeLimits, Date.now());
  store.savePace(account, pace);
  if (!isStillConnected(work)) return copies.removeLayer(job.layer);

  // Events may have come during the step.
  const { asked, asked_at, installation, due_at } = store.job(job) as Job;
  Object.assign(job, { asked, asked_at, installation, due_at });
  if (next === "retry") return store.saveJob(job);
  if (next)
    return store.saveJob({ ...job, step: next, tries: 0, due_at: Date.now(), replace: job.replace && !isWrite(next) });
  if (job.asked > job.answered) return store.saveJob({ ...job, ...FROM_THE_START, due_at: Date.now() });
  if (job.pull === null) store.saveJob(watching(env, job));
  else store.removeJob(job);
  copies.tidy(job);
}

function whenAllowed({ job: { step }, forge: { writeLimits } }: Work, pace: Pace): number {
  if (!isWrite(step)) return pace.pausedUntil;
  const perHour = writeLimits.perHour && { ...writeLimits.perHour, progress: COMMENTS_PER_HOUR };
  const opensAt = openAt(pace, { ...writeLimits, perHour }, step.name === "status" ? "news" : "progress");
  return Math.max(opensAt, nextWriteAt(pace, writeLimits));
}

async function tryStep(work: Work, pace: Pace): Promise<Step | null | "retry"> {
  const { job } = work;
  if (job.tries > QUIET_TRIES && Date.now() - job.asked_at > DAY_MS) {
    return afterFailure(
      work,
      `Given up after a day. ${job.failure ?? "It passed the Worker's limits on CPU or memory"}`,
    );
  }
  try {
    const next = await takeStep(work);
    pace.strikes = 0;
    job.failure = undefined;
    return next;
  } catch (error) {
    const { reason, isTemporary } = explain(error, job);
    if (!isTemporary) return afterFailure(work, reason);
    job.failure = reason;
    if (error instanceof ForgeError && error.retryAt !== null) pause(pace, error.retryAt, Date.now());
    const isLasting = job.tries >= QUIET_TRIES || pace.pausedUntil > Date.now();
    if (isLasting && job.pull === null && !isWrite(job.step)) {
      updateConnection(work, { last_deploy: recordOfFailure(job.commit, `${reason}. It will be tried again`) });
    }
    return "retry";
  }
}

function explain(error: unknown, { layer, pull, step }: Job): { reason: string; isTemporary: boolean } {
  if (error instanceof FolderError) return { reason: error.message, isTemporary: false };
  logError("source_step_failed", error, { layer, pull, step: step.name });
  if (error instanceof ForgeError) return { reason: error.message, isTemporary: error.retryable };
  if (error instanceof HttpProblem) {
    return { reason: error.message, isTemporary: error.status >= 500 || error.code === "layer_busy" };
  }
  return { reason: "The server could not finish. Its log has the cause", isTemporary: true };
}
