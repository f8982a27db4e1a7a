import { DurableObject } from "cloudflare:workers";
import { claimFormat } from "../../schema/stored-format.ts";
import { type Destination, destinationOf } from "../../schema/swarm/source.ts";
import type { Swarm } from "../../schema/swarm/swarm.ts";
import { DAY_MS } from "../../schema/time.ts";
import { Alarm } from "../durable/alarm.ts";
import type { Env } from "../env.ts";
import { forgeNamed } from "../forge/registry.ts";
import { newPace, type Pace } from "../forge/report/pace.ts";
import { newReport, type Report } from "../forge/report/report.ts";
import { syncReport } from "../forge/report/sync.ts";
import { HttpProblem } from "../http/problem.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { swarmJson } from "../swarm/access.ts";
import { type OutboxRow, ReportStore } from "./store.ts";

/** Of its table, each `Report` and each `Pace`. */
const REPORTER_FORMAT = 1;
const AFTER_FAULT_MS = 15_000;
/** Why a swarm waits depends on the runners, which come and go without the swarm changing. */
const LOOK_AGAIN_MS = { least: 15_000, most: 900_000 };

/**
 * Writes all reports to one forge, whose name it has. It works in its alarm, so requests are serial, and a forge that
 * is slow or at its limit holds up no other.
 */
export class ReporterObject extends DurableObject<Env> {
  readonly #store: ReportStore;
  readonly #alarm = new Alarm(this.ctx.storage);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    claimFormat("The reporter's outbox", ctx.storage.kv, REPORTER_FORMAT);
    this.#store = new ReportStore(ctx.storage.sql);
  }

  changed(swarmId: string): void {
    this.#store.mark(swarmId, Date.now());
    this.#arm();
  }

  report(swarmId: string): Report | null {
    return this.#store.read(swarmId);
  }

  /** One swarm a wake, which keeps each far within an alarm's limits on time and subrequests. */
  override async alarm(): Promise<void> {
    const row = this.#store.next();
    if (row && row.due_at <= Date.now()) await this.#syncSwarm(row);
    this.#alarm.fired();
    this.#arm();
  }

  #arm(): void {
    const next = this.#store.next();
    if (next) this.#alarm.armBy(Math.max(next.due_at, Date.now() + 1));
  }

  async #syncSwarm(row: OutboxRow): Promise<void> {
    let destination: Destination | null = null;
    try {
      const expired = row.expires_at !== null && row.expires_at <= Date.now();
      const swarm: Swarm | null = expired ? null : JSON.parse(await swarmJson(this.env, row.swarm));
      destination = destinationOf(swarm?.source);
      if (!swarm?.source || !destination) return this.#store.remove(row.swarm);
      const dueAt = await this.#publish(swarm, swarm.source.template, destination);
      const now = Date.now();
      const { least, most } = LOOK_AGAIN_MS;
      const lookAgainAt = now + Math.min(most, Math.max(least, (now - Date.parse(swarm.created_at)) / 2));
      // The report outlasts the time in which the swarm can be retried, so that a retry edits the same comment.
      const keptMs = (readSettings(this.env).SWARMDEX_RETENTION_DAYS + 1) * DAY_MS;
      const expiresAt = swarm.completed_at ? Math.ceil(Date.parse(swarm.completed_at) + keptMs) : null;
      this.#store.settle(row, Math.min(dueAt ?? Infinity, expiresAt ?? lookAgainAt), expiresAt, now);
    } catch (error) {
      logError(`${destination?.forge ?? "forge"}_report_failed`, error, { swarm_id: row.swarm });
      if (error instanceof HttpProblem && error.status === 404) this.#store.remove(row.swarm);
      else this.#store.settle(row, Date.now() + AFTER_FAULT_MS, row.expires_at, Date.now());
    }
  }

  #publish(swarm: Swarm, template: string | null, { forge: forgeName, target }: Destination): Promise<number | null> {
    const { kv } = this.ctx.storage;
    const forge = forgeNamed(forgeName);
    const api = forge.open(this.env, target);
    const paceKey = `pace:${forge.rateAccount(this.env, target.repository)}`;
    const pace = kv.get<Pace>(paceKey) ?? newPace();
    const report = this.#store.read(swarm.id) ?? newReport();
    const name = template === null ? "swarmdex" : `swarmdex/${template}`;
    const ownsStatus =
      target.sha !== null &&
      this.#store.claimStatus(swarm.id, `${target.repository} ${target.sha} ${name}`, swarm.created_at);
    const save = (): void => {
      this.#store.save(swarm.id, report);
      kv.put(paceKey, pace);
    };
    return syncReport({ swarm, target, statusName: name, ownsStatus, report, pace, forge, api, save });
  }
}
