import type { AssignedAgent, AttemptResult } from "../../schema/runner/protocol.ts";
import { totalTokens } from "../../schema/swarm/usage.ts";
import type { PinnedAgent } from "../../worker/catalog/spawn.ts";
import type { Alarm } from "../../worker/durable/alarm.ts";
import type { Claim, ClaimReply, Notice, Settlement } from "../../worker/exchange.ts";
import { applyNotice } from "../../worker/pool/rules/leases.ts";
import type { Listener } from "../../worker/swarm/outboxes.ts";
import type { NewSwarm } from "../../worker/swarm/rules/create.ts";
import { NOTIFY_LISTENER, untoldEnds } from "../../worker/swarm/rules/end.ts";
import { HOLDS_LISTENER, untoldHolds } from "../../worker/swarm/rules/holds.ts";
import type { AttemptRecord, Output, StoredSwarm, TaskRecord, TaskSpec } from "../../worker/swarm/rules/records.ts";
import type { Transition } from "../../worker/swarm/rules/transition.ts";
import { SwarmShell } from "../../worker/swarm/shell.ts";
import { Defects } from "./defects.ts";
import { copy, Host } from "./host.ts";
import { awaitsGrowth } from "./list-invariants.ts";
import { call } from "./network.ts";
import { RecordModel } from "./record-model.ts";
import { checkChange, checkExpiry } from "./swarm-invariants.ts";
import type { System } from "./system.ts";
import { INJECTED, type Life, LONGEST_DELAY_LEASES } from "./world.ts";

const AGENT: AssignedAgent = { name: "a", prompt: "", model: "m", allowed_tools: [], disallowed_tools: [], skills: [] };

/** The config holds a Map, which an object's storage keeps and JSON does not. */
const copyStored = ({ config, ...rest }: StoredSwarm): StoredSwarm => ({
  ...copy(rest),
  config: structuredClone(config),
});

/** The real swarm shell over storage that holds only what its transitions said had changed. */
export class SwarmHost extends Host<SwarmShell | null> {
  readonly stored: StoredSwarm;
  readonly specs: TaskSpec[];
  readonly outputs = new Map<number, Output>();
  readonly record = new RecordModel(this.world);
  /** The spend of each attempt whose own runner's result has reached the swarm, kept apart from the swarm's sums. */
  readonly ledger = new Map<number, { usd: number; tokens: number }>();
  /** Those results, as they were given. */
  readonly results = new Map<number, AttemptResult>();
  /** The waits that `notify` has heard of, each as a position and a revision. */
  readonly heardHolds = new Set<string>();
  readonly defects = new Defects(this.world.chance);
  /** Each note that a retry was accepted with. */
  readonly notes: { position: number; note: string }[] = [];
  /** The revisions at which the swarm ended, and those that its `notify` URL has heard of. */
  readonly ends = { made: [] as number[], heard: new Set<number>() };
  isInRetry = false;
  /** Set once a person has begun to follow its advice. */
  mustComplete = false;
  stepsTaken = 0;
  /** How often a person has redone or skipped a part of a group on a whim. */
  whims = 0;
  /** What was stored is kept after this, for the last checks. */
  deleted = false;
  touched = false;
  #isSettling = false;

  constructor(
    readonly system: System,
    { specs, ...stored }: NewSwarm,
  ) {
    super(system.world, stored.header.name);
    this.stored = copyStored(stored);
    this.specs = specs;
  }

  get subtasks(): TaskRecord[] {
    return this.stored.tasks.filter(({ node, state }) => node.kind === "subtask" && !state.withdrawn);
  }

  subtask(id: string): TaskRecord {
    return this.subtasks.find(({ node }) => node.id === id);
  }

  attempt(ticket: number): AttemptRecord | undefined {
    return this.stored.tasks.flatMap((task) => task.state.history).find((each) => each.ticket === ticket);
  }

  command<Value>(rule: (tx: Transition) => Value): Value | undefined {
    const { shell } = this.open();
    try {
      const value = shell?.apply(rule);
      void shell?.flush();
      return value;
    } catch (error) {
      this.world.unexpected(error);
      return undefined;
    }
  }

  begin(): void {
    const { shell } = this.open();
    shell.begin();
    void shell.flush();
  }

  async claim(seen: number, claims: Claim[], maxBytes: number): Promise<ClaimReply> {
    const refused = claims.map((each) => each.ticket);
    return this.open().shell?.claim(seen, claims, maxBytes) ?? { notice: null, grants: [], refused };
  }

  async settle(settlement: Settlement): Promise<Notice | null> {
    const { shell } = this.open();
    if (!shell) return null;
    for (const { ticket, runner, result } of settlement.results) {
      if (this.attempt(ticket)?.runner !== runner || this.ledger.has(ticket)) continue;
      this.results.set(ticket, result);
      this.ledger.set(ticket, { usd: result.cost_usd ?? 0, tokens: result.usage ? totalTokens(result.usage) : 0 });
    }
    this.#isSettling = true;
    const notice = shell.settle(settlement);
    this.#isSettling = false;
    return notice;
  }

