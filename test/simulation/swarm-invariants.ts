import type { Assignment } from "../../schema/runner/protocol.ts";
import { hasEnded } from "../../schema/swarm/lifecycle.ts";
import { retryRequestSchema } from "../../schema/swarm/retry.ts";
import { attemptId } from "../../worker/exchange.ts";
import { nextSteps } from "../../worker/swarm/rules/next-steps.ts";
import type { AttemptRecord, StoredSwarm, TaskRecord } from "../../worker/swarm/rules/records.ts";
import { checkRetry } from "../../worker/swarm/rules/retry-check.ts";
import { indexSwarm, type SwarmState } from "../../worker/swarm/rules/state.ts";
import { checkItemTexts, checkLists, isGroup } from "./list-invariants.ts";
import { checkFeedback, checkHolds, checkRounds, checkShares } from "./round-invariants.ts";
import { same } from "./same.ts";
import type { SwarmHost } from "./swarm-host.ts";
import { INJECTED } from "./world.ts";

const isDone = ({ state }: TaskRecord): boolean => state.status === "completed" || state.skipped_by !== null;

/** The subtasks that a task stands on: its dependencies, and in place of a skipped one, those of that. */
function foundations({ tasks }: StoredSwarm, task: TaskRecord): TaskRecord[] {
  const reached = new Set(task.state.dependencies.map((position) => tasks[position]));
  for (const each of reached) {
    if (each.state.skipped_by) for (const position of each.state.dependencies) reached.add(tasks[position]);
  }
  return [...reached].filter(({ state }) => !state.skipped_by);
}

function isAccepted({ node, state }: TaskRecord): boolean {
  return state.status === "completed" && (!node.result_approval || state.approved);
}

/** What one write may do, judged from storage alone. */
export function checkChange(host: SwarmHost, before: StoredSwarm): void {
  const { world, stored, ledger } = host;
  const { progress } = stored;
  const spent = { usd: 0, tokens: 0 };
  for (const [ticket, { usd, tokens }] of ledger) {
    // After a rule has thrown, the results of one message are stored one by one.
    if (!host.outputs.has(ticket)) continue;
    spent.usd += usd;
    spent.tokens += tokens;
  }
  world.check(
    same(spent, { usd: progress.cost_usd ?? 0, tokens: progress.tokens ?? 0 }),
    "spend is counted once",
    spent,
  );
  const broke =
    spent.usd >= (progress.budget?.usd ?? Infinity) || spent.tokens >= (progress.budget?.tokens ?? Infinity);
  for (const [position, task] of stored.tasks.entries()) {
    const was = before.tasks[position];
    if (!was || was === task) continue;
    checkTask(host, was, task);
    if (!isGroup(host, task)) checkRounds(host, was, task);
    checkOutage(host, was, task);
    if (task.state.status !== "running" || was.state.status === "running") continue;
    checkStart(host, task);
    if (task.node.agent || task.state.review) checkShares(host, task.state.history.at(-1));
    world.check(!broke || task.node.kind !== "subtask", "nothing starts past the budget", task.node.id);
  }
  checkLists(host, before);
  const repairs = stored.tasks.filter(({ node }) => node.role === "resolver" || node.role === "repairer");
  world.check(repairs.length <= (stored.config.added.max_repairs ?? 0), "repairs are bounded");
  for (const task of host.subtasks) checkFoundations(host, task);
  if (progress.status === "failed" || progress.status === "cancelled") checkNextSteps(host);
  if (progress.status === before.progress.status) return;
  world.count(`swarm_${progress.status === "running" ? "reopened" : progress.status}`, host.name);
  if (progress.status === "failed" && broke) world.count("budget_spent");
  world.check(before.progress.status !== "completed", "a completed swarm stays completed");
  if (progress.status !== "completed") return;
  world.check(host.subtasks.every(isDone), "completed means that every subtask completed or was skipped");
  if (stored.header.repo) host.system.git.checkDelivered(stored);
}

