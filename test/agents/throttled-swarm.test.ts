// Whole swarms on the pinned Claude Code, whose model refuses for a while or for good.
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCommand, swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { startServer, subtaskOf } from "../support/server.ts";
import { CLAUDE, calling, done, failing, startModel, write } from "./pinned.ts";

const repo = repository({ "README.md": "Owls\n" });
const [model, server] = await Promise.all([startModel(), startServer()]);
const flags = ["--executors", "claude", "--claude-program", CLAUDE, "--model", "small=claude-hiaku-5"];
const runner = startCommand(["runner", "--dir", folder(), "--repo", repo.url, ...flags], {
  env: { ...model.env(), ...server.env },
});

beforeAll(async () => {
  const file = (name, tier) => `---\nname: ${name}\ndescription: An agent\nmodel: ${tier}\n---\nWork.`;
  const agents = folder({ "builder.md": file("builder", "sonnet"), "scout.md": file("scout", "haiku") });
  await swarmdex(["deploy", agents], { env: server.env });
});

afterAll(async () => {
  await runner.stop();
  await Promise.all([server.stop(), model.stop()]);
});

async function run(agent, { instruction }) {
  const subtasks = [{ id: "a", agent, instruction, needs_worktree: true, max_attempts: 1 }];
  return server.ended(await server.submit({ repo: { url: repo.url }, subtasks }));
}

test("a misspelt model fails its subtask with the cause, and leaves the runner ready", async () => {
  const swarm = await run("scout", model.task(failing(404, "No such model")));
  expect(subtaskOf(swarm, "a").result.error).toMatch(/^No runner that could take this has the model .*claude-hiaku-5/);
  expect((await server.get("/v1/runners")).runners).toMatchObject([{ state: "ready", reason: null }]);
});

test("what an agent wrote before a throttle is gone on from, and ends in one commit", async () => {
  const task = model.task(calling(write("before")), failing(429, "Slow down"));
  task.laterReplies = [calling(write("after")), done("Wrote both")];
  const swarm = await run("builder", task);
  expect(swarm.status, swarm.reason).toBe("completed");
  expect(subtaskOf(swarm, "a")).toMatchObject({ attempts: 1, result: { changed_files: ["after", "before"] } });
  expect(git(repo.url, "diff", "--name-only", "main", swarm.branch)).toBe("after\nbefore");
  expect(git(repo.url, "rev-list", "--count", "--no-merges", `main..${swarm.branch}`)).toBe("1");
  expect(task.requests.at(-1).text).toContain("Go on from it");
});
