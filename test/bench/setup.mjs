import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Client } from "../../dist/node/client.js";
import { startRunner, startServer } from "./engines/swarmdex.mjs";
import { median, newFolder } from "./processes.mjs";

const PACKAGES = 300;
const FOLDERS_IN_PACKAGE = 10;
const FILES_IN_FOLDER = 10;
const env = { PATH: process.env.PATH, HOME: newFolder() };

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, stdio: "pipe" });
const git = (cwd, ...args) => run(cwd, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", ...args);
const NPM_FLAGS = ["--offline", "--ignore-scripts", "--no-audit", "--no-fund"];

/** Local tarballs stand in for a registry. They are never fetched, so npm's cache is as warm as it can be. */
function makePackages() {
  const [source, tarballs] = [newFolder(), newFolder()];
  for (let folder = 0; folder < FOLDERS_IN_PACKAGE; folder++) {
    mkdirSync(`${source}/package/part${folder}`, { recursive: true });
    for (let file = 0; file < FILES_IN_FOLDER; file++) {
      writeFileSync(`${source}/package/part${folder}/file${file}.js`, `export const value = ${file};\n`.repeat(150));
    }
  }
  const dependencies = {};
  for (let n = 0; n < PACKAGES; n++) {
    writeFileSync(`${source}/package/package.json`, JSON.stringify({ name: `p${n}`, version: "1.0.0" }));
    run(source, "tar", "-czf", `${tarballs}/p${n}.tgz`, "package");
    dependencies[`p${n}`] = `file:${tarballs}/p${n}.tgz`;
  }
  return dependencies;
}

function makeRepository() {
  const checkout = newFolder();
  writeFileSync(`${checkout}/package.json`, JSON.stringify({ name: "app", dependencies: makePackages() }));
  writeFileSync(`${checkout}/.gitignore`, "node_modules\n");
  run(checkout, "npm", "install", "--package-lock-only", ...NPM_FLAGS);
  // npm writes these paths as seen from the checkout, and a worktree is elsewhere.
  const lockfile = readFileSync(`${checkout}/package-lock.json`, "utf8");
  writeFileSync(`${checkout}/package-lock.json`, lockfile.replaceAll('"file:../', `"file:${checkout}/../`));
  git(checkout, "init", "-b", "main");
  git(checkout, "add", "--all");
  git(checkout, "commit", "-m", "Start");
  return checkout;
}

/** The real runner. The first subtask installs, and each of the chain spoils an installed file for the next. */
export async function* reusedSetup({ runs }) {
  const [url, server, marks] = [makeRepository(), await startServer(), newFolder()];
  const runner = startRunner(server, { repos: [url] });
  try {
    const client = new Client(server.url, server.adminToken);
    const now = "date +%s%3N";
    const setup = `${now} >> ${marks}/install\nnpm ci ${NPM_FLAGS.join(" ")}\n${now} >> ${marks}/install`;
    const file = "node_modules/p0/part0/file0.js";
    const subtasks = Array.from({ length: runs + 1 }, (_, round) => ({
      id: `t${round}`,
      run: `${now}\ncmp ${file} node_modules/p1/part0/file0.js\necho spoilt >> ${file}`,
      dependencies: round > 0 ? [`t${round - 1}`] : [],
    }));
    const { id } = await client.submit({ repo: { url }, setup, setup_inputs: ["package-lock.json"], subtasks });
    for await (const _ of client.events(id));

    const readyTimes = [];
    for (const subtask of subtasks) {
      const { status, reason, started_at, result } = await client.subtask(id, subtask.id);
      if (status !== "completed") throw new Error(`${subtask.id} is ${status}: ${reason}`);
      readyTimes.push(Number.parseInt(result.result, 10) - Date.parse(started_at));
    }
    const [began, ended, again] = readFileSync(`${marks}/install`, "utf8").trim().split("\n").map(Number);
    if (again) throw new Error("The set-up ran more than once");
    const [install, first, later] = [ended - began, readyTimes[0], median(readyTimes.slice(1))];
    const ms = (time) => `${Math.round(time).toLocaleString("en-US")} ms`;
    const npm = `\`npm ci\`: ${ms(install)}`;
    yield ["A reused set-up, 30,000 files", ms(later), npm, `1/${(install / later).toFixed(0)} of the time`];
    yield ["The first set-up, which is kept", ms(first), npm, `${(first / install).toFixed(2)} times the time`];
  } finally {
    await runner.stop();
    await server.stop();
  }
}
