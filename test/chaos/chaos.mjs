// Runs swarms on a real server, real runners and real git through kills, pauses and outages. run.mjs starts it.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, InvalidArgumentError } from "commander";
import { startAgents } from "./agents.mjs";
import { checkBranches, checkIdle, checkRanOnce, checkRecord, checkSwarm } from "./checks.mjs";
import { inflict, makeFaults } from "./faults.mjs";
import { startGitHost } from "./git-host.mjs";
import { OUTAGES } from "./outages.mjs";
import { makeCases, seededRandom } from "./plans.mjs";
import { processesIn, Service } from "./processes.mjs";

/** How long nothing may move before that is a finding. */
const PATIENCE_MS = 90_000;
const SWARMS_AHEAD = 2;
/** The network is the run's own, and these lie below the ports that the system hands out. */
const [SERVER_PORT, GIT_PORT] = [8787, 8788];
/** So long that no lease runs out on a busy machine, which would repeat work too. */
const OUTAGE_LEASE_SECONDS = 30;

function count(text) {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number.");
}

const flags = new Command("npm run chaos --")
  .option("--seed <n>", "decides the graphs and the faults", count, 1)
  .option("--subtasks <n>", "in all, besides those of lists and conditions", count, 1000)
  .option("--swarm-size <n>", "subtasks in each swarm", count, 20)
  .option("--faults <n>", "kills, pauses and short outages", count, 50)
  .option("--outage-seconds <n>", "the length of each outage that follows them", count, 30)
  .option("--runners <n>", "each takes three attempts at once", count, 3)
  .option("--lease-seconds <n>", "SWARMDEX_LEASE_SECONDS", count, 3)
  .parse()
  .opts();

const cwd = process.cwd();
const origin = `http://127.0.0.1:${GIT_PORT}/origin.git`;
const [originFolder, ledger, runnersFolder] = [`${cwd}/origin.git`, `${cwd}/ledger`, `${cwd}/runners`];
const env = { PATH: process.env.PATH, HOME: cwd, TMPDIR: `${cwd}/tmp`, SWARMDEX_TOKEN: randomUUID() };
const random = seededRandom(flags.seed);
const cases = makeCases(random, { ...flags, origin, ledger, prefix: "chaos", max_attempts: 100 });
const outageCases = makeCases(random, {
  ...{ subtasks: 2 * flags.swarmSize, swarmSize: flags.swarmSize, origin, ledger },
  ...{ prefix: "outages", max_attempts: 1 },
});
const commandCount = cases.flatMap(({ running }) => running.filter(({ run }) => run)).length;
const faults = makeFaults(random, flags.faults, flags.runners);

const git = (...args) =>
  execFileSync("git", ["--git-dir", originFolder, ...args], { env, encoding: "utf8", input: "" }).trim();
const linesOf = (file) => readFileSync(file, "utf8").split("\n").slice(0, -1);
const executions = () => linesOf(ledger);
const begun = () => new Set(executions()).size;

const serve = ["serve", "--port", String(SERVER_PORT), "--state", `${cwd}/state`];
const server = new Service({
  ...{ name: "server", args: serve, cwd, ready: /listening on (http:\S+)\n/ },
  env: { ...env, SWARMDEX_LEASE_SECONDS: String(flags.leaseSeconds) },
});
const runners = Array.from({ length: flags.runners }, (_, number) => {
  const name = `runner-${number}`;
  const place = [
    "--name",
    name,
    "--dir",
    `${runnersFolder}/${name}`,
    "--repo",
    origin,
    ...(number % 2 ? [] : ["--listen", "0"]),
  ];
  const args = ["runner", ...place, "--no-sandbox", "--executors", "command", "--capacity", "3"];
  return new Service({ name, args, env, cwd, ready: /registered/i });
});

