import { setTimeout as sleep } from "node:timers/promises";
import { startRestate } from "./engines/restate.mjs";
import { startSwarmdex } from "./engines/swarmdex.mjs";
import { chain, checkLedger, fan, listFan } from "./graphs.mjs";
import { median } from "./processes.mjs";

const WARM_UPS = 2;
/** For writes that trail a run, which would otherwise be charged to the next. */
const settleMs = (runMs) => Math.min(6000, 1500 + runMs);
/**
 * A swarm's last alarm comes 5 s after its start, and workerd closes its database 10 s after that. One swarm's is
 * too little to matter, but the syncs of a hundred would slow the other engine's run.
 */
const MANY_SWARMS_SETTLE_MS = 16_000;

/** From the first submission to the last swarm's answer. */
async function timeOnce(engine, stages, copies, plan) {
  const run = engine.prepare(stages, plan);
  const startedAt = performance.now();
  const swarms = await Promise.all(Array.from({ length: copies }, run));
  const time = performance.now() - startedAt;
  await sleep(copies > 1 && engine.hasLateWrites ? MANY_SWARMS_SETTLE_MS : settleMs(time));
  checkLedger(await engine.takeLedger(), swarms, stages);
  return time;
}

/** The median of each. They take turns, so that a slow minute of the machine's falls on all. */
async function compare(timings, runs, warmUps = WARM_UPS) {
  const times = timings.map(() => []);
  for (let round = 0; round < warmUps + runs; round++) {
    for (const [index, timing] of timings.entries()) times[index].push(await timing());
  }
  return times.map((each) => median(each.slice(warmUps)));
}

async function* using(start, measure) {
  const engine = await start();
  try {
    yield* measure(engine);
  } finally {
    await engine.stop();
  }
}

const ms = (time) => `${Math.round(time).toLocaleString("en-US")} ms`;

export function againstRestate({ runs }) {
  const loads = {
    "Chain of 200": [chain(200), 1],
    "1 → 1,000 → 1": [fan(1000), 1],
    "100 swarms of 1 → 8 → 1": [fan(8), 100],
  };
  return using(startSwarmdex, (swarmdex) =>
    using(startRestate, async function* (restate) {
      for (const [work, [stages, copies]] of Object.entries(loads)) {
        const [own, peer] = await compare(
          [swarmdex, restate].map((engine) => () => timeOnce(engine, stages, copies)),
          runs,
        );
        yield [work, ms(own), `Restate: ${ms(peer)}`, `${(peer / own).toFixed(2)} times its speed`];
      }
    }),
  );
}

export function scaling({ runs }) {
  return using(startSwarmdex, async function* (engine) {
    for (const [shape, graph] of Object.entries({ wide: (size) => fan(size - 2), deep: chain })) {
      const timings = [1000, 10_000].map((size) => () => timeOnce(engine, graph(size), 1));
      // A chain of 10,000 takes a minute, and the wide graphs have warmed the server.
      const [small, large] = await (shape === "wide" ? compare(timings, runs) : compare(timings, Math.min(runs, 3), 0));
      yield [
        `10,000 subtasks, ${shape}`,
        ms(large),
        `1,000: ${ms(small)}`,
        `${(large / small).toFixed(1)} times the time`,
      ];
    }
  });
}

const FOUND_LIST_LIMIT = 1.5;

export function foundList({ runs }) {
  const { stages, ...plans } = listFan(1000);
  return using(startSwarmdex, async function* (engine) {
    const timings = [plans.found, plans.written].map((plan) => () => timeOnce(engine, stages, 1, plan));
    const [found, written] = await compare(timings, runs);
    const ratio = found / written;
    yield ["A found list of 1,000", ms(found), `Written out: ${ms(written)}`, `${ratio.toFixed(2)} times the time`];
    if (ratio <= FOUND_LIST_LIMIT) return;
    console.error(`(found: over the limit of ${FOUND_LIST_LIMIT} times the time)`);
    process.exitCode = 1;
  });
}

/** Four lanes of four steps. Each lane has one slow step, in a different stage. */
export function advancing({ runs }) {
  const steps = [0, 1, 2, 3];
  const subtasks = steps.flatMap((lane) =>
    steps.map((step) => ({
      id: `${lane}-${step}`,
      run: `sleep ${lane === step ? 0.5 : 0.1}`,
      dependencies: step > 0 ? [`${lane}-${step - 1}`] : [],
    })),
  );
  return using(startSwarmdex, async function* (engine) {
    const timing = (advance) => async () => {
      const startedAt = performance.now();
      await engine.runPlan(JSON.stringify({ advance, subtasks }));
      return performance.now() - startedAt;
    };
    const [eager, stage] = await compare(["eager", "stage"].map(timing), runs);
    yield [
      "An uneven graph, `eager`",
      ms(eager),
      `\`stage\`: ${ms(stage)}`,
      `${Math.round(100 - (100 * eager) / stage)}% sooner`,
    ];
  });
}
