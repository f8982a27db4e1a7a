import { DurableObject } from "cloudflare:workers";
import { type Answer, answer, type Refusal, refuse } from "../../schema/result.ts";
import type { FeedbackRequest, RetryRequest } from "../../schema/swarm/retry.ts";
import type { LogPage, StepKind } from "../../schema/swarm/swarm.ts";
import { DAY_MS } from "../../schema/time.ts";
import { type PinnedAgent, spawnAgent } from "../catalog/spawn.ts";
import type { SkillRef } from "../catalog/view.ts";
import { Alarm } from "../durable/alarm.ts";
import { atMost } from "../durable/at-most.ts";
import { thisMoment } from "../durable/moment.ts";
import { Receipts } from "../durable/receipts.ts";
import { objectNamed } from "../durable/retry.ts";
import type { Env } from "../env.ts";
import { logSwarmEvents } from "../event-log.ts";
import type { Claim, ClaimReply, Notice, Settlement } from "../exchange.ts";
import { logError } from "../log.ts";
import { readSettings } from "../settings.ts";
import { DailyCap } from "./daily-cap.ts";
import { EventFeed, type EventPage } from "./event-feed.ts";
import { pruneHistory } from "./history/prune.ts";
import { capLedgerFor } from "./history/reservations.ts";
import type { RecordSource } from "./history/rows.ts";
import { publishRanking } from "./history/usage.ts";
import { recordBatch } from "./history/write.ts";
import { listenersOf } from "./listeners.ts";
import { cancel, decideApproval, unknownStep, unknownSubtask } from "./rules/commands.ts";
import { type ReplyComment, replyByComment } from "./rules/comment-reply.ts";
import type { NewSwarm } from "./rules/create.ts";
import type { StoredSwarm, SwarmHeader } from "./rules/records.ts";
import { answerQuestion, revise } from "./rules/replies.ts";
import { retry } from "./rules/retry.ts";
import type { SwarmState } from "./rules/state.ts";
import { agentOf, attemptOf } from "./rules/task-facts.ts";
import type { Transition } from "./rules/transition.ts";
import { SwarmShell } from "./shell.ts";
import { Journal } from "./storage/journal.ts";
import { SwarmStore } from "./storage/store.ts";
import { renderSubtaskDiff, renderSwarmDiff } from "./view/diff.ts";
import { renderLiveOverview, renderLiveSubtask, renderLiveSwarm } from "./view/live.ts";
import { renderPlan } from "./view/plan.ts";
import type { Explanations } from "./view/waiting.ts";
import { Watchers } from "./watchers.ts";

/** A command waits this long for the pool and D1, so that a list read next usually shows it. */
const FLUSH_WAIT_MS = 500;

export type SwarmView = "whole" | "overview";

type Action =
  | { type: "cancel" }
  | { type: "retry"; request: RetryRequest }
  | { type: "approve" | "reject"; subtask: string; hold?: number }
  | { type: "answer"; subtask: string; request: FeedbackRequest }
  | { type: "revise"; subtask: string; request: FeedbackRequest };

/** With the comment that gave it, if one did. */
export type Command = Action & { comment?: ReplyComment };

/** One swarm. A method answers `null` if there is none, or none any more. Large answers are JSON text. */
export class SwarmObject extends DurableObject<Env> {
  readonly #settings = readSettings(this.env);
  readonly #alarm = new Alarm(this.ctx.storage);
  readonly #store = new SwarmStore(this.ctx.storage);
  readonly #journal = new Journal(this.ctx.storage.sql);
  readonly #receipts = new Receipts(this.ctx.storage.kv);
  readonly #watchers = new Watchers();
  readonly #feed = new EventFeed(this.#journal);
  #opened: SwarmShell | null = null;

  header(): SwarmHeader | null {
    return this.#opened?.swarm.header ?? this.#store.header() ?? null;
  }

  /** Whether this call made the swarm. An id that comes from an `Idempotency-Key` may have one already. */
  async create(created: NewSwarm, agents: PinnedAgent[], callId: string): Promise<boolean> {
    if (this.header()) return this.#receipts.has(callId);
    const shell = this.#shellAround(created);
    this.ctx.storage.transactionSync(() => {
      this.#store.create(created, agents);
      this.#journal.create();
      this.#receipts.once(callId, () => shell.begin());
    });
    this.#opened = shell;
    await atMost(FLUSH_WAIT_MS, shell.announce());
    return true;
  }