  protected load(life: Life, alarm: Alarm): SwarmShell | null {
    if (this.deleted) return null;
    const { world, system, name } = this;
    const shell = new SwarmShell(copyStored(this.stored), {
      reload: () => copyStored(this.stored),
      yieldTurn: async () => undefined,
      moment: world.moment,
      commit: (tx, wakeAt) => {
        const grows = [...tx.added.values()].some(({ item }) => item !== null);
        // The pool sends a result again. A person whose command was lost would have to.
        if (grows && this.#isSettling && world.strikes("kill_before_growth_is_stored", name)) this.crash();
        if (!life.alive) return;
        this.touched = true;
        if (tx.changed) this.#save(tx);
        alarm.armBy(wakeAt);
        if (grows && world.strikes("kill_after_growth_is_stored", name)) this.crash();
        if (tx.changed && awaitsGrowth(this) && world.strikes("kill_while_list_waits", name)) this.crash();
      },
      appendLog: () => undefined,
      texts: {
        specsOf:
          () =>
          ({ node }) =>
            copy(this.specs[node.position] as TaskSpec),
        outputs: (tickets) => new Map([...this.outputs].filter(([ticket]) => tickets.includes(ticket))),
        changedFiles: (ticket) => this.outputs.get(ticket)?.changed_files ?? null,
        diff: () => null,
        agent: (agent) => ({ name: agent }) as PinnedAgent,
      },
      spawn: () =>
        call(world, { label: `${name} prompt`, from: life, down: system.isDown("prompt_outage"), serve: () => AGENT }),
      notify: (notice) =>
        system.pool.ask(life, `${name} > pool notice`, notice, (shell) =>
          shell.apply(({ pool }) => applyNotice(pool, notice.swarm, notice)),
        ),
      record: (swarm, tasks) => {
        const serve = this.record.prepare(swarm, tasks);
        return call(world, { label: `${name} > D1`, from: life, down: system.isDown("d1_outage"), serve });
      },
      retentionMs: (LONGEST_DELAY_LEASES + 1) * world.leaseMs,
      onError: (_, error) => world.unexpected(error),
      listeners: [this.#notifyListener(life), this.#holdsListener(life)],
    });
    const apply = shell.apply.bind(shell);
    shell.apply = (rule, options) => apply((tx) => this.#mayThrowAfter(rule, tx), options);
    return shell;
  }

  /** By then the rule has done all that it can to memory. */
  #mayThrowAfter<Value>(rule: (tx: Transition) => Value, tx: Transition): Value {
    const value = rule(tx);
    // A group completes with no attempt, and so with no result.
    const accepted = tx.events.filter((event) => event.status === "completed" && event.attempt_id);
    const isCursed = accepted.some((event) => event.id === this.defects.cursed);
    if (isCursed) this.world.count("lasting_throw");
    if (isCursed || (tx.changed && this.world.strikes("swarm_rule_throws", this.name))) throw INJECTED;
    return value;
  }

  #notifyListener(life: Life): Listener {
    const owed = ({ outbox }: StoredSwarm): number | null => untoldEnds(outbox)[0]?.progress.revision ?? null;
    const tell = async (swarm: StoredSwarm): Promise<void> => {
      const revision = owed(swarm);
      const down = this.system.isDown("notify_outage");
      await call(this.world, {
        label: `${this.name} > notify`,
        from: life,
        down,
        serve: () => this.ends.heard.add(revision),
      });
    };
    return { name: NOTIFY_LISTENER, owed, tell };
  }

  #holdsListener(life: Life): Listener {
    const tell: Listener["tell"] = async (swarm) => {
      const { revision, tasks } = untoldHolds(swarm);
      const serve = (): void => {
        for (const { node } of tasks) this.heardHolds.add(`${node.position} ${revision}`);
      };
      const down = this.system.isDown("notify_outage");
      await call(this.world, { label: `${this.name} > notify of a wait`, from: life, down, serve });
    };
    return { name: HOLDS_LISTENER, owed: (swarm) => untoldHolds(swarm)?.revision ?? null, tell };
  }

  protected async onAlarm(shell: SwarmShell | null): Promise<void> {
    if (!(await shell?.wake())) return;
    this.world.count("swarm_expired", this.name);
    checkExpiry(this);
    this.record.checkEquals(this.stored);
    this.deleted = true;
    this.alarmRunning = false;
    this.alarmAt = null;
    this.crash();
  }

  #save(tx: Transition): void {
    const before = { ...this.stored, tasks: [...this.stored.tasks] };
    Object.assign(this.stored, copy({ progress: tx.swarm.progress, outbox: tx.swarm.outbox }));
    if (tx.configChanged)
      Object.assign(this.stored, structuredClone({ header: tx.swarm.header, config: tx.swarm.config }));
    for (const [{ node }, spec] of tx.added) {
      this.specs[node.position] = spec;
      const kind = spec.item === null ? (node.role ?? "planned") : "item";
      this.world.count(`${kind}_added`, node.id);
    }
    for (const { node, state } of tx.tasks) this.stored.tasks[node.position] = { node, state: copy(state) };
    for (const [ticket, output] of tx.outputs) {
      this.world.check(!this.outputs.has(ticket), "an attempt has one result", ticket);
      this.outputs.set(ticket, output);
    }
    for (const { type } of tx.events) if (type === "subtask_withdrawn") this.world.count(type);
    if (tx.events.some(({ type, status }) => type === "swarm" && status !== "running"))
      this.ends.made.push(tx.revision);
    if (this.world.trace)
      for (const { at, ...event } of tx.events) this.world.log(`  ${this.name} ${JSON.stringify(event)}`);
    checkChange(this, before);
    this.mayCrash("swarm_crash");
  }
}
