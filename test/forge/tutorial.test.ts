// Every command, file and output of docs/tutorial.md, taken from the page. Only the model is scripted.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../cli/package-files.ts";
import { bash, CLAUDE, calling, done, startModel, write } from "../agents/pinned.ts";
import { DOCS_WRITER, editing, REVIEWER, verdict } from "../agents/shipped.ts";
import { BIN } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { lastingPort } from "../support/ports.ts";
import { eventually, startGitea } from "./gitea.ts";
import { readPage } from "./reader.ts";

const PAGE = "docs/tutorial.md";
const SHOP = {
  "README.md": "# Shop\n",
  "package.json": JSON.stringify({ name: "shop", type: "module", scripts: { test: "node total.test.js" } }),
  "package-lock.json": JSON.stringify({ name: "shop", lockfileVersion: 3, packages: { "": { name: "shop" } } }),
  ".npmrc": "offline=true\naudit=false\nupdate-notifier=false\n",
  "total.js": "export const total = (cents) => cents;\n",
  "total.test.js": 'import { total } from "./total.js";\nif (total(900) !== 900) process.exit(1);\n',
};

const ISSUE = "A total can be negative";
const REFUSAL = "total.js:1 rounds down, so 99.9 cents become 99";
const writeTotal = (formula) => `echo 'export const total = (cents) => ${formula};' > total.js`;

/** Each of the two agents is also told the other's job, before its own. */
function addDiscount(prompt) {
  const name = prompt.split("# Your task").at(-1).includes("Add coupons") ? "coupons" : "shipping";
  return calling(bash(`echo '// ${name}' > ${name}.js`));
}

/** A request gets the replies of the first script whose words it holds. */
const SCRIPTS = [
  [DOCS_WRITER, calling(write("DISCOUNTS.md")), done("Describe the discounts")],
  ["+export const total = (cents) => Math.floor", verdict(false, REFUSAL)],
  [REVIEWER, verdict(true, "It does what was asked")],
  [ISSUE, ...editing(writeTotal("Math.max(0, Math.round(cents))"), "Keep totals from going below zero")],
  ["Add coupons", addDiscount, done("Add the discount")],
  [REFUSAL, ...editing(writeTotal("Math.round(cents)"), "Round totals to the nearest cent")],
  ["Round totals to whole cents", ...editing(writeTotal("Math.floor(cents)"), "Round totals")],
];

/** What the reader has installed. test/package tests the install itself. */
function installedPrograms() {
  const bin = path.join(folder(), "bin");
  mkdirSync(bin);
  symlinkSync(BIN, path.join(bin, "swarmdex"));
  symlinkSync(CLAUDE, path.join(bin, "claude"));
  for (const name of ["npm", "curl", "openssl", "rm"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), path.join(bin, name));
  }
  return bin;
}

test("a reader gets from `init` to the pull request of a /fix", async () => {
  const [gitea, model, port] = await Promise.all([startGitea(), startModel(), lastingPort()]);
  onTestFinished(() => Promise.all([gitea.stop(), model.stop()]));
  for (const [instruction, ...replies] of SCRIPTS) Object.assign(model.task(...replies), { instruction });

  const owner = await gitea.user("acme");
  const repo = await gitea.repository(owner, "shop", SHOP);
  const { checkout, route } = repo;
  const env = { ...model.env(), NO_COLOR: "1" };
  env.PATH += `:${installedPrograms()}`;
  const gitConfig = "[user]\nname = test\nemail = test@example.com\n[credential]\nhelper = store\n";
  folder({ ".gitconfig": gitConfig, ".git-credentials": `${new URL("/", owner.remote(repo.fullName))}\n` }, env.HOME);
  git(checkout, "remote", "set-url", "origin", repo.cloneUrl);

  const scopes = readFileSync(packageFile(PAGE), "utf8").match(/(?<=`)(?:read|write):\w+(?=`)/g);
  const bot = await gitea.user("swarmdex", scopes);
  await repo.invite(bot, "write");
  const ownValues = {
    8787: String(port),
    "https://git.example.com": gitea.url,
    "https://swarmdex.example.com": `http://127.0.0.1:${port}`,
    "TOKEN-FROM-GITEA": bot.token,
  };
  const page = readPage(PAGE, ownValues, { cwd: checkout, env });

  // Install
  const checks = await page.run();
  for (const check of ["git", "claude", "sandbox"]) expect(checks).toMatch(new RegExp(`^ok +${check} `, "m"));

  // Add agents to your repository
  page.compare(await page.run());
  await page.run();
  expect(git(checkout, "status", "--porcelain")).toBe("");

  // Get a reviewed branch
  page.compare(await page.run());
  expect(readFileSync(path.join(checkout, "total.js"), "utf8")).toBe(SHOP["total.js"]);
  await page.run();
  expect(git(checkout, "show", "main:total.js")).toContain("Math.round");

  // Run several agents at once
  folder({ "discounts.yaml": page.next("yaml") }, checkout);
  page.compare(await page.run());
  const added = git(checkout, "diff", "--name-only", "main", "swarmdex/discounts");
  expect(added).toBe("DISCOUNTS.md\ncoupons.js\nshipping.js");

  // Serve the agents to your team
  const firstServer = page.leaveRunningInNewTerminal();
  await firstServer.printed(/The admin token is in/);
  await page.run();
  page.compare(await page.run());

  // Deploy with a push
  await firstServer.pressCtrlC();
  await page.leaveRunningInNewTerminal().printed(/The admin token is in/);
  const connected = await page.run();
  page.compare(connected);
  const secret = await page.type("cat ~/swarmdex-server/webhook-secret");
  await repo.webhook(/URL +(\S+)/.exec(connected)[1], secret);
  folder({ "agents/translator.md": page.next("md") }, checkout);
  await page.run();
  const pushed = git(checkout, "rev-parse", "HEAD");
  await eventually(async () => expect((await owner.get(`${route}/commits/${pushed}/status`)).state).toBe("success"));
  await eventually(() =>
    page.type('curl -fsS -H "Authorization: Bearer $SWARMDEX_TOKEN" "$SWARMDEX_URL/v1/agents/translator"'),
  );
  page.compare(await page.run());

  // Comment /fix on an issue
  page.leaveRunning();
  const issue = await owner.api("POST", `${route}/issues`, { title: ISSUE });
  const comments = `${route}/issues/${issue.number}/comments`;
  await owner.api("POST", comments, { body: page.next("") });
  await eventually(async () => expect(await owner.get(`${route}/pulls`)).toHaveLength(1));
  const [pull] = await owner.get(`${route}/pulls`);
  expect(pull.body).toContain(`Closes #${issue.number}`);
  expect(await owner.get(`${route}/raw/total.js?ref=${pull.head.sha}`)).toContain("Math.max(0, Math.round(cents))");
  await eventually(async () => {
    const reports = (await owner.get(comments)).filter(({ user }) => user.login === bot.login);
    expect(reports).toMatchObject([{ body: expect.stringContaining(pull.html_url) }]);
  });

  expect(page.unread).toEqual([]);
});
