// A runner for commands, as a stranger would write it from docs/reference/runner-protocol.md and /v1/openapi.json.
// It imports nothing of swarmdex, so a change to the server that breaks it breaks the runners that others have written.
import { execFile, spawn } from "node:child_process";
import { createHmac, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { mkdtemp } from "node:fs/promises";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const SIGNATURE_TOLERANCE_SECONDS = 300;
const IDENTITY = ["-c", "user.name=small runner", "-c", "user.email=small-runner@localhost"];

/** Standard Webhooks: an HMAC of the id, the time and the body, keyed by the base64 that follows `whsec_`. */
function isSigned(secret, headers, body) {
  const timestamp = headers["webhook-timestamp"];
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= SIGNATURE_TOLERANCE_SECONDS;
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const digest = createHmac("sha256", key).update(`${headers["webhook-id"]}.${timestamp}.${body}`).digest("base64");
  const expected = Buffer.from(`v1,${digest}`);
  const offered = (headers["webhook-signature"] ?? "").split(" ").map((signature) => Buffer.from(signature));
  return isRecent && offered.some((each) => each.length === expected.length && timingSafeEqual(each, expected));
}

/** One assignment, in an empty folder of its own. Each method named after a `kind` gives that kind's result. */
class Attempt {
  constructor(assignment, { cwd, env, signal, log }) {
    this.assignment = assignment;
    this.workspace = assignment.workspace;
    this.options = { cwd, env };
    this.signal = signal;
    this.log = log;
  }

  async resolve() {
    const { url, ref, push_ref } = this.workspace;
    await this.git("init");
    await this.git("fetch", url, ref ?? "HEAD");
    const commit = await this.git("rev-parse", "FETCH_HEAD^{commit}");
    await this.git("push", url, `${commit}:${push_ref}`);
    return { success: true, commit };
  }

  async subtask() {
    const { subtask } = this.assignment;
    if (!this.workspace) return this.shell(subtask.run);
    const conflict = await this.checkOut();
    if (conflict) return conflict;
    const start = await this.git("rev-parse", "HEAD");
    const setup = await this.shell(this.workspace.setup ?? "");
    if (!setup.success) return setup;
    const outcome = await this.shell(subtask.run);
    await this.git("add", "--all");
    if (await this.git("status", "--porcelain")) await this.git("commit", "--message", subtask.name);
    return { ...outcome, ...(await this.pushUnless(start)) };
  }

  async integrate() {
    const conflict = await this.checkOut();
    if (conflict) return conflict;
    const pushed = await this.pushUnless(this.workspace.base);
    const setup = await this.shell(this.workspace.setup ?? "");
    if (!setup.success) return setup;
    const verified = await this.shell(this.workspace.verify ?? "");
    const hasFailedItself = !verified.success && !verified.timed_out;
    return { ...verified, ...pushed, fault: hasFailedItself ? "verify" : null };
  }

  async publish() {
    const { url, merge, branch } = this.workspace;
    await this.fetch();
    await this.git("push", url, `${merge[0]}:refs/heads/${branch}`);
    return { success: true, commit: merge[0] };
  }

  /** The base is pinned among the swarm's refs, beside the commits to merge. */
  async fetch() {
    const refs = `refs/swarmdex/${this.assignment.swarm_id}/*`;
    await this.git("init");
    await this.git("fetch", this.workspace.url, `${refs}:${refs}`);
  }

  /** Gives a result only if the commits conflict. */
  async checkOut() {
    await this.fetch();
    await this.git("switch", "--detach", this.workspace.base);
    for (const commit of this.workspace.merge) {
      try {
        await this.git("merge", "--no-edit", commit);
      } catch (error) {
        const files = await this.git("diff", "--name-only", "--diff-filter=U");
        if (!files) throw error;
        return { success: false, fault: "conflict", error: `Conflict in ${files}` };
      }
    }
    return null;
  }

  async pushUnless(unchanged) {
    const { url, push_ref } = this.workspace;
    const commit = await this.git("rev-parse", "HEAD");
    if (commit === unchanged) return { commit: null };
    await this.git("push", url, `${commit}:${push_ref}`);
    return { commit, ref: push_ref };
  }

  async git(...args) {
    const { stdout } = await promisify(execFile)("git", [...IDENTITY, ...args], this.options);
    return stdout.trim();
  }

  async shell(script) {
    const { subtask, timeout_seconds } = this.assignment;
    const timeLimit = AbortSignal.timeout(timeout_seconds * 1000);
    const env = { ...this.options.env, ...subtask.env };
    const child = spawn("bash", ["-e", "-c", script], { ...this.options, env, stdio: ["ignore", "pipe", "pipe"] });
    for (const signal of [this.signal, timeLimit]) signal.addEventListener("abort", () => child.kill());
    if (this.signal.aborted) child.kill();
    let result = "";
    child.stdout.setEncoding("utf8").on("data", (chunk) => {
      result += chunk;
      this.log(chunk);
    });
    child.stderr.setEncoding("utf8").on("data", this.log);
    const [code, signal] = await once(child, "close");
    if (code === 0) return { success: true, result };
    return { success: false, result, error: `Ended with ${code ?? signal}`, timed_out: timeLimit.aborted };
  }
}

/** Registers, and works in `dir` until `stop` is called or the server no longer knows it. */
export async function startSmallRunner({ serverUrl, token, pool, repos, dir, env }) {
  const seen = new Set();
  /** An attempt stays here, with the means to cancel it, until its result is acknowledged. */
  const active = new Map();
  const logs = [];
  const results = [];
  let isStopped = false;

  function post(route, bearer, body) {
    const headers = { authorization: `Bearer ${bearer}`, "content-type": "application/json" };
    return fetch(serverUrl + route, { method: "POST", headers, body: JSON.stringify(body) });
  }

  function cancel(attemptIds) {
    for (const attemptId of attemptIds) active.get(attemptId)?.abort();
  }

  async function start(assignment) {
    const { attempt_id, kind } = assignment;
    if (seen.has(attempt_id)) return;
    seen.add(attempt_id);
    const cancellation = new AbortController();
    active.set(attempt_id, cancellation);
    let sequence = 0;
    const log = (chunk) => logs.push({ attempt_id, text: chunk, sequence: sequence++ });
    const cwd = await mkdtemp(path.join(dir, "attempt-"));
    const attempt = new Attempt(assignment, { cwd, env, signal: cancellation.signal, log });
    const result = await attempt[kind]().catch((error) => ({ success: false, error: error.message }));
    results.push({ attempt_id, ...result });
  }

  const listener = http.createServer(async (request, response) => {
    const body = await text(request);
    // A delivery can arrive before the answer to the registration.
    const { secret } = await registration;
    if (!isSigned(secret, request.headers, body)) return response.writeHead(401).end();
    response.writeHead(204).end();
    const { data } = JSON.parse(body);
    for (const assignment of data.start) void start(assignment);
    cancel(data.cancel);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  const registration = post("/v1/runners", token, {
    name: "small",
    url: `http://127.0.0.1:${listener.address().port}/`,
    capacity: 4,
    executors: ["command"],
    kinds: ["subtask", "resolve", "integrate", "publish"],
    protocol: 1,
    pool,
    repos,
  }).then(async (response) => {
    if (response.status !== 201) throw new Error(`The registration was refused: ${await response.text()}`);
    return response.json();
  });
  const credentials = await registration;

  /** Whatever is not answered with 200 goes again in the next report. */
  async function report() {
    const sent = { active: [...active.keys()], logs: [...logs], results: [...results] };
    const response = await post(`/v1/runners/${credentials.id}/reports`, credentials.token, sent);
    const reply = await response.json();
    if (response.status === 401) isStopped = true;
    if (response.status !== 200) return;
    logs.splice(0, sent.logs.length);
    results.splice(0, sent.results.length);
    for (const { attempt_id } of sent.results) active.delete(attempt_id);
    cancel(reply.cancel);
  }

  async function keepReporting() {
    let heartbeatAt = 0;
    while (!isStopped) {
      const hasNews = logs.length > 0 || results.length > 0;
      if (hasNews || Date.now() >= heartbeatAt) {
        heartbeatAt = Date.now() + (credentials.lease_seconds * 1000) / 4;
        await report().catch(() => "The server is away");
      }
      await sleep(25);
    }
    cancel(active.keys());
    listener.close().closeAllConnections();
  }

  const ended = keepReporting();
  return {
    id: credentials.id,
    ended,
    stop() {
      isStopped = true;
      return ended;
    },
  };
}