function checkTask(host: SwarmHost, { state: was }: TaskRecord, { node, state }: TaskRecord): void {
  const { world, stored } = host;
  const staysAccepted = was.status !== "completed" || state.status === "completed";
  world.check(staysAccepted || host.isInRetry, "an accepted result stays until a person says otherwise", node.id);
  world.check(!was.skipped_by || state.skipped_by || host.isInRetry, "what was skipped stays skipped", node.id);
  const count = (...outcomes: string[]): number =>
    state.history.filter((each) => outcomes.includes(each.outcome)).length;
  const keepsWork = was.status !== "completed" || state.status !== "completed" || same(was.work, state.work);
  world.check(keepsWork, "one accepted result", node.id);
  world.check(count("running") === Number(state.status === "running"), "one live attempt", node.id);
  world.check(state.attempts === state.history.length - count("returned"), "a return uses no attempt", node.id);
  world.check(state.attempts - state.attempts_before <= node.max_attempts, "attempts are limited", node.id);
  world.check(
    !hasEnded(state.status) || state.status === "completed" || state.reason,
    "a bad end has a reason",
    node.id,
  );
  if (stored.header.advance === "stage" && was.status === "blocked" && state.status === "pending") {
    const earlier = stored.tasks.filter((each) => each.node.kind === "subtask" && each.state.stage < state.stage);
    world.check(
      earlier.every((each) => hasEnded(each.state.status)),
      "a stage waits for those before it",
      node.id,
    );
  }
  for (const old of was.history) {
    const attempt = state.history.find((each) => each.ticket === old.ticket);
    if (!attempt) world.check(old.outcome === "returned", "only returns are forgotten", old);
    else checkAttempt(host, old, attempt);
  }
}

/** The result is taken as the runner gave it. No outage here lasts until the deadline. */
function checkOutage(host: SwarmHost, { state: was }: TaskRecord, { node, state }: TaskRecord): void {
  const { world, results } = host;
  if (state.status === "running" && state.reason) world.count("held_wait_shown");
  const isStale = state.status !== "running" && state.reason?.includes("Its runner keeps trying");
  world.check(!isStale, "a held wait ends with its attempt", node.id);

  const last = state.history.at(-1);
  const justEnded = was.status === "running" && state.status !== "running" && last.report;
  if (!justEnded || !results.get(last.ticket)?.outage) return;
  // A lost lease, a stop or a rule that threw can end it in the same write.
  if (last.reason !== "503") return;
  world.count("outage_waited");
  const isFree = state.attempts === was.attempts - 1 && state.status !== "failed";
  world.check(isFree, "an outage uses no attempt", node.id);
}

function checkAttempt({ world, system, stored }: SwarmHost, old: AttemptRecord, attempt: AttemptRecord): void {
  world.check(!old.report || same(old.report, attempt.report), "a stored result stays", old);
  const justReported = !old.report && attempt.report;
  if (old.outcome !== "running") {
    world.check(attempt.outcome === old.outcome, "a lost or cancelled attempt changes nothing", old);
    if (justReported) world.count("late_result_fenced");
    return;
  }
  const id = attemptId(stored.header.id, attempt.ticket);
  if (!["completed", "failed", "timed_out", "lost"].includes(attempt.outcome)) return;
  // The attempt over whose message a rule threw is failed, whatever that message was.
  if (attempt.reason?.includes(INJECTED.message)) return;
  world.check(system.accepted.has(id), "failing to deliver uses no attempt", attempt);
  const decidedByStop = attempt.outcome === "failed" && system.stopped.has(id);
  world.check(!decidedByStop, "a lost or cancelled attempt changes nothing", attempt);
}

function checkStart({ world, stored }: SwarmHost, { node, state }: TaskRecord): void {
  world.check(!node.approval || state.approved, "a subtask starts after its approval", node.id);
  world.check(stored.progress.status === "running", "nothing starts in an ended swarm", node.id);
  const passedOver = stored.tasks.some(
    ({ node: other, state: { status, not_before, need } }) =>
      status === "pending" && not_before === null && need === state.need && other.priority > node.priority,
  );
  world.check(!passedOver, "higher priority goes first", node.id);
}

