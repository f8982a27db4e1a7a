import { EventEmitter } from "node:events";
import { LIMITS } from "../../schema/limits.ts";
import type { AttemptResult, AttemptWait, LogChunk, Service } from "../../schema/runner/protocol.ts";
import { jsonBytes } from "../../schema/text.ts";
import type { RecordFolder } from "../record-folder.ts";

export interface Batch {
  logs: LogChunk[];
  results: AttemptResult[];
}

interface Entry {
  text: string;
  sequence: number;
  result: AttemptResult | null;
}

/** JSON can spend six bytes on a character, and a whole chunk must fit in one report. */
const UNSENT_LOG_CHARACTERS = 400_000;
const DROPPED_NOTICE = "\n[output dropped: it came faster than it could be sent]\n";
/** The rest is for the list of active attempts, which can grow while a batch is being repeated. */
const BATCH_BYTES = LIMITS.reportBytes * 0.75;

/** What the server has yet to hear. An attempt is active from `open` until its result is acknowledged. */
export class Outbox extends EventEmitter<{ news: [] }> {
  readonly #entries = new Map<string, Entry>();
  /** In order of waiting, so that a talkative attempt cannot starve the others. */
  readonly #withNews = new Set<string>();
  readonly #waits = new Map<string, AttemptWait>();
  /** Results for rescued work, each waiting until its attempt's own has been acknowledged. */
  readonly #rescues = new Map<string, AttemptResult>();
  readonly #files: RecordFolder<AttemptResult> | undefined;

  /** Starts with the results that an earlier runner could not report. Leases outlast a restart, so they may still count. */
  constructor(files?: RecordFolder<AttemptResult>) {
    super();
    this.#files = files;
    for (const result of files?.readAll() ?? []) {
      this.#entries.set(result.attempt_id, { text: "", sequence: 0, result });
      this.#withNews.add(result.attempt_id);
    }
  }

  get active(): string[] {
    return [...this.#entries.keys()];
  }

  get waiting(): AttemptWait[] {
    return [...this.#waits.values()];
  }

  get hasNews(): boolean {
    return this.#withNews.size > 0;
  }

  open(attemptId: string, firstSequence = 0): void {
    this.#entries.set(attemptId, { text: "", sequence: firstSequence, result: null });
  }

  /** Says why an attempt waits for `service`, or with `null` that it no longer does. */
  setWaiting(attemptId: string, reason: string | null, service: Service = "git"): void {
    const awaited = reason === null ? undefined : service;
    // The server shows only the first reason for each service.
    if (awaited === this.#waits.get(attemptId)?.service) return;
    this.#update(attemptId, () => {
      if (reason === null) this.#waits.delete(attemptId);
      else this.#waits.set(attemptId, { attempt_id: attemptId, service, reason });
    });
  }

  log(attemptId: string, text: string): void {
    this.#update(attemptId, (entry) => {
      entry.text += text;
      if (entry.text.length <= UNSENT_LOG_CHARACTERS) return;
      entry.text = DROPPED_NOTICE + entry.text.slice(-UNSENT_LOG_CHARACTERS / 2);
    });
  }

  finish(result: AttemptResult): void {
    this.#update(result.attempt_id, (entry) => {
      entry.result = result;
      this.#files?.write(result.attempt_id, result);
    });
  }

  /** Reports work that was pushed after its attempt, unless that attempt's own result names it. */
  rescue(result: AttemptResult): void {
    if (this.#entries.has(result.attempt_id)) {
      this.#rescues.set(result.attempt_id, result);
      return;
    }
    this.open(result.attempt_id);
    this.finish(result);
  }

  /** As much as one report holds. A result never goes ahead of its attempt's log. */
  take(): Batch {
    const batch: Batch = { logs: [], results: [] };
    let room = BATCH_BYTES;
    const fits = (item: LogChunk | AttemptResult): boolean => {
      room -= jsonBytes(item) + 1;
      return room >= 0 || batch.logs.length + batch.results.length === 0;
    };
    for (const attempt_id of this.#withNews) {
      const entry = this.#entries.get(attempt_id);
      if (entry?.text) {
        const chunk = { attempt_id, text: entry.text, sequence: entry.sequence };
        if (!fits(chunk)) break;
        batch.logs.push(chunk);
        entry.text = "";
        entry.sequence += 1;
      }
      if (entry?.result) {
        if (batch.results.length === LIMITS.reportResults || !fits(entry.result)) break;
        batch.results.push(entry.result);
        entry.result = null;
      }
      this.#withNews.delete(attempt_id);
    }
    return batch;
  }

  acknowledge({ results }: Batch): void {
    for (const result of results) {
      this.#entries.delete(result.attempt_id);
      this.#files?.remove(result.attempt_id);
      const rescued = this.#rescues.get(result.attempt_id);
      this.#rescues.delete(result.attempt_id);
      if (rescued && result.ref === null) this.rescue(rescued);
    }
  }

  #update(attemptId: string, change: (entry: Entry) => void): void {
    const entry = this.#entries.get(attemptId);
    if (!entry) return;
    change(entry);
    this.#withNews.add(attemptId);
    this.emit("news");
  }
}