async function api(method, route, body, headers) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(100)) {
    const answer = await fetch(env.SWARMDEX_URL + route, {
      method,
      headers: { authorization: `Bearer ${env.SWARMDEX_TOKEN}`, ...headers },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    }).then(
      async (response) => ({ status: response.status, text: await response.text().catch(() => null) }),
      (error) => ({ status: 599, text: String(error.cause ?? error) }),
    );
    if (answer.status < 300 && answer.text !== null) return JSON.parse(answer.text);
    const refused = answer.status >= 300 && answer.status < 500;
    if (!refused && Date.now() <= deadline) continue;
    throw Object.assign(new Error(`${method} ${route}: ${answer.status} ${answer.text}`), { status: answer.status });
  }
}

/** Waits for as long as subtasks keep starting. What never comes is left to the checks, which can say why. */
async function whileMoving(isDone) {
  for (let [seen, since] = [0, Date.now()]; !(await isDone()) && Date.now() - since < PATIENCE_MS; await sleep(100)) {
    if (begun() > seen) [seen, since] = [begun(), Date.now()];
  }
}

const submit = async ({ plan }) => (await api("POST", "/v1/swarms", plan, { "idempotency-key": plan.name })).id;

async function whenEnded(ids) {
  const hasEnded = async (id) => (await api("GET", `/v1/swarms/${id}?wait=1`)).status !== "running";
  await whileMoving(async () => (await Promise.all(ids.map(hasEnded))).every(Boolean));
  return Promise.all(ids.map((id) => api("GET", `/v1/swarms/${id}`)));
}

/** Submissions and faults keep pace with each other, so that the faults meet work from first to last. */
async function runThroughFaults(world) {
  const share = (number) => number / (faults.length + 1);
  const tally = { inflicted: 0, amidWork: 0 };
  const ids = [];
  async function submitAll() {
    for (const [number, each] of cases.entries()) {
      while (number - SWARMS_AHEAD >= share(tally.inflicted + 1) * cases.length) await sleep(random.below(500));
      ids.push(await submit(each));
    }
  }
  async function inflictAll() {
    for (const fault of faults) {
      await whileMoving(() => begun() >= Math.floor(share(tally.inflicted + 1) * commandCount));
      if ((await api("GET", "/v1/runners")).runners.some(({ active }) => active > 0)) tally.amidWork += 1;
      console.error(`fault ${tally.inflicted + 1}/${faults.length}, ${begun()} subtasks begun: ${fault.name}`);
      await inflict(fault, world);
      tally.inflicted += 1;
    }
  }
  await Promise.all([submitAll(), inflictAll()]);
  return { ...tally, swarms: await whenEnded(ids) };
}

/** Nothing is killed here and each subtask has one attempt, so an outage that uses one, or repeats work, shows. */
async function runThroughOutages(world) {
  await server.stop();
  server.env.SWARMDEX_LEASE_SECONDS = String(OUTAGE_LEASE_SECONDS);
  await server.start();
  const unfelt = [];
  const begunBefore = begun();
  /** They overlap. The first is there from the start, and each other comes once a few more subtasks have begun. */
  async function endure({ name, begin, count }, number) {
    await whileMoving(() => begun() >= begunBefore + Math.floor((number * flags.swarmSize) / 3));
    console.error(`outage ${number + 1}/${OUTAGES.length}, ${begun()} subtasks begun: ${name}`);
    const countBefore = await count(world);
    const end = begin(world);
    const isFelt = async () => (await count(world)) > countBefore;
    await whileMoving(isFelt);
    if (!(await isFelt())) unfelt.push(`Nothing felt the outage: ${name}`);
    await sleep(flags.outageSeconds * 1000);
    end();
  }
  const [ids] = await Promise.all([Promise.all(outageCases.map(submit)), ...OUTAGES.map(endure)]);
  const swarms = await whenEnded(ids);
  return { swarms, findings: [...unfelt, ...checkRanOnce(outageCases, linesOf(`${ledger}.finished`))] };
}

/** The record and the clean-up trail the swarms, so their findings count only once they last. */
async function lasting(check) {
  for (const deadline = Date.now() + 10 * flags.leaseSeconds * 1000; ; await sleep(500)) {
    const findings = [];
    try {
      for await (const finding of check()) findings.push(finding);
    } catch (error) {
      findings.push(error.message);
    }
    if (findings.length === 0 || Date.now() > deadline) return findings;
  }
}