  async read(view: SwarmView, waitSeconds: number): Promise<string | null> {
    const shell = this.#open();
    if (!shell) return null;
    await this.#watchers.until(() => shell.swarm.progress.status !== "running", waitSeconds * 1000);
    const explanations = await this.#askPool(shell.swarm);
    if (!this.#opened) return null;
    if (view === "overview") return JSON.stringify(renderLiveOverview(shell.swarm, explanations));
    return JSON.stringify(renderLiveSwarm(shell.swarm, this.#store, explanations));
  }

  async readSubtask(id: string): Promise<Answer<string> | null> {
    const shell = this.#open();
    if (!shell) return null;
    const isPending = shell.swarm.subtasks.get(id)?.state.status === "pending";
    const explanations = isPending ? await this.#askPool(shell.swarm) : new Map();
    const task = shell.swarm.subtasks.get(id);
    if (!task) return unknownSubtask(404, id);
    return answer(JSON.stringify(renderLiveSubtask(shell.swarm, this.#store, explanations, task)));
  }

  readStep(kind: StepKind): Answer<string> | null {
    const swarm = this.#open()?.swarm;
    if (!swarm) return null;
    const step = swarm.steps[kind];
    return step ? answer(JSON.stringify(renderLiveSubtask(swarm, this.#store, new Map(), step))) : unknownStep(kind);
  }

  readPlan(): string | null {
    const swarm = this.#open()?.swarm;
    return swarm ? JSON.stringify(renderPlan(swarm, this.#store.specs())) : null;
  }

  /** With no `subtask`, that of the whole swarm. */
  readDiff(subtask: string | null, round?: number): Answer<string> | null {
    const swarm = this.#open()?.swarm;
    if (!swarm) return null;
    return subtask === null
      ? renderSwarmDiff(swarm, this.#store)
      : renderSubtaskDiff(swarm, this.#store, subtask, round);
  }

  async readEvents(after: number, waitSeconds: number): Promise<EventPage | null> {
    const shell = this.#open();
    if (!shell) return null;
    return this.#feed.read(after, waitSeconds * 1000, () => shell.swarm.progress.status !== "running");
  }

  readLog(ticket: number, after: number): Answer<LogPage> | null {
    const swarm = this.#open()?.swarm;
    if (!swarm) return null;
    const attempt = swarm.byTicket.get(ticket)?.state.history.find((each) => each.ticket === ticket);
    if (!attempt) return refuse(404, "unknown_attempt", "The swarm has no such attempt");
    const { text, next, more } = this.#journal.readLog(ticket, after);
    return answer({ text, next, done: !more && attempt.outcome !== "running" });
  }

  /** The skills that were pinned for a running attempt's agent, and the runner that has it. */
  skillsOfAttempt(ticket: number): { runner: string; skills: SkillRef[] } | null {
    const task = this.#open()?.swarm.byTicket.get(ticket);
    const attempt = task && attemptOf(task, ticket);
    if (!task || attempt?.outcome !== "running") return null;
    const agent = agentOf(task, attempt.phase);
    return { runner: attempt.runner, skills: agent === null ? [] : this.#store.agent(agent).skills };
  }

  async command(command: Command, by: string, callId: string): Promise<Answer<null> | null> {
    const shell = this.#open();
    if (!shell) return null;
    const refusal = this.#receipts.once(callId, () => shell.apply((tx) => carryOut(tx, command, by)));
    if (!refusal) await atMost(FLUSH_WAIT_MS, shell.flush());
    return refusal ?? answer(null);
  }

  async claim(seen: number, claims: Claim[], maxBytes: number): Promise<ClaimReply> {
    return (
      this.#open()?.claim(seen, claims, maxBytes) ?? {
        notice: null,
        grants: [],
        refused: claims.map((each) => each.ticket),
      }
    );
  }

  async settle(settlement: Settlement): Promise<Notice | null> {
    return this.#open()?.settle(settlement) ?? null;
  }

  override async alarm(info?: AlarmInvocationInfo): Promise<void> {
    this.#alarm.fired();
    if (!(await this.#open()?.wake(info))) return;
    this.#opened = null;
    await this.ctx.storage.deleteAll();
    const { SWARMDEX_HISTORY_DAYS, SWARMDEX_RETENTION_DAYS } = this.#settings;
    const before = Date.now() - Math.max(SWARMDEX_HISTORY_DAYS, SWARMDEX_RETENTION_DAYS) * DAY_MS;
    await pruneHistory(this.env.DB, before).catch((error: unknown) => logError("prune_failed", error));
  }

  #open(): SwarmShell | null {
    const stored = this.#opened ? null : this.#store.load();
    if (stored) this.#opened = this.#shellAround(stored);
    // An object starts anew when the settings change, so the cap may be higher now.
    if (stored?.progress.agent_hold === "daily_cap") this.#alarm.armBy(Date.now());
    return this.#opened;
  }

  /** Asks why the swarm's pending work is not running. A read does without the answer if it must. */
  async #askPool({ header, config, ready }: SwarmState): Promise<Explanations> {
    const keys = [...ready].filter(([, queue]) => queue.size > 0).map(([key]) => key);
    if (keys.length === 0) return new Map();
    try {
      const needs = keys.flatMap((key) => config.needs[key] ?? []);
      const answers = await objectNamed(this.env.POOLS, header.pool).explain(header.pool, needs);
      return new Map(answers.map((explanation, index) => [keys[index] ?? -1, explanation]));
    } catch (error) {
      logError("explain_failed", error, { swarm_id: header.id });
      return new Map();
    }
  }

  #reload(): StoredSwarm {
    try {
      return this.#store.load() as StoredSwarm;
    } catch (error) {
      this.ctx.abort("The swarm could not be loaded again");
      throw error;
    }
  }

  #shellAround(swarm: StoredSwarm): SwarmShell {
    const { env } = this;
    const { id, pool } = swarm.header;
    const source: RecordSource = {
      specsOf: (tasks) => this.#store.specsOf(tasks),
      outputs: (tickets, maxBytes) => this.#store.outputs(tickets, maxBytes),
      logTails: (tickets, characters) => this.#journal.logTails(tickets, characters),
      sync: () => this.ctx.storage.sync(),
    };
    return new SwarmShell(swarm, {
      moment: thisMoment,
      reload: () => this.#reload(),
      commit: (tx, wakeAt) => this.#commit(tx, wakeAt),
      appendLog: (chunk) => this.#journal.appendLog(chunk, Math.ceil(this.#settings.SWARMDEX_LOG_KIB * 1024)),
      texts: this.#store,
      spawn: (agent) => spawnAgent(env, agent),
      notify: (notice) => objectNamed(env.POOLS, pool).notify(notice),
      yieldTurn: () => scheduler.wait(0),
      record: async (state, tasks) => {
        const hasEnded = state.progress.status !== "running";
        const taken = await recordBatch(env.DB, state, tasks, source);
        if (hasEnded && taken === tasks.length && state.config.needs.some((need) => need.agent)) {
          this.ctx.waitUntil(publishRanking(env).catch((error: unknown) => logError("ranking_failed", error)));
        }
        return taken;
      },
      listeners: listenersOf(env, swarm),
      retentionMs: this.#settings.SWARMDEX_RETENTION_DAYS * DAY_MS,
      dailyCap: new DailyCap(this.#settings.SWARMDEX_DAILY_SPEND_USD, capLedgerFor(env, id), (error) =>
        logError("reservation_failed", error, { swarm_id: id }),
      ),
      onError: (event, error) => logError(event, error, { swarm_id: id }),
    });
  }

  #commit(tx: Transition, wakeAt: number | null): void {
    try {
      if (tx.changed) {
        this.ctx.storage.transactionSync(() => {
          this.#store.save(tx);
          this.#journal.dropLogs(tx.forgotten);
          this.#journal.appendEvents(tx.events);
        });
      }
    } catch (error) {
      // Memory is now ahead of storage, and only a restart brings it back in line.
      logError("swarm_write_failed", error, { swarm_id: tx.swarm.header.id });
      this.ctx.abort("The swarm could not be stored");
    }
    this.#alarm.armBy(wakeAt);
    if (tx.events.length > 0) {
      // The platform holds back messages until a write is durable, but not the log.
      void this.ctx.storage.sync().then(() => logSwarmEvents(this.env, tx.swarm.header.id, tx.events));
    }
    this.#watchers.changed();
    this.#feed.changed();
  }
}

function carryOut(tx: Transition, command: Command, by: string): Refusal | null {
  if (!command.comment || !("subtask" in command)) return act(tx, command, by);
  return replyByComment(tx, command.subtask, command.comment, () => act(tx, command, by));
}

function act(tx: Transition, command: Action, by: string): Refusal | null {
  if (command.type === "cancel") return cancel(tx, by);
  if (command.type === "retry") return retry(tx, command.request, by);
  if (command.type === "answer") return answerQuestion(tx, command.subtask, command.request, by);
  if (command.type === "revise") return revise(tx, command.subtask, command.request, by);
  return decideApproval(tx, command.subtask, { approved: command.type === "approve", by, hold: command.hold });
}
