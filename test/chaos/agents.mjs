// The agents of the chaos run: a runner that speaks the protocol and has a script in place of a model.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const ANSWER = "Take the blue one";
const REPORT_MS = 200;
const LIMITS = ["claude-model", "no-edit", "no-read", "no-shell", "no-web", "other-tools", "read-only", "scoped"];

/** A reviewer approves from the round that its instruction names. Any other agent asks until it has the answer. */
function outcomeOf({ phase, round, subtask: { instruction } }) {
  if (phase === "review") {
    const approved = round >= Number(/Approve from round (\d+)/.exec(instruction)[1]);
    return { success: true, outputs: { approved, feedback: `Round ${round} was read` } };
  }
  return instruction.includes(ANSWER) ? { success: true, result: ANSWER } : { success: false, question: "Which one?" };
}

const THROTTLED = { success: false, error: "429", outage: { service: "model", retry_after_seconds: 1 } };

/** While `model.isDown`, each agent is throttled, and counted in `model.refusals`. */
export async function startAgents(api, origin, model) {
  const results = new Map();
  const hook = http.createServer(async (request, response) => {
    const delivery = await json(request).catch(() => null);
    for (const assignment of delivery?.data.start ?? []) {
      const { attempt_id } = assignment;
      if (model.isDown) model.refusals += 1;
      results.set(attempt_id, {
        attempt_id,
        ...(model.isDown ? THROTTLED : { cost_usd: 0.01, ...outcomeOf(assignment) }),
      });
    }
    response.writeHead(delivery ? 202 : 400).end();
  });
  await once(hook.listen(0, "127.0.0.1"), "listening");
  const { id, token } = await api("POST", "/v1/runners", {
    ...{ name: "agents", url: `http://127.0.0.1:${hook.address().port}/`, protocol: 2, capacity: 3 },
    ...{ executors: ["claude"], limits: { claude: [...LIMITS, "confined"] }, kinds: ["subtask"], repos: [origin] },
  });
  let isStopped = false;
  async function reportAll() {
    for (; !isStopped; await sleep(REPORT_MS)) {
      const sent = [...results.values()];
      await api("POST", `/v1/runners/${id}/reports`, { results: sent }, { authorization: `Bearer ${token}` });
      for (const { attempt_id } of sent) results.delete(attempt_id);
    }
  }
  /** Finds questions as a person would. An answer whose reply was lost is refused when it is sent again. */
  async function answerAll() {
    for (; !isStopped; await sleep(1000)) {
      for (const swarm of (await api("GET", "/v1/swarms?needs_person=true")).swarms) {
        const { subtasks } = await api("GET", `/v1/swarms/${swarm.id}/overview`);
        for (const { id, round } of subtasks.filter(({ waiting_for }) => waiting_for)) {
          await api("POST", `/v1/swarms/${swarm.id}/subtasks/${id}/answer`, { text: ANSWER, round }).catch((error) => {
            if (error.status !== 409) throw error;
          });
        }
      }
    }
  }
  const findings = Promise.all([reportAll(), answerAll()]).then(
    () => [],
    (error) => [error.message],
  );
  /** Gives its findings. */
  return function stop() {
    isStopped = true;
    hook.close().closeAllConnections();
    return findings;
  };
}