/** Bubblewrap is the first process, and works in the same folder as this one. */
const isStray = ({ pid }) => pid !== 1 && pid !== process.pid;

async function main() {
  mkdirSync(env.TMPDIR);
  writeFileSync(ledger, "");
  git("init", "--quiet", "--bare", "--initial-branch=main");
  const identity = ["-c", "user.name=chaos", "-c", "user.email=chaos@example.com"];
  git("update-ref", "refs/heads/main", git(...identity, "commit-tree", "-m", "Start", git("mktree")));
  const gitHost = await startGitHost(cwd, GIT_PORT);
  [, env.SWARMDEX_URL] = await server.start();
  await Promise.all(runners.map((runner) => runner.start()));
  const model = { isDown: false, refusals: 0 };
  const stopAgents = await startAgents(api, origin, model);
  const smallDisk = `${runnersFolder}/${runners[0].name}`;
  const world = { api, server, runners, gitHost, model, smallDisk, leaseSeconds: flags.leaseSeconds };

  const startedAt = Date.now();
  const { amidWork, ...afterFaults } = await runThroughFaults(world);
  const afterOutages = await runThroughOutages(world);
  const swarms = [...afterFaults.swarms, ...afterOutages.swarms];
  const seconds = Math.round((Date.now() - startedAt) / 1000);
  const ids = swarms.map(({ id }) => id);
  const findings = [
    ...swarms.flatMap((swarm, number) => [...checkSwarm(git, [...cases, ...outageCases][number], swarm)]),
    ...afterOutages.findings,
    ...checkBranches(git, swarms),
    ...(await lasting(() => checkRecord(api, ids))),
    ...(await lasting(() => checkIdle(api, runnersFolder))),
    ...(await stopAgents()),
  ];
  for (const service of [...runners, server]) {
    const status = await Promise.race([service.stop(), sleep(PATIENCE_MS, "nothing", { ref: false })]);
    if (status !== 0) findings.push(`${service.name} answered SIGTERM with ${status}`);
  }
  findings.push(
    ...(await lasting(() =>
      processesIn(cwd)
        .filter(isStray)
        .map(({ pid, name }) => `Process ${pid} (${name}) is left`),
    )),
  );

  const ruledOut = swarms.flatMap((swarm) => swarm.subtasks.filter(({ skipped }) => skipped));
  const subtasks = swarms.flatMap((swarm) => swarm.subtasks.filter(({ skipped }) => !skipped));
  const completed = (all) => `${all.filter(({ status }) => status === "completed").length} of ${all.length} completed`;
  const kills = faults.filter(({ kill }) => kill).length;
  const pauses = faults.filter(({ pauseLeases }) => pauseLeases).length;
  console.log(`seed        ${flags.seed}
swarms      ${completed(swarms)}
subtasks    ${completed(subtasks)}
faults      ${kills} SIGKILLs, ${pauses} pauses and ${faults.length - kills - pauses} short outages; ${amidWork} of them while attempts were running
outages     ${OUTAGES.length} of ${flags.outageSeconds} s; in all, the git host refused ${gitHost.refusals} requests and the model ${model.refusals}
rounds      ${subtasks.filter(({ round }) => round > 1).length} subtasks took several, and ${subtasks.filter(({ verdict }) => verdict).length} were reviewed
lists       ${subtasks.filter(({ for_each }) => for_each).length} were found, with ${subtasks.filter(({ group }) => group).length} items; ${ruledOut.length} subtasks were ruled out
attempts    ${subtasks.reduce((sum, { attempts }) => sum + attempts, 0)}, and ${executions().length} executions
time        ${seconds} s on ${availableParallelism()} cores, load average ${loadavg()[1].toFixed(1)} over 5 minutes
findings    ${findings.length}`);
  return findings;
}

const findings = await main().catch((error) => [error.message]);
if (findings.length > 0) console.log(findings.join("\n"));
process.exit(findings.length > 0 ? 1 : 0);
