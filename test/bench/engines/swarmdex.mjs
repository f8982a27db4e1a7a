import { closeSync, openSync, readFileSync } from "node:fs";
import { execa } from "execa";
import { toPlan } from "../graphs.mjs";
import { fromRoot, newFolder, startTaskProcess, until } from "../processes.mjs";
import { call } from "./http.mjs";

const ADMIN_TOKEN = "bench-admin-token";

/** `swarmdex serve` as it comes, its log included. Only the rate limit is raised. */
export async function startServer() {
  const folder = newFolder();
  const env = { SWARMDEX_TOKEN: ADMIN_TOKEN, SWARMDEX_REQUESTS_PER_SECOND: "1000000" };
  const log = openSync(`${folder}/log`, "w");
  const options = { env, stdio: ["ignore", log, log], reject: false };
  const child = execa(
    process.execPath,
    [fromRoot("bin/swarmdex.js"), "serve", "--port", "0", "--state", folder],
    options,
  );
  closeSync(log);
  const url = await until(() => /listening on (\S+)\n/.exec(readFileSync(`${folder}/log`, "utf8"))?.[1]);
  return { url, adminToken: ADMIN_TOKEN, pid: child.pid, stop: () => child.kill() && child };
}

/** The real runner, for commands, with a home of its own. */
export function startRunner({ url, adminToken }, { repos = [], dir = newFolder(), pool = "default" }) {
  const flags = ["--dir", dir, "--pool", pool, "--executors", "command", ...repos.flatMap((repo) => ["--repo", repo])];
  const env = { PATH: process.env.PATH, HOME: newFolder(), SWARMDEX_URL: url, SWARMDEX_TOKEN: adminToken };
  const options = { env, extendEnv: false, reject: false, stdio: "ignore" };
  const child = execa(process.execPath, [fromRoot("bin/swarmdex.js"), "runner", ...flags], options);
  return { pid: child.pid, stop: () => child.kill("SIGINT") && child };
}

export async function mint({ url, adminToken }, scopes) {
  return JSON.parse(await call("POST", `${url}/v1/tokens`, adminToken, JSON.stringify({ name: "bench", scopes })))
    .token;
}

export async function startSwarmdex(given) {
  const server = given ?? (await startServer());
  const { url } = server;
  const token = await mint(server, ["read", "submit"]);
  const tasks = await startTaskProcess("test/bench/engines/noop-runner.mjs", {
    url,
    token: await mint(server, ["runner"]),
  });

  async function runPlan(body) {
    let swarm = JSON.parse(await call("POST", `${url}/v1/swarms`, token, body));
    while (swarm.status === "running")
      swarm = JSON.parse(await call("GET", `${url}/v1/swarms/${swarm.id}?wait=30`, token));
    if (swarm.status !== "completed") throw new Error(`A swarm ended as ${swarm.status}: ${swarm.reason}`);
    return swarm.id;
  }

  return {
    hasLateWrites: true,
    takeLedger: tasks.takeLedger,
    runPlan,
    prepare(stages, plan = toPlan(stages)) {
      const body = JSON.stringify(plan);
      return () => runPlan(body);
    },
    async stop() {
      tasks.stop();
      await server.stop();
    },
  };
}
