import { readdir, readFile } from "node:fs/promises";
import { Miniflare } from "miniflare";
import { fromRoot, newFolder } from "./processes.mjs";

const ADMIN_TOKEN = "bench-admin-token";

/** The built Worker, or a `script` that wraps it, where `serve` does not let one look inside. */
export async function startLocalWorker(script = "dist/worker/index.js", options = {}) {
  const miniflare = new Miniflare({
    ...JSON.parse(await readFile(fromRoot("dist/worker/bindings.json"), "utf8")),
    cf: false,
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    defaultPersistRoot: newFolder(),
    modules: true,
    modulesRoot: fromRoot(""),
    modulesRules: [
      { type: "ESModule", include: ["**/*.js"] },
      { type: "Text", include: ["**/*.md", "**/*.txt"] },
    ],
    scriptPath: fromRoot(script),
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
