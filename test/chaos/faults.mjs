import { setTimeout as sleep } from "node:timers/promises";
import { OUTAGES } from "./outages.mjs";
import { signalAll } from "./processes.mjs";

// `serve` is the command, under it Miniflare's host, and under that workerd.
const everything = (family) => family;
const leader = (family) => family.slice(0, 1);
const isWorkerd = ({ name }) => name === "workerd";

const KINDS = [
  { name: "kill all of the server", target: "server", kill: everything },
  { name: "kill a runner", target: "runner", kill: leader },
  { name: "pause the server past the lease", target: "server", pauseLeases: 1.5 },
  { name: "pause a runner past the lease", target: "runner", pauseLeases: 2.5 },
  { name: "kill a runner and its children", target: "runner", kill: everything },
  { name: "kill all of the server but workerd", target: "server", kill: (family) => family.slice(0, 2) },
  { name: "kill workerd", target: "server", kill: (family) => family.filter(isWorkerd) },
  { name: "kill the serve command", target: "server", kill: leader },
  { name: "pause a runner briefly", target: "runner", pauseLeases: 0.3 },
  { name: "pause the server briefly", target: "server", pauseLeases: 0.3 },
  ...OUTAGES,
];

/** The kinds take turns, so that a short run has several, and the seed gives their order, targets and moments. */
export function makeFaults(random, count, runnerCount) {
  return Array.from({ length: count }, (_, number) => ({
    ...KINDS[number % KINDS.length],
    runner: random.below(runnerCount),
    delayMs: random.below(400),
    order: random.below(2 ** 30),
  })).sort((a, b) => a.order - b.order);
}

export async function inflict(fault, world) {
  const { server, runners, leaseSeconds } = world;
  if (fault.begin) return sleep(2 * leaseSeconds * 1000).then(fault.begin(world));
  const service = fault.target === "server" ? server : runners[fault.runner];
  await sleep(fault.delayMs);
  if (!service.running) throw new Error(`${service.name} ended by itself`);
  service.note(fault.name);
  const family = service.family();
  if (fault.kill) {
    signalAll(fault.kill(family), "SIGKILL");
    await service.exited;
    await service.start();
  } else {
    signalAll(family, "SIGSTOP");
    await sleep(fault.pauseLeases * leaseSeconds * 1000);
    signalAll(family, "SIGCONT");
  }
}
