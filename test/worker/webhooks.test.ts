import { createHmac, randomUUID } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { deployDirectory } from "../../cli/catalog/deploy-directory.ts";
import { Client } from "../../client/client.ts";
import { triggersSchema } from "../../schema/templates/trigger.ts";
import { swarmdex } from "../support/command.ts";
import { folder } from "../support/files.ts";
import { ADMIN_TOKEN, startServer } from "../support/server.ts";
import { signedHeaders } from "../support/signed-headers.ts";

const [SECRET, ALERTS] = [1, 2].map((byte) => `whsec_${Buffer.alloc(32, byte).toString("base64")}`);
const PLAIN = "a plain sécret";
const GITHUB_SECRET = "a secret for GitHub";
const server = await startServer({
  SWARMDEX_WEBHOOK_SECRET: SECRET,
  SWARMDEX_WEBHOOK_SECRET_ALERTS: ALERTS,
  SWARMDEX_WEBHOOK_SECRET_PLAIN: PLAIN,
  SWARMDEX_GITHUB_WEBHOOK_SECRET: GITHUB_SECRET,
});
afterAll(server.stop);
const client = new Client(server.url, ADMIN_TOKEN);

const BODY_SIGNED = { signature: "hmac-sha256", header: "X-Signature", secret: "SWARMDEX_WEBHOOK_SECRET_PLAIN" };
const mac = (body, secret = PLAIN, encoding = "hex") => createHmac("sha256", secret).update(body).digest(encoding);
const newBody = (fields) => JSON.stringify({ id: randomUUID(), ...fields });
const keptId = ({ json }) => /replay (\d+)/.exec(json.detail)[1];

/** A project of its own, whose templates have these `webhook` blocks. */
async function project(hooks, name = randomUUID()) {
  const files = Object.entries(hooks).map(([file, webhook]) => [
    `swarms/${file}.yaml`,
    JSON.stringify({ on: { webhook }, subtasks: [{ id: "work", run: "true" }] }),
  ]);
  await deployDirectory(client, folder(Object.fromEntries(files)), { layer: `project:${name}` });
  const post = (template, body, headers) => server.hook(`/hooks/${template}?project=${name}`, body, headers);
  const standard = (template, { body = "{}", secret = SECRET, id = randomUUID() } = {}) =>
    post(template, body, signedHeaders(secret, id, body, new Date()));
  return { name, post, standard };
}

test("match turns a webhook away, and the answer says why", async () => {
  const { standard } = await project({ page: { match: { "alert.level": ["error", "fatal"] } } });
  const send = async (level) => (await standard("page", { body: newBody({ alert: { level } }) })).json;
  expect(await send("info")).toMatchObject({ swarms: [], ignored: "page: alert.level is info, not error or fatal" });
  expect((await send("fatal")).swarms).toHaveLength(1);
});

test("a body's HMAC is read as senders write it, and one body is one event whatever its headers say", async () => {
  const { post } = await project({ page: BODY_SIGNED });
  const body = newBody();
  const hex = mac(body);
  const spellings = [
    hex,
    hex.toUpperCase(),
    `sha256=${hex}`,
    `v1=${"0".repeat(64)}, v1=${hex}`,
    mac(body, PLAIN, "base64"),
  ];
  const swarms = [];
  for (const each of spellings) {
    swarms.push(...(await post("page", body, { "x-signature": each, "webhook-id": randomUUID() })).json.swarms);
  }
  expect(swarms).toEqual(spellings.map(() => swarms[0]));
  const other = newBody();
  expect((await post("page", other, { "x-signature": mac(other) })).json.swarms).toEqual([
    expect.not.stringContaining(swarms[0]),
  ]);
});

test("a wrong signature leaves no trace, and its answer tells nothing of the templates", async () => {
  const { post, standard } = await project({ page: BODY_SIGNED, plain: {} });
  const body = newBody();
  const before = await client.deliveries({ limit: 1 });
  const refused = await Promise.all([
    post("page", body, {}),
    post("page", `${body} `, { "x-signature": mac(body) }),
    post("page", body, { "x-other": mac(body) }),
    post("page", body, { "x-signature": mac(body, SECRET) }),
    post("plain", body, { "x-signature": mac(body, SECRET) }),
    post("gone", body, { "x-signature": mac(body, "wrong") }),
    post("gone", body, { "x-signature": mac(body, GITHUB_SECRET) }),
  ]);
  expect(refused.map(({ json }) => json)).toEqual(refused.map(() => refused[0].json));
  expect([refused[0].status, (await standard("page")).status]).toEqual([401, 401]);
  expect(await client.deliveries({ limit: 1 })).toEqual(before);
});

