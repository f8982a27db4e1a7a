// A graph is a list of stages, each a list of ids. A task depends on the whole stage before it.
const ids = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export const chain = (length) => ids("t", length).map((id) => [id]);
export const fan = (width) => [["first"], ids("t", width), ["last"]];

export function toPlan(stages) {
  return {
    subtasks: stages.flatMap((stage, index) =>
      stage.map((id) => ({ id, run: "true", dependencies: stages[index - 1] })),
    ),
  };
}

/** One fan in two plans: its first task finds the items, or they are written out. */
export function listFan(width) {
  const numbers = Array.from({ length: width }, (_, index) => String(index + 1));
  const items = numbers.map((number) => `each-${number}`);
  const first = { id: "first", run: `seq ${width}`, outputs: { numbers: { type: "list" } } };
  const item = (id, ITEM) => ({ id, run: "true", env: { ITEM }, dependencies: ["first"] });
  const last = (dependencies) => ({ id: "last", run: "true", dependencies });
  const group = { ...item("each", "{{ item }}"), for_each: "{{ outputs.first.numbers }}", max_items: width };
  return {
    stages: [["first"], items, ["last"]],
    found: { subtasks: [first, group, last(["each"])] },
    written: { subtasks: [first, ...items.map((id, index) => item(id, numbers[index])), last(items)] },
  };
}

/** Throws unless each of `swarms` ran each task once, and stage by stage. */
export function checkLedger(ledger, swarms, stages) {
  const stageOf = new Map(stages.flatMap((stage, index) => stage.map((id) => [id, index])));
  const ran = new Map(swarms.map((swarm) => [swarm, []]));
  for (const [swarm, task] of ledger) ran.get(swarm).push(task);
  for (const [swarm, tasks] of ran) {
    if (tasks.length !== stageOf.size || new Set(tasks).size !== stageOf.size)
      throw new Error(
        `${swarm} ran ${tasks.length} tasks, ${new Set(tasks).size} of them distinct, of ${stageOf.size}`,
      );
    const early = tasks.find((task, index) => index > 0 && stageOf.get(task) < stageOf.get(tasks[index - 1]));
    if (early) throw new Error(`${swarm} ran ${early} after a task of a later stage`);
  }
}
