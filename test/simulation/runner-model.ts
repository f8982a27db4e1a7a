import {
  type Assignment,
  type AttemptResult,
  attemptResultSchema,
  type Registration,
  type Report,
} from "../../schema/runner/protocol.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import { type Grant, parseAttemptId } from "../../worker/exchange.ts";
import { register, removeRunner, runnerId } from "../../worker/pool/rules/runners.ts";
import type { PostOutcome } from "../../worker/webhooks/signed-post.ts";
import { GPU, plannerAnswer, REPO } from "./plans.ts";
import { hasStoredResult } from "./pool-invariants.ts";
import { checkAndOutputs, earlyEnd, verdict } from "./round-model.ts";
import { checkNotes } from "./swarm-invariants.ts";
import type { System } from "./system.ts";
import { Life, type World } from "./world.ts";

const ADMIN = { id: "admin", admin: true };
const BLANK = attemptResultSchema.parse({ attempt_id: "", success: false });

/** A runner as the protocol describes one, and all the ways in which it can let the pool down. */
export class RunnerModel {
  readonly #world: World;
  readonly #id: string;
  #life = new Life();
  #secret: string | null = null;
  #registrations = 0;
  #busy = false;
  #draining = false;
  #silentUntil = 0;
  readonly #active = new Set<string>();
  readonly #waiting = new Set<string>();
  // These two are on disk, and outlast the process.
  readonly #seen = new Set<string>();
  readonly #results = new Set<AttemptResult>();

  constructor(
    private readonly system: System,
    readonly name: string,
    /** One runner can take anything, so that every swarm can end. */
    private readonly takesAll: boolean,
  ) {
    this.#world = system.world;
    this.#id = runnerId("default", name);
    this.#beat();
  }

  receive(secret: string, start: Grant[], cancel: string[]): PostOutcome {
    const world = this.#world;
    const deaf = !this.#life.alive || secret !== this.#secret;
    if (deaf || world.strikes("webhook_refused", this.name)) {
      return { ok: false, reason: "it refused", retryAfterMs: world.chance.pick([0, 0, 3000]) };
    }
    const ignored = world.strikes("webhook_ignored", this.name);
    if (!ignored) this.#stop(cancel);
    for (const grant of start) {
      const assignment: Assignment = JSON.parse(grant.json);
      this.system.accepted.add(assignment.attempt_id);
      if (!ignored && !this.#seen.has(assignment.attempt_id)) this.#start(assignment);
    }
    return { ok: true };
  }

  #start(assignment: Assignment): void {
    const { attempt_id, swarm_id } = assignment;
    const world = this.#world;
    this.system.git.checkAssignment(assignment, this.system.swarm(swarm_id).stored);
    checkNotes(this.system.swarm(swarm_id), assignment);
    this.#seen.add(attempt_id);
    this.#active.add(attempt_id);
    // A git step's limit is hours of heartbeats away, so a hang also ends by itself.
    const hangs = world.strikes("attempt_hangs", attempt_id);
    const longestMs = world.chance.pick([20, 500, 500, world.leaseMs]);
    world.after(hangs ? 20_000 + 3 * world.leaseMs : world.chance.between(1, longestMs), () => {
      if (this.#active.has(attempt_id)) this.#push(assignment);
    });
  }

  /** While the git host is down, the runner holds the attempt and says so. */
  #push(assignment: Assignment): void {
    const { attempt_id } = assignment;
    const world = this.#world;
    if (!world.strikes("push_waits", attempt_id)) {
      this.#finish(attempt_id, this.#outcome(assignment));
      return;
    }
    this.#waiting.add(attempt_id);
    world.after(world.chance.between(1, 2 * world.leaseMs), () => {
      this.#waiting.delete(attempt_id);
      world.after(world.chance.pick([0, world.leaseMs / 2]), () => {
        if (this.#active.has(attempt_id)) this.#push(assignment);
      });
    });
  }

  #outcome(assignment: Assignment): Partial<AttemptResult> {
    const world = this.#world;
    if (world.strikes("attempt_asks_for_pause")) return { error: "Quota", pause_seconds: world.chance.between(0, 10) };
    if (world.strikes("service_down")) {
      const service = assignment.agent ? "model" : "git";
      return { error: "503", retryable: true, outage: { service, retry_after_seconds: world.chance.pick([null, 5]) } };
    }
    if (world.strikes("attempt_times_out")) return { error: "Too slow", timed_out: true };
    const { kind, subtask, workspace, swarm_id } = assignment;
    const { git } = this.system;
    const { defects } = this.system.swarm(swarm_id);
    if (workspace?.conflicts === "fail" && workspace.merge.length > 1) {
      const conflict = git.findConflict(workspace.merge, defects);
      if (conflict) world.count("lasting_conflict");
      // A later round merges the commits that its first round did, and git gives the same answer.
      const isNewMerge = assignment.round <= 1;
      if (conflict || (isNewMerge && world.strikes("merge_conflicts"))) {
        return { error: "Conflict", fault: "conflict", conflict };
      }
    }
    if (workspace?.verify && (git.failsVerify(workspace.merge, defects) || world.strikes("verify_fails"))) {
      return { error: "Red", fault: "verify" };
    }
    if (kind === "publish" && world.strikes("branch_moved")) return { error: "Moved", fault: "branch_moved" };
    // Work that fails is pushed too, and must not be merged.
    const pushes = assignment.kind !== "publish";
    const commit = (): string | null => git.perform(assignment, world.chance.odds(0.75));
    const early = earlyEnd(world, defects, assignment);
    if (early) return { ...early, commit: commit() };
    if (assignment.phase === "review") return verdict(world, defects, assignment);
    if (defects.fails(assignment) || world.strikes("attempt_fails"))
      return { error: "Wrong", commit: pushes ? commit() : null };
    if (world.strikes("attempt_fails_retryably")) return { error: "Overloaded", retryable: true };
    const result = subtask.id === PLANNER_ID ? plannerAnswer(world) : "Done";
    return {
      success: true,
      result,
      commit: commit(),
      changed_files: [defects.fileOf(subtask.id)],
      ...checkAndOutputs(world, defects, assignment),
    };
  }

