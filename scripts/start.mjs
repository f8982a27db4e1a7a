// `npm start` and, with --stay, `npm run dev`: the real commands, as a user would type them, on a sample repository.
// Other arguments go to the runner.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, readFile, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";

const root = fileURLToPath(new URL("..", import.meta.url));
const [bin, example] = [path.join(root, "bin/swarmdex.js"), "examples/commands.yaml"];
const [stateDir, sample] = [path.resolve(".swarmdex/server"), path.resolve(".swarmdex/sample")];
// Outside the checkout, whose node_modules attempts would otherwise find.
const runnerDir = path.join(tmpdir(), `swarmdex-dev-${createHash("sha256").update(sample).digest("hex").slice(0, 12)}`);
const stay = process.argv.includes("--stay");
const runnerFlags = process.argv.slice(2).filter((flag) => flag !== "--stay");
const services = [];

async function makeSample() {
  const draft = `${sample}.draft`;
  await rm(runnerDir, { recursive: true, force: true });
  await rm(draft, { recursive: true, force: true });
  await cp(path.join(root, "examples/sample"), draft, { recursive: true });
  const git = execa({ cwd: draft, env: { GIT_CONFIG_GLOBAL: "/dev/null" } });
  await git`git init --initial-branch main`;
  await git`git add --all`;
  await git`git -c user.name=swarmdex -c user.email=swarmdex@localhost commit --message ${"Start the shop"}`;
  await rename(draft, sample);
}

/** Detached, so that Ctrl-C reaches `run` alone and the swarm is cancelled while these still answer. */
function startService(args, env) {
  const child = execa(process.execPath, [bin, ...args], { env, detached: true, reject: false, buffer: false });
  let output = "";
  child.stderr.on("data", (chunk) => {
    output = (output + chunk).slice(-2000);
    if (stay && !/^error: /.test(chunk)) process.stderr.write(chunk);
  });
  const failure = child.then(() => Promise.reject(new Error(output.trim() || `swarmdex ${args[0]} ended`)));
  failure.catch(() => undefined);
  services.unshift(child);
  return { child, failure, output: () => output };
}

async function main(interrupted) {
  if (!existsSync(sample)) await makeSample();
  const port = stay ? (process.env.PORT ?? "8787") : "0";
  const server = startService(["serve", "--port", port, "--state", stateDir], {
    SWARMDEX_TOKEN: "",
    SWARMDEX_LOG_LEVEL: process.env.SWARMDEX_LOG_LEVEL ?? "error",
  });
  const listening = new Promise((resolve) => {
    server.child.stderr.on("data", () => {
      const url = /listening on (\S+)\n/.exec(server.output())?.[1];
      if (url) resolve(url);
    });
  });
  const url = await Promise.race([listening, server.failure]);
  const env = { SWARMDEX_URL: url, SWARMDEX_TOKEN: (await readFile(path.join(stateDir, "token"), "utf8")).trim() };

  const where = ["--name", "dev", "--dir", runnerDir, "--repo", sample];
  const defaults = ["--executors", "command", "--capacity", "4"];
  const runner = startService(["runner", ...where, ...defaults, ...runnerFlags], env);
  const watched = (work) => Promise.race([work, server.failure, runner.failure]);
  await watched(execa(process.execPath, [bin, "deploy", path.join(root, "agents")], { env }));

  if (stay) {
    console.log(`\nDashboard: ${url}/#token=${encodeURIComponent(env.SWARMDEX_TOKEN)}`);
    console.log(`\nIn another terminal:\n  export SWARMDEX_URL=${url} SWARMDEX_TOKEN=$(cat .swarmdex/server/token)`);
    console.log(`  node bin/swarmdex.js run ${example}\n`);
    return watched(interrupted);
  }
  const run = execa(process.execPath, [bin, "run", example], { env, stdio: "inherit", reject: false });
  interrupted.then(() => run.kill());
  const { exitCode = 1 } = await watched(run);
  if (exitCode === 0) console.log("\nSee the commits: git -C .swarmdex/sample log --graph --stat --branches");
  process.exitCode = exitCode;
}

const interrupted = new Promise((resolve) => {
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, resolve);
});
await main(interrupted).catch((error) => {
  console.error(error.stderr || error.shortMessage || error.message);
  process.exitCode = 1;
});
for (const service of services) {
  service.kill();
  await service;
}
process.exit();
