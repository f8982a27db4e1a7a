import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { version } from "../../package.json";
import { folder } from "../support/files.ts";
import { scriptedRunner } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";
import { releasesWith } from "./archives.ts";
import { answersOf, fill, KEYED, SETTINGS } from "./scenario.ts";

const RELEASES = path.join(import.meta.dirname, "releases");

async function expectToOpen(release) {
  const stateDir = folder();
  execFileSync("tar", ["-xmzf", path.join(release, "state.tar.gz"), "-C", stateDir]);
  const saved = JSON.parse(readFileSync(path.join(release, "saved.json"), "utf8"));
  const server = await startServer(SETTINGS, stateDir);
  onTestFinished(server.stop);

  // A later version may add fields.
  expect(await answersOf(server, Object.keys(saved.answers))).toMatchObject(saved.answers);
  expect((await server.expectStatus(200, "GET", "/v1/whoami", undefined, { token: saved.token })).name).toBe("kept");
  expect((await server.expectStatus(200, "POST", "/v1/swarms", saved.plan, KEYED)).id).toBe(saved.completed);

  const runner = await scriptedRunner(server, { answer: () => ({}) });
  await server.expectStatus(200, "POST", `/v1/swarms/${saved.waiting}/subtasks/held/approve`);
  await server.expectStatus(200, "POST", `/v1/swarms/${saved.failed}/retry`);
  const ended = [await server.ended({ id: saved.waiting }), await server.ended({ id: saved.failed })];
  expect(ended.map(({ status }) => status)).toEqual(["completed", "completed"]);
  expect(subtaskOf(ended[0], "done").result.result).toBe("Did done");
  expect(new Set(runner.seen.map(({ subtask }) => subtask.id))).toEqual(new Set(["held", "broken", "after"]));
}

test.each(releasesWith("state"))("what %s stored opens whole, and its swarms go on", (name) =>
  expectToOpen(path.join(RELEASES, name)),
);

test("what this version stores opens whole, and its swarms go on", async () => {
  const release = path.join(process.env.SAVE_RELEASE ? RELEASES : folder(), version);
  mkdirSync(release, { recursive: true });
  const stateDir = folder();
  const server = await startServer(SETTINGS, stateDir);
  onTestFinished(server.stop);
  // This fails for a version that is saved already.
  writeFileSync(path.join(release, "saved.json"), `${JSON.stringify(await fill(server), null, 2)}\n`, { flag: "wx" });
  await server.restart(() => execFileSync("tar", ["-czf", path.join(release, "state.tar.gz"), "-C", stateDir, "."]));
  await expectToOpen(release);
});