  #stop(attempts: string[]): void {
    for (const attempt of attempts.filter((each) => this.#active.has(each))) {
      // Its work may have been all but done.
      if (this.#world.chance.odds(0.2)) continue;
      this.system.stopped.add(attempt);
      this.#finish(attempt, { error: "Stopped" });
    }
  }

  #finish(attempt_id: string, outcome: Partial<AttemptResult>): void {
    const world = this.#world;
    const tokens = { input_tokens: world.chance.between(0, 100), output_tokens: 1 };
    const usage = { ...tokens, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };
    const result = { ...BLANK, attempt_id, usage, cost_usd: world.chance.pick([null, 0.25, 0.5]), ...outcome };
    this.#active.delete(attempt_id);
    this.#results.add(result);
    if (world.strikes("result_repeated")) {
      world.after(world.chance.between(0, world.leaseMs), () => this.#results.add({ ...result }));
    }
    void this.#report();
  }

  #beat(): void {
    this.#misbehave();
    void this.#report();
    this.#world.after(this.#world.leaseMs / 3 - this.#world.chance.between(0, 200), () => this.#beat());
  }

  #misbehave(): void {
    const world = this.#world;
    const { chance, leaseMs } = world;
    if (!this.#life.alive) return;
    if (this.#draining && this.#active.size === 0) this.#register();
    if (world.strikes("runner_silent", this.name)) this.#silentUntil = world.now + chance.between(0, 3 * leaseMs);
    if (world.strikes("runner_drains", this.name)) this.#draining = true;
    if (world.strikes("runner_registers_again", this.name)) this.#register();
    if (world.strikes("runner_removed", this.name)) {
      world.after(0, () => this.system.pool.open().shell.apply(({ pool }) => removeRunner(pool, this.#id, ADMIN)));
    }
    if (!world.strikes("runner_dies", this.name)) return;
    this.#life.end();
    this.#active.clear();
    if (!this.takesAll && chance.odds(0.3)) return;
    world.after(chance.between(0, 3 * leaseMs), () => {
      this.#life = new Life();
      this.#busy = false;
      this.#secret = null;
    });
  }

  #register(): void {
    const { chance } = this.#world;
    const has = (): boolean => this.takesAll || chance.odds(0.7);
    const registration: Registration = {
      ...{ name: this.name, url: `https://${this.name}.example`, pool: "default", protocol: has() ? 2 : 1 },
      capacity: chance.between(1, 4),
      executors: has() ? ["command", "agent"] : ["command"],
      limits: has() ? { command: ["confined"], agent: ["confined"] } : null,
      repos: has() ? [REPO] : [],
      labels: has() ? [GPU] : [],
      kinds: has() ? ["subtask", "resolve", "integrate", "publish"] : ["subtask"],
    };
    this.#secret = null;
    this.#draining = false;
    const answer = this.system.pool.ask(this.#life, `${this.name} > pool register`, registration, (shell) => {
      const secret = `secret ${++this.#registrations}`;
      shell.apply((context) => register(context, registration, ADMIN, { secret, token_hash: secret }));
      return secret;
    });
    answer.then((secret) => {
      this.#secret = secret;
    }, this.#world.unexpected);
  }

  async #report(): Promise<void> {
    const world = this.#world;
    const secret = this.#secret;
    if (!this.#life.alive || this.#busy || world.now < this.#silentUntil) return;
    if (secret === null) return this.#register();
    const results = [...this.#results];
    const report: Report = {
      ...{ active: [...this.#active], logs: [], draining: this.#draining },
      results: [...results, ...this.#resultOfAnother()],
      waiting: [...this.#waiting].map((attempt_id) => ({ attempt_id, service: "git", reason: "503" })),
    };
    this.#busy = true;
    const cancel = await this.system.pool
      .ask(this.#life, `${this.name} > pool report`, report.active, (shell) => {
        const runner = shell.pool.runners.get(this.#id);
        return runner?.token_hash === secret ? shell.report(runner.id, report) : null;
      })
      .catch(world.unexpected);
    this.#busy = false;
    if (cancel === null && this.#secret === secret) this.#secret = null;
    if (!cancel) return;
    for (const result of results) this.#acknowledged(result);
    this.#stop(cancel);
    if (this.#results.size > 0) void this.#report();
  }

  #resultOfAnother(): AttemptResult[] {
    const lease = [...this.system.pool.leases.values()].find((each) => each.runner !== this.#id);
    if (!lease || !this.#world.strikes("result_of_another")) return [];
    return [{ ...BLANK, attempt_id: `${lease.swarm}-${lease.ticket}`, success: true, cost_usd: 64 }];
  }

  #acknowledged(result: AttemptResult): void {
    this.#results.delete(result);
    const { swarm = "", ticket = 0 } = parseAttemptId(result.attempt_id) ?? {};
    const kept =
      this.system.pool.keepsResult(ticket, this.#id) || hasStoredResult(this.system.swarm(swarm), ticket, this.#id);
    this.#world.check(kept, "an acknowledged result is stored", result.attempt_id);
  }
}
