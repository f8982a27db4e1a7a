// Scripted runners that outlast an upgrade: they come back with the credentials that the old server gave them.
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { ALL_LIMITS } from "../../schema/runner/executors.ts";
import { confining } from "../support/confining.ts";
import { lastingPort } from "../support/ports.ts";
import { SETTINGS } from "./swarm-cases.ts";

/** What a runner reports when all goes well. Each attempt makes a commit of its own. */
export function success({ kind, phase, attempt_id, subtask, workspace }) {
  const result = { attempt_id, success: true, result: `Did ${subtask.id}` };
  const commit = createHash("sha1").update(attempt_id).digest("hex");
  if (kind === "publish") return { ...result, commit: workspace.merge[0] };
  if (kind === "resolve") return { ...result, commit };
  if (kind === "integrate") return { ...result, commit, ref: workspace.push_ref };
  if (phase === "review") return { ...result, cost_usd: 0.25, outputs: { approved: true, feedback: "Good" } };
  if (subtask.check) result.check = { passed: true };
  if (workspace?.mode !== "worktree") return { ...result, cost_usd: 0.25 };
  return { ...result, cost_usd: 0.25, commit, ref: workspace.push_ref, changed_files: ["shared.txt"] };
}

/**
 * One listener: each pool's runner is at `/<pool>`, and the `notify` URL at `/notify`. Assignments wait in `received`
 * until `answerWith` gives a function from an assignment to its result, or to `null` to leave it running.
 */
export async function lastingRunners(credentials = {}) {
  const runners = { credentials, received: [], receivedBy: {}, notices: [], notifyStatus: 200, server: null };
  const active = new Map();
  let answer = () => null;

  const listener = http.createServer(async (request, response) => {
    const pool = request.url.slice(1);
    const secret = pool === "notify" ? SETTINGS.SWARMDEX_NOTIFY_SECRET : credentials[pool]?.secret;
    const body = await text(request);
    // The first, empty delivery can overtake the answer to the registration.
    if (!secret) return response.end();
    const { data } = new Webhook(secret).verify(body, request.headers);
    if (pool === "notify") {
      runners.notices.push({ id: request.headers["webhook-id"], data });
      return response.writeHead(runners.notifyStatus).end();
    }
    response.end();
    for (const assignment of data.start) {
      runners.received.push(assignment);
      runners.receivedBy[assignment.attempt_id] = pool;
      active.set(assignment.attempt_id, { pool, assignment });
      void attend(assignment);
    }
  });
  await once(listener.listen(await lastingPort(), "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${listener.address().port}`;

  async function attend(assignment) {
    const result = answer(assignment);
    if (result) await finish(result);
  }

  function report(pool, body) {
    const { id, token } = credentials[pool];
    return runners.server.expectStatus(200, "POST", `/v1/runners/${id}/reports`, body, { token });
  }

  async function finish(result) {
    const { pool } = active.get(result.attempt_id);
    active.delete(result.attempt_id);
    await report(pool, { results: [result] });
  }

  return Object.assign(runners, {
    url,
    report,
    finish,
    running: () => [...active.values()].map(({ assignment }) => assignment),
    async register(pool, fields) {
      const registration = { name: "kept", pool, url: `${url}/${pool}`, capacity: 100, protocol: 2, ...fields };
      const abilities = confining({ executors: ["claude", "command"], limits: { claude: ALL_LIMITS } });
      credentials[pool] = await runners.server.expectStatus(201, "POST", "/v1/runners", {
        ...registration,
        ...abilities,
      });
    },
    async answerWith(script) {
      answer = script;
      await Promise.all(runners.running().map(attend));
    },
    stop: () => listener.close().closeAllConnections(),
  });
}
