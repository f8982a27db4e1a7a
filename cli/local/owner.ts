// The one command that holds a run's lock. It runs the server and the runner, and keeps the run's record up to date.
import { rmSync } from "node:fs";
import { realpath } from "node:fs/promises";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import pRetry from "p-retry";
import { Client } from "../../client/client.ts";
import { foldersOf, removeFolder } from "../../runner/directory.ts";
import { holdsFiles } from "../../runner/kept-folders.ts";
import type { Runner } from "../../runner/options.ts";
import { endProcessesIn } from "../../runner/process/process-tree.ts";
import { MOST_SPEND_DAYS, type Spend } from "../../schema/swarm/spend.ts";
import { type SwarmSummary, swarmSummarySchema } from "../../schema/swarm/swarm.ts";
import { messageOf } from "../../schema/text.ts";
import { replaceFile } from "../replace-file.ts";
import { addSpend, type Ledger } from "../serve/spend-ledger.ts";
import type { Workerd } from "../serve/workerd.ts";
import { say } from "../terminal.ts";
import { UserError } from "../user-error.ts";
import { entriesOf, ledgerRoot } from "./folders.ts";
import type { Release } from "./lock.ts";
import { sizeOf } from "./prune.ts";
import { RUN_FORMAT, type RunnerSettings, type RunRecord, readRecord, writeRecord } from "./record.ts";
import { startRunServer } from "./run-server.ts";

const RUNNER_NAME = "local";
const RECORD_EVERY_MS = 1000;
/** Each write waits for the disk, so one is seldom made only because time has passed. */
const CLOCK_EVERY_MS = 10_000;

const AWAIT_SPEND = { retries: 100, factor: 1, minTimeout: 100 };
/** The server rounds its sums. */
const ROUNDING_USD = 1e-6;

class SpendIsBehind extends Error {}

function isBehind(recorded: Spend["total"], spent: Spend["total"]): boolean {
  return (
    (recorded.tokens ?? 0) < (spent.tokens ?? 0) || (recorded.cost_usd ?? 0) + ROUNDING_USD < (spent.cost_usd ?? 0)
  );
}

const ledgerOf = (dir: string): Ledger => ({ root: ledgerRoot(), account: path.basename(dir) });

export class Owner {
  readonly url: string;
  readonly token: string;
  /** Resolves if the server or the runner ends. */
  readonly ended: Promise<void>;
  readonly #client: Client;
  readonly #timer = setInterval(() => void this.#catchUp(), RECORD_EVERY_MS).unref();
  #onEnd: () => void = () => {};
  #runner: Promise<Runner> | null = null;
  #catchingUp: Promise<void> | null = null;

