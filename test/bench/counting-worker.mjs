// The built Worker, with a count of what Cloudflare bills. On local workerd its objects share this module's memory.
import { env } from "cloudflare:workers";
import * as product from "../../dist/worker/index.js";

let counts = {};

function count(meter, cause, amount = 1) {
  counts[meter] ??= {};
  if (amount > 0) counts[meter][cause] = (counts[meter][cause] ?? 0) + amount;
}

/** Has `watch` see each call of a method, and give its result. */
function tap(owner, method, watch) {
  const original = owner[method];
  owner[method] = function (...args) {
    return watch(original.apply(this, args), ...args);
  };
}

const statement = (sql) => sql.trim().replace(/\s+/g, " ").slice(0, 40);

const countedStub = (stub) =>
  new Proxy(stub, {
    get:
      (_, method) =>
      (...args) => {
        count("object requests", method);
        return stub[method](...args);
      },
  });

for (const method of ["get", "getByName"]) tap(Object.getPrototypeOf(env.SWARMS), method, countedStub);
for (const method of ["get", "put"]) {
  tap(Object.getPrototypeOf(env.CATALOG), method, (result) => {
    count("KV operations", method);
    return result;
  });
}
// Every query passes here. The public `raw`, which Drizzle reads with, drops the row counts.
tap(Object.getPrototypeOf(env.DB.alwaysPrimarySession), "_send", async (sending, _route, sql) => {
  const answer = await sending;
  for (const [index, { meta }] of [answer].flat().entries()) {
    const cause = statement([sql].flat()[index]);
    count("D1 rows written", cause, meta?.rows_written);
    count("D1 rows read", cause, meta?.rows_read);
  }
  return answer;
});
tap(console, "log", (_, text) => count("log lines", "events", text.split("\n").length));

function counted(name, Class) {
  const Counted = class extends Class {
    constructor(ctx, bindings) {
      count("wakes", `${name} ${ctx.id.name}`);
      const written = (cause, rows) => count("object rows written", `${name} ${cause}`, rows);
      tap(ctx.storage.sql, "exec", (cursor, sql) => {
        queueMicrotask(() => written(statement(sql), cursor.rowsWritten));
        return cursor;
      });
      for (const [owner, method] of [
        [ctx.storage.kv, "put"],
        [ctx.storage.kv, "delete"],
        [ctx.storage, "setAlarm"],
      ]) {
        tap(owner, method, (result, key) => {
          written(method === "setAlarm" ? method : `${method} ${key.split(":")[0]}`, result === false ? 0 : 1);
          return result;
        });
      }
      super(ctx, bindings);
    }
  };
  // Twenty incoming WebSocket messages are billed as one request.
  for (const [handler, weight] of Object.entries({ alarm: 1, webSocketMessage: 1 / 20 })) {
    if (!Class.prototype[handler]) continue;
    tap(Counted.prototype, handler, (result) => {
      count("object requests", `${name} ${handler}`, weight);
      return result;
    });
  }
  return Counted;
}

export const SwarmObject = counted("SwarmObject", product.SwarmObject);
export const PoolObject = counted("PoolObject", product.PoolObject);
export const TriggerObject = counted("TriggerObject", product.TriggerObject);
export const ReporterObject = counted("ReporterObject", product.ReporterObject);
export const MirrorObject = counted("MirrorObject", product.MirrorObject);
export const SourceObject = counted("SourceObject", product.SourceObject);
export const InboxObject = counted("InboxObject", product.InboxObject);
export const ReadinessObject = counted("ReadinessObject", product.ReadinessObject);
export const EdgeObject = counted("EdgeObject", product.EdgeObject);

export default {
  fetch(request, bindings, ctx) {
    const { pathname } = new URL(request.url);
    if (pathname === "/take-counts") {
      const taken = counts;
      counts = {};
      return Response.json(taken);
    }
    count("Worker requests", `${request.method} ${pathname.replace(/^(\/v1\/\w+\/)[^/]+/, "$1ID")}`);
    return product.default.fetch(request, bindings, ctx);
  },
};
