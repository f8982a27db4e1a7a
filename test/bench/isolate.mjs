import { setTimeout as sleep } from "node:timers/promises";
import { deployAgents } from "./catalog.mjs";
import { call } from "./engines/http.mjs";
import { startRunner, startSwarmdex } from "./engines/swarmdex.mjs";
import { chain, checkLedger, fan } from "./graphs.mjs";
import { inspect } from "./inspector.mjs";
import { startLocalWorker } from "./local-worker.mjs";
import { until } from "./processes.mjs";

const SAMPLE_MS = 10;
/** Local workerd has no limit to make it collect, so without this the peak would be mostly garbage. */
const COLLECT_MS = 100;
/** workerd evicts an object after 10 s without work or timers. */
const QUIET_MS = 45_000;

/** Locally the Worker and all its objects share one isolate, so this is their sum. */
async function measureHeap(work) {
  const server = await startLocalWorker(undefined, { inspectorPort: 0 });
  const engine = await startSwarmdex(server);
  try {
    const send = await inspect(server);
    const used = async () => {
      const { usedSize, backingStorageSize = 0 } = await send("Runtime.getHeapUsage");
      return (usedSize + backingStorageSize) / 1e6;
    };
    await send("HeapProfiler.startSampling", { samplingInterval: 1e9 });
    let [peak, working] = [0, true];
    const done = work(engine, server).finally(() => {
      working = false;
    });
    for (let collectedAt = 0; working; await sleep(SAMPLE_MS)) {
      peak = Math.max(peak, await used());
      if (performance.now() - collectedAt < COLLECT_MS) continue;
      // V8 collects garbage for this. workerd never answers the plain request to.
      await send("HeapProfiler.getSamplingProfile");
      collectedAt = performance.now();
    }
    await done;
    await send("HeapProfiler.getSamplingProfile");
    return { peak, held: await used() };
  } finally {
    await engine.stop();
  }
}

/** Most of a wide swarm's rows go to D1 after the answer, and the list shows it as ended once they all have. */
const runUntilRecorded = (stages) => async (engine, server) => {
  const id = await engine.prepare(stages)();
  await until(async () =>
    (await call("GET", `${server.url}/v1/swarms?status=completed`, server.adminToken)).includes(id),
  );
  checkLedger(await engine.takeLedger(), [id], stages);
};

/** A second deploy changes every agent, while the first is still in memory. */
const deployAndRead = (deploys) => async (_, server) => {
  for (let edition = 1; edition <= deploys; edition++) {
    await deployAgents(server, 10_000, edition);
    await readCatalog(server);
  }
};

async function readCatalog(server) {
  for (const route of [
    "index",
    "index?q=database+faults&budget=4000",
    "agents",
    "agents?q=billing",
    "agents/database-0/prompt",
  ]) {
    await call("GET", `${server.url}/v1/${route}`, server.adminToken);
  }
}

export async function* memory() {
  const loads = {
    "10,000 subtasks, wide": runUntilRecorded(fan(9998)),
    "10,000 subtasks, deep": runUntilRecorded(chain(10_000)),
    "10,000 agents": deployAndRead(1),
    "10,000 agents, all deployed anew": deployAndRead(2),
  };
  for (const [name, work] of Object.entries(loads)) {
    const { peak, held } = await measureHeap(work);
    yield [
      `Memory at ${name}`,
      `${Math.round(peak)} MB, ${Math.round(held)} kept after it`,
      "A Worker has 128 MB",
      `${(peak / 128).toFixed(2)} of it`,
    ];
  }
}

/** An object that has slept is constructed again when it is next asked. */
export async function* sleeping() {
  const server = await startLocalWorker("test/bench/counting-worker.mjs");
  const engine = await startSwarmdex(server);
  const ask = (method, route, body) =>
    call(method, server.url + route, server.adminToken, JSON.stringify(body)).then(JSON.parse);
  const idle = startRunner(server, { pool: "idle" });
  try {
    await until(async () => (await ask("GET", "/v1/runners?pool=idle")).runners.length > 0);
    const { id } = await ask("POST", "/v1/swarms", { subtasks: [{ run: "sleep 600" }] });
    await sleep(3000);
    await ask("GET", "/take-counts");
    await sleep(QUIET_MS);
    await ask("GET", `/v1/swarms/${id}`);
    const { wakes = {} } = await ask("GET", "/take-counts");
    const verdict = (object) => (wakes[object] ? `slept; wakes: ${wakes[object]}` : "STAYED AWAKE");
    yield* [
      ["A swarm whose attempt runs", verdict(`SwarmObject ${id}`), "Read once, after 45 s", ""],
      ["An idle pool, with a runner dialled in", verdict("PoolObject idle"), "Heartbeats for 45 s", ""],
    ];
  } finally {
    await idle.stop();
    await engine.stop();
  }
}
