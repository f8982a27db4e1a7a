import { DurableObject } from "cloudflare:workers";
import { assignmentSchema } from "../../schema/runner/protocol.ts";
import { cutText } from "../../schema/text.ts";
import { backoffMs } from "../durable/backoff.ts";
import { retrying } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { advance } from "./advance.ts";
import { applyFault } from "./faults.ts";
import { createJob, endWait, finishIfOver, opening, timeLeftMs } from "./job.ts";
import { EdgeStore, type Job } from "./store.ts";

const REPORT_RETRY_CAP_MS = 60_000;
const REASON_BYTES = 500;

/**
 * One attempt that the Worker runs itself. Each alarm does one piece of work and stores it, so a restart repeats at
 * most that piece, and each piece has an invocation's time and subrequests to itself.
 */
export class EdgeObject extends DurableObject<Env> {
  readonly #store = new EdgeStore(this.ctx.storage);
  readonly #heartbeatMs = (readSettings(this.env).SWARMDEX_LEASE_SECONDS * 1000) / 3;
  #job = this.#store.load();
  #working: AbortController | null = null;
  #failedReports = 0;

  start(pool: string, assignmentJson: string): void {
    if (this.#job) return;
    const assignment = assignmentSchema.parse(JSON.parse(assignmentJson));
    const job = createJob(this.env, pool, assignment);
    this.#store.save(job, opening(assignment));
    this.#job = job;
    void this.ctx.storage.setAlarm(Date.now());
  }

  stop(): void {
    const job = this.#job;
    if (!job || job.stopped || job.result) return;
    job.stopped = true;
    this.#store.save(job);
    if (this.#working) this.#working.abort();
    else void this.ctx.storage.setAlarm(Date.now());
  }

  override async alarm(): Promise<void> {
    const job = this.#job;
    if (!job) return;
    finishIfOver(job);
    // No money is spent until the pool has said that the attempt still counts.
    let heard = job.result !== null || (await this.#report(job));
    finishIfOver(job);
    if (heard && !job.result && Date.now() >= job.resume_at) {
      await this.#work(job);
      // The pool's clock stands still only once it knows of the wait.
      if (job.wait) await this.#report(job);
    }
    if (job.result) {
      this.#store.save(job);
      heard = await this.#report(job);
      if (heard) return this.#forget();
    }
    const retryAt = Date.now() + backoffMs(this.#failedReports, REPORT_RETRY_CAP_MS, Math.random());
    const resumeAt = job.wait ? job.resume_at : Math.min(job.resume_at, Date.now() + timeLeftMs(job));
    const due = heard ? (job.stopped ? 0 : resumeAt) : retryAt;
    const latest = job.result ? due : Date.now() + this.#heartbeatMs;
    await this.ctx.storage.setAlarm(Math.max(Date.now() + 1, Math.min(due, latest)));
  }

  async #work(job: Job): Promise<void> {
    const working = new AbortController();
    this.#working = working;
    job.tries += 1;
    this.#store.save(job);
    const heartbeat = setInterval(() => void this.#report(job), this.#heartbeatMs);
    const timeLimit = setTimeout(() => working.abort(), timeLeftMs(job));
    const triedAt = Date.now();
    try {
      const messages = await advance(this.env, job, this.#store, working.signal);
      job.tries = 0;
      endWait(job, triedAt);
      this.#store.save(job, messages);
    } catch (error) {
      if (working.signal.aborted) endWait(job, triedAt);
      else applyFault(job, error, triedAt);
      this.#store.save(job);
    } finally {
      clearInterval(heartbeat);
      clearTimeout(timeLimit);
      this.#working = null;
    }
    finishIfOver(job);
  }

  /** Whether the pool took it. */
  async #report(job: Job): Promise<boolean> {
    const { attempt_id, logs, result, wait } = job;
    const report = {
      active: result ? [] : [attempt_id],
      logs,
      results: result ? [result] : [],
      draining: false,
      waiting: wait ? [{ attempt_id, service: wait.service, reason: cutText(wait.reason, REASON_BYTES) }] : [],
      unfit: null,
    };
    try {
      const pool = retrying(() => this.env.POOLS.get(this.env.POOLS.idFromString(job.pool)));
      const cancel = await pool.reportFromEdge(report);
      job.logs = job.logs.filter((chunk) => !logs.includes(chunk));
      if (cancel.includes(attempt_id)) this.stop();
      this.#failedReports = 0;
      return true;
    } catch (error) {
      logError("edge_report_failed", error, { attempt_id });
      this.#failedReports += 1;
      return false;
    }
  }

  async #forget(): Promise<void> {
    this.#job = null;
    await this.ctx.storage.deleteAll();
  }
}
