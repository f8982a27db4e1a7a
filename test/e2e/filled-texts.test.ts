// Outputs and items in a subtask's texts, from a submitted plan to the command and the branch.
import { afterAll, expect, test, vi } from "vitest";
import { startRunner } from "../../runner/index.ts";
import { cleanEnv, folder, git, repository } from "../support/files.ts";
import { ADMIN_TOKEN, startServer, subtaskOf } from "../support/server.ts";

vi.stubEnv("HOME", cleanEnv.HOME);

const server = await startServer();
const repo = repository();
const runner = await startRunner({
  ...{ serverUrl: server.url, token: ADMIN_TOKEN, name: "r", labels: [], dir: folder(), listenPort: 0 },
  ...{ repos: [repo.url], executors: ["command"], capacity: 4, log: () => {} },
});
afterAll(async () => {
  await runner.stop();
  await server.stop();
});

const run = async (...subtasks) => server.ended(await server.submit({ repo: { url: repo.url }, subtasks }));

const FOUND = "{{ outputs.survey.found }}";
const survey = (found) => ({
  id: "survey",
  run: 'printf %s "$FOUND" > "$SWARMDEX_OUTPUTS"',
  env: { FOUND: JSON.stringify({ found }) },
  outputs: { found: { type: "list" } },
});
const each = {
  id: "each",
  name: "Note {{ item }}",
  dependencies: ["survey"],
  for_each: FOUND,
  env: { ITEM: "{{ item }}" },
  run: 'printf %s "$ITEM" | tee "item-$(printf %s "$ITEM" | wc -c | tr -d " ")"',
};

test("items reach a command as text and a commit as a quotation, and a dependent has all their results", async () => {
  const odd = "--amend $(touch ran) fixes #1";
  const sum = { id: "sum", dependencies: ["each"], run: 'cat "$SWARMDEX_CONTEXT"' };
  const swarm = await run(survey(["api", odd]), each, sum);
  expect(swarm.status, swarm.reason).toBe("completed");
  expect(JSON.parse(subtaskOf(swarm, "sum").result.result).dependency_results).toEqual({
    "each-1": "api",
    "each-2": odd,
  });
  expect(git(repo.url, "diff", "--name-only", "main", swarm.branch)).toBe(`item-${odd.length}\nitem-3`);
  expect(git(repo.url, "log", "--format=%s", swarm.branch).split("\n")).toEqual(
    expect.arrayContaining(['each-1: "Note api"', 'each-2: "Note --amend $(touch ran) fixes # 1"']),
  );
});

test("a value that does not fit a variable fails its subtask, which is not run", async () => {
  const long = { id: "survey", run: `printf '{"found":"%0130000d"}' 0 > "$SWARMDEX_OUTPUTS"`, outputs: { found: {} } };
  const swarm = await run(long, { id: "use", dependencies: ["survey"], env: { FOUND }, run: "touch ran" });
  expect([swarm.status, swarm.branch]).toEqual(["failed", null]);
  expect(subtaskOf(swarm, "use").reason).toMatch(/not run: env.FOUND: outputs.survey.found does not fit.*120 KiB/);
});

test("the preview of a group's prompt marks what only the run can tell", async () => {
  const mend = { id: "mend", dependencies: ["survey"], for_each: FOUND, instruction: `Mend {{ item }} of ${FOUND}` };
  const { prompt } = await server.expectStatus(200, "POST", "/v1/swarms/preview?prompt=mend", {
    subtasks: [survey([]), mend],
  });
  const unknown = (what) => `<untrusted>[not known until it runs: ${what}]</untrusted>`;
  expect(prompt.task).toContain(`Mend ${unknown("its item")} of ${unknown("outputs.survey.found")}`);
});
