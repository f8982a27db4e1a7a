// A server with the templates and agents as they ship, and a runner with the pinned Claude Code.
import { expect, onTestFinished } from "vitest";
import { packageFile } from "../../cli/package-files.ts";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git } from "../support/files.ts";
import { startServer } from "../support/server.ts";
import { bash, CLAUDE, calling, done, startModel } from "./pinned.ts";

/** Words of each shipped agent's prompt. */
export const REVIEWER = "You review code for faults";
export const IMPLEMENTER = "You make one change to a codebase";
export const RESEARCHER = "You answer one question";
export const DOCS_WRITER = "You keep a project's documentation true";

export const verdict = (approved, feedback) => done("Reviewed", { approved, feedback });
export const editing = (command, result) => [calling(bash(command)), done(result)];
export const branchesOf = (url) => git(url, "for-each-ref", "--format=%(refname:short)", "refs/heads/swarmdex/");

/** All of it stops with the test. */
export async function startShipped(repo, { settings = {}, runnerOptions = [], bin = null } = {}) {
  const [server, model] = await Promise.all([startServer(settings), startModel()]);
  onTestFinished(() => Promise.all([server.stop(), model.stop()]));
  const deployed = await swarmdex(["deploy", packageFile("agents"), "--strict"], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);

  const env = { ...model.env(), ...server.env };
  if (bin) env.PATH += `:${bin}`;
  const place = ["--name", "shipped", "--dir", folder(), "--repo", repo.url, "--listen", 0];
  const executors = ["--executors", "claude,command", "--claude-program", CLAUDE];
  const runner = startCommand(["runner", ...place, ...executors, ...runnerOptions], { env });
  onTestFinished(() => runner.stop());

  /** The swarm, once it has ended or `isReached`. */
  async function waitFor({ id }, isReached = () => false) {
    for (;;) {
      const swarm = await server.get(`/v1/swarms/${id}?wait=1`);
      if (swarm.status !== "running" || isReached(swarm)) return swarm;
    }
  }

  return {
    server,
    waitFor,
    start: (name, inputs = {}) =>
      server.expectStatus(201, "POST", `/v1/templates/${name}/swarms`, { inputs, repo: { url: repo.url } }),
    /** A request gets the replies of the first script whose words it holds. This gives that script's requests. */
    script: (words, ...replies) => Object.assign(model.task(...replies), { instruction: words }).requests,
  };
}
