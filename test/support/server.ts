import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, vi } from "vitest";
import { startWorkerd } from "../../cli/serve/workerd.ts";
import { describeDelivery } from "../../worker/triggers/hook-answer.ts";
import { lastingPort } from "./ports.ts";

export const ADMIN_TOKEN = "test-admin-token-0123456789abcdef";

/** The built Worker on real workerd, in a folder of its own, which `stop` removes. */
export async function startServer(settings = {}, existingStateDir = undefined, start = startWorkerd) {
  const stateDir = existingStateDir ?? mkdtempSync(path.join(tmpdir(), "swarmdex-server-"));
  const options = {
    port: await lastingPort(),
    stateDir,
    settings: { SWARMDEX_TOKEN: ADMIN_TOKEN, SWARMDEX_LOG_LEVEL: "error", ...settings },
  };
  let workerd = await start({ ...options, isTemporary: !existingStateDir });
  const { url } = workerd;

  async function call(method, route, body, { token = ADMIN_TOKEN, headers = {} } = {}) {
    const response = await fetch(url + route, {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        "content-type": "application/json",
        ...headers,
      },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
    const text = await response.text();
    const json = text && /json/.test(response.headers.get("content-type")) ? JSON.parse(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  }

  async function expectStatus(status, ...request) {
    const answer = await call(...request);
    expect(answer.status, `${request[0]} ${request[1]}: ${answer.text.slice(0, 500)}`).toBe(status);
    return answer.json ?? answer.text;
  }

  const get = (route) => expectStatus(200, "GET", route);

  /** Sends an event. A hook answers before it has decided if the machine is busy, so this waits for the decision. */
  async function hook(route, body, headers) {
    const answer = await call("POST", route, body, { token: null, headers });
    if (!answer.json?.ignored?.startsWith("Not decided yet")) return answer;
    if (answer.json.delivery === null) return hook(route, body, headers);
    const read = () => get(`/v1/deliveries/${answer.json.delivery}`);
    const decided = await vi.waitUntil(() => read().then((each) => !each.pending && each), { timeout: 45_000 });
    return { ...answer, json: describeDelivery(decided) };
  }

  return {
    url,
    hook,
    env: { SWARMDEX_URL: url, SWARMDEX_TOKEN: ADMIN_TOKEN },
    call,
    expectStatus,
    get,
    submit: (plan) => expectStatus(201, "POST", "/v1/swarms", plan),
    async ended({ id }) {
      const swarm = await get(`/v1/swarms/${id}?wait=30`);
      expect(swarm.status, swarm.reason).not.toBe("running");
      return swarm;
    },
    async restart(whileDown = async () => {}) {
      await workerd.stop();
      await whileDown();
      workerd = await start(options);
    },
    /** Stops it, and leaves its folder. */
    halt: () => workerd.stop(),
    async stop() {
      await workerd.stop();
      rmSync(stateDir, { recursive: true, force: true });
    },
  };
}

export const subtaskOf = (swarm, id) => swarm.subtasks.find((each) => each.id === id);
