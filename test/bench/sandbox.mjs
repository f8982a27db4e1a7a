import { execFileSync } from "node:child_process";
import { Client } from "../../dist/node/client.js";
import { startRunner, startServer } from "./engines/swarmdex.mjs";
import { median, newFolder } from "./processes.mjs";

const env = { PATH: process.env.PATH, HOME: newFolder() };
const ATTEMPTS_IN_RUN = 3;
const CHANGE_A_FILE = "echo changed > file";

function makeRepository() {
  const cwd = newFolder();
  const git = (...args) => execFileSync("git", args, { cwd, env, stdio: "pipe" });
  git("init", "-b", "main");
  git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "--allow-empty", "-m", "Start");
  return cwd;
}

/** One real runner, on which confined and unconfined swarms of one subtask take turns. */
export async function* sandboxCost({ runs }) {
  const [url, server] = [makeRepository(), await startServer()];
  const runner = startRunner(server, { repos: [url] });
  const client = new Client(server.url, server.adminToken);

  async function timeAttempt(sandbox) {
    // The served repository is out of sight exactly when the attempt is confined.
    const run = `test ${sandbox ? "!" : ""} -e ${url}\n${CHANGE_A_FILE}`;
    const { id } = await client.submit({ repo: { url }, sandbox, subtasks: [{ id: "a", run }] });
    for await (const _ of client.events(id));
    const { status, started_at, completed_at } = await client.subtask(id, "a");
    if (status !== "completed") throw new Error(`The swarm failed: ${(await client.swarm(id)).reason}`);
    return Date.parse(completed_at) - Date.parse(started_at);
  }

  try {
    // Waits for the runner, and has it clone.
    await timeAttempt(false);
    const [inside, outside] = [[], []];
    for (let turn = 0; turn < runs * ATTEMPTS_IN_RUN; turn++) {
      inside.push(await timeAttempt(true));
      outside.push(await timeAttempt(false));
    }
    const [confined, unconfined] = [inside, outside].map((times) => Math.round(median(times)));
    yield [
      "A confined worktree subtask",
      `${confined} ms`,
      `Unconfined: ${unconfined} ms`,
      `${confined - unconfined} ms more`,
    ];
  } finally {
    await runner.stop();
    await server.stop();
  }
}
