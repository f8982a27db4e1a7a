import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";

const WORKFLOW = ".github/workflows/swarmdex.yml";
const URL = "git+https://git.example.com/acme/swarmdex.git#v1";
const read = (...segments) => readFileSync(path.join(...segments), "utf8");
const agent = (name) => `---\nname: ${name}\ndescription: Does things.\n---\nDo them.\n`;

async function json(cwd, ...args) {
  const ended = await swarmdex([...args, "--json"], { cwd });
  expect(ended.exitCode, ended.stderr).toBe(0);
  return JSON.parse(ended.stdout);
}

test("a new config repository passes its own check, and a second init keeps every edit", async () => {
  const dir = path.join(folder(), "new team");
  const first = await json(folder(), "init", dir);
  expect(first).toMatchObject({ folder: "agents", adopted: false, warnings: [] });
  expect(git(dir, "branch", "--show-current")).toBe("main");
  const { files } = await json(dir, "check", "agents", "--strict");
  expect(files.filter(({ status, message }) => status !== "loaded" || message)).toEqual([]);
  const [, schema] = /\$schema=(.*)/.exec(read(dir, "agents/swarms/fix.yaml"));
  expect(read(dir, "agents/swarms", schema)).toBe(read("dist/swarm.schema.json"));
  // A team that connects the layer sets no token.
  expect(parse(read(dir, WORKFLOW)).jobs).toMatchObject({
    secrets: { steps: [{ id: "missing", if: "env.SWARMDEX_TOKEN == ''" }] },
    deploy: { needs: "secrets", if: "needs.secrets.outputs.has_token == 'true'" },
  });
  expect(existsSync(path.join(dir, parse(read(dir, WORKFLOW)).env.SWARMDEX_PACKAGE))).toBe(true);

  folder(Object.fromEntries(first.files.map((file) => [file.path, agent("mine")])), dir);
  expect((await json(dir, "init")).files.filter(({ status }) => status !== "kept")).toEqual([]);
  for (const file of first.files) expect(read(dir, file.path)).toBe(agent("mine"));
});

test("with --no-workflow there is neither a workflow nor a copy for it to install", async () => {
  const { files } = await json(folder(), "init", "--no-workflow");
  const inGithub = files.map((file) => file.path).filter((file) => file.startsWith(".github/"));
  expect(inGithub).toEqual([".github/swarmdex/swarm.schema.json"]);
});

test("a .claude/ with only skills gets the agents, and keeps its skills in what is deployed", async () => {
  const { checkout } = repository({
    ".claude/skills/style/SKILL.md": agent("style"),
    ".claude/skills/style/guide.md": agent("guide"),
  });
  expect(await json(checkout, "init", "--package", URL)).toMatchObject({ folder: ".claude", warnings: [] });
  const { files } = await json(checkout, "check", ".claude", "--strict");
  const [fix] = parse(read(checkout, ".claude/agents/swarms/fix.yaml")).subtasks;
  expect(files.map(({ name }) => name)).toEqual(expect.arrayContaining(["style", fix.agent, fix.review]));
});

test(".claude/ is adopted in place, and the template uses the agents that it has", async () => {
  const { checkout } = repository({
    ".claude/agents/reviewer.md": agent("reviewer"),
    ".claude/skills/style/SKILL.md": agent("style"),
    ".claude/output-styles/terse.md": agent("terse"),
    ".claude/settings.json": "{}",
  });
  git(checkout, "branch", "-m", "trunk");
  expect(await json(checkout, "init", "--package", URL)).toMatchObject({ folder: ".claude", adopted: true });
  expect(git(checkout, "status", "--porcelain", "-uall").split("\n")).toEqual(
    [".claude/agents/swarms/fix.yaml", ".github/swarmdex/swarm.schema.json", WORKFLOW].map((file) => `?? ${file}`),
  );
  expect(parse(read(checkout, WORKFLOW))).toMatchObject({
    on: { push: { branches: ["trunk"] } },
    env: { SWARMDEX_PACKAGE: URL },
  });
  const { files } = await json(checkout, "check", ".claude", "--strict");
  expect(files.flatMap(({ name }) => name ?? [])).toEqual(["reviewer", "fix", "style"]);
  const { subtasks } = await json(checkout, "run", "fix", "--dry-run");
  expect(subtasks.map((each) => each.agent)).toEqual(["general-purpose"]);
  expect(parse(read(checkout, ".claude/agents/swarms/fix.yaml")).subtasks[0].review).toBe("reviewer");
});

