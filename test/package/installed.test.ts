// The package as a user gets it, with the node and npm on PATH. This is the one test that needs the npm registry.
import { once } from "node:events";
import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { startCloudflare } from "../support/cloudflare.ts";
import { BIN, startCommand } from "../support/command.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";

const root = process.cwd();
const npm = (cwd, ...args) => execa("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd });

const packed = folder();
const tarball = path.join(packed, `swarmdex-${manifest.version}.tgz`);
const clientTarball = path.join(packed, `swarmdex-client-${manifest.version}.tgz`);
beforeAll(async () => {
  await npm(root, "pack", "--pack-destination", packed);
  await npm(root, "run", "pack:client", "--", "--pack-destination", packed);
});

/** The files as they are now, committed or not. */
function gitUrl() {
  const dir = folder();
  git(dir, "init", "-b", "main");
  git(root, `--git-dir=${dir}/.git`, `--work-tree=${root}`, "add", "-A");
  git(dir, "commit", "-m", "Snapshot");
  return `git+file://${dir}`;
}

async function tarballUrl() {
  const server = createServer((_, response) => response.end(readFileSync(tarball))).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/swarmdex.tgz`;
}

async function swarmdex(script, cwd, ...args) {
  const { stdout } = await execa(script, [...args, "--json"], { cwd, env: cleanEnv, extendEnv: false });
  return JSON.parse(stdout);
}

async function expectMainJobWorks(script) {
  const subtasks = [
    { id: "a", run: "echo A > a" },
    { id: "b", run: "echo B > b" },
    { id: "both", dependencies: ["a", "b"], run: "cat a b > both" },
  ];
  const { checkout } = repository({ "job.json": JSON.stringify({ verify: "grep B both", subtasks }) });
  const { branch } = await swarmdex(script, checkout, "run", "job.json");
  expect(git(checkout, "show", `${branch}:both`)).toBe("A\nB");
  const failing = swarmdex(script, checkout, "run", "job.json", "--verify", "grep C both");
  await expect(failing).rejects.toThrow("(integrate) failed");
}

/** Compiles consumer.mts in `project`, and runs it against a server. */
async function expectLibraryWorks(project, { url, token }) {
  copyFileSync("test/package/consumer.mts", path.join(project, "consumer.mts"));
  const flags = ["consumer.mts", "--strict", "--target", "es2023", "--resolveJsonModule"];
  const tsc = (...args) => execa(path.join(root, "node_modules/.bin/tsc"), [...flags, ...args], { cwd: project });
  await tsc("--module", "preserve", "--moduleResolution", "bundler", "--noEmit");
  await tsc("--module", "nodenext");
  const program = "console.log(JSON.stringify(await (await import('./consumer.mjs')).use(...process.argv.slice(1))))";
  const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", program, url, token], {
    cwd: project,
  });
  expect(JSON.parse(stdout)).toEqual({
    status: "cancelled",
    lastEvent: "swarm",
    refusal: "unknown_swarm",
    steps: 100,
    parsed: 1,
    faults: [["plan", "subtasks"]],
    schema: "object",
  });
}

const readWorkflow = (cwd) => parse(readFileSync(path.join(cwd, ".github/workflows/swarmdex.yml"), "utf8"));

/** Runs a workflow's steps as GitHub does, and gives the folder that stood for RUNNER_TEMP. */
async function runSteps(cwd, steps, env) {
  const RUNNER_TEMP = folder();
  const GITHUB_PATH = path.join(RUNNER_TEMP, "path");
  const GITHUB_STEP_SUMMARY = path.join(RUNNER_TEMP, "summary");
  const github = { RUNNER_TEMP, GITHUB_PATH, GITHUB_STEP_SUMMARY };
  for (const step of steps) {
    const added = existsSync(GITHUB_PATH) ? `${readFileSync(GITHUB_PATH, "utf8").trim()}:` : "";
    await execa("bash", ["-ec", step], {
      cwd,
      env: { ...env, ...github, PATH: added + cleanEnv.PATH, npm_config_prefer_offline: "true" },
    });
  }
  return RUNNER_TEMP;
}

describe("installed in a project", () => {
  const project = folder({ "package.json": '{ "private": true }' });
  const script = path.join(project, "node_modules/.bin/swarmdex");
  beforeAll(async () => {
    await npm(project, "install", tarball);
  });

  async function serve() {
    const token = "a-token-for-the-installed-server";
    const server = startCommand(["serve", "--port", 0, "--json"], { script, env: { SWARMDEX_TOKEN: token } });
    const [, url] = await server.printed(/"url": "(.*)"/);
    return { url, token };
  }

  test("it holds no source map, and the page that `swarmdex dashboard` serves", () => {
    const files = readdirSync(path.join(project, "node_modules/swarmdex/dist"), { recursive: true });
    expect(files.filter((file) => file.endsWith(".map"))).toEqual([]);
    expect(files).toContain("dashboard/page.txt");
  });

  test("it holds the tokenizer's vocabulary once, and not the library", () => {
    const files = readdirSync(path.join(project, "node_modules/swarmdex"), { recursive: true });
    expect(files.filter((file) => file.endsWith("o200k_base.bin"))).toHaveLength(1);
    expect(existsSync(path.join(project, "node_modules/gpt-tokenizer"))).toBe(false);
  });

  test("it holds the licences of the libraries in its bundles", () => {
    const licences = (bundle) =>
      readFileSync(path.join(project, "node_modules/swarmdex/dist", bundle, "THIRD-PARTY-LICENSES"), "utf8");
    expect(licences("node")).toMatch(/= commander .*\n\n\(The MIT License\)/);
    expect(licences("worker")).toContain("= hono ");
    expect(licences("dashboard")).toContain("= preact ");
  });

  test("the steps of the workflow that `init` writes check and deploy its agents", async () => {
    const [cwd, { url, token }] = [folder(), await serve()];
    await swarmdex(script, cwd, "init");
    const workflow = readWorkflow(cwd);
    const steps = Object.values(workflow.jobs).flatMap((job) => job.steps.flatMap((step) => step.run ?? []));
    const temp = await runSteps(cwd, new Set(steps), { ...workflow.env, SWARMDEX_URL: url, SWARMDEX_TOKEN: token });
    const answer = await fetch(`${url}/v1/templates`, { headers: { authorization: `Bearer ${token}` } });
    expect((await answer.json()).templates).toMatchObject([{ name: "fix" }]);
    expect(readFileSync(path.join(temp, "summary"), "utf8")).toMatch(/added +template fix/);
  });

  test("`deploy-worker` fetches wrangler, and deploys a Worker that passes its smoke test", async () => {
    expect(existsSync(path.join(project, "node_modules/wrangler"))).toBe(false);
    const cloudflare = await startCloudflare("staging");
    onTestFinished(() => cloudflare.stop());
    // Another project's config, which the deploy must not read.
    const cwd = folder({ "wrangler.toml": 'name = "shop"\naccount_id = "another"\n' });
    // npx needs this machine's way to the registry, so the environment is not emptied.
    const env = { ...cloudflare.env, CI: "", SWARMDEX_URL: "", SWARMDEX_TOKEN: "", WRANGLER_LOG_PATH: folder() };
    const { stdout } = await execa(script, ["deploy-worker", "--name", "staging", "--url", cloudflare.workerUrl], {
      cwd,
      env,
    });
    expect(stdout).toMatch(/ swarmdex runner --repo.*64 subtasks ran in a row/s);
    expect(cloudflare).toMatchObject({
      unknown: [],
      databases: [{ name: "staging" }],
      namespaces: [{ title: "staging-catalog" }],
    });
    const tokenFile = path.join(cwd, ".swarmdex/cloudflare", cloudflare.databases[0].uuid, "admin-token");
    const headers = { authorization: `Bearer ${readFileSync(tokenFile, "utf8").trim()}` };
    for (const route of ["/", "/v1/agents/implementer"]) {
      expect((await fetch(cloudflare.workerUrl + route, { headers })).status).toBe(200);
    }
  });

  test("the client and the schemas have their types, and work", async () => {
    await expectLibraryWorks(project, await serve());
  });

  test("swarmdex-client gives the same imports without workerd, on the oldest zod that it allows", async () => {
    const program = folder({ "package.json": '{ "private": true }' });
    const oldestZod = manifest.dependencies.zod.replace("^", "");
    await npm(program, "install", `zod@${oldestZod}`, "--save-exact");
    await npm(program, "install", `swarmdex@file:${clientTarball}`);
    const { packages } = JSON.parse(readFileSync(path.join(program, "package-lock.json"), "utf8"));
    const installed = ["eventsource-parser", "lossless-json", "swarmdex", "zod"].map((name) => `node_modules/${name}`);
    expect(Object.keys(packages)).toEqual(["", ...installed]);
    expect(packages["node_modules/zod"].version).toBe(oldestZod);
    await expectLibraryWorks(program, await serve());
  });
});

test("installed globally with no install script, `run` ends in a merged, verified branch", async () => {
  const prefix = folder();
  await npm(prefix, "install", "--global", "--prefix", prefix, "--ignore-scripts", tarball);
  await expectMainJobWorks(path.join(prefix, "bin/swarmdex"));
});

test.each([
  ["a git URL", gitUrl],
  ["a tarball's URL", tarballUrl],
])("from %s, the workflow installs a swarmdex that works", async (_, source) => {
  const cwd = folder();
  await swarmdex(BIN, cwd, "init", "--package", "https://example.com/swarmdex.tgz");
  const { jobs } = readWorkflow(cwd);
  const [install, check] = jobs.check.steps.flatMap((step) => step.run ?? []);
  const temp = await runSteps(cwd, [install, check], { SWARMDEX_PACKAGE: await source() });
  await expectMainJobWorks(path.join(temp, "swarmdex/node_modules/.bin/swarmdex"));
});
