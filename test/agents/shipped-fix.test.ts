// The `fix` template and its agents as they ship, in a local run with the pinned Claude Code.
import { cpSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../cli/package-files.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { CLAUDE, startModel } from "./pinned.ts";
import { editing, IMPLEMENTER, REVIEWER, verdict } from "./shipped.ts";

const TASK = "Totals are off by one cent";
const FINDING = "total.txt:1 still rounds down";

/** A request gets the replies of the first script whose words it holds. */
async function runFix(scripts) {
  const model = await startModel();
  onTestFinished(model.stop);
  const played = scripts.map(([instruction, ...replies]) => Object.assign(model.task(...replies), { instruction }));
  const { checkout } = repository({ "total.txt": "truncates\n" });
  cpSync(packageFile("agents"), path.join(checkout, "agents"), { recursive: true });
  const bin = folder();
  symlinkSync(CLAUDE, path.join(bin, "claude"));
  const env = model.env();
  const ended = await swarmdex(["run", "fix", "--input", `task=${TASK}`, "--json"], {
    cwd: checkout,
    env: { ...env, PATH: `${bin}:${env.PATH}` },
  });
  const branches = git(checkout, "for-each-ref", "--format=%(refname:short)", "refs/heads/swarmdex/");
  return { ...ended, checkout, branches, requests: played.map(({ requests }) => requests) };
}

test("a refusal that stands publishes nothing, and the work is kept", async () => {
  const { exitCode, stdout, stderr, checkout, branches, requests } = await runFix([
    [REVIEWER, verdict(false, FINDING)],
    [IMPLEMENTER, ...editing("echo again >> total.txt", "Try to round the totals")],
  ]);
  expect(exitCode, stderr).toBe(1);
  const swarm = JSON.parse(stdout);
  expect(swarm).toMatchObject({
    status: "failed",
    branch: null,
    subtasks: [{ status: "failed", round: 3, reason: expect.stringContaining(FINDING), verdict: { approved: false } }],
  });
  expect(branches).toBe("");
  expect(requests[0]).toHaveLength(3);
  expect(git(checkout, "show", `${swarm.subtasks[0].result.ref}:total.txt`)).toBe("truncates\nagain\nagain\nagain");
});

test("after one refusal the mended work is published", async () => {
  const { exitCode, stdout, stderr, checkout, branches, requests } = await runFix([
    ["+rounds half up", verdict(true, "It rounds as asked")],
    [REVIEWER, verdict(false, FINDING)],
    [FINDING, ...editing("cat total.txt; echo 'rounds half up' > total.txt", "Round totals half up")],
    [IMPLEMENTER, ...editing("echo 'floors the sum' > total.txt", "Round totals")],
  ]);
  expect(exitCode, stderr).toBe(0);
  const swarm = JSON.parse(stdout);
  expect(swarm.subtasks).toMatchObject([{ round: 2, verdict: { agent: "reviewer", approved: true } }]);
  expect(branches).toBe(swarm.branch);
  expect(git(checkout, "show", `${swarm.branch}:total.txt`)).toBe("rounds half up");
  expect(git(checkout, "log", "-p", swarm.branch)).not.toContain("floors the sum");

  const [[secondReview], [firstReview], secondRound] = requests;
  expect(firstReview.text).toContain(TASK);
  expect(firstReview.text).toContain("+floors the sum");
  expect(firstReview.tools.toSorted()).toEqual(["Glob", "Grep", "Read"]);
  expect(secondRound[0].text).toContain(TASK);
  expect(secondRound[1].text).toContain("floors the sum");
  expect(secondReview.text).toContain(FINDING);
});
