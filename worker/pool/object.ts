import { DurableObject } from "cloudflare:workers";
import { sha256Hex } from "../../schema/hash.ts";
import { LIMITS } from "../../schema/limits.ts";
import { type Answer, answer, refuse } from "../../schema/result.ts";
import type {
  Registration,
  Report,
  ReportReply,
  RunnerCredentials,
  RunnerStatus,
} from "../../schema/runner/protocol.ts";
import { Alarm } from "../durable/alarm.ts";
import { within } from "../durable/at-most.ts";
import { GroupedWrites } from "../durable/grouped-writes.ts";
import { thisMoment } from "../durable/moment.ts";
import { Receipts } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import { hasModel } from "../edge/capabilities.ts";
import type { Env } from "../env.ts";
import { logEvent } from "../event-log.ts";
import type { ExecutorAbility, Explanation, Grant, Need, Notice, SwarmPort } from "../exchange.ts";
import { HttpProblem, problemResponse } from "../http/problem.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { newWebhookSecret, postSigned } from "../webhooks/signed-post.ts";
import { deliverToEdge } from "./edge-delivery.ts";
import { applyConnection, applyDisconnection, type DeliveryOutcome } from "./rules/delivery.ts";
import { EDGE_ID, isEdge, registered, withEdge } from "./rules/edge.ts";
import { applyNotice } from "./rules/leases.ts";
import { abilitiesFor, describeRunner, explain } from "./rules/matching.ts";
import { hasExpired, hasOwnerExpired, type Registrar, register, removeRunner, runnerId } from "./rules/runners.ts";
import { indexPool, type PoolContext, type PoolState, type Runner } from "./rules/state.ts";
import { PoolShell } from "./shell.ts";
import { RunnerSockets } from "./sockets.ts";
import { PoolStore } from "./store.ts";

const DELIVERY_TIMEOUT_MS = 10_000;
/** A runner sends one report at a time, so its heartbeats wait for as long as a swarm may. */
const SETTLE_TIMEOUT_MS = 5000;
const CLAIM_TIMEOUT_MS = 15_000;
const NOTICES_A_WRITE = 100;
const WRONG_TOKEN = "The token is not this runner's: it may have expired, or been removed or registered again";

