import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { Miniflare } from "miniflare";
import { unstable_splitSqlQuery } from "wrangler";

/**
 * The part of Cloudflare's API that a deploy calls, as wrangler's source uses it, for one Worker. Queries go to a real
 * D1, and an upload runs on workerd at `workerUrl` with the modules and bindings that were sent.
 */
export async function startCloudflare(worker = "swarmdex") {
  const account = { databases: [], namespaces: [], secrets: {}, uploads: 0, calls: [], unknown: [], fault: null };
  const base = { host: "127.0.0.1", cf: false, d1Databases: { DB: "database" } };
  const miniflare = new Miniflare({
    ...base,
    modules: true,
    script: "export default { fetch: () => new Response(null, { status: 404 }) }",
  });
  const workerUrl = await miniflare.ready;
  let settings = null;

  const ok = (result) => Response.json({ success: true, errors: [], messages: [], result });
  const fail = (status, code, message) =>
    Response.json({ success: false, errors: [{ code, message }], messages: [], result: null }, { status });
  const ofWorker = (result) => () =>
    settings ? ok(result()) : fail(404, 10007, "This Worker does not exist on your account.");
  const firstPage = (list) => (c) => ok((c.req.query("page") ?? "1") === "1" ? list : []);

  const api = new Hono().basePath("/accounts/account");
  // `fault` refuses the calls that match `call`. With `after`, the call takes effect and only its answer is lost.
  api.use(async (c, next) => {
    const call = `${c.req.method} ${c.req.path.replace("/accounts/account", "")}`;
    account.calls.push(call);
    const text = c.req.path.endsWith("/query") ? await c.req.text() : "";
    if (!account.fault?.call.test(`${call} ${text}`)) return next();
    if (account.fault.after) await next();
    c.res = fail(400, 1000, "A scripted failure");
  });
  api.notFound((c) => {
    account.unknown.push(`${c.req.method} ${c.req.path}`);
    return fail(404, 7003, "No route");
  });

  api.get("/d1/database", firstPage(account.databases));
  api.post("/d1/database", async (c) => {
    const { name, primary_location_hint } = await c.req.json();
    if (account.databases.some((each) => each.name === name)) return fail(400, 7502, "The database exists");
    account.databases.push({ name, uuid: randomUUID(), primary_location_hint });
    return ok(account.databases.at(-1));
  });
  api.post("/d1/database/:id/query", async (c) => {
    if (c.req.param("id") !== account.databases[0]?.uuid) return fail(404, 7404, "No such database");
    const db = await miniflare.getD1Database("DB");
    return ok(await db.batch(unstable_splitSqlQuery((await c.req.json()).sql).map((sql) => db.prepare(sql))));
  });
  api.get("/storage/kv/namespaces", firstPage(account.namespaces));
  api.post("/storage/kv/namespaces", async (c) => {
    const { title } = await c.req.json();
    if (account.namespaces.some((each) => each.title === title)) return fail(400, 10014, "The namespace exists");
    account.namespaces.push({ title, id: randomUUID().replaceAll("-", "") });
    return ok(account.namespaces.at(-1));
  });

  const script = { id: worker, tag: "tag", last_deployed_from: "wrangler", migration_tag: "v2" };
  api.get("/workers/scripts", () => ok(settings ? [script] : []));
  api.get(
    `/workers/services/${worker}`,
    ofWorker(() => ({ default_environment: { script } })),
  );
  api.get(
    `/workers/scripts/${worker}/settings`,
    ofWorker(() => settings),
  );
  api.get(
    `/workers/scripts/${worker}/secrets`,
    ofWorker(() => Object.keys(account.secrets).map((name) => ({ name, type: "secret_text" }))),
  );
  api.get(
    `/workers/scripts/${worker}/deployments`,
    ofWorker(() => ({ deployments: [] })),
  );
  api.get("/workers/subdomain", () => ok({ subdomain: "example" }));
  api.on(["GET", "POST"], `/workers/scripts/${worker}/subdomain`, () => ok({ enabled: true, previews_enabled: true }));
  api.patch(`/workers/scripts/${worker}/script-settings`, () => ok({}));
  api.post(`/workers/scripts/${worker}/deployments`, () => ok({ id: randomUUID() }));
  api.on(["PUT", "POST"], [`/workers/scripts/${worker}`, `/workers/scripts/${worker}/versions`], async (c) => {
    const { metadata, ...files } = Object.fromEntries(await c.req.formData());
    const { bindings, keep_bindings = [], main_module, compatibility_date, compatibility_flags } = JSON.parse(metadata);
    const bound = (type, value) =>
      Object.fromEntries(bindings.filter((each) => each.type === type).map((each) => [each.name, value(each)]));
    if (bound("d1", ({ id }) => id).DB !== account.databases[0].uuid) return fail(400, 10021, "No such database");
    const kept = keep_bindings.includes("secret_text") ? account.secrets : {};
    account.secrets = { ...kept, ...bound("secret_text", ({ text }) => text) };
    const names = [main_module, ...Object.keys(files).filter((name) => name !== main_module)];
    const modules = names.map(async (path) => ({
      path,
      type: path === main_module ? "ESModule" : files[path].type === "application/octet-stream" ? "Data" : "Text",
      contents: new Uint8Array(await files[path].arrayBuffer()),
    }));
    await miniflare.setOptions({
      ...base,
      port: Number(workerUrl.port),
      compatibilityDate: compatibility_date,
      compatibilityFlags: compatibility_flags,
      modules: await Promise.all(modules),
      kvNamespaces: bound("kv_namespace", ({ namespace_id }) => namespace_id),
      durableObjects: bound("durable_object_namespace", ({ class_name }) => ({
        className: class_name,
        useSQLite: true,
      })),
      bindings: { SWARMDEX_LOG_LEVEL: "error", ...account.secrets },
    });
    settings = { bindings };
    account.uploads += 1;
    const id = randomUUID();
    return ok({ id, deployment_id: id, startup_time_ms: 1, resources: { script: { etag: id } }, metadata: {} });
  });

  const server = serve({ fetch: api.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  return Object.assign(account, {
    workerUrl: workerUrl.origin,
    env: {
      CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${server.address().port}`,
      CLOUDFLARE_API_TOKEN: "cloudflare-token",
      CLOUDFLARE_ACCOUNT_ID: "account",
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_SEND_ERROR_REPORTS: "false",
    },
    async stop() {
      server.close();
      await miniflare.dispose();
    },
  });
}