test("the packed copy is committed despite the usual .gitignore, and a file that git still ignores is named", async () => {
  const { checkout } = repository({ ".gitignore": "*.tgz\n*.schema.json\n" });
  const { warnings } = await json(checkout, "init");
  git(checkout, "add", "--all");
  expect(git(checkout, "ls-files")).toContain(".github/swarmdex/swarmdex.tgz");
  expect(warnings).toEqual([expect.stringContaining("git add --force .github/swarmdex/swarm.schema.json")]);
});

test("a team with no reviewer still gets a review", async () => {
  const { checkout } = repository({ "agents/implementer.md": agent("implementer") });
  await json(checkout, "init", "--package", URL);
  const { subtasks } = parse(read(checkout, "agents/swarms/fix.yaml"));
  expect(subtasks).toMatchObject([{ agent: "implementer", review: "general-purpose" }]);
});

test.each(["swarmdex", "swarmdex@latest", "git+https://token@example.com/a.git"])(
  "--package %s is refused",
  async (given) => {
    const cwd = folder();
    expect((await swarmdex(["init", "--package", given], { cwd })).stderr).toContain("--package takes a git URL");
    expect(readdirSync(cwd)).toEqual([]);
  },
);

const WITH_TESTS = { "package.json": '\uFEFF{"scripts":{"test":"node --test"}}' };

test.each([
  [{ ...WITH_TESTS, "package-lock.json": "{}" }, "npm ci", "npm test"],
  [{ ...WITH_TESTS, "pnpm-lock.yaml": "" }, "pnpm install --frozen-lockfile", "pnpm test"],
  [{ "uv.lock": "", "go.sum": "" }, "uv sync --locked && go mod download", "uv run pytest && go test ./..."],
  [{ "README.md": "" }, undefined, undefined],
])("the template's setup, check and verify follow the lockfiles in %j", async (files, setup, verify) => {
  const { checkout } = repository(files);
  expect((await json(checkout, "init", "--package", URL)).warnings).toEqual([]);
  const template = parse(read(checkout, "agents/swarms/fix.yaml"));
  expect([template.setup, template.subtasks[0].check, template.verify]).toEqual([setup, verify, verify]);
  await json(checkout, "check", "agents", "--strict");
});

const scripts = (more) => JSON.stringify({ scripts: { test: "node --test", ...more } });

test.each([
  [{ "package.json": scripts({ prepare: "husky" }) }, ["package-lock.json", "**/package.json", ".npmrc", "patches"]],
  [{ "package.json": scripts(), "lib/package.json": scripts({ prepare: "tsc" }) }, undefined],
])("the template reuses its set-up unless that builds from the source: %j", async (files, inputs) => {
  const { checkout } = repository({ ...files, "package-lock.json": "{}" });
  await json(checkout, "init", "--package", URL);
  expect(parse(read(checkout, "agents/swarms/fix.yaml")).setup_inputs).toEqual(inputs);
  await json(checkout, "check", "agents", "--strict");
});

test("a verify that cannot pass yet is written all the same, with a warning", async () => {
  const { checkout } = repository({ "package.json": "{}", "yarn.lock": "" });
  expect((await json(checkout, "init", "--package", URL)).warnings).toEqual([expect.stringContaining('"test" script')]);
  expect(parse(read(checkout, "agents/swarms/fix.yaml")).verify).toBe("yarn test");
});
