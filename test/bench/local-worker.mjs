import { readdir, readFile } from "node:fs/promises";
import { Miniflare } from "miniflare";
import { fromRoot, newFolder } from "./processes.mjs";

const ADMIN_TOKEN = "bench-admin-token";
const BUILT_WORKER = "dist/worker/index.js";

/** With a list, Miniflare need not parse the bundle for its imports. The entry comes first. */
async function listModules(entry) {
  const scripts = entry === BUILT_WORKER ? [entry] : [entry, BUILT_WORKER];
  const imported = (await readdir(fromRoot("dist/worker"))).filter((name) => /\.(md|txt|bin)$/.test(name));
  return [
    ...scripts.map((file) => ({ type: "ESModule", path: fromRoot(file) })),
    ...imported.map((name) => ({
      type: name.endsWith(".bin") ? "Data" : "Text",
      path: fromRoot(`dist/worker/${name}`),
    })),
  ];
}

/** The built Worker, or a `script` that wraps it, where `serve` does not let one look inside. */
export async function startLocalWorker(script = BUILT_WORKER, options = {}) {
  const miniflare = new Miniflare({
    ...JSON.parse(await readFile(fromRoot("dist/worker/bindings.json"), "utf8")),
    cf: false,
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    defaultPersistRoot: newFolder(),
    modulesRoot: fromRoot(""),
    modules: await listModules(script),
    bindings: { SWARMDEX_TOKEN: ADMIN_TOKEN, SWARMDEX_LOCAL: "true", SWARMDEX_REQUESTS_PER_SECOND: "1000000" },
    handleRuntimeStdio(stdout, stderr) {
      stdout.resume();
      stderr.pipe(process.stderr);
    },
    ...options,
  });
  const db = await miniflare.getD1Database("DB");
  for (const name of (await readdir(fromRoot("schema/migrations"))).filter((each) => each.endsWith(".sql")).sort()) {
    const text = await readFile(fromRoot(`schema/migrations/${name}`), "utf8");
    await db.batch(text.split("--> statement-breakpoint").map((sql) => db.prepare(sql)));
  }
  return {
    url: (await miniflare.unsafeGetDirectURL()).origin,
    adminToken: ADMIN_TOKEN,
    miniflare,
    stop: () => miniflare.dispose(),
  };
}
