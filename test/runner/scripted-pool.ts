import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished, vi } from "vitest";
import { startRunner } from "../../runner/index.ts";
import { reportSchema } from "../../schema/runner/protocol.ts";
import { NO_SANDBOX } from "../support/command.ts";
import { cleanEnv, folder } from "../support/files.ts";

vi.stubEnv("HOME", cleanEnv.HOME);

export const TOKEN = "registration-token-0123456789";
export const until = (check) => vi.waitUntil(check, { timeout: 50_000, interval: 10 });

export function assignment({ kind = "subtask", id = "a", run = "true", repo, workspace, subtask, ...rest } = {}) {
  const attempt_id = randomUUID();
  const { after = [], ...overrides } = workspace ?? {};
  return {
    kind,
    attempt_id,
    swarm_id: "s1",
    swarm_name: "tidy",
    attempt: 1,
    agent: null,
    timeout_seconds: 60,
    subtask: {
      ...{
        id,
        name: id,
        instruction: run,
        run,
        specialty: null,
        dependencies: [],
        priority: 0,
        max_steps: 1,
        context: {},
      },
      ...{
        status: "running",
        assigned_agent: null,
        created_at: new Date().toISOString(),
        completed_at: null,
        stage: 0,
      },
      ...{ needs_worktree: null, agent: null, env: {}, setup: null, labels: [], approval: false, max_attempts: 1 },
      ...{ timeout_seconds: 60, placement: "worktree", reason: null, attempts: 1, result: null, truncated: false },
      ...subtask,
    },
    workspace: repo
      ? {
          ...{ mode: "worktree", url: repo.url, ref: null, base: repo.base, setup: null, verify: null, branch: null },
          merge: after.map((each) => each.commit),
          sources: after.map((each) => ({ commit: each.commit, ref: each.ref, subtask: each.id })),
          push_ref: `refs/swarmdex/s1/${attempt_id}`,
          ...overrides,
        }
      : null,
    ...rest,
  };
}

/** Gives a function that ends a time limit of `seconds` now, so that a command need not race a short one. */
export function watchTimeLimits() {
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  return (seconds) => timers.mock.calls.find(([, ms]) => ms === seconds * 1000)[0]();
}

/** The server's side of the protocol, under the test's control. */
export async function scriptedPool() {
  const secret = `whsec_${randomBytes(24).toString("base64")}`;
  const pool = { status: 200, reports: [], cancel: [], registration: null, refused: 0 };
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const answer = (status, value) => response.writeHead(status).end(JSON.stringify(value));
    if (pool.status !== 200) {
      pool.refused += 1;
      return answer(pool.status, { type: "", title: "", status: pool.status, code: "no", detail: "Not now" });
    }
    if (pool.refuses?.(body)) return answer(413, {});
    if (request.url === "/v1/runners") {
      pool.registration = body;
      return answer(201, { id: "r1", secret, token: "runner-token-0123456789", lease_seconds: 1 });
    }
    pool.reports.push(reportSchema.parse(body));
    answer(200, { cancel: pool.cancel });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  async function deliver(start, { cancel = [], key = secret, at = new Date() } = {}) {
    const body = JSON.stringify({ type: "attempts", timestamp: at.toISOString(), data: { start, cancel } });
    const headers = {
      "webhook-id": "m",
      "webhook-timestamp": String(Math.floor(at / 1000)),
      ...(key && { "webhook-signature": new Webhook(key).sign("m", at, body) }),
    };
    return (await fetch(pool.registration.url, { method: "POST", headers, body })).status;
  }

  const of = (list, { attempt_id }) =>
    pool.reports.flatMap((each) => each[list]).filter((each) => each.attempt_id === attempt_id);
  const resultOf = async (given) => ({ id: given.subtask.id, ...(await until(() => of("results", given)[0])) });

  async function start(options) {
    const defaults = { name: "r", dir: folder(), listenPort: 0, repos: [], executors: ["command"], capacity: 16 };
    const runner = await startRunner({
      serverUrl: url,
      token: TOKEN,
      noSandbox: NO_SANDBOX,
      log: () => {},
      ...defaults,
      ...options,
    });
    onTestFinished(runner.stop);
    return runner;
  }

  return Object.assign(pool, {
    url,
    deliver,
    resultOf,
    start,
    logOf: (given) => of("logs", given).reduce((text, chunk) => text + chunk.text, ""),
    async runner(options) {
      const runner = await start(options);
      await runner.registered;
      return runner;
    },
    async run(options) {
      const given = assignment(options);
      await deliver([given]);
      return resultOf(given);
    },
  });
}
