// Swarms that a release left at each kind of wait and end, with their pools and runners, go on under today's code.
import path from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DAY_MS } from "../../schema/time.ts";
import { until } from "../support/scripted-runner.ts";
import { startServer } from "../support/server.ts";
import { unpack, versionsWith } from "./archives.ts";
import { lastingRunners, success } from "./lasting-runners.ts";
import { saveSwarms } from "./save-swarms.ts";
import { answersOf } from "./scenario.ts";
import { replaceAddress, replaceTime } from "./state-files.ts";
import { ALL_KINDS, CASES, NEW_PLAN, PASSING_FAULT, POOLS, REPO, SETTINGS } from "./swarm-cases.ts";

describe.each(versionsWith("swarms"))("the swarms of %s", (version) => {
  let server: Awaited<ReturnType<typeof startServer>>;
  let runners: Awaited<ReturnType<typeof lastingRunners>>;
  let saved: Awaited<ReturnType<typeof saveSwarms>>;

  beforeAll(async () => {
    const unpacked = await unpack(version, "swarms", saveSwarms);
    saved = unpacked.saved;
    runners = await lastingRunners(saved.credentials);
    const stateDir = path.join(unpacked.dir, "state");
    replaceAddress(stateDir, saved.url, runners.url);
    // An upgrade takes minutes, not the months after which a pool may forget a runner.
    replaceTime(stateDir, "PoolObject", "seen_at", Date.now());
    if (version !== "0.1.0") replaceTime(stateDir, "PoolObject", "expires_at", Date.now() + DAY_MS);
    server = await startServer(SETTINGS, stateDir);
    runners.server = server;
    // Why a swarm waits depends on whether its pool's runners were heard from lately.
    for (const pool of Object.keys(saved.credentials)) await runners.report(pool, {});
  }, 120_000);

  afterAll(async () => {
    await server?.stop();
    runners?.stop();
  });

  // A later version may add fields.
  const expectAnswers = async (answers) => expect(await answersOf(server, Object.keys(answers))).toMatchObject(answers);

  test("are listed as needing a person if they wait for one, before they wake and after", async () => {
    const names = ["waiting for an answer", "waiting for approval", "waiting for its plan's approval"].filter(
      (name) => saved.swarms[name],
    );
    const waiting = async () => (await server.get("/v1/swarms?needs_person=true")).swarms;
    expect((await waiting()).map(({ name }) => name).sort()).toEqual(names);
    for (const { id } of await waiting()) expect((await server.get(`/v1/swarms/${id}`)).needs_person).toBe(true);
    expect((await waiting()).map(({ needs_person }) => needs_person)).toEqual(names.map(() => true));
    const found = await server.get(`/v1/swarms?needs_person=true&q=${encodeURIComponent(REPO)}`);
    expect(found.swarms.map(({ name }) => name)).toEqual(["waiting for approval"]);
  });

  test("give the answers that they gave", async () => {
    for (const { answers } of Object.values(saved.swarms)) await expectAnswers(answers);
  });

  test("are read and listed from D1 alone once they have expired", async () => {
    await expectAnswers(saved.expired.answers);
    for (const id of saved.expired.ids) await server.expectStatus(410, "POST", `/v1/swarms/${id}/retry`);
  });

  test("tell `notify` of the end that it missed, under the same id", async () => {
    const { id } = saved.swarms["an end that notify has not been told"];
    expect(await until(() => runners.notices[0])).toMatchObject({
      id: saved.noticeId,
      data: { id, status: "completed" },
    });
  });

  describe("go on to their ends", () => {
    beforeAll(async () => {
      await runners.answerWith((given) => ({ ...success(given), ...(given.subtask.id === "plan" && NEW_PLAN) }));
      // A fault makes the server write the next assignment itself, from what the release stored.
      const results = saved.running.map((given) => {
        return { ...success(given), ...(!CASES[given.swarm_name].keepsLease && PASSING_FAULT) };
      });
      await runners.report("default", { results });
      // The default pool's runner goes on with the registration, secret and token that the release gave it. That of
      // 0.1.0 confines nothing, so the pool needs another for its agents.
      await runners.register("upgraded", { name: "upgraded", pool: "default", kinds: ALL_KINDS, repos: [REPO] });
      const lacking = Object.keys(POOLS).filter((pool) => pool !== "default");
      for (const pool of lacking) await runners.register(pool, { kinds: ALL_KINDS, repos: [REPO] });
    });

    test.for(Object.keys(CASES))("%s", async (name, { skip }) => {
      const { resume, runs, told = {}, merges } = CASES[name];
      skip(!saved.swarms[name], "This case is newer than the release");
      const { id } = saved.swarms[name];
      if (resume) await server.expectStatus(200, "POST", `/v1/swarms/${id}/${resume[0]}`, resume[1]);
      const swarm = await server.ended({ id });
      expect(swarm.status, swarm.reason).toBe("completed");

      const given = runners.received.filter(({ swarm_id }) => swarm_id === id);
      expect(swarm.confined).toBe(true);
      for (const { attempt_id, confined } of given.filter(({ agent }) => agent)) {
        expect(confined).toBe(true);
        if (version === "0.1.0") expect(runners.receivedBy[attempt_id]).not.toBe("default");
      }
      const subtasks = given.filter(({ kind }) => kind === "subtask").map(({ subtask }) => subtask);
      expect(subtasks.map((subtask) => subtask.id).sort()).toEqual(runs);
      for (const [subtaskId, words] of Object.entries(told)) {
        const { instruction, context } = subtasks.find((subtask) => subtask.id === subtaskId);
        expect(instruction + JSON.stringify(context)).toMatch(words);
      }
      if (CASES[name].plan.repo) expect(swarm.branch).toBe(`swarmdex/${id}`);
      if (merges) {
        const { workspace } = given.findLast(({ kind }) => kind === "integrate");
        const commitOf = (subtaskId) => swarm.subtasks.find((subtask) => subtask.id === subtaskId).result.commit;
        expect(workspace.merge.toSorted()).toEqual(merges.map(commitOf).sort());
      }

      const statusesOf = (list) => Object.fromEntries(list.map((subtask) => [subtask.id, subtask.status]));
      const recorded = async () => statusesOf((await server.get(`/v1/subtasks?swarm=${id}`)).subtasks);
      await expect.poll(recorded, { timeout: 20_000 }).toEqual(statusesOf(swarm.subtasks));
    });
  });
});
