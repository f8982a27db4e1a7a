import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { putBlob } from "../../worker/catalog/blobs.ts";
import { readManifest } from "../../worker/catalog/manifest.ts";
import { readPackedText } from "../../worker/catalog/texts.ts";
import { EDGE_FORMAT, EdgeStore } from "../../worker/edge/store.ts";
import { ReporterObject } from "../../worker/reporter/object.ts";
import { SourceObject } from "../../worker/source/object.ts";
import { InboxObject } from "../../worker/triggers/inbox.ts";
import { TriggerObject } from "../../worker/triggers/object.ts";
import { call, get, poolWithRunner, task, until } from "../support/in-workerd.ts";

const NEWER = /stored in format [234], by a newer swarmdex/;

async function expectRefusal(route, options) {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  await call(500, "GET", route, undefined, options);
  expect(log.mock.lastCall[0]).toMatch(NEWER);
}

test.each([
  ["TRIGGERS", TriggerObject, 2],
  ["INBOX", InboxObject, 1],
  ["REPORTER", ReporterObject, 1],
  ["SOURCES", SourceObject, 1],
])("the object of %s notes its format, and does not start on a newer one", (binding, Class, format) =>
  runInDurableObject(env[binding].getByName(crypto.randomUUID()), (_, state) => {
    expect(state.storage.kv.get("format")).toBe(format);
    state.storage.kv.put("format", format + 1);
    expect(() => new Class(state, env)).toThrow(NEWER);
    expect(state.storage.kv.get("format")).toBe(format + 1);
  }),
);

test("an attempt at the edge in a newer format is refused", () =>
  runInDurableObject(env.EDGE.getByName(crypto.randomUUID()), (_, { storage }) => {
    storage.kv.put("job", { format: EDGE_FORMAT + 1 });
    expect(() => new EdgeStore(storage).load()).toThrow(NEWER);
  }));

test("a manifest or a pack in a newer format is refused", async () => {
  await expect(
    readManifest(env, await putBlob(env, new TextEncoder().encode('{"format":3,"entries":[]}'))),
  ).rejects.toThrow(NEWER);
  const pack = await putBlob(env, new TextEncoder().encode("swarmdex pack 2\ntext"));
  await expect(readPackedText(env, { id: "text", pack, start: 16, bytes: 4 })).rejects.toThrow(NEWER);
});

test("a token in a newer format opens nothing, and can still be revoked", async () => {
  const { id, token } = await call(201, "POST", "/v1/tokens", { name: "newer", scopes: ["read"] });
  await call(200, "GET", "/v1/whoami", undefined, { token });
  await env.DB.prepare("UPDATE tokens SET format = 4 WHERE id = ?").bind(id).run();
  await expectRefusal("/v1/whoami", { token });
  expect(await call(200, "DELETE", `/v1/tokens/${id}`)).not.toHaveProperty("format");
  await call(401, "GET", "/v1/whoami", undefined, { token });
});

test("both lists refuse a swarm in a newer format", async () => {
  const pool = await poolWithRunner();
  const { id } = await pool.submit({ subtasks: [task("a")] });
  await pool.finish(await pool.got("a"));
  await until(async () => (await get(`/v1/subtasks?swarm=${id}&status=completed`)).subtasks.length === 1);
  await env.DB.prepare("UPDATE swarms SET header = json_set(header, '$.brief.format', 3) WHERE id = ?").bind(id).run();
  await env.DB.prepare("UPDATE subtasks SET format = 3 WHERE swarm_id = ?").bind(id).run();
  await expectRefusal("/v1/swarms");
  await expectRefusal("/v1/subtasks");
});
