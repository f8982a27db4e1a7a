import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const fromRoot = (file) => fileURLToPath(new URL(`../../${file}`, import.meta.url));

const scratch = mkdtempSync(path.join(tmpdir(), "swarmdex-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

export const newFolder = () => mkdtempSync(path.join(scratch, "d"));

export async function until(probe, pauseMs = 50) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(pauseMs)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${probe}`);
}

/** A process that does the tasks. `takeLedger` gives the `[swarm, task]` pairs that it has run since, in order. */
export async function startTaskProcess(file, options) {
  const child = fork(fromRoot(file), [JSON.stringify(options)], { stdio: ["ignore", "ignore", "inherit", "ipc"] });
  await once(child, "message");
  return {
    async takeLedger() {
      child.send("ledger");
      return (await once(child, "message"))[0];
    },
    stop: () => child.kill("SIGKILL"),
  };
}

/** The other end of `startTaskProcess`. */
export function serveLedger(ledger) {
  process.on("message", () => process.send(ledger.splice(0)));
  process.on("disconnect", () => process.exit());
  process.send("ready");
}

const MS_PER_TICK = 10;

/** The sum of two neighbouring fields of proc(5)'s `stat`, which numbers them from 1. The third follows the name. */
function ticksInMs(pid, field) {
  const fieldsAfterName = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  const [user, system] = fieldsAfterName.slice(field - 3).map(Number);
  return (user + system) * MS_PER_TICK;
}

/** `cutime` and `cstime`: the children that have ended. They include the receiving end of a push to a folder. */
export const childCpuMs = (pid) => ticksInMs(pid, 16);

/** `utime` and `stime`. */
export const ownCpuMs = (pid) => ticksInMs(pid, 14);

/** Their own children too: `serve` runs workerd under a host process. */
export function runningChildrenCpuMs(pid) {
  const childrenOf = (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [];
  const children = readdirSync(`/proc/${pid}/task`).flatMap(childrenOf);
  return children.reduce((sum, child) => sum + ownCpuMs(child) + runningChildrenCpuMs(child), 0);
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
