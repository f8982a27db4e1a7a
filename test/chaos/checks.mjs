// Each check yields its findings, and none when all is well.
import { readdirSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { ANSWER } from "./agents.mjs";
import { processesIn } from "./processes.mjs";

export function* checkSwarm(git, { running, ruledOut }, swarm) {
  if (swarm.status !== "completed") {
    const undone = [...swarm.subtasks, ...swarm.steps].filter(({ status }) => status !== "completed");
    const causes = undone.map((each) => `${each.id ?? each.kind} ${each.status}: ${each.result?.error ?? each.reason}`);
    yield `${swarm.name} (${swarm.id}) is ${swarm.status}: ${swarm.reason}. ${causes.slice(0, 3).join("; ")}`;
    return;
  }
  const idsOf = (subtasks) => subtasks.map(({ id }) => id).sort();
  const ran = swarm.subtasks.filter(({ attempts }) => attempts > 0);
  if (!isDeepStrictEqual(idsOf(ran), idsOf(running))) {
    yield `${swarm.name} ran ${idsOf(ran)}, not ${idsOf(running)}`;
    return;
  }
  const skipped = idsOf(swarm.subtasks.filter(({ skipped_by }) => skipped_by === "condition"));
  if (!isDeepStrictEqual(skipped, ruledOut)) yield `${swarm.name} ruled out [${skipped}], not [${ruledOut}]`;
  const tip = git("rev-parse", `refs/heads/${swarm.branch}`);
  if (tip !== swarm.commit) yield `${swarm.name}: its branch is at ${tip}, not at the verified ${swarm.commit}`;
  const merged = git("ls-tree", "--name-only", `${tip}:marks`).split("\n");
  const accepted = new Map(ran.map(({ id, result }) => [id, result.result.trim()]));
  for (const { id, dependencies } of running.filter(({ run }) => run)) {
    const marks = merged.filter((mark) => mark.startsWith(`${id}.`));
    if (!isDeepStrictEqual(marks, [accepted.get(id)])) {
      yield `${swarm.name} ${id}: the accepted mark is ${accepted.get(id)}, but the branch has [${marks}]`;
      continue;
    }
    const found = git("show", `${tip}:marks/${marks[0]}`).split("\n");
    const missed = dependencies.filter(
      (dependency) => dependency !== "question" && !found.includes(accepted.get(dependency)),
    );
    if (missed.length > 0) yield `${swarm.name} ${id} ran without the accepted work of ${missed}`;
  }
  yield* checkRounds(git, running, swarm);
}

/** A command is accepted in its last round, and the branch has the work of each round once. */
function* checkRounds(git, running, swarm) {
  for (const { id, run, check, review, max_rounds } of running) {
    const { round, result, verdict } = swarm.subtasks.find((subtask) => subtask.id === id);
    const name = `${swarm.name} ${id}`;
    if (!run) {
      if (round !== 2 || result.result !== ANSWER) yield `${name} ended in round ${round} with "${result.result}"`;
      continue;
    }
    const expected = Array.from({ length: max_rounds }, (_, before) => before + 1).join();
    const merged = git("show", `${swarm.commit}:rounds/${id}`).split("\n").join();
    if (merged !== expected) yield `${name}: the branch has the rounds ${merged}, not ${expected}`;
    if (check && !result.check?.passed) yield `${name} completed without passing its check`;
    if (review && !verdict?.approved) yield `${name} completed without its reviewer's approval`;
  }
}

/** `finished` has a line for each command that ran to its end. */
export function* checkRanOnce(cases, finished) {
  for (const { plan, running } of cases) {
    for (const { id, max_rounds } of running.filter(({ run }) => run)) {
      const times = finished.filter((line) => line.startsWith(`${plan.name} ${id} `)).length;
      if (times !== max_rounds) yield `${plan.name} ${id} ran to its end ${times} times in ${max_rounds} rounds`;
    }
  }
}

export function* checkBranches(git, swarms) {
  const expected = new Set(["main", ...swarms.map(({ branch }) => branch)]);
  for (const branch of git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n")) {
    if (!expected.has(branch)) yield `The branch ${branch} belongs to no completed swarm`;
  }
}

async function listAll(api, route, key) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await api("GET", cursor ? `${route}?cursor=${cursor}` : route);
    items.push(...page[key]);
    cursor = page.next_cursor;
  }
  return items;
}

function differingKeys(recorded, live) {
  if (!recorded || !live) return ["existence"];
  return Object.keys(recorded).filter((key) => !isDeepStrictEqual(recorded[key], live[key]));
}

/** Lists are read from D1, and single swarms from their objects. Lists leave out the critical path and the context's results. */
export async function* checkRecord(api, ids) {
  const [summaries, rows] = [
    await listAll(api, "/v1/swarms", "swarms"),
    await listAll(api, "/v1/subtasks", "subtasks"),
  ];
  if (summaries.length !== ids.length) yield `D1 has ${summaries.length} swarms, not ${ids.length}`;
  for (const id of ids) {
    const swarm = await api("GET", `/v1/swarms/${id}`);
    const { critical_path, critical_path_ms, ...stats } = swarm.stats;
    const keys = differingKeys(
      summaries.find((each) => each.id === id),
      { ...swarm, stats },
    );
    if (keys.length > 0) yield `D1 differs on ${swarm.name} in ${keys}`;
    const recorded = rows.filter(({ swarm_id }) => swarm_id === id);
    if (recorded.length !== swarm.subtasks.length) yield `D1 has ${recorded.length} subtasks of ${swarm.name}`;
    for (const [position, subtask] of swarm.subtasks.entries()) {
      const live = { ...subtask, swarm_id: id, context: { ...subtask.context, dependency_results: {} } };
      const keys = differingKeys(recorded[position], live);
      if (keys.length > 0) yield `D1 differs on ${swarm.name} ${subtask.id} in ${keys}`;
    }
  }
}

export async function* checkIdle(api, runnersFolder) {
  for (const { id, active } of (await api("GET", "/v1/runners")).runners) {
    if (active > 0) yield `${id} still holds ${active} slots`;
  }
  for (const { pid, name } of processesIn(runnersFolder)) yield `Process ${pid} (${name}) outlived its attempt`;
  for (const file of readdirSync(runnersFolder, { recursive: true })) {
    if (/\/(?:\.git|(?:worktrees|gitdirs|scratch)\/[^/]+)$/.test(file)) yield `${file} was left on a runner`;
  }
}
