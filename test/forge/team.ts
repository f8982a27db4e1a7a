// A team on a real Gitea: its accounts, a swarmdex server that is connected to it, and repositories with runners.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { packageFile } from "../../cli/package-files.ts";
import { CLAUDE, startModel } from "../agents/pinned.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { eventually, startGitea } from "./gitea.ts";

const SECRET = "a-secret-for-tests";

// Not in a folder called bin, as where its archive was unpacked. The sandbox has to show it all the same.
const lfsBin = folder();
symlinkSync(execFileSync("sh", ["-c", "command -v git-lfs"], { encoding: "utf8" }).trim(), `${lfsBin}/git-lfs`);

/** The shipped agents and templates, with the one edit that the manual asks for. */
function pushShippedAgents(catalog) {
  cpSync(packageFile("agents"), path.join(catalog.checkout, "agents"), { recursive: true });
  const fix = readFileSync(packageFile("agents", "swarms", "fix.yaml"), "utf8");
  catalog.push({ "agents/swarms/fix.yaml": fix.replace(/^# verify: .*/m, "verify: grep -q . total.txt") });
}

export async function startTeam() {
  const gitea = await startGitea();
  const [owner, maintainer, reader, builder] = [
    await gitea.user("acme"),
    await gitea.user("maintainer"),
    await gitea.user("reader"),
    await gitea.user("builder", ["write:repository"]),
  ];
  const bot = await gitea.user("swarmdex", ["write:issue", "write:repository", "read:user", "read:organization"]);
  const server = await startServer({
    SWARMDEX_GITEA_URL: gitea.url,
    SWARMDEX_GITEA_TOKEN: bot.token,
    SWARMDEX_GITEA_WEBHOOK_SECRET: SECRET,
  });

  /** A repository that is set up as the manual says. */
  async function repository(name, files = {}) {
    const repo = await gitea.repository(owner, name, { "total.txt": "truncates\n", ...files });
    const { route } = repo;
    await repo.invite(bot, "write");
    await repo.invite(maintainer, "write");
    await repo.invite(builder, "write");
    await repo.invite(reader, "read");
    await repo.webhook(`${server.url}/hooks/gitea`, SECRET);

    const statuses = async (sha) => (await owner.get(`${route}/commits/${sha}/status`)).statuses ?? [];
    const swarms = async () => (await server.get(`/v1/swarms?q=${repo.fullName}`)).swarms;
    return {
      ...repo,
      swarms,
      openIssue: (title) => reader.api("POST", `${route}/issues`, { title }),
      comment: (user, { number }, body) => user.api("POST", `${route}/issues/${number}/comments`, { body }),
      pulls: () => owner.get(`${route}/pulls?state=all`),
      head: async (branch) => (await owner.get(`${route}/branches/${branch}`)).commit.id,
      read: (file, ref) => owner.get(`${route}/raw/${file}?ref=${ref}`),
      /** The texts of swarmdex's comments on an issue or a pull request. */
      async reports({ number }) {
        const comments = await owner.get(`${route}/issues/${number}/comments`);
        return comments.filter(({ user }) => user.login === bot.login).map(({ body }) => body);
      },
      /** The commit's status whose name matches, once it is no longer pending. */
      settledStatus: (sha, name) =>
        eventually(async () => {
          const found = (await statuses(sha)).find(({ context }) => name.test(context));
          expect(found?.status ?? "pending").not.toBe("pending");
          return found;
        }),
      /** The repository's newest swarm, once there are `count` and it has ended. */
      ended: (count = 1) =>
        eventually(async () => {
          const listed = await swarms();
          expect(listed).toHaveLength(count);
          const swarm = await server.get(`/v1/swarms/${listed[0].id}`);
          expect(swarm.status, JSON.stringify(swarm.subtasks)).not.toBe("running");
          return swarm;
        }),
    };
  }

  /**
   * A confined runner for `repo`, with Claude Code on a scripted model, until the test ends.
   * A request gets the replies of the first script whose words it holds. Gives each script's requests.
   */
  async function startRunner(repo, scripts) {
    const model = await startModel();
    const played = scripts.map(([instruction, ...replies]) => Object.assign(model.task(...replies), { instruction }));
    const env = { ...model.env(), ...server.env };
    folder({ ".git-credentials": `${new URL("/", builder.remote(repo.fullName))}\n` }, env.HOME);
    git(env.HOME, "config", "--file", ".gitconfig", "credential.helper", "store");
    const flags = ["--dir", folder(), "--repo", repo.cloneUrl, "--executors", "claude,command"];
    const runner = startCommand(["runner", ...flags, "--claude-program", CLAUDE], {
      env: { ...env, PATH: `${env.PATH}:${lfsBin}` },
    });
    onTestFinished(async ({ task }) => {
      await runner.stop();
      await model.stop();
      if (task.result.state === "fail") console.error(runner.output());
    });
    return { output: runner.output, requests: played.map(({ requests }) => requests) };
  }

  const catalog = await repository("catalog");
  pushShippedAgents(catalog);
  const connected = await swarmdex(["connect"], { cwd: catalog.checkout, env: server.env });
  expect(connected.exitCode, connected.stdout + connected.stderr).toBe(0);
  await eventually(async () => expect((await server.get("/v1/templates")).templates).not.toEqual([]));

  return {
    ...{ gitea, server, owner, maintainer, reader, catalog, repository, startRunner },
    stop: () => Promise.all([server.stop(), gitea.stop()]),
  };
}