/** Nothing waits on something that will never come. */
export function checkSwarm(host: SwarmHost): void {
  const { world, stored, alarmAt, name } = host;
  if (host.deleted) return;
  const wakesBy = (time: number): boolean =>
    host.alarmRunning || (alarmAt !== null && alarmAt <= Math.max(time, world.now + 2000));
  const { progress, outbox, tasks } = stored;
  for (const { node, state } of tasks) {
    if (state.not_before !== null) world.check(wakesBy(state.not_before), "a back-off has an alarm", node.id);
    const over = hasEnded(state.status) || (node.kind !== "subtask" && state.status === "blocked");
    world.check(progress.status === "running" || over, "an ended swarm has no open task", node.id);
    if (state.status !== "blocked" || node.kind !== "subtask") continue;
    const awaited = foundations(stored, { node, state }).filter((each) => !isAccepted(each));
    const staged = stored.header.advance === "stage" && state.stage > progress.stage;
    const hasCause = awaited.length > 0 || staged || state.waiting_for !== null;
    const open = awaited.filter((each) => !hasEnded(each.state.status) || each.state.waiting_for);
    // A group waits for the last of its items, even if another has failed.
    const canEnd = state.list?.is_made ? open.length > 0 : open.length === awaited.length;
    world.check(hasCause && canEnd, "a wait has a cause", node.id);
  }
  world.check(progress.status === "running" || wakesBy(Infinity), "an ended swarm has an alarm to expire", name);
  world.check(
    outbox.recorded >= progress.revision || wakesBy(world.now + 30_000),
    "an unsent record has an alarm",
    name,
  );
  checkHolds(host, wakesBy(world.now + 30_000));
  const swarm = host.awake?.shell?.swarm;
  if (!swarm) return;
  world.check(
    swarm.outbox.notified >= outbox.notice || wakesBy(world.now + 30_000),
    "an unsent notice has an alarm",
    name,
  );
  const invariant = "the swarm equals a rebuild from storage";
  world.check(same(swarm.progress, progress) && same(swarm.outbox.tickets, outbox.tickets), invariant, "head");
  for (const { node, state } of swarm.tasks) world.check(same(state, tasks[node.position]?.state), invariant, node.id);
  world.check(indexes(swarm) === indexes(indexSwarm(stored)), invariant, "indexes");
  for (const [status, count] of Object.entries(progress.counts)) {
    const actual = tasks.filter(
      (task) => task.node.kind === "subtask" && !task.state.withdrawn && task.state.status === status,
    ).length;
    world.check(count === actual, invariant, `count of ${status}`);
  }
}

function indexes(swarm: SwarmState): string {
  const entries = [
    `${swarm.skipped} ${[...swarm.subtasks.values()].map((task) => task.unmet)} ${swarm.stages.map((stage) => stage.open)}`,
  ];
  for (const [ticket, task] of swarm.byTicket) entries.push(`ticket ${ticket} ${task.node.position}`);
  for (const task of swarm.delayed) entries.push(`delayed ${task.node.position}`);
  for (const [need, queue] of swarm.ready) {
    for (const { priority, count } of queue.levels()) entries.push(`ready ${need} ${priority} ${count}`);
  }
  return entries.sort().join();
}

/** Otherwise nothing would ever end the attempt. */
export function checkLeased({ world, stored, system: { pool } }: SwarmHost): void {
  for (const { state } of stored.tasks) {
    const ticket = state.status === "running" ? state.history.at(-1)?.ticket : undefined;
    if (ticket) world.check(pool.accountsFor(ticket), "a live attempt has a lease", ticket);
  }
}

/** No work stands on a result that was dropped or made again since it began. */
function checkFoundations({ world, stored }: SwarmHost, task: TaskRecord): void {
  const { node, state } = task;
  const invariant = "work stands only on accepted work";
  world.check(
    state.dependencies.every((position) => !stored.tasks[position].state.withdrawn),
    invariant,
    node.id,
  );
  if (!["pending", "running", "completed"].includes(state.status)) return;
  // A group has no attempts.
  const startedAt = state.status === "pending" ? world.now : (state.history.at(-1)?.started_at ?? world.now);
  for (const each of foundations(stored, task)) {
    const endedAt = each.state.history.at(-1)?.ended_at ?? Date.parse(each.state.completed_at);
    world.check(isAccepted(each) && endedAt <= startedAt, invariant, node.id);
  }
}

/** Each of them must be a retry that the swarm would take. */
function checkNextSteps({ world, stored }: SwarmHost): void {
  const swarm = indexSwarm(stored);
  const steps = nextSteps(swarm);
  world.check(steps.length > 0, "a failure has a next step", stored.progress.reason);
  for (const step of steps) {
    world.check(checkRetry(swarm, retryRequestSchema.parse(step.retry)).ok, "a next step is accepted", step);
  }
}

export function checkNotes(host: SwarmHost, assignment: Assignment): void {
  const { attempt_id, subtask, phase } = assignment;
  const task = host.subtask(subtask.id);
  const attempt = task?.state.history.at(-1);
  if (attempt?.outcome !== "running" || attemptId(host.stored.header.id, attempt.ticket) !== attempt_id) return;
  checkFeedback(host, task, assignment);
  checkItemTexts(host, task, assignment);
  for (const { note } of host.notes.filter(({ position }) => position === task.node.position)) {
    const arrived =
      subtask.instruction.includes(note) && (phase === "review" || subtask.context.feedback?.includes(note));
    host.world.check(arrived, "every note reaches its subtask", note);
    host.world.count("note_delivered");
  }
}

export function checkExpiry({ world, stored, ends, mustComplete, name }: SwarmHost): void {
  const { status } = stored.progress;
  world.check(status !== "running", "only an ended swarm expires", name);
  world.check(status === "completed" || !mustComplete, "the swarm's own advice finishes it", name);
  world.check(
    ends.made.every((revision) => ends.heard.has(revision)),
    "every end is notified",
    name,
  );
}
