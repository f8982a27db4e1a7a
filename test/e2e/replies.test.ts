import { createHmac } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { startGithub } from "../support/github.ts";
import { scriptedRunner, until } from "../support/scripted-runner.ts";
import { startServer, subtaskOf } from "../support/server.ts";

const SECRET = "a-secret-for-tests";
const TEMPLATE = `
on: { github: { event: issue_comment, command: /go, allow: anyone } }
subtasks:
  - { id: ask, instruction: Ask, ask: true, max_rounds: 5 }
  - { id: gate, instruction: Go on, approval: true, dependencies: [ask] }
`;

const github = await startGithub();
const server = await startServer({ ...github.settings, SWARMDEX_GITHUB_WEBHOOK_SECRET: SECRET });
afterAll(() => server.stop().then(github.stop));
const { comments, roles } = github.repository("acme/shop");
roles.maintainer = "write";

let lastId = 0;
function comment(body, { login = "maintainer", number = 7, agoMs = 0, action = "created" } = {}) {
  const user = { login, type: "User" };
  const created_at = new Date(Date.now() - agoMs).toISOString();
  const written = { id: ++lastId, body, user, created_at, author_association: "OWNER" };
  return { action, sender: user, issue: { number }, comment: written, repository: { full_name: "acme/shop" } };
}

function send(event) {
  const payload = JSON.stringify(event);
  const headers = {
    "x-github-event": "issue_comment",
    "x-github-delivery": crypto.randomUUID(),
    "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(payload).digest("hex")}`,
  };
  return server.expectStatus(202, "POST", "/hooks/github", payload, { token: null, headers });
}

async function effectOf(id) {
  const read = () => server.get(`/v1/deliveries/${id}`);
  await until(async () => !(await read()).pending);
  return (await read()).effects.map(({ status, reason }) => `${status}: ${reason}`).join();
}
const deliver = async (event) => effectOf((await send(event)).delivery);

test("a writer answers and approves by comment, once each, and the log says why others do not count", async () => {
  const deployed = await swarmdex(["deploy", folder({ "swarms/go.yaml": TEMPLATE })], { env: server.env });
  expect(deployed.exitCode, deployed.stderr).toBe(0);
  const runner = await scriptedRunner(server, { protocol: 2 });
  const round = (number) => until(() => runner.seen.find((each) => each.subtask.id === "ask" && each.round === number));
  const [id] = (await send(comment("/go"))).swarms;
  await runner.finish(await round(1), { success: false, question: "Which currency?" });
  await until(() => comments[0]?.body.includes(`\n/swarmdex answer ${id} ask 'TEXT'\n`));
  expect(await deliver(comment(comments[0].body))).toBe("");

  const text = `/swarmdex answer ${id} ask Euros`;
  const approval = `/swarmdex approve ${id} gate`;
  expect(await deliver(comment(text, { login: "reader" }))).toMatch(/^refused: A reply needs write access/);
  expect(await deliver(comment(text, { number: 8 }))).toMatch(/^refused: No swarm .* reports on acme\/shop#8/);
  expect(await deliver(comment(text, { agoMs: 600_000 }))).toMatch(/^refused: The comment was written before/);
  expect(await deliver(comment(text, { action: "edited" }))).toMatch(/^ignored: An edited comment/);
  const early = comment(approval, { agoMs: 2000 });
  expect(await deliver(early)).toMatch(/^refused: .* waits for no person/);

  // The forge's clock is ahead, so time alone would let this comment answer the next question too.
  const answer = comment(text, { agoMs: -600_000 });
  github.fail(/permission/);
  const { delivery } = await send(answer);
  expect(await effectOf(delivery)).toMatch(/^done: Answered "ask"/);
  expect((await round(2)).subtask.context.feedback).toContain("Euros");
  await runner.finish(await round(2), { success: false, question: "How many decimals?" });
  await server.restart();
  expect(await deliver(answer)).toMatch(/^ignored: .* already/);
  const replayed = await server.expectStatus(202, "POST", `/v1/deliveries/${delivery}/replay`, { again: true });
  expect(await effectOf(replayed.id)).toMatch(/^ignored: .* already/);

  expect(await deliver(comment(`/swarmdex answer ${id} ask Two`))).toMatch(/^done/);
  await runner.finish(await round(3));
  expect(await deliver(early)).toMatch(/^refused: The comment was written before/);
  expect(subtaskOf(await server.get(`/v1/swarms/${id}`), "gate").waiting_for).toMatchObject({ kind: "approval" });
  expect(await deliver(comment(approval))).toMatch(/^done: Approved "gate"/);
  await runner.finish(await runner.got("gate"));
  expect((await server.ended({ id })).status).toBe("completed");
});