/** One pool's runners, slots, demand and leases. */
export class PoolObject extends DurableObject<Env> {
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #store = new PoolStore(this.ctx.storage);
  readonly #receipts = new Receipts(this.ctx.storage.kv);
  readonly #leaseSeconds = readSettings(this.env).SWARMDEX_LEASE_SECONDS;
  readonly #sockets = new RunnerSockets(this.ctx);
  readonly #notices = new GroupedWrites<Notice>(NOTICES_A_WRITE);
  readonly #shell = new PoolShell({
    load: () => this.#load(),
    moment: thisMoment,
    commit: (pool, wakeAt) => this.#commit(pool, wakeAt),
    swarm: (id) => this.#swarm(id),
    post: (runner, start, cancel) => this.#post(runner, start, cancel),
    webhookAssignments: LIMITS.webhookAssignments,
    onError: logError,
  });

  async register(registration: Registration, by: Registrar): Promise<Answer<RunnerCredentials>> {
    const secret = newWebhookSecret();
    const token = `sdxr_${crypto.getRandomValues(new Uint8Array(32)).toHex()}`;
    const secrets = { secret, token_hash: await sha256Hex(token) };
    const id = runnerId(registration.pool, registration.name);
    const refusal = this.#shell.apply((context) => {
      const refusal = register(context, registration, by, secrets);
      if (refusal) return refusal;
      this.#sockets.hangUp(id, "The runner was registered again");
      this.#noteIfAway(context, id);
      return null;
    });
    if (!refusal) logEvent(this.env, "runner_registered", { runner: id, capacity: registration.capacity, by: by.id });
    return refusal ?? answer({ id, secret, token, lease_seconds: this.#leaseSeconds });
  }

  remove(id: string, by: Registrar, callId: string): Answer<null> {
    return this.#receipts.once(callId, () => this.#remove(id, by));
  }

  #remove(id: string, by: Registrar): Answer<null> {
    const refusal = this.#shell.apply(({ pool }) => removeRunner(pool, id, by));
    if (refusal) return refusal;
    this.#sockets.hangUp(id, "The runner was removed");
    logEvent(this.env, "runner_removed", { runner: id, by: by.id });
    return answer(null);
  }

  async report(id: string, tokenHash: string, report: Report): Promise<Answer<ReportReply>> {
    const runner = this.#authenticate(id, tokenHash);
    if (!runner) return refuse(401, "unauthorized", WRONG_TOKEN);
    try {
      const cancel = await this.#shell.report(id, report);
      const warning = runner.unreachable && { unreachable: runner.unreachable.reason };
      return answer({ cancel, lease_seconds: this.#leaseSeconds, ...warning });
    } catch (error) {
      logError("report_failed", error, { runner: id });
      return refuse(503, "not_stored", "Not all of the report could be stored. Send it again.");
    }
  }

  checkToken(id: string, tokenHash: string): Answer<null> {
    return this.#authenticate(id, tokenHash) ? answer(null) : refuse(401, "unauthorized", WRONG_TOKEN);
  }

  async reportFromEdge(report: Report): Promise<string[]> {
    return this.#shell.report(EDGE_ID, report);
  }

  /** Opens a runner's WebSocket, which RPC cannot carry. */
  override fetch(request: Request): Response {
    const query = new URL(request.url).searchParams;
    const runner = this.#authenticate(query.get("id"), query.get("token_hash"));
    if (!runner) return problemResponse(new HttpProblem(401, "unauthorized", WRONG_TOKEN));
    if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
      return problemResponse(new HttpProblem(400, "not_a_websocket", "This route only opens a WebSocket"));
    }
    if (runner.url !== null) {
      return problemResponse(new HttpProblem(409, "has_webhook", "This runner registered a url, and gets work there"));
    }
    const webSocket = this.#sockets.accept(runner.id);
    this.#shell.apply((context) => applyConnection(context, runner.id));
    logEvent(this.env, "runner_connected", { runner: runner.id });
    return new Response(null, { status: 101, webSocket });
  }

  override webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): void {
    this.#sockets.receive(socket, message);
  }

  override webSocketClose(socket: WebSocket): void {
    const id = this.#sockets.runnerOf(socket);
    this.#sockets.close(socket, "");
    this.#shell.apply((context) => this.#noteIfAway(context, id));
    if (!this.#sockets.isOpen(id)) logEvent(this.env, "runner_disconnected", { runner: id });
  }

  override webSocketError(socket: WebSocket): void {
    this.webSocketClose(socket);
  }

  /** Notices that arrive together are stored together. */
  notify(notice: Notice): Promise<void> {
    return this.#notices.write(notice, async (notices) => {
      this.#shell.apply(({ pool }) => {
        for (const each of notices) applyNotice(pool, each.swarm, each);
      });
    });
  }

  explain(poolName: string, needs: Need[]): Explanation[] {
    return needs.map((need) => explain(this.#context(), poolName, need));
  }

  abilities(need: Need): ExecutorAbility[] {
    const context = this.#context();
    const current = registered(context.pool).filter((runner) => !hasExpired(context, runner));
    return abilitiesFor(current, need);
  }

  runners(): RunnerStatus[] {
    const context = this.#context();
    const current = registered(context.pool).filter((runner) => !hasExpired(context, runner));
    return current.map((runner) => describeRunner(context, runner));
  }

  override alarm(): void {
    this.#alarm.fired();
    this.#shell.wake();
  }

  #authenticate(id: string | null, tokenHash: string | null): Runner | null {
    const runner = this.#shell.pool.runners.get(id ?? "");
    return runner?.token_hash === tokenHash && !hasOwnerExpired(runner, Date.now()) ? runner : null;
  }

  /** A swarm that does not answer counts as one that is down. Its call may still land, as any message may be late. */
  #swarm(id: string): SwarmPort {
    const swarm: SwarmPort = objectNamed(this.env.SWARMS, id);
    return {
      claim: (seen, claims, maxBytes) => within(CLAIM_TIMEOUT_MS, swarm.claim(seen, claims, maxBytes)),
      settle: (settlement) => within(SETTLE_TIMEOUT_MS, swarm.settle(settlement)),
    };
  }

  #load(): PoolState {
    const moment = thisMoment();
    const capacity = hasModel(this.env) ? readSettings(this.env).SWARMDEX_EDGE_CAPACITY : 0;
    const pool = indexPool(withEdge(this.#store.load(), capacity, moment.now), this.#leaseSeconds * 1000, moment.now);
    // A deploy drops the sockets without an event.
    for (const { id } of registered(pool)) this.#noteIfAway({ pool, ...moment }, id);
    return pool;
  }

  #noteIfAway(context: PoolContext, id: string): void {
    const runner = context.pool.runners.get(id);
    if (runner?.url === null && !this.#sockets.isOpen(id)) applyDisconnection(context, runner);
  }

  #context(): PoolContext {
    return { pool: this.#shell.pool, ...thisMoment() };
  }

  #commit(pool: PoolState, wakeAt: number | null): void {
    try {
      this.#store.save(pool);
    } catch (error) {
      // Memory is now ahead of storage, and only a restart brings it back in line.
      logError("pool_write_failed", error);
      this.ctx.abort("The pool could not be stored");
    }
    this.#alarm.armBy(wakeAt);
  }

  async #post(runner: Runner, start: Grant[], cancel: string[]): Promise<DeliveryOutcome> {
    if (isEdge(runner)) return deliverToEdge(this.env, this.ctx.id.toString(), start, cancel);
    const id = `msg_${crypto.randomUUID()}`;
    const data = `{"start":[${start.map((grant) => grant.json).join(",")}],"cancel":${JSON.stringify(cancel)}}`;
    const body = `{"type":"attempts","id":"${id}","timestamp":"${new Date().toISOString()}","data":${data}}`;
    const timeoutMs = Math.min(DELIVERY_TIMEOUT_MS, this.#leaseSeconds * 1000);
    const { url, secret } = runner;
    const outcome = await (url
      ? postSigned(this.env, { url, secret, id, body, timeoutMs })
      : this.#sockets.send(runner.id, id, body, timeoutMs));
    if (!outcome.ok && !runner.unreachable) logEvent(this.env, "runner_unreachable", { runner: runner.id });
    return outcome;
  }
}