test("a signed body is good for one template only", async () => {
  const { post } = await project({ page: BODY_SIGNED, release: BODY_SIGNED });
  const body = newBody();
  expect((await post("page", body, { "x-signature": mac(body) })).status).toBe(202);
  expect((await post("release", body, { "x-signature": mac(body) })).json.detail).toContain("another hook");
});

test("hmac-sha256 and header need each other", () => {
  const fault = (webhook) => triggersSchema.safeParse({ webhook }).error?.issues[0].message;
  expect(fault({ signature: "hmac-sha256" })).toContain("needs the name of the header");
  expect(fault({ header: "X-Signature" })).toContain("add `signature: hmac-sha256`");
  expect(fault({ ...BODY_SIGNED, header: "X-Signature:" })).toContain("name of a header");
});

test("a webhook for a template that is missing or has no hook is replayed after the fix, with its own secret only", async () => {
  const { name, post, standard } = await project({ unhooked: undefined });
  const body = newBody();
  const strays = [
    await standard("unhooked"),
    await standard("alerts", { secret: ALERTS }),
    await post("page", body, { "x-signature": mac(body) }),
  ];
  expect(strays.map(({ status }) => status)).toEqual([404, 404, 404]);
  const replayAll = () => Promise.all(strays.map(async (each) => (await client.replay(keptId(each))).outcomes[0]));

  const alerts = { secret: "SWARMDEX_WEBHOOK_SECRET_ALERTS" };
  await project({ unhooked: alerts, alerts: {}, page: { secret: BODY_SIGNED.secret } }, name);
  expect((await replayAll()).map(({ swarm, reason }) => swarm ?? reason)).toEqual([
    "It was signed with SWARMDEX_WEBHOOK_SECRET, and the template's secret is SWARMDEX_WEBHOOK_SECRET_ALERTS",
    "It was signed with SWARMDEX_WEBHOOK_SECRET_ALERTS, and the template's secret is SWARMDEX_WEBHOOK_SECRET",
    "Its signature is hmac-sha256, and the template has `signature: standard`",
  ]);

  await project({ unhooked: {}, alerts, page: BODY_SIGNED }, name);
  const started = await replayAll();
  expect(started.map(({ status }) => status)).toEqual(["started", "started", "started"]);
  expect(await replayAll()).toEqual(started.map((each) => ({ ...each, status: "repeat" })));
});

test("a webhook that named the wrong project is replayed in the right one, where its sender's retry is a repeat", async () => {
  const [wrong, right] = [await project({ other: {} }), await project({ page: {} })];
  const guarded = await project({ page: { secret: "SWARMDEX_WEBHOOK_SECRET_ALERTS" } });
  const id = randomUUID();
  const kept = keptId(await wrong.standard("page", { id }));
  expect((await client.replay(kept, { project: guarded.name })).outcomes).toMatchObject([{ status: "ignored" }]);
  const { stdout } = await swarmdex(["deliveries", "replay", kept, "--project", right.name], { env: server.env });
  const [, swarm] = /page +started +(\w+)/.exec(stdout);
  expect((await right.standard("page", { id, body: "{ }" })).json.swarms).toEqual([swarm]);
});

test("again starts a delivery's swarm anew once, however often and however it is asked", async () => {
  const { standard } = await project({ page: {} });
  const { delivery, swarms } = (await standard("page")).json;
  const replays = await Promise.all([1, 2, 3].map(() => client.replay(delivery, { again: true })));
  const outcomes = replays.flatMap((each) => each.outcomes);
  expect(outcomes.map(({ status }) => status).sort()).toEqual(["repeat", "repeat", "started"]);
  const second = outcomes[0].swarm;
  expect(new Set([...swarms, ...outcomes.map(({ swarm }) => swarm)]).size).toBe(2);
  expect((await client.replay(replays[0].id)).outcomes).toMatchObject([{ status: "repeat", swarm: second }]);

  const run = (...args) => swarmdex(["deliveries", "replay", ...args], { env: server.env });
  const { stdout, stderr } = await run(delivery, "--again");
  expect(stdout).toMatch(new RegExp(`\\(replay of ${delivery}\\).*repeat +${second}`));
  expect((await run(/replay (\d+) --again/.exec(stderr)[1], "--again")).stdout).toMatch(/page +started/);
});

test("again for an event that has started nothing makes its one swarm", async () => {
  const { name, standard } = await project({ page: { match: { level: "error" } } });
  const id = randomUUID();
  const { delivery } = (await standard("page", { id })).json;
  await project({ page: {} }, name);
  const outcomes = [];
  for (const again of [true, true, false]) outcomes.push(...(await client.replay(delivery, { again })).outcomes);
  expect(outcomes.map(({ status }) => status)).toEqual(["started", "repeat", "repeat"]);
  expect((await standard("page", { id })).json.swarms).toEqual([outcomes[0].swarm]);
});
