import { afterAll, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { swarmdex } from "../support/command.ts";
import { folder, git, repository } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";

const server = await startServer();
afterAll(server.stop);

const client = new Client(server.url, ADMIN_TOKEN);
const agent = (name, prompt) => `---\nname: ${name}\ndescription: Writes verse.\n---\n${prompt}\n`;
const deploy = (layer, prompt, name = "poet") =>
  deployDirectory(client, folder({ "a.md": agent(name, prompt) }), { layer });
const promptIn = (project) => server.get(`/v1/agents/poet/prompt?project=${project}`);
const rollBack = (project, to) => server.call("POST", `/v1/layers/project:${project}/rollback`, { to });
const run = (...args) => swarmdex(args, { env: server.env });

test("each rollback goes one deploy further back, and a number undoes it", async () => {
  for (const prompt of ["One", "Two", "Three"]) await deploy("project:back", prompt);
  expect((await run("rollback", "--layer", "project:back")).stdout).toContain("back to version 2");
  expect(await promptIn("back")).toBe("Two");
  await rollBack("back");
  expect(await promptIn("back")).toBe("One");
  expect((await rollBack("back")).json.code).toBe("no_earlier_version");
  expect((await rollBack("back", "3")).json.current).toMatchObject({ number: 6, restores: 3 });
  expect(await promptIn("back")).toBe("Three");
  expect((await rollBack("back", "3")).json.changed).toBe(false);
  expect((await run("versions", "--layer", "project:back")).stdout).toMatch(/^6 .*current, rollback to 3$/m);
  const page = await server.get("/v1/layers/project:back/versions?limit=4&cursor=3");
  expect([page.versions.map(({ number }) => number), page.next_cursor]).toEqual([[2, 1], null]);
});

test("a commit names a version, and a wrong name changes nothing", async () => {
  const { checkout } = repository({ "agents/a.md": agent("poet", "Committed") });
  await deployDirectory(client, `${checkout}/agents`, { layer: "project:git" });
  await deploy("project:git", "Later");
  const refusals = [await rollBack("git", "9"), await rollBack("git", "%"), await rollBack("never")];
  expect(refusals.map(({ json }) => json.code)).toEqual(["unknown_version", "invalid_request", "unknown_layer"]);
  expect(await promptIn("git")).toBe("Later");
  const commit = git(checkout, "rev-parse", "HEAD");
  expect((await rollBack("git", commit.slice(0, 7))).json.current).toMatchObject({ commit, restores: 1 });
  expect(await promptIn("git")).toBe("Committed");
});

test("agents searches, and says what shadows what", async () => {
  await deploy("user:ada", "Mine", "Plan");
  await deploy("project:web", "Counts syllables", "Plan");
  const { stdout } = await run("agents", "syllable", "--user", "ada", "--layer", "project:web");
  expect(stdout.split("\n").slice(1)).toEqual(["Plan  project (shadows user, builtin)  Writes verse"]);
});

test.each(["agents", "skills"])("%s says that a mistyped layer was never deployed", async (command) => {
  await deploy("project:billing", "Mine");
  const { stderr } = await run(command, "--project", "biling", "--user", "nobody");
  expect(stderr).toMatch(/deployed to user "nobody", so.*deployed to project "biling" \(did you mean "billing"\?\)/s);
  expect((await run(command, "--project", "billing", "--user", "default")).stderr).not.toMatch(/deployed/);
});
