import { DEFAULT_AGENT, planSchema, planSubtasks } from "../../schema/swarm/plan.ts";
import { PLANNER_ID } from "../../schema/swarm/planner.ts";
import { createSwarm, type NewSwarm } from "../../worker/swarm/rules/create.ts";
import type { Chance } from "./chance.ts";
import type { World } from "./world.ts";

export const REPO = "https://git.example/shop.git";
export const GPU = "gpu";
/** No runner ever has it. */
export const UNSERVED = "mainframe";

const FACTS = { max_steps: null, needs_worktree: null, fits_edge: false, limits: { worktree: [], readOnly: [] } };
const agents = new Map([[DEFAULT_AGENT, FACTS]]);

/** The runners' lists have up to this many items. */
export const LONGEST_LIST = 3;

interface Written {
  id: string;
  dependencies: string[];
  run?: string;
  outputs?: object | null;
}

/** Makes some subtasks follow a list that an earlier one finds: as a group, by a condition, or both. */
function addListsAndConditions(chance: Chance, subtasks: Written[]): void {
  const makers: Written[] = [];
  for (const subtask of subtasks) {
    const foundList = (): string => {
      const maker = chance.pick(makers);
      maker.outputs = { ...maker.outputs, found: { type: "list" } };
      subtask.dependencies = [...new Set([...subtask.dependencies, maker.id])];
      return `{{ outputs.${maker.id}.found }}`;
    };
    if (makers.length > 0 && chance.odds(0.3))
      Object.assign(subtask, { [chance.pick(["when", "unless"])]: foundList() });
    if (makers.length === 0 || chance.odds(0.6)) {
      makers.push(subtask);
      continue;
    }
    Object.assign(subtask, {
      for_each: foundList(),
      max_items: chance.pick([LONGEST_LIST - 1, LONGEST_LIST, 2 * LONGEST_LIST]),
      ...(subtask.run ? { env: { ITEM: "{{ item }}" } } : { instruction: "Do {{ item }}" }),
      ...(chance.odds(0.3) && { approval: true }),
    });
    // A group's list is those of its items, joined.
    if (chance.odds(0.4)) makers.push(subtask);
  }
}

export function plannerAnswer(world: World): string {
  if (world.strikes("plan_is_bad")) return '{"subtasks": [{"run": "make"}]}';
  const ids = Array.from({ length: world.chance.between(1, 6) }, (_, position) => `t${position}`);
  const subtasks = ids.map((id, position) => ({
    id,
    instruction: "Do it",
    dependencies: ids.slice(0, position).filter(() => world.chance.odds(0.4)),
  }));
  if (world.chance.odds(0.5)) addListsAndConditions(world.chance, subtasks);
  return JSON.stringify({ subtasks: subtasks.toReversed() });
}

export function randomSwarm({ chance, now }: World, number: number): NewSwarm {
  const size = chance.between(1, chance.pick([3, 6, 10]));
  const density = chance.pick([0, 0.25, 0.6]);
  const unserved = chance.odds(0.1);
  const roundOdds = chance.pick([0, 0.2, 0.6]);
  const ids = Array.from({ length: size }, (_, position) => `t${position}`);
  const subtasks = ids.map((id, position) => ({
    id,
    ...(chance.odds(0.5) ? { run: "make" } : { instruction: "Do it", ask: chance.odds(roundOdds) }),
    check: chance.odds(roundOdds) ? "make check" : null,
    review: chance.odds(roundOdds) ? DEFAULT_AGENT : null,
    outputs: chance.odds(roundOdds / 2) ? { count: { type: "number" } } : null,
    max_rounds: chance.pick([null, 1, 2, 4]),
    dependencies: ids.slice(0, position).filter(() => chance.odds(density)),
    priority: chance.pick([0, 0, 1, 5]),
    needs_worktree: chance.odds(0.8),
    labels: chance.odds(0.2) ? [unserved ? UNSERVED : GPU] : [],
    approval: chance.odds(0.08),
    max_attempts: chance.between(1, 4),
    timeout_seconds: chance.pick([1, 1, 1, 30, 1800]),
  }));
  if (chance.odds(0.6)) addListsAndConditions(chance, subtasks);
  const goal = chance.odds(0.2) ? "Do it all" : null;
  const written = chance.odds(0.5) ? subtasks : subtasks.toReversed();
  const plan = planSchema.parse({
    name: `s${number}`,
    notify: "https://hooks.example/ended",
    notify_on: ["ended", "needs_person"],
    advance: chance.pick(["eager", "stage"]),
    ...(chance.odds(0.75) && {
      repo: { url: REPO },
      verify: chance.pick([null, "make test", "make test", "make test"]),
    }),
    budget: chance.odds(0.25) ? chance.pick([{ usd: 1 }, { tokens: 200 }]) : null,
    subtasks: goal ? [{ id: PLANNER_ID, instruction: goal, needs_worktree: false }] : written,
  });
  const planned = planSubtasks(plan, () => ({ max_steps: null, needs_worktree: null }), new Date(now));
  if (!planned.ok) throw new Error(planned.detail);
  const id = String(number).padStart(20, "0");
  const mender = chance.odds(0.55) ? DEFAULT_AGENT : null;
  const added = {
    max_subtasks: 20,
    unusable: [],
    resolver: mender,
    repairer: mender,
    max_repairs: 3,
    agents,
  };
  const origin = { id, catalog_version: "1", created_by: "a", created_at: now, request_hash: null };
  return createSwarm(
    { plan: { ...plan, goal, approve_plan: chance.odds(0.3) }, planned: planned.value, agents, added },
    origin,
  );
}
