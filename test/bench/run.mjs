// `npm run bench [-- PART...] [--runs N]`. See docs/performance.md.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { cpus, loadavg, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { indexRate } from "./catalog.mjs";
import { heartbeats, readers } from "./crowds.mjs";
import { gitCosts } from "./git.mjs";
import { memory, sleeping } from "./isolate.mjs";
import { oldRefs } from "./old-refs.mjs";
import { sandboxCost } from "./sandbox.mjs";
import { advancing, againstRestate, foundList, scaling } from "./scheduling.mjs";
import { reusedSetup } from "./setup.mjs";
import { startUp } from "./start-up.mjs";

const PARTS = {
  restate: againstRestate,
  scaling,
  found: foundList,
  heartbeat: heartbeats,
  readers,
  memory,
  index: indexRate,
  git: gitCosts,
  setup: reusedSetup,
  sandbox: sandboxCost,
  refs: oldRefs,
  advance: advancing,
  sleep: sleeping,
  start: startUp,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "5" }, isolated: { type: "boolean" } },
});
const runs = Number(values.runs);
if (!(runs >= 1) || positionals.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run bench -- [${Object.keys(PARTS).join(" ")}] [--runs N]`);
  process.exit(2);
}

// Restate looks for updates whatever it is told, so everything runs where there is only loopback.
if (!values.isolated) {
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...process.argv, "--isolated"];
  const { status, error } = spawnSync("unshare", ["--map-root-user", "--net", ...inside], { stdio: "inherit" });
  if (error) console.error(`The benchmark needs Linux, with unshare and ip: ${error.message}`);
  process.exit(status ?? 1);
}

const STEAL = 7;
const cpuTicks = () =>
  readFileSync("/proc/stat", "utf8")
    .match(/\d+/g)
    .slice(0, STEAL + 1)
    .map(Number);

const load = loadavg()[0].toFixed(1);
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}, load ${load}\n`,
);
console.log("| Work | swarmdex | Compared with | Ratio |\n| --- | --: | --- | --- |");
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  const before = cpuTicks();
  for await (const row of PARTS[name]({ runs })) console.log(`| ${row.join(" | ")} |`);
  const spent = cpuTicks().map((ticks, index) => ticks - before[index]);
  const stolen = spent[STEAL] / spent.reduce((sum, ticks) => sum + ticks);
  if (stolen > 0.05) console.error(`(${name}: the host took ${Math.round(100 * stolen)}% of this machine's CPU time)`);
}
