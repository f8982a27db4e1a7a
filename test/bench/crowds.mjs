// What many runners, waiting swarms and readers add to the server's CPU time.
import { once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "./engines/http.mjs";
import { mint, startServer, startSwarmdex } from "./engines/swarmdex.mjs";
import { chain, fan, toPlan } from "./graphs.mjs";
import { startLocalWorker } from "./local-worker.mjs";
import { median, ownCpuMs, runningChildrenCpuMs } from "./processes.mjs";

const HEARTBEATS = 300;
const READERS = 200;
/** Long enough for the writes to D1 that follow an answer. */
const SETTLE_MS = 1500;

const numbers = (count) => Array.from({ length: count }, (_, number) => number);
const ratio = (ms, baseMs) => `${(ms / baseMs).toFixed(2)} times the CPU`;

async function cpuMsOf(readCpuMs, work) {
  const before = readCpuMs();
  await work();
  return readCpuMs() - before;
}

function noticeOfWaitingSwarm(number) {
  const labels = [`wanted${number}`];
  const need = { kind: "subtask", agent: false, shell: true, repo: null, labels, edge: false, limits: [] };
  const demand = [{ key: 0, need, levels: [{ priority: 0, count: 1 }] }];
  return { swarm: String(number).padStart(20, "0"), revision: 1, demand, stop: [] };
}

/** The hardest case: every runner is ready and idle, and every swarm waits for a label of its own that none has. */
async function fillPool(server, webhook, { pool, runners, swarms }) {
  const post = (route, body) => call("POST", server.url + route, server.adminToken, JSON.stringify(body));
  await post("/notices", { pool, notices: numbers(swarms).map(noticeOfWaitingSwarm) });
  const credentials = [];
  for (const number of numbers(runners)) {
    const registration = { pool, name: `runner${number}`, url: webhook, executors: ["command"] };
    credentials.push(JSON.parse(await post("/v1/runners", registration)));
  }
  return async function sendHeartbeats() {
    for (const number of numbers(HEARTBEATS)) {
      const { id, token } = credentials[number % runners];
      await call("POST", `${server.url}/v1/runners/${id}/reports`, token, "{}");
    }
  };
}

export async function* heartbeats({ runs }) {
  const server = await startLocalWorker("test/bench/demand-worker.mjs");
  const workerdCpuMs = () => runningChildrenCpuMs(process.pid);
  const webhook = http.createServer((_, response) => response.writeHead(204).end());
  await once(webhook.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${webhook.address().port}/`;
    const large = await fillPool(server, url, { pool: "large", runners: 300, swarms: 1000 });
    const small = await fillPool(server, url, { pool: "small", runners: 3, swarms: 10 });
    const samples = [];
    for (const _ of numbers(runs + 1)) {
      samples.push({ small: await cpuMsOf(workerdCpuMs, small), large: await cpuMsOf(workerdCpuMs, large) });
    }
    const { runners } = JSON.parse(await call("GET", `${server.url}/v1/runners?pool=large`, server.adminToken));
    if (runners.some((runner) => runner.state !== "ready")) throw new Error("A runner was not ready for work");
    const perHeartbeat = (size) => median(samples.slice(1).map((each) => each[size])) / HEARTBEATS;
    const [largeMs, smallMs] = [perHeartbeat("large"), perHeartbeat("small")];
    yield [
      "A heartbeat, 300 runners, 1,000 swarms",
      `${largeMs.toFixed(2)} ms of CPU`,
      `3 and 10: ${smallMs.toFixed(2)} ms`,
      ratio(largeMs, smallMs),
    ];
  } finally {
    webhook.close();
    await server.stop();
  }
}

/** Gives the answer once its headers have come. */
async function openStream(url, token) {
  const request = http.get(url, { headers: { authorization: `Bearer ${token}` }, agent: false });
  return (await once(request, "response"))[0];
}

/** Throws unless the stream holds each event once and in order, up to the swarm's end. */
async function checkStream(response) {
  const text = Buffer.concat(await response.toArray()).toString();
  const ids = [...text.matchAll(/^id: (\d+)$/gm)].map(([, id]) => Number(id));
  const isWhole = ids.every((id, index) => id === index + 1) && /event: swarm\n.*"status":"completed"/.test(text);
  if (!isWhole) throw new Error(`A reader missed events: ${text.slice(-300)}`);
}

export async function* readers({ runs }) {
  const server = await startServer();
  const serverCpuMs = () => ownCpuMs(server.pid) + runningChildrenCpuMs(server.pid);
  const engine = await startSwarmdex(server);
  const token = await mint(server, ["read"]);
  const post = (route, body) => call("POST", server.url + route, server.adminToken, JSON.stringify(body));

  /** An approval holds the swarm back until all its readers are there. */
  async function follow(stages, count) {
    const plan = toPlan(stages);
    const [first] = plan.subtasks;
    first.approval = true;
    const { id } = JSON.parse(await post("/v1/swarms", plan));
    const url = `${server.url}/v1/swarms/${id}/events`;
    const streams = await Promise.all(numbers(count).map(() => openStream(url, token)));
    await Promise.all([post(`/v1/swarms/${id}/subtasks/${first.id}/approve`), ...streams.map(checkStream)]);
    await sleep(SETTLE_MS);
  }

  try {
    for (const [name, stages] of Object.entries({ "a chain of 200": chain(200), "1 → 1,000 → 1": fan(1000) })) {
      const cpuWith = (count) => cpuMsOf(serverCpuMs, () => follow(stages, count));
      const samples = [];
      for (const _ of numbers(runs + 1)) samples.push({ one: await cpuWith(1), many: await cpuWith(READERS) });
      const [oneMs, manyMs] = ["one", "many"].map((key) => median(samples.slice(1).map((each) => each[key])));
      yield [`${READERS} readers of ${name}`, `${manyMs} ms of CPU`, `One reader: ${oneMs} ms`, ratio(manyMs, oneMs)];
    }
  } finally {
    await engine.stop();
  }
}
