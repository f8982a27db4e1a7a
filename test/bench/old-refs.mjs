// What the refs of earlier attempts add to a swarm's cost, as the CPU time of the runner's child processes.
import { execFileSync } from "node:child_process";
import { Client } from "../../dist/node/client.js";
import { startRunner, startServer } from "./engines/swarmdex.mjs";
import { childCpuMs, median, newFolder, until } from "./processes.mjs";

const OLD_REFS = 20_000;
const SUBTASKS = 10;
const env = { PATH: process.env.PATH, HOME: newFolder() };

/** A commit in the format of `git fast-import`. */
function importedCommit(ref, number, parent) {
  const header = `commit ${ref}\ncommitter bench <bench@example.com> ${1_700_000_000 + number} +0000\ndata 4\nWork\n`;
  const from = parent ? `from ${parent}\n` : "";
  return `${header}${from}M 644 inline file.txt\ndata <<END\n${number}\nEND\n\n`;
}

/** Each old ref is a loose file and has a commit of its own, as pushes leave them. */
function makeRepository(oldRefs) {
  const cwd = newFolder();
  const commits = [importedCommit("refs/heads/main", 0)];
  for (let number = 1; number <= oldRefs; number++) {
    const ref = `refs/swarmdex/swarm${Math.floor(number / SUBTASKS)}/attempt${number}`;
    commits.push(importedCommit(ref, number, "refs/heads/main"));
  }
  execFileSync("git", ["init", "--quiet", "--bare", "-b", "main"], { cwd, env });
  execFileSync("git", ["fast-import", "--quiet"], { cwd, env, input: commits.join("") });
  return cwd;
}

export async function* oldRefs({ runs }) {
  const [fresh, old, server] = [makeRepository(0), makeRepository(OLD_REFS), await startServer()];
  const runner = startRunner(server, { repos: [fresh, old] });
  const client = new Client(server.url, server.adminToken);
  const subtasks = Array.from({ length: SUBTASKS }, (_, number) => ({ id: `t${number}`, run: `echo > t${number}` }));

  async function cpuOfSwarm(url) {
    const before = childCpuMs(runner.pid);
    const { id } = await client.submit({ repo: { url }, subtasks });
    await until(async () => {
      const { status, reason } = await client.overview(id);
      if (status === "failed") throw new Error(`The swarm failed: ${reason}`);
      return status === "completed";
    }, 200);
    return childCpuMs(runner.pid) - before;
  }

  try {
    const samples = [];
    for (let run = 0; run <= runs; run++) samples.push({ fresh: await cpuOfSwarm(fresh), old: await cpuOfSwarm(old) });
    const [first, ...later] = samples;
    const row = (name, oldMs, freshMs) => {
      return [
        name,
        `${oldMs} ms of git CPU`,
        `No old refs: ${freshMs} ms`,
        `${(oldMs / freshMs).toFixed(2)} times the CPU`,
      ];
    };
    const [oldMs, freshMs] = [median(later.map((each) => each.old)), median(later.map((each) => each.fresh))];
    yield row("Ten subtasks beside 20,000 old refs", oldMs, freshMs);
    yield row("The first swarm there, which packs them", first.old, first.fresh);
  } finally {
    await runner.stop();
    await server.stop();
  }
}
