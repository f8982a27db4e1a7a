// The package as a user gets it. This is the one test that needs the npm registry.
import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { startCloudflare } from "../support/cloudflare.ts";
import { startCommand } from "../support/command.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";

const root = process.cwd();
const npm = (cwd, ...args) => execa("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd });

async function packed() {
  const dir = folder();
  await npm(root, "pack", "--pack-destination", dir);
  return path.join(dir, readdirSync(dir)[0]);
}

/** The files as they are now, committed or not. */
function gitUrl() {
  const dir = folder();
  git(dir, "init", "-b", "main");
  git(root, `--git-dir=${dir}/.git`, `--work-tree=${root}`, "add", "-A");
  git(dir, "commit", "-m", "Snapshot");
  return `git+file://${dir}`;
}

describe.concurrent.each([
  ["npm pack", packed],
  ["a git URL", gitUrl],
])("installed from %s", (_, source) => {
  const project = folder({ "package.json": '{ "private": true }' });
  const script = path.join(project, "node_modules/.bin/swarmdex");
  beforeAll(async () => {
    await npm(project, "install", await source());
  });

  async function swarmdex(cwd, ...args) {
    const { stdout } = await execa(script, [...args, "--json"], { cwd, env: cleanEnv, extendEnv: false });
    return JSON.parse(stdout);
  }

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

  test("`run` ends in a merged, verified branch", async () => {
    const subtasks = [
      { id: "a", run: "echo A > a" },
      { id: "b", run: "echo B > b" },
      { id: "both", dependencies: ["a", "b"], run: "cat a b > both" },
    ];
    const { checkout } = repository({ "job.json": JSON.stringify({ verify: "grep B both", subtasks }) });
    const { branch } = await swarmdex(checkout, "run", "job.json");
    expect(git(checkout, "show", `${branch}:both`)).toBe("A\nB");
    await expect(swarmdex(checkout, "run", "job.json", "--verify", "grep C both")).rejects.toThrow(
      "(integrate) failed",
    );
  });

  test("the steps of the workflow that `init` writes check and deploy its agents", async () => {
    const [cwd, temp, { url, token }] = [folder(), folder(), await serve()];
    await swarmdex(cwd, "init");
    const workflow = parse(readFileSync(path.join(cwd, ".github/workflows/swarmdex.yml"), "utf8"));
    const steps = Object.values(workflow.jobs).flatMap((job) => job.steps.flatMap((step) => step.run ?? []));
    const GITHUB_PATH = path.join(temp, "path");
    const GITHUB_STEP_SUMMARY = path.join(temp, "summary");
    const env = {
      ...workflow.env,
      RUNNER_TEMP: temp,
      GITHUB_PATH,
      GITHUB_STEP_SUMMARY,
      SWARMDEX_URL: url,
      SWARMDEX_TOKEN: token,
    };
    for (const step of new Set(steps)) {
      const added = existsSync(GITHUB_PATH) ? `${readFileSync(GITHUB_PATH, "utf8").trim()}:` : "";
      await execa("bash", ["-ec", step], {
        cwd,
        env: { ...env, PATH: added + cleanEnv.PATH, npm_config_prefer_offline: "true" },
      });
    }
    const answer = await fetch(`${url}/v1/templates`, { headers: { authorization: `Bearer ${token}` } });
    expect((await answer.json()).templates).toMatchObject([{ name: "fix" }]);
    expect(readFileSync(GITHUB_STEP_SUMMARY, "utf8")).toMatch(/added +template fix/);
  });

  test("`deploy-worker` fetches wrangler, and deploys a Worker that passes its smoke test", async ({
    onTestFinished,
  }) => {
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
    copyFileSync("test/package/consumer.mts", path.join(project, "consumer.mts"));
    const tsc = (...args) => execa(path.join(root, "node_modules/.bin/tsc"), [...flags, ...args], { cwd: project });
    const flags = ["consumer.mts", "--strict", "--target", "es2023", "--resolveJsonModule"];
    await tsc("--module", "preserve", "--moduleResolution", "bundler", "--noEmit");
    await tsc("--module", "nodenext");
    const { url, token } = await serve();
    const program = "console.log(JSON.stringify(await (await import('./consumer.mjs')).use(...process.argv.slice(1))))";
    const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", program, url, token], {
      cwd: project,
    });
    expect(JSON.parse(stdout)).toEqual({
      status: "cancelled",
      refusal: "unknown_swarm",
      steps: 100,
      parsed: 1,
      schema: "object",
    });
  });
});
