// Starts a template's swarm for an event: once, within the template's cap, and in place of older ones.
import { isForgeName } from "../../schema/forges.ts";
import type { Outcome, Payload } from "../../schema/templates/deliveries.ts";
import type { FoundTemplate } from "../catalog/find-template.ts";
import type { Env } from "../env.ts";
import { readForgeEvent } from "../forge/events/payload.ts";
import type { Permissions } from "../forge/permissions.ts";
import { HttpProblem } from "../http/problem.ts";
import { findHeader, sendCommand } from "../swarm/access.ts";
import { startSwarm } from "../swarm/submit.ts";
import { prepareLaunch } from "./decide.ts";
import type { StoredDelivery } from "./delivery-log.ts";
import { readFailure } from "./failure.ts";
import type { JobRuns } from "./job-runs.ts";
import { capReached, describeStart, type Start, type Starts } from "./starts.ts";

export interface StartRequest {
  delivery: number;
  stored: StoredDelivery;
  payload: Payload;
  permissions: Permissions;
  found: FoundTemplate;
  swarm: string;
}

type Result = Omit<Outcome, "template"> & { retryAt?: number };

export class Starter {
  readonly #underWay = new Map<string, Promise<Result>>();
  /** The swarms whose plans are being made, which is slow only while a forge is. */
  readonly preparing = new Set<string>();

  constructor(
    private readonly env: Env,
    private readonly starts: Starts,
    private readonly jobRuns: JobRuns,
  ) {}

  /** Deliveries of one event that overlap share one try, and so one look-up. */
  async start(request: StartRequest): Promise<Result> {
    const joined = this.#underWay.get(request.swarm);
    if (joined)
      return joined.then((result) => (result.status === "started" ? { ...result, status: "repeat" } : result));
    const result = this.#try(request).catch((error: unknown) => this.#fail(request.swarm, error));
    this.#underWay.set(request.swarm, result);
    return result.finally(() => this.#underWay.delete(request.swarm));
  }

  #fail(swarm: string, error: unknown): Result {
    const { reason, retryAt } = readFailure(error);
    // After any other error the swarm may exist, and its reservation has to stay.
    if (error instanceof HttpProblem) this.starts.release(swarm);
    return retryAt === null
      ? { status: "refused", swarm: null, reason }
      : { status: "pending", swarm, reason, retryAt };
  }

  async #try(request: StartRequest): Promise<Result> {
    const { swarm, delivery } = request;
    const known = this.starts.find(swarm);
    // An earlier try may have been cut off between making the swarm and recording that. And a swarm outlasts its record.
    const exists = known?.confirmed || (await findHeader(this.env, swarm));
    const reason = exists ? null : await this.#create(request);
    if (reason !== null) return { status: "ignored", swarm: null, reason };
    await this.confirm(swarm);
    return { status: exists && known?.delivery !== delivery ? "repeat" : "started", swarm, reason: null };
  }

  /** Gives the reason if the event is to be ignored after all. */
  async #create({ delivery, stored, payload, permissions, found, swarm }: StartRequest): Promise<string | null> {
    const { trigger, event, key, requester } = stored.arrival;
    const job = { project: stored.arrival.project, template: found.name };
    const isStarting = (other: string): boolean => this.#underWay.has(other);
    const run = trigger === "schedule" ? await this.jobRuns.claim(job, swarm, isStarting) : null;
    if (run && !run.ok) return run.detail;
    this.preparing.add(swarm);
    const launch = await prepareLaunch(this.env, found, stored.arrival, payload, permissions, run?.value).finally(() =>
      this.preparing.delete(swarm),
    );
    if (!launch.ok) return launch.detail;
    const { plan, concurrency, source } = launch.value;
    const eventUrl = isForgeName(trigger) ? readForgeEvent(event, payload).repository?.clone_url : undefined;
    const named = describeStart(swarm, found, eventUrl ?? plan.repo?.url, concurrency);
    const order: Start["order"] = [stored.order[0], stored.order[1] ?? delivery];
    const start = { ...named, event: key, delivery, order };
    const newer = this.starts.newerThan(start);
    if (newer) return `The swarm ${newer} has the same concurrency key, and is newer`;
    const perHour = found.template.max_starts_per_hour;
    if (!this.starts.reserve(start, perHour, Date.now())) throw capReached(found.name, perHour);
    const origin = { id: swarm, created_by: requester, source: { ...source, delivery: String(delivery) } };
    await startSwarm(this.env, plan, origin);
    return null;
  }

  /** Of the swarms with one concurrency key, cancels all but that of the newest event, this one included. */
  async confirm(swarm: string): Promise<void> {
    this.starts.confirm(swarm);
    const [newest, ...older] = this.starts.swarmsWithSameKey(swarm);
    for (const id of older) {
      await sendCommand(this.env, id, { type: "cancel" }, `the newer swarm ${newest}`).catch((error: unknown) => {
        const isOver = error instanceof HttpProblem && error.status < 500;
        if (!isOver) throw error;
      });
      this.starts.releaseKey(id);
    }
  }
}
