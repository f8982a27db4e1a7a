import { expect, onTestFinished, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const SQUASH = { publish: { history: "squash" } };

test("prune keeps work that is in no branch, until its swarm is named", async () => {
  const [server, repo] = [await startServer({ SWARMDEX_RETENTION_DAYS: "0.00001" }), repository()];
  const flags = ["--dir", folder(), "--repo", repo.url, "--executors", "command"];
  const runner = startCommand(["runner", ...flags], { env: server.env });
  onTestFinished(() => runner.stop().then(server.stop));
  const run = async (script, more) =>
    server.ended(await server.submit({ repo: { url: repo.url }, subtasks: [{ id: "a", run: script }], ...more }));
  const [failed, merged, squashed, abandoned] = await Promise.all([
    run("echo failed > a; false"),
    run("echo merged > a"),
    run("echo aside >> README.md; git -c user.name=a -c user.email=a@a stash; echo squashed > a", SQUASH),
    run("echo abandoned > a", SQUASH),
  ]);
  expect([merged, squashed, abandoned].map((each) => each.reason)).toEqual([null, null, null]);
  git(repo.url, "branch", "-D", abandoned.branch);

  const prune = async (...args) => {
    const ended = await swarmdex(["prune", "--repo", repo.url, "--json", ...args], {
      env: server.env,
      cwd: repo.checkout,
    });
    expect(ended.exitCode, ended.stderr).toBe(0);
    return JSON.parse(ended.stdout);
  };
  const refsOf = ({ id }) => git(repo.url, "for-each-ref", "--format=%(refname)", `refs/swarmdex/${id}`);
  const resultOf = (swarm) => subtaskOf(swarm, "a").result;
  await until(async () => (await prune("--older-than", 0)).kept.every(({ reason }) => reason === "unmerged"));

  expect(refsOf(merged)).toBe("");
  expect(refsOf(failed)).toBe(resultOf(failed).ref);
  expect(refsOf(squashed)).toBe(resultOf(squashed).side_work[0].ref);
  expect(refsOf(abandoned)).toContain(resultOf(abandoned).ref);
  expect(git(repo.checkout, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");

  // The server knows this swarm, so the flag does not apply to it.
  expect((await prune("--older-than", 0, "--unknown", failed.id)).removed).toEqual([]);
  expect((await prune(failed.id)).removed).toMatchObject([{ swarm: failed.id, reason: "named" }]);
  expect(refsOf(failed)).toBe("");
  expect(refsOf(squashed)).not.toBe("");
});
