import { setImmediate as endOfTurn } from "node:timers/promises";
import { attemptResultSchema, type ReportReply, type RunnerCredentials } from "../../schema/runner/protocol.ts";
import type { Batch, Outbox } from "./outbox.ts";
import { RefusedReportError, type ServerLink } from "./server-link.ts";

/** The protocol asks for three; the fourth leaves room for the time that a report takes. */
const REPORTS_PER_LEASE = 4;
const NOTHING: Batch = { logs: [], results: [] };

type Send = (batch: Batch) => Promise<void>;

/** Keeps one report in flight at a time: at once when there is news, else as a heartbeat. */
export class Reporter {
  readonly #link: ServerLink;
  readonly #outbox: Outbox;
  readonly #log: (line: string) => void;
  /** A runner that dials out hears of a lost connection from the socket itself. */
  readonly #listens: boolean;
  #unreachable: string | undefined;
  #draining = false;
  #unfit: string | null = null;
  /** The first report goes at once: it tells the server which attempts outlasted a restart. */
  #conditionIsNews = true;
  #closing = false;
  #wake = (): void => {};

  constructor(link: ServerLink, outbox: Outbox, log: (line: string) => void, { listens }: { listens: boolean }) {
    this.#listens = listens;
    this.#log = log;
    this.#link = link;
    this.#outbox = outbox;
    outbox.on("news", () => this.#wake());
  }

  announceDraining(): void {
    this.#conditionIsNews ||= !this.#draining;
    this.#draining = true;
    this.#wake();
  }

  /** Says why the runner takes no work, or with `null` that it does again. */
  announceUnfit(reason: string | null): void {
    this.#unfit = reason;
    this.#conditionIsNews = true;
    this.#wake();
  }

  /** Makes `run` return once everything is acknowledged. */
  close(): void {
    this.#closing = true;
    this.#wake();
  }

  async run(registered: RunnerCredentials, cancel: (attemptId: string) => void, signal: AbortSignal): Promise<void> {
    let credentials = registered;
    const send: Send = async (batch) => {
      const body = () => ({
        ...batch,
        active: this.#outbox.active,
        waiting: this.#outbox.waiting,
        draining: this.#draining,
        unfit: this.#unfit,
      });
      const reply = await this.#link.report(credentials, body, signal, { hasContent: sizeOf(batch) > 0 });
      this.#outbox.acknowledge(batch);
      credentials = { ...credentials, lease_seconds: reply.lease_seconds ?? credentials.lease_seconds };
      for (const attemptId of reply.cancel) cancel(attemptId);
      if (this.#listens) this.#tellIfUnreachable(reply);
    };
    for (;;) {
      if (!this.#outbox.hasNews && !this.#conditionIsNews) {
        if (this.#closing) return;
        await this.#sleep((credentials.lease_seconds * 1000) / REPORTS_PER_LEASE);
        await endOfTurn();
      }
      this.#conditionIsNews = false;
      await this.#deliver(this.#outbox.take(), send);
    }
  }

  /** Halves a refused batch until the part at fault is alone, so that it cannot hold up the rest. */
  async #deliver(batch: Batch, send: Send): Promise<void> {
    const refusal = await refusalOf(batch, send);
    if (!refusal) return;
    if (sizeOf(batch) > 1) {
      for (const half of halve(batch)) await this.#deliver(half, send);
      return;
    }
    const [result] = batch.results;
    this.#log(
      `The server refused ${result ? `the result of attempt ${result.attempt_id}` : "part of a log"}: ${refusal}`,
    );
    if (!result) return;
    const { attempt_id, ref, model, usage, cost_usd } = result;
    const error = `The server refused this attempt's result: ${refusal}`;
    const notice = attemptResultSchema.parse({ attempt_id, success: false, error, ref, model, usage, cost_usd });
    // If that is refused too, the attempt stops being active, and its lease runs out.
    if (await refusalOf({ logs: [], results: [notice] }, send)) this.#outbox.acknowledge(batch);
  }

  #tellIfUnreachable({ unreachable }: ReportReply): void {
    if (unreachable === this.#unreachable) return;
    this.#unreachable = unreachable;
    this.#log(
      unreachable
        ? `warning: the server cannot deliver work to this runner (${unreachable}). Check --url and --host`
        : "The server reaches this runner again",
    );
  }

  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

function sizeOf({ logs, results }: Batch): number {
  return logs.length + results.length;
}

/** Logs stay ahead of results. */
function halve(batch: Batch): Batch[] {
  const { logs, results } = batch;
  const cut = Math.floor(sizeOf(batch) / 2);
  const resultsCut = Math.max(0, cut - logs.length);
  return [
    { logs: logs.slice(0, cut), results: results.slice(0, resultsCut) },
    { logs: logs.slice(cut), results: results.slice(resultsCut) },
  ];
}

/** A proxy may refuse everything for a while. The content is to blame only if refused again after an empty report passed. */
async function refusalOf(batch: Batch, send: Send): Promise<string | null> {
  const tryOnce = (): Promise<string | null> =>
    send(batch).then(
      () => null,
      (error: unknown) => (error instanceof RefusedReportError ? error.message : Promise.reject(error)),
    );
  if (!(await tryOnce())) return null;
  await send(NOTHING);
  return tryOnce();
}
