import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../../dist/node/client.js";
import { startRunner, startServer } from "./engines/swarmdex.mjs";
import { median, newFolder, until } from "./processes.mjs";

const FILES = 5000;
/** Git reads a file again for as long as it is as new as the index, to the second. */
const SETTLE_MS = 1200;
const env = { PATH: process.env.PATH, HOME: newFolder() };

const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args], {
    cwd,
    env,
    stdio: "pipe",
  });

function makeRepository() {
  const [origin, checkout] = [newFolder(), newFolder()];
  for (let n = 0; n < FILES; n++) {
    mkdirSync(`${checkout}/part${n % 100}`, { recursive: true });
    writeFileSync(`${checkout}/part${n % 100}/file${n}.js`, `export const value = ${n};\n`.repeat(80));
  }
  git(origin, "init", "--bare", "-b", "main");
  git(checkout, "init", "-b", "main");
  git(checkout, "add", "--all");
  git(checkout, "commit", "-m", "Start");
  git(checkout, "repack", "-ad");
  git(checkout, "push", origin, "main");
  return { origin, checkout };
}

function timeBareGit({ origin, checkout }, round) {
  const worktree = `${newFolder()}/worktree`;
  const startedAt = performance.now();
  git(checkout, "worktree", "add", "--detach", worktree);
  const setUp = performance.now() - startedAt;
  appendFileSync(`${worktree}/part0/file0.js`, `// bare ${round}\n`);
  git(worktree, "add", "--all");
  git(worktree, "commit", "-m", "Edit");
  git(worktree, "push", origin, `HEAD:refs/bare/${round}`);
  git(checkout, "worktree", "remove", worktree);
  return { setUp, whole: performance.now() - startedAt };
}

/** The real runner. Approvals let one subtask start at a time, so nothing of one overlaps the next. */
export async function* gitCosts({ runs }) {
  const [repository, server, dir] = [makeRepository(), await startServer(), newFolder()];
  const runner = startRunner(server, { repos: [repository.origin], dir });
  try {
    const client = new Client(server.url, server.adminToken);
    const rounds = Array.from({ length: 2 * runs + 1 }, (_, round) => round);
    const subtasks = rounds.flatMap((round) => [
      { id: `edit${round}`, run: `echo "// ${round}" >> part0/file0.js`, needs_worktree: true, approval: true },
      { id: `read${round}`, run: "true", needs_worktree: false, approval: true },
    ]);
    const { id } = await client.submit({ repo: { url: repository.origin }, subtasks });
    await until(async () => (await client.swarm(id)).base);
    const [clone] = readdirSync(`${dir}/v1/repos`);

    async function runOne(subtask) {
      await client.approve(id, subtask);
      for await (const { event } of client.events(id))
        if (event.id === subtask && event.attempt_id && event.status !== "running") break;
      await until(
        () => readdirSync(`${dir}/v1/repos/${clone}/worktrees`).every((name) => name.startsWith("shared")),
        2,
      );
      const cleanAt = Date.now();
      const { status, reason, started_at, result } = await client.subtask(id, subtask);
      if (status !== "completed") throw new Error(`${subtask} is ${status}: ${reason}`);
      return { whole: cleanAt - Date.parse(started_at), onRunner: result.execution_time_ms };
    }

    const samples = [];
    for (const round of rounds) {
      const [bare, edit] = [timeBareGit(repository, round), await runOne(`edit${round}`)];
      await sleep(SETTLE_MS);
      samples.push([bare.whole, bare.setUp, edit.whole, (await runOne(`read${round}`)).onRunner]);
    }
    const [bare, setUp, edit, read] = samples[0].map((_, column) => median(samples.slice(1).map((row) => row[column])));
    const ms = (time) => `${Math.round(time)} ms`;
    yield* [
      [
        "A worktree subtask, 5,000 files",
        ms(edit),
        `Bare git: ${ms(bare)}`,
        `${(edit / bare).toFixed(2)} times the time`,
      ],
      [
        "A read-only subtask there",
        ms(read),
        `\`git worktree add\`: ${ms(setUp)}`,
        `1/${(setUp / read).toFixed(0)} of the time`,
      ],
    ];
  } finally {
    await runner.stop();
    await server.stop();
  }
}
