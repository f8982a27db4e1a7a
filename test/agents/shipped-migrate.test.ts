import { expect, test } from "vitest";
import { git, repository } from "../support/files.ts";
import { subtaskOf } from "../support/server.ts";
import { bash, calling, done } from "./pinned.ts";
import { branchesOf, editing, IMPLEMENTER, RESEARCHER, REVIEWER, startShipped, verdict } from "./shipped.ts";

const INPUTS = { old: 'from "moment"', change: "Use date-fns in place of moment" };
const OLD = 'import format from "moment";\n';
const NEW = 'import { format } from "date-fns";';
const ODD_FOLDER = "packages/web $(app)";

test("each package that the survey finds is migrated, checked and reviewed, once a person has seen the list", async () => {
  const repo = repository({
    "packages/api/dates.js": OLD,
    [`${ODD_FOLDER}/dates.js`]: OLD,
    [`${ODD_FOLDER}/missed.js`]: OLD,
    "moment-shim.js": "export {};\n",
    "CHANGELOG.md": OLD,
  });
  const { server, start, script, waitFor } = await startShipped(repo);
  const packages = ["packages/api", ODD_FOLDER];
  const rewrite = (file) => `echo '${NEW}' > '${file}'`;
  const editItsOwn = calling(bash(`echo '${NEW}' > "$FOLDER/dates.js"`));
  script(RESEARCHER, done("Two packages format dates", { packages }));
  const reviews = script(REVIEWER, verdict(true, "As asked"));
  const cleanUp = script("Remove what only the old way needed", ...editing("git rm moment-shim.js", "Drop the shim"));
  script("missed.js:1:", ...editing(rewrite(`${ODD_FOLDER}/missed.js`), "Move web to date-fns"));
  const firstRounds = script(IMPLEMENTER, editItsOwn, done("Move to date-fns"));

  const held = await waitFor(await start("migrate", INPUTS), (swarm) => swarm.needs_person);
  expect(subtaskOf(held, "migrate"), held.reason).toMatchObject({ waiting_for: { kind: "approval" }, items: packages });
  expect(firstRounds).toEqual([]);

  await server.expectStatus(200, "POST", `/v1/swarms/${held.id}/subtasks/migrate/approve`);
  const swarm = await waitFor(held);
  expect(swarm, swarm.reason).toMatchObject({ status: "completed", branch: "swarmdex/migrate-from-moment" });
  const approved = { verdict: { approved: true } };
  expect(subtaskOf(swarm, "migrate-1")).toMatchObject({ name: "Migrate packages/api", round: 1, ...approved });
  expect(subtaskOf(swarm, "migrate-2")).toMatchObject({ item: ODD_FOLDER, round: 2, ...approved });
  expect(reviews).toHaveLength(3);
  expect(cleanUp[0].text).toContain("Move web to date-fns");
  expect(git(repo.url, "diff", "--name-status", "main", swarm.branch).split("\n")).toEqual([
    "D\tmoment-shim.js",
    "M\tpackages/api/dates.js",
    `M\t${ODD_FOLDER}/dates.js`,
    `M\t${ODD_FOLDER}/missed.js`,
  ]);
  expect(repo.show(`${swarm.branch}:${ODD_FOLDER}/missed.js`)).toBe(NEW);
}, 240_000);

async function runWithEmptySurvey(source) {
  const repo = repository({ "packages/api/dates.js": source });
  const { start, script, waitFor } = await startShipped(repo);
  script(RESEARCHER, done("Nothing uses it", { packages: [] }));
  const edits = script(IMPLEMENTER, done("Unexpected"));
  const swarm = await waitFor(await start("migrate", INPUTS));
  expect(edits).toEqual([]);
  expect(branchesOf(repo.url)).toBe("");
  return swarm;
}

test("with nothing to migrate, nobody is asked and no branch is made", async () => {
  const swarm = await runWithEmptySurvey(NEW);
  expect(swarm, swarm.reason).toMatchObject({ status: "completed", branch: null });
  expect(subtaskOf(swarm, "migrate").skipped_by).toBe("condition");
  expect(subtaskOf(swarm, "clean-up").skipped_by).toBe("condition");
});

test("a use that the survey missed fails the swarm", async () => {
  const swarm = await runWithEmptySurvey(OLD);
  expect(swarm.status).toBe("failed");
  expect(JSON.stringify(subtaskOf(swarm, "leftovers").result)).toContain("packages/api/dates.js:1:");
});