  private constructor(
    private readonly dir: string,
    private readonly server: Workerd,
    private readonly release: Release,
    private record: RunRecord,
  ) {
    this.url = server.url;
    this.token = server.token;
    this.#client = new Client(server.url, server.token);
    this.ended = new Promise((resolve) => {
      this.#onEnd = resolve;
    });
    void server.exited.then(this.#onEnd);
  }

  /** Takes over the lock, which it releases when it is closed or cannot start. */
  static async start(dir: string, release: Release): Promise<Owner> {
    const { address, server: stateDir } = entriesOf(dir);
    try {
      rmSync(address, { force: true });
      const earlier = readRecord(dir);
      const now = Date.now();
      const blank = { format: RUN_FORMAT, changed_at: now, bytes: 0, runner: null, swarm: null } as const;
      const record = { ...(earlier ?? blank), opened_at: now };
      writeRecord(dir, record);
      // What a killed owner left running would work beside the attempts that take its place.
      if (earlier) await endProcessesIn(entriesOf(await realpath(dir)).runner);
      const server = await startRunServer({ stateDir, isTemporary: !earlier, ledger: ledgerOf(dir) });
      const owner = new Owner(dir, server, release, record);
      if (earlier) await owner.#forgetEarlierRunner();
      replaceFile(address, server.url);
      return owner;
    } catch (error) {
      release();
      throw error;
    }
  }

  isCurrent(): boolean {
    return true;
  }

  /** Starts the runner, once. Without `settings`, it gets those that the run began with. */
  async work(settings: RunnerSettings | null = this.record.runner): Promise<void> {
    if (!settings) return;
    this.#runner ??= this.#startRunner(settings);
    await (await this.#runner).registered;
  }

  /** Writes down how the swarm stands, and what it has spent since. */
  note(swarm: SwarmSummary): void {
    const earlier = this.record.swarm;
    if (earlier && earlier.id !== swarm.id) return;
    const spent = (swarm.stats.cost_usd ?? 0) - (earlier?.stats.cost_usd ?? 0);
    // An answer that was overtaken by a later one.
    if (spent < 0) return;
    if (spent > 0) addSpend(ledgerOf(this.dir), spent);
    const summary = swarmSummarySchema.parse(swarm);
    const isNews = spent > 0 || !isDeepStrictEqual({ ...summary, stats: null }, { ...earlier, stats: null });
    const isStale = Date.now() - this.record.changed_at > CLOCK_EVERY_MS;
    if (isNews || isStale) this.#save({ swarm: summary, changed_at: Date.now() });
  }

  async close(): Promise<void> {
    const { address, runner: runnerDir } = entriesOf(this.dir);
    clearInterval(this.#timer);
    try {
      const runner = await this.#runner?.catch(() => null);
      await runner?.stop();
      await this.#catchingUp;
      rmSync(address, { force: true });
      await this.#catchUp();
      const spend = await this.#recordedSpend().catch(() => undefined);
      await this.server.stop();
      const { holdsUnpushedWork } = await import("../../runner/index.ts");
      const isUnpushed = await holdsUnpushedWork(runnerDir);
      // With no runner nothing has tried to save it yet, which the next one will.
      if (isUnpushed && runner) say(`Work that could not be saved to git is kept in ${runnerDir}`);
      if (!isUnpushed && !this.record.swarm) return await removeFolder(this.dir);
      // The clone is most of a run's size, and all that it holds has been pushed.
      if (!isUnpushed && !(await this.#runnerOwesResults())) await removeFolder(runnerDir);
      this.#save({ spend, bytes: await sizeOf(this.dir) });
    } finally {
      await this.server.stop();
      this.release();
    }
  }

  async #startRunner(settings: RunnerSettings): Promise<Runner> {
    const { swarm } = this.record;
    const missing = settings.requiredEnv.filter((name) => !process.env[name]).join(", ");
    if (missing && swarm?.status === "running") {
      throw new UserError(`The run began with ${missing} set. Set that again, then: swarmdex resume ${swarm.id}`);
    }
    this.#save({ runner: settings });
    const { startRunner } = await import("../../runner/index.ts");
    const runner = await startRunner({
      ...settings,
      serverUrl: this.url,
      token: this.token,
      name: RUNNER_NAME,
      dir: entriesOf(this.dir).runner,
      listenPort: 0,
      isOnlyRunner: true,
      log: () => undefined,
    });
    void runner.closed.then(this.#onEnd, this.#onEnd);
    return runner;
  }

  /** The lock shows that it is dead, so its leases need not run out. One with results to hand in keeps them. */
  async #forgetEarlierRunner(): Promise<void> {
    try {
      if (await this.#runnerOwesResults()) return;
      const runner = (await this.#client.runners()).find(({ name }) => name === RUNNER_NAME);
      if (runner) await this.#client.removeRunner(runner.id);
    } catch (error) {
      await this.server.stop();
      throw new UserError(`The run in ${this.dir} cannot be opened: ${messageOf(error)}`);
    }
  }

  /** Spend is read from D1, which hears of a result a moment after the swarm, and no more once the server has stopped. */
  #recordedSpend(): Promise<Spend> {
    const read = async (): Promise<Spend> => {
      const spend = await this.#client.spend({ days: MOST_SPEND_DAYS });
      const stats = this.record.swarm?.stats;
      if (stats && isBehind(spend.total, stats)) throw new SpendIsBehind();
      return spend;
    };
    return pRetry(read, { ...AWAIT_SPEND, shouldRetry: ({ error }) => error instanceof SpendIsBehind });
  }

  async #runnerOwesResults(): Promise<boolean> {
    const { results, finished } = foldersOf(entriesOf(this.dir).runner);
    return (await holdsFiles(results)) || holdsFiles(finished);
  }

  /** A reading that fails is made up for by the next, or by the next owner's. */
  #catchUp(): Promise<void> {
    const id = this.record.swarm?.id;
    if (!id) return Promise.resolve();
    this.#catchingUp ??= this.#client
      .overview(id)
      .then((swarm) => this.note(swarm))
      .catch(() => {})
      .finally(() => {
        this.#catchingUp = null;
      });
    return this.#catchingUp;
  }

  #save(changes: Partial<RunRecord>): void {
    this.record = { ...this.record, ...changes };
    writeRecord(this.dir, this.record);
  }
}
