import { attemptResultSchema } from "../../schema/runner/protocol.ts";
import { DEFAULT_AGENT, planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { retryRequestSchema } from "../../schema/swarm/retry.ts";
import { drafterFor } from "../../worker/swarm/assignment.ts";
import { advance } from "../../worker/swarm/rules/advance.ts";
import { applyResult, claim, endBackoffs } from "../../worker/swarm/rules/attempts.ts";
import { begin, cancel, decideApproval } from "../../worker/swarm/rules/commands.ts";
import { createSwarm } from "../../worker/swarm/rules/create.ts";
import { startingPoints } from "../../worker/swarm/rules/heads.ts";
import { nextSteps } from "../../worker/swarm/rules/next-steps.ts";
import { answerQuestion, revise } from "../../worker/swarm/rules/replies.ts";
import { retry } from "../../worker/swarm/rules/retry.ts";
import { indexSwarm } from "../../worker/swarm/rules/state.ts";
import { Transition } from "../../worker/swarm/rules/transition.ts";
import { feedbackOf } from "../../worker/swarm/view/texts.ts";

const FACTS = { max_steps: null, needs_worktree: null, fits_edge: true, limits: { worktree: [], readOnly: [] } };
const ORIGIN = { id: "a".repeat(20), catalog_version: "1", created_by: "a", created_at: 0, request_hash: null };
const RUNNER = "r";

/** "a b c:a,b" is three subtasks, of which c depends on the others. */
function subtasksOf(graph, fields) {
  return graph.split(" ").map((word) => {
    const [id, dependencies] = word.split(":");
    return { id, instruction: "Edit", dependencies: dependencies?.split(",") ?? [], ...fields[id] };
  });
}

/** A swarm's rules alone, with the test as its runner and its person. */
export function scene(graph, { fields = {}, prepare = () => {}, findsBase = true, ...keys } = {}) {
  const written = planSchema.parse({ repo: { url: "https://git.example/a.git" }, subtasks: subtasksOf(graph, fields) });
  const planned = planSubtasks(written, () => FACTS).value;
  prepare(planned);
  const agents = new Map([[DEFAULT_AGENT, FACTS]]);
  const resolver = keys.on_conflict ? DEFAULT_AGENT : null;
  const repairer = keys.on_verify_failure ? DEFAULT_AGENT : null;
  const added = { max_subtasks: 20, max_repairs: 3, resolver, repairer, agents, unusable: [] };
  const created = createSwarm({ plan: { ...written, ...keys }, planned, agents, added }, ORIGIN);
  const swarm = indexSwarm(created);
  const diffs = new Map();
  const outputs = new Map();
  const texts = {
    changedFiles: (ticket) => outputs.get(ticket)?.changed_files ?? null,
    outputs: (tickets) => new Map([...outputs].filter(([ticket]) => tickets.includes(ticket))),
    specsOf:
      () =>
      ({ node }) =>
        created.specs[node.position],
    diff: (ticket) => diffs.get(ticket) ?? null,
  };
  let now = 0;
  let tickets = 0;

  const task = (id) => swarm.subtasks.get(id) ?? swarm.steps[id];

  function apply(rule) {
    now += 1;
    const tx = new Transition(swarm, { now, random: () => 0 }, texts);
    const value = rule(tx);
    for (const [ticket, output] of tx.outputs) outputs.set(ticket, output);
    for (const [ticket, diff] of tx.diffs) diffs.set(ticket, diff);
    for (const [{ node }, spec] of tx.added) created.specs[node.position] = spec;
    return value;
  }

  /** Claims work until that of `id` has started, and gives its ticket. */
  function start(id) {
    now += 60_000;
    apply(endBackoffs);
    while (task(id).state.status === "pending") {
      tickets += 1;
      if (!apply((tx) => claim(tx, { ticket: tickets, runner: RUNNER, key: task(id).state.need }))) break;
    }
    if (task(id).state.status !== "running") throw new Error(`${id} is ${task(id).state.status}`);
    return task(id).state.history.at(-1).ticket;
  }

  function report(ticket, fields) {
    const commit = ticket.toString(16).padStart(40, "0");
    const result = attemptResultSchema.parse({ attempt_id: "", success: true, commit, ...fields });
    apply((tx) => {
      applyResult(tx, { ticket, runner: RUNNER, result });
      advance(tx);
    });
  }

  const self = {
    swarm,
    task,
    apply,
    start,
    report,
    /** Each succeeds with a commit. */
    complete: (...ids) => {
      for (const id of ids) report(start(id), {});
    },
    end: (id, fields) => report(start(id), fields),
    fail: (id, fields) => report(start(id), { success: false, commit: null, error: "It broke", ...fields }),
    /** The runner finds that the commits of these two cannot be merged. */
    conflict(id, ours, theirs) {
      const commitOf = (side) => [task(side).state.work.commit.id];
      self.fail(id, {
        fault: "conflict",
        conflict: { files: ["price"], ours: commitOf(ours), theirs: commitOf(theirs) },
      });
    },
    retry: (body = {}) => apply((tx) => retry(tx, retryRequestSchema.parse(body), "a person")),
    answer: (id, text, round, budget) => apply((tx) => answerQuestion(tx, id, { text, round, budget }, "a person")),
    revise: (id, text, round, budget) => apply((tx) => revise(tx, id, { text, round, budget }, "a person")),
    /** Starts `id`, and gives what its runner would be sent. */
    assignment(id) {
      start(id);
      return drafterFor([task(id)], texts)(swarm, { task: task(id), attempt: task(id).state.history.at(-1) });
    },
    approve: (id, hold) => apply((tx) => decideApproval(tx, id, { approved: true, by: "a person", hold })),
    reject: (id, hold) => apply((tx) => decideApproval(tx, id, { approved: false, by: "a person", hold })),
    cancel: () => apply((tx) => cancel(tx, "a person")),
    statuses: () =>
      Object.fromEntries(
        [...swarm.subtasks].map(([id, { state }]) => [id, state.skipped_by ? "skipped" : state.status]),
      ),
    startsFrom: (id) => startingPoints(swarm, task(id)).map(({ node }) => node.id),
    feedback: (id) => feedbackOf(task(id)),
    advice: () => nextSteps(swarm).map((step) => step.retry),
  };
  apply(begin);
  if (findsBase) self.complete("resolve");
  return self;
}
